"""A stand-in for openFPGALoader, which takes the options of its manual page (version 0.13.1) and records them."""

import argparse
import json
import sys
from pathlib import Path

# From its list of boards: the bitstreams that each takes, and whether it can load the FPGA's SRAM.
BOARDS = {
    "ice40_generic": (".bin", False),
    "ulx3s": (".bit", True),
    "ecpix5": (".bit", True),
    "ecpix5_r03": (".bit", True),
    "tangnano9k": (".fs", True),
    "arty_a7_35t": (".bit", True),
}


class Programmer:
    """Puts the stand-in first on PATH."""

    def __init__(self, folder, monkeypatch):
        self._folder = folder
        folder.mkdir()
        script = folder / "openFPGALoader"
        script.write_text(f"#!{sys.executable}\n{Path(__file__).read_text()}")
        script.chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=":")
        monkeypatch.delenv("OPENFPGALOADER", raising=False)

    def fail(self, message):
        (self._folder / "failure").write_text(message)

    @property
    def calls(self):
        return [json.loads(path.read_text()) for path in sorted(self._folder.glob("call-*.json"))]

    @property
    def bitstream(self):
        return (self._folder / "bitstream").read_bytes()


def main():
    parser, folder = argparse.ArgumentParser(allow_abbrev=False), Path(__file__).parent
    parser.add_argument("-V", "--Version", action="version", version="openFPGALoader v0.13.1")
    parser.add_argument("-b", "--board", required=True, choices=BOARDS)
    parser.add_argument("-d", "--device")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-m", "--write-sram", action="store_true")
    where.add_argument("-f", "--write-flash", action="store_true")
    parser.add_argument("file", type=Path)
    given = parser.parse_args()
    suffix, has_sram = BOARDS[given.board]
    assert given.file.suffix == suffix and (has_sram or given.write_flash)
    if (folder / "failure").exists():
        sys.exit((folder / "failure").read_text())
    (folder / "bitstream").write_bytes(given.file.read_bytes())
    call = [given.board, given.device, "flash" if given.write_flash else "sram"]
    (folder / f"call-{len(list(folder.glob('call-*'))):03}.json").write_text(json.dumps(call))


if __name__ == "__main__":
    main()

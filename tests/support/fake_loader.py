"""A program that stands in for openFPGALoader, with the habits that its sources show from 0.9 to 1.1.

usb.json beside it has its version and the devices that are plugged in. It records each write in a file of its own.
"""

import argparse
import json
import sys
from pathlib import Path

# Each board's cable, the bitstreams that it takes, and the first release that knows it.
BOARDS = {
    "ice40_generic": ("0403:6010", ".bin", [0, 9]),
    "ulx3s": ("0403:6015", ".bit", [0, 9]),
    "ecpix5": ("0403:6010", ".bit", [0, 9]),
    "ecpix5_r03": ("0403:6011", ".bit", [0, 12]),
    "tangnano9k": ("0403:6010", ".fs", [0, 9]),
    "arty_a7_35t": ("0403:6010", ".bit", [0, 9]),
}


def scan(devices):
    print("Bus device vid:pid       probe type      manufacturer serial               product")
    for device in devices:
        usb_id = "0x{}:0x{}".format(*device["usb_id"].split(":"))
        if device["openable"]:
            names = f"{device['maker']:12} {device['serial'] or 'none':20} {device['product']}"
            print(f"{device['bus']:03} {device['address']:03}    {usb_id} FTDI2232        {names}")
        else:
            print(f"Error: can't open device with vid:vid = {usb_id}. Error code -3 Access denied", file=sys.stderr)


def opened(devices, given, version):
    """The first device with the cable's id, unless it is given an address that it heeds."""
    found = [device for device in devices if device["usb_id"] == BOARDS[given.board][0]]
    if given.busdev_num:
        # Until 0.11 a leading zero meant octal, and until 1.0 a zero meant no address.
        bus, address = (int(n, 8 if n[0] == "0" and version < [0, 11] else 10) for n in given.busdev_num.split(":"))
        if (bus or address) if version >= [1, 0] else (bus and address):
            found = [device for device in devices if (device["bus"], device["address"]) == (bus, address)]
    if not found or not found[0]["openable"]:
        sys.exit("unable to open ftdi device: -3 (device not found)")
    return found[0]


def main():
    folder = Path(__file__).parent
    state = json.loads((folder / "usb.json").read_text())
    version, parser = state["version"], argparse.ArgumentParser(allow_abbrev=False)
    known = [name for name, (_, _, since) in BOARDS.items() if since <= version]
    parser.add_argument("-V", action="version", version="openFPGALoader v{}.{}.0".format(*version))
    parser.add_argument("-b", "--board", choices=known)
    for flag in ("--list-boards", "--detect", "--verify", "-m", "-f"):
        parser.add_argument(flag, action="store_true")
    if version >= [0, 10]:
        parser.add_argument("--scan-usb", action="store_true")
        parser.add_argument("--busdev-num")
    parser.add_argument("file", type=Path, nargs="?")
    given = parser.parse_args()
    if given.list_boards:
        return print("board name               cable_name", *(f"{name:25}ft2232" for name in known), sep="\n")
    if given.scan_usb:
        return scan(state["devices"])
    device = opened(state["devices"], given, version)
    if given.detect:
        return print(f"index 0:\n\tidcode 0x1\n\tmanufacturer {device['jtag']}" if device["jtag"] else "")
    assert given.file.suffix == BOARDS[given.board][1] and given.m != given.f and given.f == given.verify
    if state["failure"]:
        print(state["failure"][1])
        sys.exit(state["failure"][0])
    call = [given.board, device["link"], "flash" if given.f else "sram"]
    (folder / "bitstream").write_bytes(given.file.read_bytes())
    (folder / f"call-{len(list(folder.glob('call-*'))):03}.json").write_text(json.dumps(call))
    if device["jtag"] == "Gowin":
        print("SRAM Flash: Success" if given.m and version < [0, 11] else "CRC check: Success")
    else:
        print("Parse file DONE\nWriting: [=====] 100.00%\nDone")


if __name__ == "__main__":
    main()

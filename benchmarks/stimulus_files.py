"""How the CPU time and the memory of reading a stimulus grow with its rows. Each figure is from a fresh process."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.io.wavfile

import bittrue as bt
from bittrue.host.setup.job import prepare
from bittrue.host.setup.options import RunOptions

ROWS = (100_000, 1_000_000)


def text(path: Path, header: str, times: Any, values: Any) -> None:
    path.write_text(header + "".join(f"{when},{value:.5f}\n" for when, value in zip(times, values, strict=True)))


def tdms(path: Path, t: Any, u: Any) -> None:
    from nptdms import ChannelObject, TdmsWriter

    with TdmsWriter(str(path)) as file:
        file.write_segment([ChannelObject("Rig", "u", u, {"wf_increment": t[1]})])


def mdf(path: Path, t: Any, u: Any) -> None:
    from asammdf import MDF, Signal

    with MDF(version="4.10") as file:
        file.append([Signal(u, t, name="u")])
        file.save(path)


def hdf(path: Path, t: Any, u: Any) -> None:
    import matio

    matio.save_to_mat(str(path), {"t": t, "u": u}, version="v7.3")


def stamps(t: Any) -> Any:
    return np.datetime64("2024-03-01", "ns") + (t * 1e9).round().astype("timedelta64[ns]")


KINDS: dict[str, Callable[[Path, Any, Any], None]] = {
    "rounded_times.csv": lambda path, t, u: text(path, "time,u\n", (f"{when:.4f}" for when in t), u),
    "dates.csv": lambda path, t, u: text(path, "Time [s],u\n", stamps(t), u),
    "increment.csv": lambda path, t, u: text(path, "X,u,Start,Increment\nSequence,,0,1e-6\n", range(len(t)), u),
    "v7.mat": lambda path, t, u: scipy.io.savemat(path, {"t": t, "u": u}, do_compression=True),
    "v7.3.mat": hdf,
    "sound.wav": lambda path, t, u: scipy.io.wavfile.write(path, 600, (u * 32_767).astype(np.int16)),
    "waveform.tdms": tdms,
    "log.mf4": mdf,
}


def read(path: str) -> None:
    samples = prepare(bt.Gain(), path, RunOptions({}))[1]
    for start in range(0, len(samples), 8192):
        samples[start : start + 8192]


def measure(small: str, path: str) -> None:
    """Prints the CPU seconds, and the most megabytes held at once. The small file loads the libraries."""
    read(small)
    start = time.process_time()
    read(path)
    seconds = time.process_time() - start
    tracemalloc.start()
    read(path)
    print(seconds, tracemalloc.get_traced_memory()[1] / 1e6)


def main() -> None:
    print("| file | " + " | ".join(f"CPU s, {rows:,} rows | MB" for rows in ROWS) + " |")
    print("| --- " * (1 + 2 * len(ROWS)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, write in KINDS.items():
            paths = [Path(folder, f"{rows}-{name}") for rows in (100, *ROWS)]
            for path, rows in zip(paths, (100, *ROWS), strict=True):
                t = np.arange(rows) / 600
                write(path, t, np.sin(t))
            command = [sys.executable, __file__, os.fspath(paths[0])]
            figures = [subprocess.check_output([*command, path], text=True).split() for path in paths[1:]]
            cells = " | ".join(f"{float(seconds):.3f} | {float(size):.1f}" for seconds, size in figures)
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(*sys.argv[1:])
    else:
        main()

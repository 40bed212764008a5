"""The software targets on their real compilers."""

import os
import shutil

import pytest

import bittrue as bt
from bittrue.host.legs.software_legs import SOFTWARE

TARGETS = list(SOFTWARE)
FLOATS = ["binary64", "binary32"]

# Every warning is an error, and the optimiser may use all that the processor has. GNU modes ask it to fuse.
_GCC = "-Wall -Wextra -pedantic -Werror -O3 -march=native"
STRICT = {
    "CFLAGS": f"-std=gnu99 {_GCC}",
    "CXXFLAGS": f"-std=gnu++11 {_GCC}",
    "RUSTFLAGS": "-Dwarnings -Ctarget-cpu=native",
    "JDK_JAVAC_OPTIONS": "-Xlint:all -Werror",
}

needs_matiec = pytest.mark.skipif(
    not (os.environ.get("IEC2C") or shutil.which("iec2c")), reason="no registry has matiec; name your iec2c in IEC2C"
)


def verified(block, stimulus=None, *, on=TARGETS, **options):
    report = bt.verify(block, stimulus, on=on, **options)
    assert report.exact, str(report)
    assert set(report.legs) == {"reference", *on}
    return report

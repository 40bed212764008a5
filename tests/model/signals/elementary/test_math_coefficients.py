"""The constants are what the script derives."""

import runpy
from pathlib import Path

import numpy as np

from bittrue.model.signals.elementary import coefficients
from support.blocks import ROOT

SCRIPT = ROOT / "scripts" / "derive_coefficients.py"


def test_the_file_is_what_the_script_writes():
    assert Path(coefficients.__file__).read_text() == runpy.run_path(str(SCRIPT))["source"]()


def test_binary32_constants_need_no_rounding():
    constants = [value for name, value in vars(coefficients).items() if name.isupper() and isinstance(value, dict)]
    values = np.hstack([versions[32] for versions in constants])
    assert (values.astype(np.float32) == values).all()

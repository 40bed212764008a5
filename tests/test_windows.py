"""bittrue on Windows's own Python, under Wine, installed as users install it. This needs package indexes."""

import json
import shutil
import sys

import pytest

import bittrue as bt
from support.blocks import EXAMPLES, ROOT
from support.wine import run, windows_python


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba fetches conda-forge's Python for Windows")
def test_the_main_job_and_the_compiled_targets_with_no_compiler_installed(tmp_path):
    run("git", "clone", ROOT, "clone", cwd=tmp_path)
    run(sys.executable, "-m", "build", "--wheel", "--outdir", ".", "clone", cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    shutil.copy(EXAMPLES / "pi.py", tmp_path)
    with windows_python(wheel, tmp_path) as python:
        result = json.loads(python("-m", "bittrue", "hil", "estimate_inertia_tensor", "--json"))
        assert (result["ok"], list(result["legs"])) == (True, ["reference", "python", "st", "fpga"])

        # Enough random doubles to fill the pipes, and to hold every byte that text mode would change.
        command = "verify pi.py --on c,cpp --stimulus random --steps 5000 --json"
        result = json.loads(python("-m", "bittrue", *command.split()))
        assert (result["ok"], result["exact"]) == (True, True)
        assert all("ziglang" in result["legs"][leg]["how"] for leg in ("c", "cpp"))

        # The block's own stimulus is a cosine, whose last bit depends on the system's C library.
        command = "export estimate_inertia_tensor --to c,fmu --stimulus random --out theirs"
        python("-m", "bittrue", *command.split())
    bt.export(bt.EstimateInertiaTensor(), "c", tmp_path / "ours", stimulus="random")
    ours = {path.name: path.read_bytes() for path in (tmp_path / "ours").rglob("*.[ch]")}
    assert ours and ours == {path.name: path.read_bytes() for path in (tmp_path / "theirs").rglob("*.[ch]")}

"""FMPy, an independent importer, validates and runs the FMU."""

import contextlib
import os
import subprocess
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.simulation import instantiate_fmu
from fmpy.validation import validate_fmu
from pi import Pi

import bittrue as bt
from support.agreement import same_bits
from support.awkward import awkward
from support.blocks import Lorenz, Mixed
from support.toolchains import FLOATS


def exported(block, folder, **options):
    (path,) = bt.export(block, "fmu", folder, **options)
    return str(path)


@contextlib.contextmanager
def started(path):
    description = fmpy.read_model_description(path)
    fmu = instantiate_fmu(fmpy.extract(path, f"{path}.d"), description)
    fmu.setupExperiment(startTime=0.0)
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    yield fmu, description.modelVariables
    fmu.freeInstance()


@pytest.mark.parametrize("float_name", FLOATS)
@pytest.mark.parametrize(
    "block", [bt.Turbofan(), Mixed(), awkward("input"), awkward("output")], ids=["turbofan", "mixed", "in", "out"]
)
def test_it_validates_and_steps_bit_for_bit(block, float_name, tmp_path):
    path = exported(block, tmp_path, float=float_name)
    assert validate_fmu(path) == []
    trace = bt.run(block, float=float_name, steps=20)
    rows = np.column_stack([trace[name].reshape(20, -1) for name in trace if name != "t"])
    with started(path) as (fmu, variables):
        for k, row in enumerate(rows.tolist()):
            pairs = list(zip(variables, row, strict=True))
            for v, value in pairs:
                if v.causality == "input":
                    getattr(fmu, f"set{v.type}")([v.valueReference], [value if v.type == "Real" else int(value)])
            fmu.doStep(k * 0.1, 0.1)
            read = [(v, value) for v, value in pairs if v.causality == "output"]
            got = [getattr(fmu, f"get{v.type}")([v.valueReference])[0] for v, _ in read]
            assert same_bits(got, [value for _, value in read])


def test_names_units_and_descriptions_are_kept(tmp_path):
    description = fmpy.read_model_description(exported(Mixed(), tmp_path, dt=0.25))
    gain, grid, *_ = description.modelVariables
    assert (gain.name, gain.unit, gain.description, grid.name) == ("gain", "V/m", "the <first> & only", "grid[0][0]")
    assert (description.description, float(description.defaultExperiment.stepSize)) == (Mixed.__doc__, 0.25)


@pytest.mark.parametrize("stride", [1, 7])
def test_a_simulation_at_any_step_size_gives_the_samples_that_fell_due(stride, tmp_path):
    result = fmpy.simulate_fmu(exported(Lorenz(), tmp_path, dt=0.01), stop_time=70, output_interval=0.01 * stride)
    expected = bt.run(Lorenz(), dt=0.01, steps=7000)["position"][:, 0]
    assert same_bits(result["position[0]"], [expected[0], *expected[stride - 1 :: stride]])


def test_a_saved_state_resumes_only_in_its_own_fmu(tmp_path):
    def after_step(fmu, time):
        fmu.setReal([0], [1.0])
        fmu.doStep(time, 0.1)
        return fmu.getReal([2])

    with started(exported(Pi(), tmp_path / "a")) as (fmu, _):
        first = after_step(fmu, 0.0)
        saved = fmu.serializeFMUState(fmu.getFMUState())
        second = after_step(fmu, 0.1)
        fmu.setFMUState(fmu.deserializeFMUState(saved))
        assert after_step(fmu, 0.1) == second != first
    with started(exported(Pi(kp=9.0), tmp_path / "b")) as (other, _), pytest.raises(FMICallException):
        other.deserializeFMUState(saved)


def test_misuse_is_an_error_with_a_reason(tmp_path, capsys):
    with started(exported(Pi(), tmp_path)) as (fmu, _):
        for call, reason in [
            (lambda: fmu.setReal([2], [1.0]), "No Real input"),
            (lambda: fmu.getInteger([0]), "no Integer variables"),
            (lambda: fmu.doStep(0.0, -1.0), "back in time"),
        ]:
            with pytest.raises(FMICallException):
                call()
            assert reason in capsys.readouterr().out


def test_its_sources_build_with_the_standards_own_headers(tmp_path):
    zipfile.ZipFile(exported(Mixed(), tmp_path)).extractall(tmp_path)
    headers = next(Path(fmpy.__file__).parent.rglob("fmi2Functions.h")).parent
    options = [*os.environ["CFLAGS"].split(), f"-I{headers}", "-shared", "-fPIC"]
    subprocess.run(["gcc", *options, "mixed.c", "mixed_fmi.c", "-o", "out.so"], cwd=tmp_path / "sources", check=True)
    own, shipped = (symbols(path) for path in (tmp_path / "sources/out.so", *tmp_path.glob("binaries/*/*")))
    assert shipped == own - {"mixed_init", "mixed_step"}
    assert len(shipped) == 34  # all of co-simulation


def symbols(library):
    return set(subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True).split())

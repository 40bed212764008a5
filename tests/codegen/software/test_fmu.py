"""FMPy, an independent importer, validates and runs the FMU."""

import contextlib
import itertools
import math
import os
import platform
import shutil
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
from support.hdl_tools import replace_in
from support.toolchains import FLOATS


def exported(block, folder, **options):
    (path,) = bt.export(block, "fmu", folder, **options)
    return str(path)


@contextlib.contextmanager
def started(path, start=0.0, stop=None):
    description = fmpy.read_model_description(path)
    fmu = instantiate_fmu(fmpy.extract(path, f"{path}.d"), description)
    fmu.setupExperiment(startTime=start, stopTime=stop)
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


class Counting(bt.Block):
    GUID = bt.Output(dtype=int)  # no name of the wrapper's may get in a port's way
    count = bt.State(0, dtype=int)

    def step(self):
        self.count = self.count + 1
        self.GUID = self.count


def multiplied(start, h, count):
    return [(start + k * h, h) for k in range(count)]


def accumulated(start, h, count):
    return [(time, h) for time in itertools.accumulate([start] + [h] * (count - 1))]


def subtracted(start, h, count):
    """As FMPy does."""
    return [(start + k * h, (start + (k + 1) * h) - (start + k * h)) for k in range(count)]


@pytest.mark.parametrize(
    "clock", [subtracted, *(pytest.param(one, marks=pytest.mark.full) for one in (multiplied, accumulated))]
)
def test_it_keeps_its_sample_count_from_any_start_time(clock, tmp_path):
    path = exported(Counting(), tmp_path, dt=1e-5)
    for start, (periods, count) in itertools.product([0.0, -0.1, 86_400.0, 1.7e9], [(1, 20_000), (3, 500), (0.5, 500)]):
        with started(path, start) as (fmu, _):
            counts = []
            for time, step in clock(start, periods * 1e-5, count):
                fmu.doStep(time, step)
                counts += fmu.getInteger([0])
        assert counts == [math.ceil(periods * (k + 1)) for k in range(count)], (start, periods)


def test_a_state_that_release_0_1_saved_resumes(tmp_path):
    """It was saved after three steps of 0.1 s from the time 5, with a setpoint of 1."""
    saved = bytes.fromhex(
        "7b35363766613130322d313833302d336131652d326135612d6132326138643864333032617d0000343333333333c33f00000000"
        "0000f03f000000000000000033333333333301400000000000001440333333333333154000000000000008400100000000000000"
    )
    expected = bt.run(Pi(), {"setpoint": 1, "measured": 0}, dt=0.1, steps=6, format="float")["command"]
    with started(exported(Pi(), tmp_path, dt=0.1)) as (fmu, _):
        fmu.setFMUState(fmu.deserializeFMUState(saved))
        for k in range(3, 6):
            fmu.doStep(5 + k * 0.1, 0.1)
            assert fmu.getReal([2]) == [expected[k]]


def test_on_arm_the_library_is_in_the_standards_folder_too(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    names = zipfile.ZipFile(exported(Pi(), tmp_path)).namelist()
    assert {"binaries/aarch64-linux/pi.so", "binaries/linux64/pi.so"} < set(names)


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
    with started(exported(Pi(), tmp_path), stop=1.0) as (fmu, _):
        fmu.doStep(0.0, 0.5)
        for call, reason in [
            (lambda: fmu.setReal([2], [1.0]), "No Real input"),
            (lambda: fmu.getInteger([0]), "no Integer variables"),
            (lambda: fmu.doStep(0.5, -1.0), "back in time"),
            (lambda: fmu.doStep(0.0, 0.1), "back in time"),
            (lambda: fmu.doStep(0.5, math.inf), "finite"),
            (lambda: fmu.doStep(0.5, 0.6), "after the stop time"),
        ]:
            with pytest.raises(FMICallException):
                call()
            assert reason in capsys.readouterr().out


def test_its_sources_build_with_the_standards_own_headers(tmp_path):
    zipfile.ZipFile(exported(Mixed(), tmp_path)).extractall(tmp_path)
    headers = shutil.copytree(next(Path(fmpy.__file__).parent.rglob("fmi2Functions.h")).parent, tmp_path / "headers")
    options = [*os.environ["CFLAGS"].split(), f"-I{headers}", "-shared", "-fPIC"]

    def built():
        subprocess.run(["gcc", *options, *tmp_path.glob("sources/*.c"), "-o", tmp_path / "out.so"], check=True)
        return symbols(tmp_path / "out.so") - {"mixed_init", "mixed_step"}

    shipped = symbols(next(tmp_path.glob("binaries/*/*")))
    assert built() == shipped  # FMPy's headers are for shared libraries, and so ignore the prefix
    prefixing = "JOIN(FMI2_FUNCTION_PREFIX, name)\n#define JOIN(a, b) GLUE(a, b)\n#define GLUE(a, b) a##b"
    replace_in(headers / "fmi2Functions.h", "fmi2FullName(name) name", f"fmi2FullName(name) {prefixing}")
    assert built() == {f"mixed_{name}" for name in shipped}
    assert len(shipped) == 34  # all of co-simulation


def symbols(library):
    return set(subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True).split())

"""FMPy, an independent importer, validates and runs the FMU."""

import contextlib
import dataclasses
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
from loops import Fir
from pi import Pi

import bittrue as bt
from bittrue.codegen.software.fmu import Fmu
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import Port, QFormat
from bittrue.sim.software.toolchains import shared_library
from support.agreement import same_bits
from support.awkward import awkward
from support.blocks import Lorenz, Mixed
from support.every_word import GEAR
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


def test_a_state_of_version_1_is_refused_if_it_cannot_be_this_blocks(tmp_path, capsys):
    with started(exported(Fir(taps=[0.25, 0.5, 0.25]), tmp_path)) as (fmu, _):
        own = bytearray(fmu.serializeFMUState(fmu.getFMUState()))
        old = own.replace(b"{b177e002", b"{567fa102")
        fmu.setFMUState(fmu.deserializeFMUState(bytes(old)))
        assert "version 1" in capsys.readouterr().out
        old[40] = 3  # the newest entry of a delay line of three
        for wrong in (old, own + bytes(8)):
            with pytest.raises(FMICallException):
                fmu.deserializeFMUState(bytes(wrong))


def test_tunables_are_tunable_parameters_and_part_of_the_state(tmp_path):
    path = exported(Pi(limit=math.inf), tmp_path, tunable="all")
    assert validate_fmu(path) == []
    stimulus = {"setpoint": 1.0, "measured": 0.0, "kp": [2.0, 2.0, 5.0, 5.0], "ki": [0.5, 0.3, 0.3, 0.3]}
    expected = bt.run(Pi(limit=math.inf), stimulus, tunable="all")["command"]
    with started(path) as (fmu, variables):
        parameters = [(v.name, v.variability, v.start) for v in variables if v.causality == "parameter"]
        assert parameters == [("kp", "tunable", "2.0"), ("ki", "tunable", "0.5"), ("limit", "tunable", "INF")]
        fmu.setReal([0], [1.0])
        for k, change in enumerate([{}, {4: 0.3}, {3: 5.0}, {}]):
            fmu.setReal(list(change), list(change.values()))
            saved = fmu.serializeFMUState(fmu.getFMUState())
            fmu.setReal([3, 4], [9.0, 9.0])
            fmu.setFMUState(fmu.deserializeFMUState(saved))
            fmu.doStep(k * 0.1, 0.1)
            assert fmu.getReal([2]) == [expected[k]]
        with pytest.raises(FMICallException):
            fmu.setReal([3, 2], [7.0, 1.0])
        assert fmu.getReal([3, 4]) == [5.0, 0.3]
    result = fmpy.simulate_fmu(path, stop_time=0.1, start_values={"setpoint": 1.0, "kp": 4.0, "ki": 0.0})
    assert result["command"][-1] == 4.0


def test_words_modes_and_fixed_point_ports(tmp_path):
    builder, scale = Builder(BINARY64), QFormat(4, 8)
    types = {"small": Type.word(12, False), "large": Type.word(32, False), "wide": Type.word(64, True), "gear": GEAR}
    ports = [*(Port(name, (), type_) for name, type_ in types.items()), Port("volts", (), scale.word, scale)]
    leaves = tuple(builder.leaf(Op.INPUT, port.type, port.name) for port in ports)
    results = [
        one if one.type is GEAR else builder.apply(Op.IADD, one, builder.constant(1, one.type)) for one in leaves
    ]
    outputs = tuple(dataclasses.replace(port, name=f"next_{port.name}") for port in ports)
    graph = Graph("Words", "", BINARY64, 0.1, tuple(ports), outputs, leaves, tuple(results))
    made, path = Fmu(graph, graph), tmp_path / "words.fmu"
    path.write_bytes(made.archive(shared_library(made.build_files())))
    assert validate_fmu(str(path)) == []

    def outputs_for(**inputs):
        result = fmpy.simulate_fmu(str(path), stop_time=0.1, start_values=inputs)
        return {name.removeprefix("next_"): result[name][-1] for name in result.dtype.names[1:]}

    got = outputs_for(small=4095, large=2**32 - 2, wide_high=-(2**31), wide_low=2**32 - 1, gear=5, volts=-1.5)
    assert got == {
        "small": 0,
        "large": 2**32 - 1,
        "wide_high": 1 - 2**31,
        "wide_low": 0,
        "gear": 5,
        "volts": -1.5 + 2**-8,
    }
    assert outputs_for(volts=-100.0).items() >= {("volts", -8 + 2**-8), ("gear", -1)}
    for bad in ({"small": 4096}, {"large": 0.5}, {"wide_low": -1}, {"gear": 1}):
        with pytest.raises(FMICallException):
            outputs_for(**bad)

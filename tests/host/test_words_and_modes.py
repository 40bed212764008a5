"""Words, modes and unsigned ports, from the stimulus to the verdict."""

import enum
import io
import json
import pickle

import numpy as np
import pytest

import bittrue as bt
from bittrue.host.checks.tolerance import Band
from bittrue.host.commands.comparison import compare_legs
from bittrue.host.legs.model_legs import ModelLeg
from bittrue.host.setup.job import prepare
from bittrue.host.setup.options import RunOptions, Tolerance
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port

pytestmark = pytest.mark.filterwarnings("ignore::bittrue.BittrueWarning")

# As doubles, some of these would be rounded, and some have the bits of a NaN or an infinity.
LONG = [2**64 - 1, 2**53 + 1, 0x7FF0000000000001, 0x7FF0000000000000, 0xFFF8000000000000, 0, 5]


class Gear(enum.Enum):
    N = "neutral"
    LOW = "low"
    HIGH = "high"


class Level(enum.IntEnum):
    DOWN = -1
    UP = 4


class Long(bt.Block):
    x = bt.Input(dtype=np.uint64)
    y, signed, short = bt.Output(), bt.Output(), bt.Output()
    before = bt.Probe()
    line = bt.DelayLine(2, 2**64 - 2, dtype=np.uint64)

    def step(self):
        self.line.push(self.x)
        self.y, self.signed, self.short = self.x ^ 1, self.x.astype(np.int64), self.x.astype(bt.SInt(12))
        self.before = self.line[1]


class Gearbox(bt.Block):
    lever = bt.Input(dtype=Gear)
    clutch = bt.Input(dtype=bool)
    gear, ratio = bt.Output(), bt.Output()
    engaged = bt.State(Gear.N)

    def step(self):
        self.engaged = bt.where(self.clutch, self.lever, self.engaged)
        self.gear = self.engaged
        self.ratio = np.select([self.engaged == Gear.LOW, self.engaged != Gear.N], [3.5, 1.0])


def block(function, **options):
    def step(self):
        self.y = function(self.x)

    return type("Case", (bt.Block,), {"x": bt.Input(**options), "y": bt.Output(), "step": step})()


def csv_of(trace):
    trace.to_csv(text := io.StringIO())
    return text.getvalue()


def test_a_64_bit_word_is_exact_from_end_to_end(tmp_path):
    report = bt.verify(Long(), {"x": LONG}, on=["python"])
    assert report.ok and not report.causes
    trace = report.traces["python"]
    assert [trace[name].dtype for name in ("x", "y", "signed", "short")] == [np.uint64, np.uint64, np.int64, np.int16]
    assert trace["y"].tolist() == [n ^ 1 for n in LONG]
    assert trace["signed"].tolist() == np.array(LONG, np.uint64).astype(np.int64).tolist()
    assert trace["before"].tolist() == [2**64 - 2, *LONG[:-1]]
    assert csv_of(trace).splitlines()[1] == f"0.0,{2**64 - 1},{2**64 - 2},-1,-1,{2**64 - 2}"
    trace.to_csv(tmp_path / "trace.csv")
    np.savez(tmp_path / "trace.npz", x=trace["x"])
    for name in ("trace.csv", "trace.npz"):
        assert bt.run(Long(), tmp_path / name).has_samples_of(trace)
    with bt.connect(Long(), target="python") as dut:
        assert dut.step(x=2**64 - 3) == {"y": 2**64 - 4, "signed": -3, "short": -3}


@pytest.mark.parametrize("wrong", range(len(LONG)))
def test_a_leg_that_is_wrong_in_the_last_of_64_bits_is_found(wrong):
    class Faulty(ModelLeg):
        def run(self, inputs):
            values = super().run(inputs).values[:, :3]
            values.view(np.uint64)[wrong, 0] ^= 1
            return type(super().run(inputs))(values)

    traced, samples, _ = prepare(Long(), {"x": LONG}, RunOptions({}))
    report = compare_legs(traced, samples, {"faulty": Faulty(traced)}, Tolerance())
    assert not report.exact and not report.accurate
    assert f"at sample {wrong}: got {LONG[wrong]}, expected {LONG[wrong] ^ 1}" in str(report)


@pytest.mark.parametrize(
    ("dtype", "given", "words"),
    [
        (np.uint64, [1, -1], "from 0 to 18446744073709551615, and is -1"),
        (np.uint64, np.array([2.0**60]), "may have lost digits"),
        (np.int64, np.array([2**63], np.uint64), "and is 9223372036854775808"),
        (np.int64, [0.5], "whole numbers"),
        (np.int64, [np.nan], "whole numbers"),
        (np.int64, [[1], [1, 2]], "rows of equal length"),
        (bt.UInt(12), [1, 4096], "from 0 to 4095, and is 4096 at sample 1"),
        (Gear, ["LOW", "HIHG"], "HIGH"),
        (Gear, "HIHG", "HIGH"),
        (Gear, [3], r"takes N \(0\), LOW \(1\), HIGH \(2\), and is 3"),
        (Gear, [Level.UP], "takes a Gear"),
        (Level, [0], "DOWN"),
    ],
)
def test_a_value_that_the_input_cannot_take_is_refused(dtype, given, words):
    with pytest.raises(bt.InputError, match=words):
        bt.run(block(lambda x: x, dtype=dtype), {"x": given})


@pytest.mark.parametrize(
    ("dtype", "cell", "words"),
    [(np.uint64, "1.84467E+19", "lost digits"), (np.int64, "nan", "whole numbers"), (Gear, "TOP", "unknown Gear")],
)
def test_a_cell_that_the_input_cannot_take_is_refused_at_its_line(tmp_path, dtype, cell, words):
    (tmp_path / "log.csv").write_text(f"t,x\n0,1\n1,{cell}\n")
    with pytest.raises(bt.InputError, match=f"line 3, column 'x'.*{words}"):
        bt.run(block(lambda x: x, dtype=dtype), tmp_path / "log.csv")


def test_generated_stimuli_fill_a_word_and_stay_in_it():
    def given(stimulus, **options):
        return bt.run(block(lambda x: x, **options), stimulus, steps=200)["x"]

    assert set(given("random", dtype=bt.SInt(3))) == set(range(-4, 4))
    assert np.bitwise_or.reduce(given("random", dtype=np.uint64)) == 2**64 - 1
    assert set(given("random:amplitude=2", dtype=np.uint8)) == {0, 1, 2}
    assert set(given("square:amplitude=1e30", dtype=np.int64).tolist()) == {-(2**63), 2**63 - 1}
    assert set(given("random", dtype=Level)) == {"DOWN", "UP"}
    assert given("step", dtype=Gear)[[0, -1]].tolist() == ["N", "LOW"]
    assert 0 <= (values := given("random", format="UQ1.7")).min() < 0.1 < 1.9 < values.max() < 2


def test_a_mode_goes_by_name(tmp_path):
    levers, gears = [Gear.LOW, "HIGH", 2, "N"], ["LOW", "LOW", "HIGH", "N"]
    report = bt.verify(Gearbox(), {"lever": levers, "clutch": [1, 0, 1, 1]}, on=["python"])
    trace = report.traces["python"]
    assert report.ok and trace["ratio"].tolist() == [3.5, 3.5, 1.0, 0.0]
    assert trace["gear"].tolist() == gears == pickle.loads(pickle.dumps(trace["gear"])).tolist()
    assert (trace["gear"] == Gear.LOW).tolist() == (trace["gear"] == "LOW").tolist() == [True, True, False, False]
    assert trace["gear"].astype(int).tolist() == [1, 1, 2, 0]
    assert csv_of(trace).splitlines()[2] == "0.1,HIGH,0,LOW,3.5"
    trace.to_csv(tmp_path / "names.csv")
    (tmp_path / "values.csv").write_text("t,lever,clutch\n0.0,1,1\n0.1,2,0\n0.2,2,1\n0.3,0,1\n")
    for name in ("names.csv", "values.csv"):
        assert bt.run(Gearbox(), tmp_path / name, dt=0.1).has_samples_of(trace)
    assert bt.run(Gearbox(), {"lever": "HIGH", "clutch": True}, steps=1)["gear"][0] == Gear.HIGH
    with bt.connect(Gearbox(), target="python") as dut:
        gear = dut.step(lever=Gear.HIGH, clutch=True)["gear"]
        assert gear == Gear.HIGH and gear == "HIGH" and gear != Gear.LOW and Gear[gear] is Gear.HIGH
        assert dut.step(lever=gear, clutch=False)["ratio"] == 1.0
    report.save(tmp_path / "out")
    assert json.dumps([[0, "N"], [1, "LOW"]], separators=(",", ":"))[:-1] in (
        tmp_path / "out/report.html"
    ).read_text().replace(", ", ",")


def test_any_name_of_a_member_survives_a_trace(tmp_path):
    odd = enum.Enum("Odd", ["=1+1", 'a,"b"', "nan", "1", "true"])
    echo = block(lambda x: x, dtype=odd)
    (trace := bt.run(echo, {"x": list(odd)})).to_csv(tmp_path / "trace.csv")
    assert ",'=1+1," in csv_of(trace)
    assert bt.run(echo, tmp_path / "trace.csv")["y"].tolist() == list(odd)


def test_a_first_sample_is_not_taken_for_a_unit(tmp_path):
    (tmp_path / "log.csv").write_text("x\nN\nLOW\n")
    with pytest.raises(bt.InputError, match="or else that is its first sample"):
        bt.run(block(lambda x: x, dtype=Gear), tmp_path / "log.csv", dt=1.0)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x + 1, "a Gear is no number"),
        (lambda x: x == 1, "a Gear is no number"),
        (lambda x: x < Gear.LOW, "a Gear is no number"),
        (lambda x: x == Level.UP, "a Gear is no number"),
        (lambda x: bt.where(x, 1.0, 0.0), "a Gear is no number"),
        (
            lambda x: x.astype(np.uint8) & ~1,
            "-2 does not fit uint8, which holds 0 to 255; for its low bits, write 0xfe",
        ),
        (lambda x: x.astype(bt.UInt(65)), "1 to 64 bits"),
        (lambda x: x.astype(enum.Flag("Alarms", "A B")), "hold flags in a word"),
    ],
)
def test_what_python_would_not_compute_is_refused(function, words):
    with pytest.raises(bt.BlockError, match=words):
        bt.run(block(function, dtype=Gear), steps=1)


def test_an_integer_that_is_no_member_is_a_fault():
    cast = block(lambda x: x.astype(Level), dtype=int)
    assert (trace := bt.run(cast, {"x": [4, -1]})).ok and trace["y"].tolist() == [Level.UP, Level.DOWN]
    assert "no member of Level at sample 1" in bt.run(cast, {"x": [4, 2]}).warnings[0]


def test_words_and_modes_pass_through_parts_and_diagrams():
    wires = {"box": ["lever", "clutch"], "long": "x", "gear": "box.gear", "y": "long.y"}
    inputs = {"lever": bt.Input(dtype=Gear), "clutch": bt.Input(dtype=bool), "x": bt.Input(dtype=bt.UInt(60))}
    diagram = bt.Diagram.of(
        {"box": Gearbox(sample_time=0.2), "long": Long()}, wires, inputs=inputs, outputs=["gear", "y"]
    )
    report = bt.verify(diagram, {"lever": list(Gear), "clutch": True, "x": 2**59}, dt=0.1, on=["python"])
    assert report.ok and report.traces["python"]["gear"].tolist() == ["N", "N", "HIGH"]
    assert report.traces["python"]["y"].tolist() == [2**59 + 1] * 3


@pytest.mark.parametrize(
    ("type_", "got", "tolerance", "holds"),
    [
        (Type.word(16, signed=False), [9000, 9000, 9001, 40000, 40000, 40000], {}, False),
        (Type.word(16, signed=False), [9000, 9000, 9001, 40000, 40000, 40000], {"rtol": 0.1, "atol": 0.5}, False),
        (Type.word(16, signed=False), [9000, 9000, 9001, 40000, 40000, 40000], {"atol": 1.0}, True),
        (Type.word(16, signed=False), [9000, 9000, 40000, 40000, 40000, 40000], {}, True),  # a moved edge
        (Type.word(16, signed=False), [9000, 9000, 20000, 40000, 40000, 40000], {}, False),
        (Type.mode("M", [("A", 9000), ("B", 9001), ("C", 40000)]), [9001] * 3 + [40000] * 3, {"atol": 5.0}, False),
    ],
)
def test_a_word_or_a_mode_must_equal_the_truth(type_, got, tolerance, holds):
    truth = np.array([[9000.0]] * 3 + [[40000.0]] * 3)
    assert Band([Port("y", (), type_)], truth, Tolerance(**tolerance)).holds(np.array(got, float)[:, None]) == holds


def test_a_word_that_binary32_moves_by_one_is_not_accurate():
    dac, stimulus = block(lambda x: (x * 1000).astype(np.uint16)), {"x": [30.0, 30.0, 30.0, 2 - 1e-9, 30.0, 30.0]}
    trace = bt.run(dac, stimulus, float="binary32")
    assert not trace.ok and "give --atol 1" in "\n".join(trace.warnings)
    assert bt.run(dac, stimulus, float="binary32", atol=1).ok


def test_expected_words_and_modes_are_exact():
    from bittrue.testing import assert_agrees

    options = {"on": ["python"], "expected": {"y": [n ^ 1 for n in LONG]}}
    assert_agrees(Long(), {"x": LONG}, **options)
    with pytest.raises(AssertionError, match=f"got {2**64 - 2}, expected {2**64 - 1}"):
        assert_agrees(Long(), {"x": LONG}, on=["python"], expected={"y": LONG}, rtol=0.01)
    assert_agrees(Gearbox(), {"lever": "LOW", "clutch": [0, 1]}, on=["python"], expected={"gear": ["N", Gear.LOW]})


@pytest.mark.parametrize(("given", "chosen"), [([0.0, 100.0], "UQ8.8"), ([-1.0, 100.0], "Q9.7")])
def test_an_unsigned_port_gets_a_sign_only_if_it_needs_one(given, chosen):
    traced, *_ = prepare(block(lambda x: x, format="UQ4.12"), {"x": given}, RunOptions({"format": "auto"}))
    assert traced.graph.inputs[0].format == chosen


def test_a_tunable_word_keeps_its_type_and_every_bit():
    class Keyed(bt.Block):
        key: object = np.uint64(2**64 - 1)
        x, y = bt.Input(dtype=np.uint8), bt.Output()

        def step(self):
            self.y = self.key + self.x

    with bt.connect(Keyed(), target="python", tunable="key") as dut:
        assert dut.step(x=2) == {"y": 1}
        dut.set(key=2**63 + 1)
        assert dut.step(x=2) == {"y": 2**63 + 3}
        assert dut.report().ok


def test_a_word_that_simulink_would_round_is_not_exported(tmp_path):
    with pytest.raises(bt.InputError, match="uint64, which Simulink's doubles cannot carry"):
        bt.export(Long(), "simulink", tmp_path)

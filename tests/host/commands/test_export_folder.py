"""An export loses nothing: no other block's files, no edit, and not the last export if it fails."""

import errno
import shutil
from pathlib import Path

import pytest
from pi import Pi

import bittrue as bt
from bittrue.host.commands.export_folder import RECORD
from support.benches import run_bench
from support.blocks import computing

FILTERS = """
import bittrue as bt
slow = bt.Gain(gain=0.5)
fast = bt.Gain(gain=8.0)
"""
DOUBLER = """
import bittrue as bt
class Doubler(bt.Block):
    u = bt.Input()
    y = bt.Output()
    def step(self):
        self.y = 2.0 * self.u
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def export(cli):
    write("gains.py", FILTERS)
    write("more.py", FILTERS.replace("0.5", "0.25"))
    write("a/doubler.py", DOUBLER)
    write("b/doubler.py", DOUBLER.replace("2.0", "3.0"))
    return lambda *arguments: cli("export", *arguments, "--to", "c", "--out", "out")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("gains.py:slow", "gains.py:fast"),
        ("gains.py:slow", "more.py:slow"),
        ("gains.py:slow", "gain"),
        ("gain", "gains.py:slow"),
        ("a/doubler.py", "b/doubler.py"),
    ],
)
def test_another_blocks_export_stays_and_a_name_is_the_remedy(export, first, second):
    assert export(first).status == 0
    before = contents("out")
    done = export(second)
    assert (done.status, contents("out")) == (2, before)
    assert "is the export of another block" in done.err
    assert "--name" in done.err
    assert export(second, "--name", "second one").status == 0
    assert "void second_one_step(" in Path("out/second_one.c").read_text()
    assert all(contents("out")[name] == data for name, data in before.items() if name != RECORD)


def test_the_same_block_is_exported_again_after_any_edit(export):
    def code(*arguments):
        done = export(*arguments)
        assert (done.status, done.err) == (0, "")
        return Path(done.out.splitlines()[1]).read_text()

    assert "0.5" in code("gains.py:slow")
    assert "0.75" in code("gains.py:slow", "--set", "gain=0.75", "--float", "binary32")
    write("gains.py", FILTERS.replace("0.5", "0.125"))
    assert "0.125" in code(f"{Path.cwd()}/gains.py:slow")
    assert "2.0" in code("a/doubler.py")
    shutil.move("a", "moved")
    write("moved/doubler.py", DOUBLER.replace("2.0", "7.0"))
    assert "7.0" in code("moved/doubler.py:Doubler")


def test_in_python_a_block_is_known_by_the_variables_that_hold_it(tmp_path):
    def ship(block, folder):
        return bt.export(block, "python", tmp_path / folder)

    for gain in (0.5, 0.25):
        slow = bt.Gain(gain=gain)
        assert str(gain) in ship(slow, "a")[0].read_text()
    fast = bt.Gain(gain=8.0)
    with pytest.raises(bt.InputError, match=r"another block, block or slow; .*name="):
        ship(fast, "a")
    stages = [bt.Gain(gain=2.0), bt.Gain(gain=3.0)]
    ship(stages[0], "b")
    with pytest.raises(bt.InputError, match=r"stages\[0\]"):
        ship(stages[1], "b")


def test_a_blocks_source_does_not_replace_anothers_bench(tmp_path):
    bt.export(Pi(), "c", tmp_path)
    with pytest.raises(bt.InputError, match=r"pi_test\.c is the export of another block"):
        bt.export(Pi(), "c", tmp_path, name="pi_test")


@pytest.mark.parametrize("name", ["pi.c", "pi_test.c"])
def test_an_edited_file_stays_though_it_has_the_mark(tmp_path, name):
    bt.export(Pi(), "c", tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write("/* mine */\n")
    before = contents(tmp_path)
    with pytest.raises(bt.InputError, match=f"{name} exists, .* may hold edits"):
        bt.export(Pi(kp=3.0), "c", tmp_path)
    assert contents(tmp_path) == before
    (tmp_path / name).unlink()
    assert len(bt.export(Pi(kp=3.0), "c", tmp_path)) == 3


def test_other_line_ends_are_no_edit(tmp_path):
    for path in bt.export(Pi(), "c", tmp_path):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "3.0" in bt.export(Pi(kp=3.0), "c", tmp_path)[1].read_text()


def test_a_file_that_the_block_no_longer_needs_goes_unless_it_was_edited(tmp_path):
    bt.export(computing(lambda a: bt.floor(abs(a) + 0.5), ()), "st,python", tmp_path)
    (tmp_path / "F_Computing_floor.TcPOU").write_text("mine")
    bt.export(computing(lambda a: -a, ()), "st", tmp_path)
    assert [path.name for path in tmp_path.glob("F_*")] == ["F_Computing_floor.TcPOU"]
    assert (tmp_path / "computing.py").exists()


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_an_export_that_stops_at_any_point_leaves_the_old_one_whole(tmp_path, monkeypatch, method, error):
    bt.export(Pi(), "python", tmp_path)
    before, original = contents(tmp_path), getattr(Path, method)
    for failing in range(1, 7 if method == "write_bytes" else 10):
        calls = []

        def faulty(*arguments, calls=calls, failing=failing):
            calls.append(original(*arguments))
            if len(calls) == failing:
                raise error

        with monkeypatch.context() as patch, pytest.raises((bt.InputError, KeyboardInterrupt)):
            patch.setattr(Path, method, faulty)
            bt.export(Pi(kp=3.0), "python,c", tmp_path)
        assert contents(tmp_path) == before


def test_a_folder_from_release_0_1_is_taken_over_and_nothing_in_it_is_lost(tmp_path):
    source, _ = bt.export(Pi(), "python", tmp_path)
    (tmp_path / RECORD).unlink()
    source.write_text(edited := source.read_text() + "# mine\n")
    with pytest.raises(bt.InputError, match="another block, Pi;"):
        bt.export(Pi(), "python", tmp_path, name="PI")
    with pytest.warns(bt.BittrueWarning, match=r"kept as pi\.py\.bak$"):
        bt.export(Pi(), "python", tmp_path)
    assert (tmp_path / "pi.py.bak").read_text() == edited != source.read_text()
    bt.export(Pi(kp=3.0), "python", tmp_path)
    assert set(contents(tmp_path)) == {RECORD, "pi.py", "pi_test.py", "pi.py.bak"}


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"version": 2, "files": {}}'])
def test_a_record_that_cannot_be_read_is_not_replaced(tmp_path, text):
    (tmp_path / RECORD).write_text(text)
    with pytest.raises(bt.InputError, match="is damaged"):
        bt.export(Pi(), "c", tmp_path)
    assert contents(tmp_path) == {RECORD: text.encode()}


@pytest.mark.parametrize("name", ["", " ", "..", 5])
def test_a_name_has_a_letter_or_a_digit(tmp_path, name):
    with pytest.raises(bt.InputError, match="needs a letter or a digit"):
        bt.export(Pi(), "c", tmp_path, name=name)


@pytest.mark.full
def test_every_target_takes_the_name_as_text(tmp_path):
    diagram = bt.Diagram.of({"gain": bt.Gain(gain=2.0)}, {"gain": "u", "y": "gain"}, inputs="u", outputs="y")
    for target in ["python", "c", "cpp", "rust", "java", "matlab", "st", "verilog", "vhdl", "fmu", "simulink", "block"]:
        paths = bt.export(diagram, target, tmp_path / target, name='../Inner */ """\nLoop', steps=2)
        assert all(path.parent == tmp_path / target for path in paths)
        assert all("innerloop" in path.name.lower().replace("_", "") for path in paths)
        if target in ("python", "c", "st"):
            assert run_bench(target, paths) == "PASSED: 2 samples"

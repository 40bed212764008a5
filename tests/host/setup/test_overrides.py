import os
import py_compile
import subprocess
import sys
from pathlib import Path

import pytest

import bittrue as bt
from bittrue.host.setup.block_loading import load_block
from support.models import classic, system

INERTIA = "estimate_inertia_tensor"
VEHICLE = "clear\nfuel = 30;\nempty_mass = 60;\nfull_mass = empty_mass + fuel;"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(**texts):
    paths = [Path(name.replace("_", ".")) for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        path.write_text(text)
    return paths


@pytest.mark.parametrize(
    ("script", "settings", "full_mass"),
    [
        (VEHICLE, ["fuel=90"], 150),
        (VEHICLE, ["empty_mass=10"], 40),
        (VEHICLE, ["fuel=2*fuel"], 120),
        (VEHICLE, ["full_mass=3*fuel", "fuel=90"], 270),
        (VEHICLE, ["fuel=90", "empty_mass=fuel/9"], 100),
        ("full_mass = 2 * fuel;", ["fuel=90"], 180),
        ("if true, n = 1; full_mass = 5 * n; end", ["n=2"], 10),
        ("n = 1; full_mass = 4; if n > 1, full_mass = 8; end", ["n=2"], 8),
        ("tank.size = 3; tank.count = 2; full_mass = tank.size * tank.count;", ["tank.size=5"], 10),
        ("k = Simulink.Parameter; k.Value = 2; k.Min = 0; full_mass = 3 * k.Value;", ["k=5"], 15),
        ("k = Simulink.Parameter(2); full_mass = 3 * k.Value;", ["k.Value=5"], 15),
    ],
)
def test_a_setting_reaches_what_a_script_derives(script, settings, full_mass):
    assert load_block(INERTIA, written(p_m=script), settings).full_mass == full_mass


def test_a_later_file_of_values_reaches_it_too():
    assert load_block(INERTIA, written(p_m=VEHICLE, q_toml="fuel = 90")).full_mass == 150
    with pytest.raises(bt.InputError, match="unknown parameter 'fuel'"):
        load_block(INERTIA, written(p_m=VEHICLE, q_m="fuel = 90;"))


@pytest.mark.parametrize(
    ("script", "settings", "words"),
    [
        (VEHICLE, ["fuel=90", "full_mass=70"], "fuel is set to no effect"),
        ("n = 1; disp(n); full_mass = 3;", ["n=2"], "n is set to no effect"),
        ("tank.size = 3; full_mass = tank.size;", ["tank.sise=5"], "tank.sise is set to no effect"),
        (VEHICLE, ["fuel=full_mass/2"], "is computed from values that it or a later --set changes"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(script, settings, words):
    with pytest.raises(bt.InputError, match=words):
        load_block(INERTIA, written(p_m=script), settings)


@pytest.mark.parametrize(
    ("script", "gain"),
    [
        ("gain = Simulink.Parameter;\ngain.Value = 4;\ngain.CoderInfo.StorageClass = 'Auto';", 4),
        ("gain = Simulink.Parameter(0.1); gain.DataType = 'single';", 0.10000000149011612),
        ("gain = Simulink.Parameter(3); gain.DataType = 'int8';", 3),
    ],
)
def test_a_simulink_parameter_gives_its_value(script, gain):
    assert load_block("gain", written(p_m=script)).gain == gain


@pytest.mark.parametrize(
    "script",
    ["gain = Simulink.Parameter(0.1); gain.DataType = 'fixdt(1,8,4)';", "k = Simulink.Parameter(1); gain = k;"],
)
def test_a_simulink_parameter_in_doubt_is_refused(script):
    with pytest.raises(bt.InputError, match="gain cannot be evaluated"):
        load_block("gain", written(p_m=script))


def test_a_single_stays_one_from_file_to_file():
    assert load_block("gain", written(a_m="big = single(2^24);", b_m="gain = big + 1 - big;")).gain == 0
    assert load_block("gain", [Path("a.m")], ["gain=big+1-big"]).gain == 0


def test_a_setting_reaches_what_a_models_script_and_workspace_derive():
    text = classic(system("k>y", k=("Constant", {"Value": "total + p.a"}), y="Outport"))
    code = 'Model {\n WSDataSource "MATLAB Code"\n WSMATLABCode "fuel = 3; spare = 1; total = fuel + empty;"'
    model, script = written(m_mdl=text.replace("Model {", code, 1), p_m="n = 5; empty = 2 * n; p.a = 0; p.b = 0;")

    def output(*settings):
        return bt.run(load_block(str(model), [script], settings), steps=1, target="reference")["y"][0]

    assert [output(), output("fuel=7"), output("n=50"), output("p.a=2")] == [13, 17, 103, 15]
    assert bt.run(bt.load_simulink(model, {"n": 50}, params=script), steps=1)["y"][0] == 103
    for name in ("spare", "p.b", "Fuel"):
        with pytest.raises(bt.InputError, match=f"m.mdl does not use {name}, nor anything"):
            output(f"{name}=2")


@pytest.mark.full
def test_a_sweep_varies_a_scripts_variable():
    Path("p.m").write_text("half = 1; gain = 2 * half;")
    options = "--vary", "half=2,3", "--stimulus", "u=1", "--on", "python", "--workers", "1", "--out", "out"
    subprocess.run([sys.executable, "-m", "bittrue", "sweep", "gain", "--params", "p.m", *options], check=True)
    assert column_of("out", "y.max") == [4, 6]


def column_of(folder, name):
    (table,) = Path(folder).glob("*.csv")
    header, *rows = (line.split(",") for line in table.read_text().splitlines())
    return [float(row[header.index(name)]) for row in rows]


BLOCK = """import bittrue as bt
import early

class Mine(bt.Block):
    k: float = 1.0
    y = bt.Output()

    def step(self):
        import late

        self.y = self.k * (early.N + late.N + {})
"""


@pytest.mark.full
@pytest.mark.parametrize("name", ["mine.py", "mine:Mine"])
def test_an_edit_of_one_size_within_one_second_is_seen(name):
    for digit in "12":
        for path in written(mine_py=BLOCK.format(digit + "00"), early_py=f"N = {digit}", late_py=f"N = {digit}0"):
            os.utime(path, (1e9, 1e9))
            if digit == "1":
                py_compile.compile(str(path), invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    command = [sys.executable, "-m", "bittrue"]
    assert subprocess.check_output([*command, "run", name, "--steps", "1"], text=True).split()[1] == "0.0,222.0"
    options = "--vary", "k=1,2", "--on", "python", "--workers", "1", "--out", "out"
    subprocess.run([*command, "sweep", name, *options], check=True)
    assert column_of("out", "y.max") == [222, 444]

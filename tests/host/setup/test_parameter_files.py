import json
import math

import numpy as np
import pytest
import scipy.io

import bittrue as bt
from bittrue.host.setup.block_loading import load_block

INERTIA = "estimate_inertia_tensor"
TEXTS = {
    "p.toml": "# größe\nfull_mass = 6.0\nfull_inertia = [[2, 0, 0], [0, 3, 0], [0, 0, 4]]\n",
    "p.json": '{ // größe\n"full_mass": 6, /* "x": 1 */ "full_inertia": [[2, 0, 0], [0, 3, 0], [0, 0, 4]],\n}\n',
    "p.m": "%% größe\nclear all; close all\nclc\n%{\nfull_mass = 1;\n%}\nn = 3 % helper\nfull_mass = 2 * ...\n  n;\n"
    "full_inertia = [2 0 0\n  0 n 0 % a row\n  0 0 4];\ndisp('done; 100%')\n",
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_as_people_save_it(tmp_path, name, encoding, ending):
    (tmp_path / name).write_bytes(TEXTS[name].replace("\n", ending).encode(encoding))
    block = load_block(INERTIA, [tmp_path / name])
    assert (block.full_mass, block.full_inertia.tolist()) == (6, np.diag([2, 3, 4]).tolist())


@pytest.mark.parametrize("options", [{"format": "4"}, {}, {"do_compression": True, "oned_as": "column"}])
def test_mat_files(tmp_path, options):
    scipy.io.savemat(tmp_path / "p.mat", {"numerator": np.uint8(2), "denominator": [1.0, 3.0]}, **options)
    block = load_block("transfer_function", [tmp_path / "p.mat"])
    assert (block.numerator.tolist(), block.denominator) == ([2], (1, 3))


def test_later_values_win_and_may_read_earlier_ones(tmp_path):
    (tmp_path / "a.toml").write_text("empty_mass = 3\nfull_mass = 4")
    (tmp_path / "b.m").write_text("fuel = 2; full_mass = empty_mass + fuel;")
    block = load_block(
        INERTIA, [tmp_path / "a.toml", tmp_path / "b.m"], ["empty_mass=fuel*pi/60", "full_inertia=2*eye(3)"]
    )
    assert (block.empty_mass, block.full_mass, block.full_inertia[1, 1]) == (math.pi / 30, math.pi / 30 + 2, 2)


def test_numbers_and_expressions_in_quotes_are_read(tmp_path):
    (tmp_path / "p.toml").write_text('empty_mass =\xa0"1.5"\nfull_mass = "2*pi"')
    block = load_block(INERTIA, [tmp_path / "p.toml"])
    assert (block.empty_mass, block.full_mass) == (1.5, 2 * math.pi)


class Labelled(bt.Block):
    table: bt.Array = np.zeros((1, 2))
    labels: tuple[str, ...] = ()
    y = bt.Output()

    def step(self):
        self.y = self.table


def test_numbers_in_quotes_fill_an_array_and_stay_text_where_text_is_wanted(tmp_path):
    (tmp_path / "p.json").write_text('{"table": [["1.5", 2], ["pi/2", "4"]], "labels": ["01", "2"]}')
    block = load_block(f"{__file__}:Labelled", [tmp_path / "p.json"])
    assert (block.table.tolist(), block.labels) == ([[1.5, 2], [math.pi / 2, 4]], ("01", "2"))


def test_a_script_says_what_it_did_not_run(tmp_path):
    (tmp_path / "p.m").write_text("load data.mat\nfull_mass = 3;\nsim('plant');")
    with pytest.warns(bt.BittrueWarning, match=r"not run: load \(line 1\), sim \(line 3\)"):
        assert load_block(INERTIA, [tmp_path / "p.m"]).full_mass == 3


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("p.m", "ful_mass = 3;", "did you mean 'full_mass'"),
        ("p.m", "full_mass = 3;\nfull_mass = rand();", r"full_mass cannot be evaluated: .*p\.m, line 2: rand"),
        ("p.m", "full_mass = 3;\nif exist('x'), full_mass = 4; end", "full_mass cannot be evaluated"),
        ("p.m", "x = 1;\nfull_mass = [1 2", r"p\.m, line 2: it ends too early"),
        ("p.m", "full_mass = 2,5;", "decimal comma"),
        ("p.m", "function p = f()\np = 1;", "it is a function"),
        ("p.m", "% nothing", "holds no parameters"),
        ("p.m", "%" * (2**20 + 1), "larger than the 1 MB"),
        ("p.json", '{"full_mass": 3, "full_mass": 4}', "given twice"),
        ("p.json", json.dumps({"full_mass": "3,5"}), "must be a number"),
        ("p.json", '{"full_mass": ' + "[" * 99 + "]" * 99 + "}", "nested over 32"),
        ("p.toml", "full_mass = 3,5", "not valid TOML"),
        ("p.yaml", "full_mass: 3", r"ends in \.toml, \.json, \.mat or \.m"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_files_are_refused(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(bt.InputError, match=words):
        load_block(INERTIA, [tmp_path / name])


def test_a_file_may_hold_a_diagram_made_without_a_class(tmp_path):
    source = "import bittrue as bt\nloop = bt.Diagram.of({'c': bt.Clock()}, {'y': 'c'}, outputs=['y'])"
    (tmp_path / "made.py").write_text(source)
    assert load_block(str(tmp_path / "made.py"), settings=["sample_time=0.5"]).sample_time == 0.5


def test_a_files_own_block_is_found_by_its_name_and_its_part_can_be_set(tmp_path):
    (tmp_path / "two_gains.py").write_text(
        "import bittrue as bt\n"
        "class Helper(bt.Gain): pass\n"
        "class TwoGains(bt.Gain):\n"
        "    inner: bt.Saturation = bt.Saturation(upper=3)\n"
        "    pair: tuple[float, float] = (1, 2)\n"
    )
    inner = load_block(str(tmp_path / "two_gains.py"), settings=["inner.lower=-2"]).inner
    assert (inner.lower, inner.upper) == (-2, 3)
    with pytest.raises(bt.InputError, match="pair must have 2 entries, not 3"):
        load_block(str(tmp_path / "two_gains.py"), settings=["pair=[1 2 3]"])

"""The XML forms are read back into plain text by code of their own, and run."""

import xml.etree.ElementTree as ET

import numpy as np
import pytest
from pi import Pi

import bittrue as bt
from bittrue.sim.software.driven import Driven
from bittrue.sim.software.matiec import matiec_program
from support.awkward import awkward
from support.benches import bench_driver, scan_bench
from support.blocks import Lorenz, Mixed, computing
from support.campaign import Bundle
from support.random_blocks import EDGES
from support.toolchains import FLOATS, needs_matiec, verified

SECTIONS = {"inputVars": "VAR_INPUT", "outputVars": "VAR_OUTPUT", "localVars": "VAR", "tempVars": "VAR_TEMP"}
each_block = pytest.mark.parametrize(
    "block", [bt.Turbofan(substeps=2), Mixed(), awkward("input")], ids=["turbofan", "mixed", "awkward"]
)


def tag(element):
    return element.tag.rpartition("}")[2]


def type_text(holder):
    (kind,) = holder
    if tag(kind) != "array":
        return kind.get("name", tag(kind))
    ranges = ", ".join(f"{axis.get('lower')}..{axis.get('upper')}" for axis in kind.findall("{*}dimension"))
    return f"ARRAY[{ranges}] OF {type_text(kind.find('{*}baseType'))}"


def variable_text(variable):
    values = ", ".join(value.get("value") for value in variable.findall(".//{*}simpleValue"))
    initial = f"[{values}]" if variable.find(".//{*}arrayValue") is not None else values
    return f"{variable.get('name')} : {type_text(variable.find('{*}type'))}{f' := {initial}' if values else ''};"


def pou_text(pou):
    keyword = {"function": "FUNCTION", "functionBlock": "FUNCTION_BLOCK"}[pou.get("pouType")]
    lines = [f"{keyword} {pou.get('name')}"]
    for section in pou.find("{*}interface"):
        if tag(section) == "returnType":
            lines[0] += f" : {type_text(section)}"
        else:
            constant = " CONSTANT" if section.get("constant") == "true" else ""
            lines += [SECTIONS[tag(section)] + constant, *map(variable_text, section), "END_VAR"]
    return "\n".join([*lines, "".join(pou.find("{*}body/{*}ST").itertext()), f"END_{keyword}\n"])


@each_block
@pytest.mark.parametrize("version", ["tc6_0200", "tc6_0201"])
def test_plcopen_xml_holds_the_block_and_its_bench(block, version, tmp_path):
    (path,) = (path for path in bt.export(block, "st", tmp_path, steps=9) if path.name.endswith(f"{version}.xml"))
    project = ET.parse(path).getroot()
    assert project.tag == f"{{http://www.plcopen.org/xml/{version}}}project"
    assert scan_bench("".join(map(pou_text, project.findall(".//{*}pou")))) == "PASSED: 9 samples"


@each_block
def test_twincat_files_hold_the_block_and_its_bench(block, tmp_path):
    paths = [path for path in bt.export(block, "st", tmp_path, steps=9) if path.suffix == ".TcPOU"]
    pous = [ET.parse(path).find("POU") for path in paths]
    assert [pou.get("Name") for pou in pous] == [path.stem for path in paths]
    assert len({pou.get("Id") for pou in pous}) == len(pous)
    text = ""
    for pou in pous:
        ending = "END_FUNCTION_BLOCK" if pou.get("Name").startswith("FB_") else "END_FUNCTION"
        text += f"{pou.findtext('Declaration')}\n{pou.findtext('Implementation/ST')}\n{ending}\n"
    assert scan_bench(text) == "PASSED: 9 samples"


def test_two_exports_share_a_project(tmp_path):
    paths = [path for block in (bt.Atmosphere(), bt.Turbofan()) for path in bt.export(block, "st", tmp_path, steps=2)]
    assert len(set(paths)) == len(paths)
    assert scan_bench("".join(path.read_text() for path in paths if path.suffix == ".st")) == "PASSED: 2 samples"


@pytest.mark.parametrize("command", ["verify", "hil", "run --target st"])
def test_a_missing_matiec_is_a_failed_tool(command, cli, monkeypatch):
    monkeypatch.setenv("IEC2C", "no-such-iec2c")
    done = cli(*command.split(), "estimate_inertia_tensor", "--plc", "matiec", "--steps", "2")
    assert done.status == 3
    assert "IEC2C names no-such-iec2c" in done.err


def test_a_plc_compiler_needs_the_st_leg():
    with pytest.raises(bt.InputError, match="for the target st"):
        bt.verify(Pi(), on="c", plc="matiec")


@needs_matiec
@pytest.mark.parametrize("float_name", FLOATS)
@pytest.mark.parametrize(
    ("block", "options"),
    [
        (bt.EstimateInertiaTensor(), {}),
        (bt.Turbofan(), {}),
        (Lorenz(), {"dt": 0.01, "steps": 10_000}),
        (Mixed(), {}),
        *((awkward(role), {}) for role in ("input", "output", "state")),
        (
            computing(lambda a: [bt.floor(a), abs(a), -a, bt.sqrt(a), bt.log(a), bt.sin(a)], ()),
            {"stimulus": {"a": EDGES}},
        ),
        *((Bundle(seeds=tuple(range(first, first + 6))), {}) for first in range(0, 36, 6)),
    ],
)
def test_matiec_agrees(block, options, float_name):
    report = verified(block, on=["st"], plc="matiec", float=float_name, **options)
    assert "matiec" in report.legs["st"]["how"]


@needs_matiec
@pytest.mark.parametrize("float_name", FLOATS)
@pytest.mark.parametrize("block", [bt.Turbofan(), Mixed(), Bundle(seeds=(2, 3, 4))])
def test_the_bench_passes_on_matiec(block, float_name, tmp_path):
    paths = bt.export(block, "st", tmp_path, float=float_name, steps=30)
    text = "".join(path.read_text() for path in paths if path.suffix == ".st")
    driver = bench_driver(f"FB_{type(block).__name__}_Test")
    bench = Driven("the bench", matiec_program(text, driver).command, tmp_path, 2)
    assert bench.run(np.zeros((31, 0)))[-1].tolist() == [1, 30]

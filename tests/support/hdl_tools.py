"""Runs HDL tools as a user would, on files in a folder."""

import re
import shutil
import subprocess

import pyslang

import bittrue as bt
from bittrue.codegen.hdl.languages import SUFFIXES

LANGUAGES = list(SUFFIXES)
# Several modules share a file; a word has bits that its reader does not need; registers have power-on values.
VERILATOR_WAIVERS = {"DECLFILENAME", "UNUSEDSIGNAL", "PROCASSINIT"}


def attempt(folder, *command):
    """The exit status, and all that it printed."""
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def run(folder, *command):
    status, printed = attempt(folder, *command)
    assert status == 0, printed[-4000:]
    return printed


def export(folder, block, language, **options):
    """The names of the source, the example, the bench and the page."""
    return [path.name for path in bt.export(block, language, folder, **options)]


def simulate(folder, files, top):
    """VHDL must pass as 1993's and as 2008's. It runs as the first, since `bittrue sim` runs it as the second."""
    if files[0].endswith(".vhd"):
        assert [run(folder, "ghdl", "-a", f"--std={year}", *files) for year in ("93", "08")] == ["", ""]
        return attempt(folder, "ghdl", "--elab-run", "--std=93", top)
    generation = "-g2012" if files[0].endswith(".sv") else "-g2005"
    assert run(folder, "iverilog", generation, "-Wall", "-s", top, "-o", "sim.vvp", *files) == ""
    return attempt(folder, "vvp", "sim.vvp")


def run_bench(folder, names):
    source, _, bench, _ = names
    return simulate(folder, [source, bench], bench.split(".")[0])


def slang_findings(folder, files):
    compilation = pyslang.ast.Compilation()
    for name in files:
        compilation.addSyntaxTree(pyslang.syntax.SyntaxTree.fromFile(str(folder / name)))
    return pyslang.DiagnosticEngine.reportAll(compilation.sourceManager, compilation.getAllDiagnostics())


def verilator_findings(folder, files, *options):
    language = ["--default-language", "1364-2005"] if files[0].endswith(".v") else []
    printed = run(folder, "verilator", "--lint-only", "-Wall", "-Wno-fatal", *language, *options, *files)
    found = re.findall(r"^%Warning-(\w+)(.*)", printed, re.MULTILINE)
    return [kind + rest for kind, rest in found if kind not in VERILATOR_WAIVERS]


def synthesize_vhdl(folder, files, top):
    """GHDL's netlist as Verilog, and its notes."""
    command = ["ghdl", "--synth", "--std=93", "--out=verilog", *files, "-e", top]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr


def abc():
    return shutil.which("yosys-abc") or "berkeley-abc"


def replace_in(path, right, wrong):
    text = path.read_text(encoding="utf-8")
    assert right in text
    path.write_text(text.replace(right, wrong), encoding="utf-8")

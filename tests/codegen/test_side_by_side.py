"""Two exports of one class, with other names and parameters, in one program."""

import subprocess
import sys

import pytest

import bittrue as bt
from bittrue.sim.software.st.machine import compile_st
from bittrue.sim.software.toolchains import TOOLCHAINS


class Decay(bt.Block):
    """It has a function, a table and a constant, which each export holds a copy of."""

    rate: float = 1.0
    offset: float = 0.0

    x = bt.Input()
    y = bt.Output()

    def step(self):
        self.y = bt.floor(self.rate * bt.exp(self.x)) + self.offset


RATES = [("inner", 3.0), ("outer", 10.0)]
# Each steps both with x = 1, after it has raised the first one's offset to 100.
MAINS = {
    "main.c": """
        #include <stdio.h>
        #include "inner.h"
        #include "outer.h"
        int main(void)
        {
            inner_state a; inner_inputs a_in = {1.0}; inner_outputs a_out; inner_parameters p = inner_defaults;
            outer_state b; outer_inputs b_in = {1.0}; outer_outputs b_out;
            inner_init(&a); outer_init(&b);
            p.offset = 100.0; inner_tune(&a, &p);
            inner_step(&a, &a_in, &a_out); outer_step(&b, &b_in, &b_out);
            printf("%g %g", a_out.y, b_out.y);
            return 0;
        }""",
    "main.cpp": """
        #include <stdio.h>
        #include "inner.hpp"
        #include "outer.hpp"
        int main()
        {
            Inner a; Outer b; Inner::Parameters p = a.parameters();
            p.offset = 100.0; a.tune(p);
            printf("%g %g", a.step({1.0}).y, b.step({1.0}).y);
        }""",
    "main.rs": """
        mod inner; mod outer;
        fn main() {
            let (mut a, mut b) = (inner::Inner::new(), outer::Outer::new());
            a.tune(&inner::Parameters { offset: 100.0 });
            print!("{} {}", a.step(&inner::Inputs { x: 1.0 }).y, b.step(&outer::Inputs { x: 1.0 }).y);
        }""",
    "Main.java": """
        public class Main {
            public static void main(String[] arguments) {
                Inner a = new Inner(); Inner.Inputs aIn = new Inner.Inputs(); Inner.Parameters p = a.parameters();
                Outer b = new Outer(); Outer.Inputs bIn = new Outer.Inputs();
                p.offset = 100.0; a.tune(p);
                aIn.x = bIn.x = 1.0;
                System.out.print(a.step(aIn).y + " " + b.step(bIn).y);
            }
        }""",
    "main.m": """
        a = Inner(); b = Outer(); p = a.parameters;
        p.offset = 100; a.tune(p);
        fprintf('%g %g', a.step(1), b.step(1));""",
}
PYTHON = "import inner, outer; a, b = inner.inner(), outer.outer(); a.tune(offset=100); print(a.step(1), b.step(1))"
ST = """
    FUNCTION_BLOCK Main VAR_OUTPUT first, second : LREAL; END_VAR VAR a : FB_inner; b : FB_outer; END_VAR
    a(i_x := LREAL#1.0, p_offset := LREAL#100.0); b(i_x := LREAL#1.0); first := a.o_y; second := b.o_y;
    END_FUNCTION_BLOCK"""


def both(target, folder):
    """The text of their files, but for the benches."""
    exports = (
        bt.export(Decay(rate=rate), target, folder, name=name, tunable="offset", steps=1) for name, rate in RATES
    )
    return {path.name: path.read_text() for paths in exports for path in paths if "test" not in path.name.lower()}


@pytest.mark.parametrize(
    ("target", "main"),
    [
        pytest.param(target, main, marks=() if target == "c" else pytest.mark.full)
        for target, main in zip(["c", "cpp", "rust", "java", "matlab"], MAINS, strict=True)
    ],
)
def test_in_a_compiled_program(target, main, tmp_path):
    launch = TOOLCHAINS[target](both(target, tmp_path / "export") | {main: MAINS[main]}, tmp_path)
    assert list(map(float, subprocess.check_output(launch.command, cwd=tmp_path).split())) == [108, 27]


def test_in_python(tmp_path):
    both("python", tmp_path)
    printed = subprocess.check_output([sys.executable, "-S", "-c", PYTHON], cwd=tmp_path, text=True)
    assert printed == "{'y': 108.0} {'y': 27.0}\n"


def test_in_structured_text(tmp_path):
    files = both("st", tmp_path)
    assert compile_st(files["inner.st"] + files["outer.st"] + ST).instantiate("Main").scan([]) == [108, 27]

"""Statements, state, calls, and the interface of an instance."""

import math

import numpy as np
import pytest

from bittrue.base.errors import InputError
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.machine import compile_st


def block(body, sections="", before=""):
    """A block from the DINT `n` to the DINT `y`. Its body starts on line 2 if the rest has no line breaks."""
    return compile_st(
        f"""{before} FUNCTION_BLOCK Main VAR_INPUT n : DINT; END_VAR VAR_OUTPUT y : DINT; END_VAR {sections}
        {body} END_FUNCTION_BLOCK"""
    ).instantiate("Main")


def run(instance, inputs):
    return [instance.scan([n])[0] for n in inputs]


PORTS = """
function_block Ports
var_input Gain : real; m : array[1..2, -1..1] of lreal; end_var
var_output picked : lreal; end_var
var_input k : dint; go : bool; end_var
var_output echo : array[0..1] of real := [1.0, 2.0]; went : bool; twice : dint; end_var
PICKED := M[2, K]; echo[1] := gain; went := go; twice := k + k;
end_function_block
"""


def test_ports_are_flat_row_major_and_in_the_order_of_declaration():
    instance = compile_st(PORTS).instantiate("PORTS")
    assert instance.inputs == (("Gain", "REAL", ()), ("m", "LREAL", (2, 3)), ("k", "DINT", ()), ("go", "BOOL", ()))
    assert [(port.name, port.shape) for port in instance.outputs[:2]] == [("picked", ()), ("echo", (2,))]
    outputs = instance.scan(np.array([0.1, 1, 2, 3, 4, 5, 6, -1, 1]))
    assert repr(outputs) == repr([4.0, 1.0, float(np.float32(0.1)), True, -2])


@pytest.mark.parametrize("value", [0.5, 2**31, math.nan, None])
def test_a_bad_input_is_named_and_changes_nothing(value):
    instance = block("y := y + n;")
    with pytest.raises(InputError, match="the DINT input 'n' cannot take"):
        instance.scan([value])
    assert run(instance, [1]) == [1]


def test_a_wrong_count_or_name():
    library = compile_st(PORTS)
    with pytest.raises(InputError, match=r"Ports takes 9 input value\(s\), but is given 1"):
        library.instantiate("Ports").scan([1.0])
    with pytest.raises(InputError, match="did you mean 'Ports'"):
        library.instantiate("Port")


def test_instances_keep_their_own_state_and_warnings():
    library = compile_st(
        """FUNCTION_BLOCK Main VAR_INPUT n : DINT; END_VAR VAR_OUTPUT y : DINT; END_VAR
        VAR total : DINT := 10; last : ARRAY[0..0] OF DINT := [100]; END_VAR
        total := total + 6 / n; y := total + last[0]; last[0] := n; END_FUNCTION_BLOCK"""
    )
    first, second = library.instantiate("Main"), library.instantiate("Main")
    assert run(first, [1, 0, 2]) == [116, 17, 19]
    assert run(second, [3]) == [112]
    assert (len(first.warnings), len(second.warnings)) == (1, 0)


def test_a_variable_written_on_one_side_only_is_kept():
    instance = block("IF n > 0 THEN held := n; END_IF; y := held;", "VAR held : DINT := 7; END_VAR")
    assert run(instance, [0, 3, 0]) == [7, 3, 3]


def test_functions_start_afresh_and_take_arguments_by_position_or_name():
    functions = """
        FUNCTION minus : DINT VAR_INPUT a, b : DINT; END_VAR
        VAR calls : DINT := 1; seen : ARRAY[0..1] OF DINT; END_VAR
        VAR CONSTANT scale : ARRAY[0..1] OF DINT := [-5, 10]; END_VAR
        seen[0] := seen[0] + calls; calls := calls + 1; minus := a - b; minus := minus * scale[seen[0]]; END_FUNCTION
        FUNCTION positive : DINT VAR_INPUT a : DINT; END_VAR
        IF a > 0 THEN positive := minus(b := 0, a := a); END_IF; END_FUNCTION"""
    assert run(block("y := minus(positive(n), 1);", before=functions), [2, 2, -1]) == [190, 190, -10]


def test_instances_inside_a_block():
    counter = """
        FUNCTION_BLOCK Counter VAR_INPUT by_one : DINT := 1; extra : ARRAY[0..1] OF DINT; END_VAR
        VAR_OUTPUT total : DINT; both : ARRAY[1..2] OF DINT; END_VAR
        total := total + by_one + extra[1]; both[2] := -total; END_FUNCTION_BLOCK"""
    instance = block(
        "a(); IF n > 0 THEN b(by_one := n); ELSE b.extra[1] := 10; b(); END_IF; y := a.total * 100 - b.both[2];",
        "VAR a, b : Counter; END_VAR",
        counter,
    )
    assert run(instance, [5, 0, 1]) == [105, 220, 331]


def test_only_the_first_true_branch_runs_and_later_conditions_are_not_evaluated():
    instance = block(
        """IF n = 0 THEN y := 0;
        ELSIF 6 / n > 2 THEN IF n = 1 THEN y := 1; ELSIF n = 9 THEN y := 9; END_IF;
        ELSIF n > 0 THEN y := 3; ELSE y := 4; END_IF;"""
    )
    assert run(instance, [0, 1, 2, 3, -1]) == [0, 1, 1, 3, 4]
    assert instance.warnings == []


@pytest.mark.parametrize(
    ("limits", "n", "digits"),
    [
        ("1 TO 3", 0, 123),
        ("1 TO 6 BY 2", 0, 135),
        ("3 TO 1 BY -1", 0, 321),
        ("3 TO 1", 0, 0),
        ("1 TO n", 4, 1234),
        ("n TO 2 BY -3", 8, 852),
        ("5 TO 1 BY n", -2, 531),
        ("5 TO 1 BY n", 2, 0),
    ],
)
def test_loops(limits, n, digits):
    instance = block(f"FOR i := {limits} DO y := y * 10 + i; END_FOR;", "VAR_TEMP i : DINT; END_VAR")
    assert run(instance, [n]) == [digits]


@pytest.mark.parametrize(
    ("body", "n", "words"),
    [
        ("y := m[n, 1];", -1, "the index -1 is outside the bounds 0..1 of 'm'"),
        ("y := m[0, n];", 4, "the index 4 is outside the bounds 1..3 of 'm'"),
        ("m[1, n] := 1;", 0, "the index 0 is outside the bounds 1..3"),
        ("y := SEL(n > 1, m[n, 1], 0);", 2, "the index 2 is outside"),
        ("IF n = 0 THEN FOR i := 1 TO 3 DO y := m[0, i + 1]; END_FOR; END_IF;", 0, "the index 4 is outside"),
        ("IF n = 0 THEN FOR i := 0 TO 2 DO y := m[1 - i, 1]; END_FOR; END_IF;", 0, "the index -1 is outside"),
        ("FOR i := 1 TO 3 BY n DO y := i; END_FOR;", 0, "BY 0 never ends"),
        ("FOR i := n TO n DO y := i; END_FOR;", 2**31 - 1, "the loop counter overflows"),
    ],
)
def test_faults_at_run_time(body, n, words):
    instance = block(body, "VAR i : DINT; m : ARRAY[0..1, 1..3] OF DINT; END_VAR")
    instance.scan([1])
    with pytest.raises(StError, match=r"line 2: .* \(in scan 1\)") as caught:
        instance.scan([n])
    assert words in str(caught.value)


def test_three_dimensions():
    instance = block(
        """y := 0; FOR i := 1 TO 2 DO FOR j := -1 TO 1 DO FOR k := 0 TO 3 DO
        IF cube[i, j, k] = n THEN y := i * 100 + (j + 1) * 10 + k; END_IF; END_FOR; END_FOR; END_FOR;""",
        f"VAR i, j, k : DINT; cube : ARRAY[1..2, -1..1, 0..3] OF DINT := {list(range(24))}; END_VAR",
    )
    assert run(instance, range(24)) == [(i + 1) * 100 + j * 10 + k for i, j, k in np.ndindex(2, 3, 4)]


def test_names_that_mean_something_in_python_are_only_names():
    names = ["import", "lambda", "None", "ports", "scan", "wrap", "range", "t1", "v0", "_x"]
    body = " ".join(f"{name} := n + 1; y := y + {name};" for name in names)
    assert run(block(body, f"VAR {', '.join(names)} : DINT; END_VAR"), [1]) == [20]


def test_a_large_table():
    table = f"VAR CONSTANT squares : ARRAY[0..9999] OF DINT := {[k * k for k in range(10_000)]}; END_VAR"
    assert run(block("y := squares[n];", table), [0, 9999]) == [0, 9999**2]


def test_many_statements():
    assert run(block("y := y + n;\n" * 20_000), [1, 2]) == [20_000, 60_000]


def test_long_and_deep_expressions():
    assert run(block("y := " + " + ".join(["n"] * 3000) + ";"), [2]) == [6000]
    assert run(block("y := " + "(" * 3000 + "n" + " + 1)" * 3000 + ";"), [2]) == [3002]
    assert run(block("y := " + "n + (" * 250 + "n" + ")" * 250 + ";"), [2]) == [502]
    assert run(block("y := BOOL_TO_DINT(" + " XOR ".join(["n > 0"] * 1001) + ");"), [1, 0]) == [1, 0]


def test_a_long_elsif_chain():
    body = "IF " + " ELSIF ".join(f"n <= {k} THEN y := {k};" for k in range(2000)) + " END_IF;"
    assert run(block(body), [-5, 1234, 2000]) == [0, 1234, 1234]


def test_deeply_nested_branches():
    opening = "".join(
        f"IF n = {k} THEN t := {k}; ELSIF n < 0 THEN t := -1; ELSE kept := kept + 1; " for k in range(200)
    )
    instance = block(
        f"{opening} t := 999; {'END_IF; ' * 200} y := t * 1000 + kept;",
        "VAR kept : DINT; END_VAR VAR_TEMP t : DINT; END_VAR",
    )
    assert run(instance, [0, 150, 500]) == [0, 150_150, 999_350]


def test_deeply_nested_loops_in_a_function():
    counters = [f"i{k}" for k in range(40)]
    opening = "".join(f"FOR {name} := 1 TO {2 if name.endswith('0') else 1} DO " for name in counters)
    function = f"""FUNCTION deep : DINT VAR_INPUT a : DINT; END_VAR VAR {", ".join(counters)} : DINT; END_VAR
        {opening} deep := deep + a * i0; {"END_FOR; " * 40} END_FUNCTION"""
    assert run(block("y := deep(n);", before=function), [1, 2]) == [24, 48]

"""What the machine refuses, in which words, and on which line."""

import pickle

import pytest

from bittrue.base.errors import ToolError
from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.machine import compile_st

PRELUDE = """\
FUNCTION twice : LREAL VAR_INPUT a : LREAL; END_VAR twice := a + a; END_FUNCTION
FUNCTION_BLOCK Inner VAR_INPUT a : LREAL; v : ARRAY[0..2] OF LREAL; END_VAR VAR_OUTPUT q : DINT; END_VAR
VAR hidden : DINT; END_VAR q := hidden; END_FUNCTION_BLOCK
(* Two lines,
   and a µ. *)
"""
SECTIONS_LINE = 10
BODY_LINE = 11


def program(body="y := u;", sections=""):
    return f"""{PRELUDE}FUNCTION_BLOCK Main
VAR_INPUT u : LREAL; END_VAR VAR_OUTPUT y : LREAL; count : DINT; END_VAR VAR CONSTANT three : DINT := 3; END_VAR
VAR i, j, n : DINT; b : BOOL; f : REAL; v, w : ARRAY[0..2] OF LREAL; part : Inner; END_VAR
VAR_TEMP t : LREAL; END_VAR
{sections}
{body}
END_FUNCTION_BLOCK"""


def assert_refused(text, line, words):
    with pytest.raises(StError) as caught:
        compile_st(text)
    assert words in str(caught.value)
    assert caught.value.line == line
    assert f"line {line}:" in str(caught.value)


@pytest.mark.parametrize(
    ("refused", "words", "portable"),
    [
        ("y := 1e-5;", "write 1.0E-5", "y := 1.0E-5;"),
        ("y := LREAL#1;", "write LREAL#1.0", "y := LREAL#1.0;"),
        ("y := 1.;", "write 1.0", "y := 1.0;"),
        ("y := SQRT(0.1);", "write LREAL#0.1", "y := SQRT(LREAL#0.1);"),
        ("y := twice(a := -0.1);", "only 32 bits", "y := twice(a := (-LREAL#0.1));"),
        ("y := SEL(b, u, 0.1);", "untyped literal", "y := SEL(b, u, LREAL#0.1);"),
        ("part(a := 0.1);", "untyped literal", "part(a := LREAL#0.1);"),
        ("y := LREAL#-0.1;", "write (-LREAL#0.1)", "y := (-LREAL#0.1);"),
        ("n := DINT#-3;", "write (-DINT#3)", "n := (-DINT#3);"),
        ("y := LREAL#1.0E39;", "outside binary32's normal range", "y := LREAL#3.4028235E38;"),
        ("y := u * 1.0E-39;", "name it in VAR CONSTANT", "y := u * 1.1754944E-38;"),
        ("n := 2147483648;", "outside the range of DINT", "n := -2147483648;"),
        ("y := u * 2;", "'*' is given LREAL and DINT", "y := u * DINT_TO_LREAL(2);"),
        ("n := LREAL_TO_DINT(u);", "round ties differently", "n := TRUNC(u);"),
        ("n := REAL_TO_DINT(f);", "use TRUNC", "n := TRUNC(f);"),
        ("y := u / 0.0;", "division by a literal zero", "y := u / y;"),
        ("y := u / (-LREAL#0.0);", "division by a literal zero", "y := u / (-y);"),
        ("n := n MOD 0;", "division by a literal zero", "n := n MOD 1;"),
        ("y := v[3];", "index 3 is outside the bounds 0..2 of 'v'", "y := v[2];"),
        ("v[2 - three] := u;", "index -1 is outside", "v[3 - three] := u;"),
        ("y := t;", "VAR_TEMP 't' may be read before it is written", "t := u; y := t;"),
        ("t := t + u;", "VAR_TEMP 't'", "t := u; t := t + u;"),
        ("IF b THEN t := u; END_IF; y := t;", "VAR_TEMP 't'", "IF b THEN t := u; ELSE t := y; END_IF; y := t;"),
        (
            "IF b THEN t := u; ELSIF n = 1 THEN y := u; ELSE t := u; END_IF; y := t;",
            "VAR_TEMP 't'",
            "IF b THEN t := u; ELSIF n = 1 THEN t := u; ELSE t := u; END_IF; y := t;",
        ),
        ("IF b THEN t := u; ELSE y := t; END_IF;", "VAR_TEMP 't'", "IF b THEN t := u; y := t; END_IF;"),
        ("FOR i := 1 TO n DO t := u; END_FOR; y := t;", "VAR_TEMP", "FOR i := 1 TO three DO t := u; END_FOR; y := t;"),
        (
            "FOR i := 1 TO 0 DO t := u; END_FOR; y := t;",
            "VAR_TEMP",
            "FOR i := 1 TO 0 BY -1 DO t := u; END_FOR; y := t;",
        ),
        (
            "FOR i := 0 TO 2 DO y := u; END_FOR; n := i;",
            "loop counter 'i' is read after its loop",
            "FOR i := 0 TO 2 DO y := u; END_FOR; i := 0; n := i;",
        ),
        ("n := i; FOR i := 0 TO 2 DO y := u; END_FOR;", "read after its loop", "FOR i := 0 TO 2 DO n := i; END_FOR;"),
        (
            "j := 0; FOR i := 0 TO 2 DO n := j; FOR j := 0 TO 2 DO y := u; END_FOR; END_FOR;",
            "loop counter 'j' is read after its loop",
            "FOR i := 0 TO 2 DO j := 0; n := j; FOR j := 0 TO 2 DO y := u; END_FOR; END_FOR;",
        ),
        ("w := v;", "element by element", "w[0] := v[0];"),
        ("part(v := v);", "copying the whole array 'v'", "part.v[0] := v[0]; part();"),
        ("y := u; // why", "'//' comments are not portable", "y := u; (* why // not *)"),
        ("y := u; (* a (* b *) *)", "nested comments", "y := u; (* a *) (* b *)"),
        ("IF b THEN y := u; END_IF", "END_IF needs a ';'", "IF b THEN y := u; END_IF;"),
        ("IF b THEN ELSE y := u; END_IF;", "an empty branch", "IF NOT b THEN y := u; END_IF;"),
        ("y := - -u;", "without parentheses", "y := -(-u);"),
        ("y := 0.1 * 3.0;", "untyped literals", "y := 0.1 * LREAL#3.0;"),
    ],
)
def test_a_trap_is_refused_and_its_remedy_is_accepted(refused, words, portable):
    assert_refused(program(refused), BODY_LINE, words)
    compile_st(program(portable)).instantiate("Main").scan([1.0])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        *((f"y := {name}(u);", f"{name} is not portable, since some PLCs lack") for name in ("ATAN2", "FLOOR", "TANH")),
        *((f"y := {name}(u, u);", "PLCs differ on NaN; write an IF") for name in ("MIN", "MAX", "LIMIT")),
        *((f"y := {name}(u);", "math libraries differ") for name in ("EXP", "ln", "SIN", "COS", "EXPT")),
        ("y := u ** u;", "math libraries differ"),
        ("n := BYTE_TO_DINT(BYTE#16#1);", "BYTE_TO_DINT is outside the portable subset"),
        ("n := n AND n;", "'AND' takes BOOL or a bit string, but is given DINT"),
        ("n := SHL(n, 1);", "'SHL' takes a bit string, but is given DINT"),
        ("n := USINT_TO_DINT(USINT#256);", "USINT#256 is outside the range of USINT"),
        ("n := SINT_TO_DINT(SINT#1 + 1);", "'+' is given SINT and DINT"),
        ("n := 16#FF;", "16#FF is outside the portable subset"),
        ("n := DINT#1.5;", "DINT#1.5 is not a valid literal"),
        ("WHILE b DO y := u; END_WHILE;", "WHILE is outside the portable subset"),
        ("RETURN;", "RETURN is outside the portable subset"),
        ("IF b THEN y := u; ELSE END_IF;", "an empty branch"),
        ("IF b THEN ; END_IF;", "an empty statement"),
        ("FOR i := 0 TO 2 DO END_FOR;", "an empty loop"),
        ("FOR i := 0 TO 2 DO i := 1; END_FOR;", "'i' is assigned inside the loop on line 11"),
        ("FOR i := 0 TO 2 DO FOR i := 0 TO 2 DO y := u; END_FOR; END_FOR;", "of which it is the loop counter"),
        ("FOR i := 0 TO n + 1 DO n := 1; END_FOR;", "whose limits depend on it"),
        ("FOR i := 0 TO part.q DO part(); END_FOR;", "whose limits depend on it"),
        ("i := 2; FOR i := 0 TO i DO y := u; END_FOR;", "depend on its own counter"),
        ("FOR i := 0 TO 2 BY 0 DO y := u; END_FOR;", "never ends"),
        ("FOR f := 0 TO 2 DO y := u; END_FOR;", "must be a DINT in VAR or VAR_TEMP"),
        ("FOR count := 0 TO 2 DO y := u; END_FOR;", "must be a DINT in VAR or VAR_TEMP"),
        ("u := y;", "cannot assign to the input 'u'"),
        ("three := 4;", "cannot assign to the constant 'three'"),
        ("part.q := 4;", "cannot assign to the output 'q' of 'part'"),
        ("y := f;", "a value for 'y' must be LREAL, but this is REAL"),
        ("y := 1;", "must be LREAL, but this is DINT"),
        ("f := f * LREAL#0.5;", "'*' is given REAL and LREAL"),
        ("y := u MOD u;", "'MOD' takes an integer, but is given LREAL"),
        ("n := n AND n;", "'AND' takes BOOL"),
        ("b := -b;", "'-' takes an integer or REAL or LREAL"),
        ("b := NOT n = 1;", "'NOT' takes BOOL"),
        ("y := SQRT(n);", "'SQRT' takes REAL or LREAL"),
        ("y := SEL(n, u, u);", "first argument of SEL must be BOOL"),
        ("y := SEL(b, u, f);", "'SEL' is given LREAL and REAL"),
        ("IF n THEN y := u; END_IF;", "a condition must be BOOL"),
        ("y := v[u];", "an index must be DINT"),
        ("y := v[0, 0];", "'v' has 1 dimension(s), but is indexed in 2"),
        ("y := u[0];", "'u' has no dimensions"),
        ("y := twice(u, u);", "twice takes 1 argument(s), but is given 2"),
        ("y := twice(f);", "the input 'a' must be LREAL"),
        ("y := twice(z := u);", "unknown input 'z'"),
        ("y := ABS(IN := u);", "named arguments to ABS"),
        ("y := twise(u);", "did you mean 'twice'?"),
        ("y := cont;", "did you mean 'count'?"),
        ("twice(u);", "must be used"),
        ("part(u);", "needs a name"),
        ("part(a := u, A := u);", "given twice"),
        ("part(q => n);", "read the output as instance.name"),
        ("Inner(a := u);", "unknown function block instance 'Inner'"),
        ("n := part.hidden;", "unknown input or output 'hidden'"),
        ("n := part;", "is an instance, not a value"),
        ("n := part();", "has no result"),
        ("y := µ;", "non-ASCII character 'µ'"),
        ("y := u;\N{NO-BREAK SPACE}", "non-ASCII"),
        ("y := \N{ARABIC-INDIC DIGIT ONE}.0;", "non-ASCII"),
        ("y := 'text';", "unexpected character"),
        ("y := u; (* open", "never closed"),
        ("y := u y := u;", "unexpected 'y' after 'u'; is a ';'"),
        ("y = u;", "unexpected '=' after 'y'"),
    ],
)
def test_statements(body, words):
    assert_refused(program(body), BODY_LINE, words)


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ("VAR x : ARRAY[0..1] OF LREAL := [1.0, LREAL#-1.0]; END_VAR", "typed negative literal"),
        ("VAR x : ARRAY[0..1] OF LREAL := [1.0, -LREAL#1.0]; END_VAR", "typed negative literal"),
        ("VAR x : ARRAY[0..1, 0..0] OF LREAL := [[1.0], [2.0]]; END_VAR", "one flat row-major list"),
        ("VAR x : ARRAY[0..2] OF LREAL := [3(0.5)]; END_VAR", "write every value"),
        ("VAR x : ARRAY[0..1, 1..2] OF DINT := [1, 2, 3]; END_VAR", "'x' has 4 entries, but its initialiser has 3"),
        ("VAR x : ARRAY[0..1] OF DINT := [1, 2, 3]; END_VAR", "'x' has 2 entries, but its initialiser has 3"),
        ("VAR x : ARRAY[0..0] OF DINT := 1; END_VAR", "its initialiser is a list"),
        ("VAR x : DINT := [1]; END_VAR", "its initialiser is one value"),
        ("VAR x : ARRAY[2..1] OF DINT; END_VAR", "bounds 2..1 are empty"),
        ("VAR x : ARRAY[1..2000000000] OF DINT; END_VAR", "2000000000 entries"),
        ("VAR x : LREAL := 1; END_VAR", "1 is DINT, but LREAL is needed"),
        ("VAR x : DINT := 1.0; END_VAR", "1.0 is a real literal, but DINT is needed"),
        ("VAR x : DINT := -2147483649; END_VAR", "outside the range of DINT"),
        ("VAR x : REAL := 3.5E38; END_VAR", "outside the range of REAL"),
        ("VAR x : REAL := 1.0E-46; END_VAR", "outside the range of REAL"),
        ("VAR x : REAL := 1.0E99999999999999999999; END_VAR", "outside the range of REAL"),
        ("VAR x : LREAL := 1.0E-400; END_VAR", "outside the range of LREAL"),
        ("VAR x : LREAL := LREAL#1.0E300; END_VAR", "untyped initialiser"),
        ("VAR x : TIME; END_VAR", "the type TIME is outside the portable subset"),
        ("VAR x : Main; END_VAR", "unknown type 'Main'"),
        ("VAR x : ARRAY[0..1] OF Inner; END_VAR", "neither an array nor initialised"),
        ("VAR_TEMP x : Inner; END_VAR", "must be in the VAR section"),
        ("VAR_TEMP x : ARRAY[0..1] OF LREAL; END_VAR", "not portable in VAR_TEMP; declare it in VAR"),
        ("VAR CONSTANT x : LREAL; END_VAR", "needs a value"),
        ("VAR END_VAR", "an empty VAR section"),
        ("VAR_IN_OUT x : LREAL; END_VAR", "VAR_IN_OUT is outside the portable subset"),
        ("VAR I : DINT; END_VAR", "'I' differs only in case from 'i' on line 8"),
        ("VAR i : DINT; END_VAR", "'i' is also declared on line 8"),
        ("VAR main : DINT; END_VAR", "differs only in case from 'Main'"),
        ("VAR twice : DINT; END_VAR", "also declared on line 1"),
        ("VAR a__b : DINT; END_VAR", "two underscores"),
        ("VAR a_ : DINT; END_VAR", "ends in an underscore"),
    ],
)
def test_declarations(sections, words):
    assert_refused(program(sections=sections), SECTIONS_LINE, words)


@pytest.mark.parametrize(
    "name",
    [
        *("time", "dt", "step", "limit", "max", "ln", "en", "eno", "nan", "null", "R", "s", "St"),
        *("if", "mod", "true", "while", "lreal", "int", "sqrt", "sel", "int_to_real", "ton", "Pid", "integral"),
    ],
)
def test_reserved_names(name):
    assert_refused(program(sections=f"VAR {name} : DINT; END_VAR"), SECTIONS_LINE, "is reserved")
    assert_refused(f"FUNCTION_BLOCK {name} VAR x : DINT; END_VAR x := 1; END_FUNCTION_BLOCK", 1, "is reserved")
    compile_st(program(sections=f"VAR {name}_1, my{name} : DINT; END_VAR"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("FUNCTION f : DINT VAR_INPUT a : DINT; END_VAR f := f(a); END_FUNCTION", "recursion is not allowed"),
        ("FUNCTION f : DINT f := g(); END_FUNCTION FUNCTION g : DINT g := 1; END_FUNCTION", "before its callers"),
        ("FUNCTION f : DINT f := 1; END_FUNCTION FUNCTION F : DINT F := 1; END_FUNCTION", "differs only in case"),
        ("FUNCTION f : DINT VAR_OUTPUT a : DINT; END_VAR f := 1; END_FUNCTION", "VAR_OUTPUT is not portable"),
        ("FUNCTION f : DINT VAR_INPUT a : ARRAY[0..1] OF DINT; END_VAR f := 1; END_FUNCTION", "whole array"),
        ("FUNCTION f : DINT END_FUNCTION", "an empty body"),
        ("FUNCTION f : DINT f := 1;", "the text ends too early"),
        ("PROGRAM p END_PROGRAM", "PROGRAM is outside the portable subset"),
        ("FUNCTION f : DINT f := " + "(1 + " * 5000 + "1" + ")" * 5000 + "; END_FUNCTION", "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_units(text, words):
    assert_refused(text, 1, words)


def test_an_initialiser_does_not_write_a_temporary():
    assert_refused(program("y := x;", "VAR_TEMP x : LREAL := 1.0; END_VAR"), BODY_LINE, "VAR_TEMP 'x'")


def test_lines_are_counted_inside_a_statement_and_with_carriage_returns():
    assert_refused(program("y := u\n + u\n * n;").replace("\n", "\r\n"), BODY_LINE + 2, "type mismatch")


def test_the_error_is_a_tool_error_that_can_cross_processes():
    error = pickle.loads(pickle.dumps(StError(3, "a cause")))
    assert isinstance(error, ToolError)
    assert (error.line, str(error)) == (3, "Structured Text line 3: a cause")

"""Plain numbers, the bit-true interpreter and these tests' array evaluator all give the same bits."""

import numpy as np
import pytest

from bittrue.model.evaluation.evaluator import evaluator_of
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.ops import Op, Type
from bittrue.model.signals import elementary
from support.math_cases import cases, integer_cases, special_cases
from support.math_errors import EXACT, same_bits
from support.math_graphs import arity, each_format, evaluate, operation_counts, traced

each_function = pytest.mark.parametrize(
    ("name", "type_"), [*((name, Type.FLOAT) for name in elementary.__all__), *((name, Type.INT) for name in EXACT)]
)


def arguments_for(name, fmt, type_):
    if type_ is Type.INT:
        return integer_cases(100)[: arity(name)]
    return tuple(np.hstack([special_cases(name, fmt), cases(name, fmt, 50)]))


@each_format
@each_function
def test_the_array_evaluator_equals_the_interpreter(name, type_, fmt):
    arguments, function = arguments_for(name, fmt, type_), traced(name, fmt, type_)
    interpreted = list(map(evaluator_of(function, fmt), *(argument.tolist() for argument in arguments)))
    assert same_bits(evaluate(function, fmt, *arguments), np.array(interpreted)).all()


@each_function
def test_plain_numbers_give_the_bits_of_the_binary64_graph(name, type_):
    arguments = arguments_for(name, BINARY64, type_)
    plain = getattr(elementary, name)(*arguments)
    assert same_bits(plain, evaluate(traced(name, BINARY64, type_), BINARY64, *arguments)).all()


@each_format
@pytest.mark.parametrize("name", elementary.__all__)
def test_float_functions_spare_the_costly_units(name, fmt):
    counts = operation_counts(traced(name, fmt))
    divisions = {"tan": 1, "atan": 1, "atan2": 1, "tanh": 1, "mod": 2, "floor_divide": 2}
    assert (counts[Op.IMUL], counts[Op.DIV]) == (0, divisions.get(name, 0))

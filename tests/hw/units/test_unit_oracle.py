"""The oracle that judges the units agrees with the model, and with another library."""

import operator

import numpy as np
import pytest
from apytypes import APyFloatArray

from bittrue.model.ir.arithmetic import operations
from bittrue.model.ir.floats import BINARY32, BINARY64, FloatFormat
from bittrue.model.ir.ops import Op
from support.unit_bench_cases import operands
from support.unit_bench_oracle import Oracle, decode, encode


@pytest.mark.parametrize("fmt", [BINARY32, BINARY64], ids=lambda fmt: fmt.name)
def test_the_oracle_means_what_the_model_means(fmt):
    for op, operation in operations(fmt).items():
        if op in (Op.IDIV, Op.IREM, Op.CAST):  # no unit has these
            continue
        oracle = Oracle(op, fmt, 32)
        words = operands(np.random.default_rng(0), oracle, 2000)
        values = [
            (fmt.from_words(column) if kind == "f" else oracle.read(kind, column)).tolist()
            for kind, column in zip(oracle.operands, words, strict=True)
        ]
        results = np.array(list(map(operation, *values)))
        results = fmt.to_words(results) if oracle.result == "f" else results.astype(np.uint64)
        np.testing.assert_array_equal(oracle.expect(*words), oracle.canonical(results), err_msg=op.name)


@pytest.mark.parametrize(
    ("op", "operation"), [(Op.ADD, operator.add), (Op.MUL, operator.mul), (Op.DIV, operator.truediv)]
)
def test_the_oracle_rounds_a_tiny_format_as_apytypes_does(op, operation):
    fmt = FloatFormat(5, 3)
    oracle = Oracle(op, fmt, 32)
    words = operands(np.random.default_rng(0), oracle, 2**18)
    a, b = (APyFloatArray.from_float(decode(fmt, column), fmt.exponent_bits, fmt.fraction_bits) for column in words)
    np.testing.assert_array_equal(oracle.expect(*words), encode(fmt, operation(a, b).to_numpy()))

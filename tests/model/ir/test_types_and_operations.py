import copy
import dataclasses
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest

from bittrue.model.evaluation.evaluator import evaluator
from bittrue.model.ir.arithmetic import COMMUTATIVE, OPERATIONS, operations
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.ir.ops import INT_MAX, INT_MIN, TYPE_OF_NUMBER, Op, Type
from bittrue.model.ir.simplify import bounds

SAMPLES = {Type.FLOAT: [0.0, -1.5, 3.0], Type.INT: [0, -3, INT_MAX, INT_MIN], Type.BOOL: [False, True], None: [1, 2]}


def test_equal_types_are_one_frozen_object():
    assert Type("int", 32, signed=True) is Type.INT
    word = dataclasses.replace(Type.INT, width=12)
    assert word is not Type.INT
    assert pickle.loads(pickle.dumps(word)) is copy.deepcopy(word) is word
    with pytest.raises(dataclasses.FrozenInstanceError):
        word.width = 8


@pytest.mark.parametrize("fmt", [BINARY32, BINARY64])
def test_each_operation_does_what_its_row_says(fmt):
    for op, row in OPERATIONS.items():
        meaning = operations(fmt)[op]
        cases = list(itertools.product(*(SAMPLES[type_] for type_ in row.operands)))
        if op in (Op.SHL, Op.SHR):
            cases = list(itertools.product([0, 1, 5, 31], repeat=2))
        assert {TYPE_OF_NUMBER[type(meaning(*case))] for case in cases} == {row.result or Type.INT}, op
        if len(row.operands) == 2:
            assert all(repr(meaning(a, b)) == repr(meaning(b, a)) for a, b in cases) == (op in COMMUTATIVE), op
    assert Op.SELECT in OPERATIONS


def test_words_and_modes_say_what_they_hold():
    word = Type.word(12, signed=True)
    assert (str(word), word.low, word.high, word.wrap(2048), word.wrap(-2049)) == ("int12", -2048, 2047, -2048, 2047)
    assert [str(Type.holding(*ends)) for ends in [(0, 0), (0, 256), (-1, 0), (-128, 127), (-128, 128), (-5, -5)]] == [
        *("uint1", "uint9", "int1", "int8", "int9", "int4")
    ]
    mode = Type.mode("Gear", [("BACK", -1), ("HIGH", 2)])
    assert (str(mode), mode.width, mode.signed) == ("Gear", 3, True)
    assert pickle.loads(pickle.dumps(mode)) is mode


def test_rewrites_and_bounds_of_words_hold_for_every_value():
    types = [Type.word(width, signed) for width in (1, 3, 4) for signed in (False, True)]
    rng = np.random.default_rng(1)
    for _ in range(300):
        builder, first = Builder(BINARY64), rng.choice(types)
        x = builder.leaf(Op.INPUT, first)
        inputs = range(first.low, first.high + 1)
        made = [(x, list(inputs))]
        for _ in range(6):
            (a, left), (b, right) = (made[k] for k in rng.integers(len(made), size=2))
            op = rng.choice([Op.IADD, Op.ISUB, Op.IMUL, Op.IAND, Op.IOR, Op.IXOR, Op.IDIV, Op.IREM, Op.SHL, Op.SHR])
            type_ = rng.choice(types)
            a, left = builder.cast(a, type_), [type_.wrap(n) for n in left]
            b, right = builder.cast(b, type_), [type_.wrap(n) for n in right]
            if op in (Op.SHL, Op.SHR):
                b = builder.constant(int(rng.integers(type_.bits)))
            elif op in (Op.IDIV, Op.IREM) and type_.high:
                b = builder.constant(int(rng.integers(1, type_.high + 1)), type_)
            elif op in (Op.IDIV, Op.IREM):
                continue
            elif rng.random() < 0.4:
                b = builder.constant(int(rng.integers(type_.low, type_.high + 1)), type_)
            right = [b.detail] * len(left) if b.op is Op.CONST else right
            made.append((builder.apply(op, a, b), list(map(type_.wrap, map(OPERATIONS[op].meaning, left, right)))))
        run = evaluator([x], [node for node, _ in made], BINARY64, {})
        assert np.transpose([run([n]) for n in inputs]).tolist() == [values for _, values in made]
        assert all(bounds(node)[0] <= min(values) <= max(values) <= bounds(node)[1] for node, values in made)


def test_numpy_works_on_signals_whichever_module_is_imported_first():
    code = "from bittrue.model.signals.signal import Signal; print(float(Signal(3.0) ** 2))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "9.0\n"

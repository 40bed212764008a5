import copy
import dataclasses
import itertools
import pickle
import subprocess
import sys

import pytest

from bittrue.model.ir.arithmetic import COMMUTATIVE, OPERATIONS, operations
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.ir.ops import INT_MAX, INT_MIN, TYPE_OF_NUMBER, Op, Type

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
        assert {TYPE_OF_NUMBER[type(meaning(*case))] for case in cases} == {row.result or Type.INT}, op
        if len(row.operands) == 2:
            assert all(repr(meaning(a, b)) == repr(meaning(b, a)) for a, b in cases) == (op in COMMUTATIVE), op
    assert Op.SELECT in OPERATIONS


def test_numpy_works_on_signals_whichever_module_is_imported_first():
    code = "from bittrue.model.signals.signal import Signal; print(float(Signal(3.0) ** 2))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "9.0\n"

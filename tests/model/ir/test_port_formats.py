import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bittrue as bt
from bittrue.model.ir.floats import BINARY32, BINARY64
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port, QFormat, port_format
from bittrue.model.ir.rows import cell_rows, decode_rows, encode_rows, number_rows

FORMATS = st.integers(2, 64).flatmap(
    lambda width: st.builds(lambda m, signed: QFormat(m, width - m, signed), st.integers(1, width), st.booleans())
)
seeded = settings(derandomize=True, database=None, max_examples=500, deadline=None)


@seeded
@given(FORMATS, st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**66), 2**66), st.integers(0, 66))
def test_rounds_to_even_and_then_saturates(fixed, value, shift):
    value = math.ldexp(value, -shift)
    whole = round(Fraction(value) * 2**fixed.fraction_bits)
    low, end = (-(2 ** (fixed.width - 1)), 2 ** (fixed.width - 1)) if fixed.signed else (0, 2**fixed.width)
    words, saturated = fixed.encode(np.array([value]))
    assert int(words[0]) == min(max(whole, low), end - 1) % 2**fixed.width
    assert saturated[0] == (not low <= whole < end)


def test_ties_ends_and_nan_in_q16_16():
    step = 2.0**-16
    values = [0.5 * step, 1.5 * step, -2.5 * step, 32768 - 0.5 * step, -32768 - 0.5 * step, math.inf, math.nan]
    words, saturated = QFormat(16, 16).encode(np.array(values))
    assert words.tolist() == [0, 2, 2**32 - 2, 2**31 - 1, 2**31, 2**31 - 1, 0]
    assert saturated.tolist() == [False, False, False, True, False, True, False]


def test_rows_keep_every_bit_of_every_word():
    types = [Type.word(width, signed) for width in (1, 12, 53, 54, 64) for signed in (False, True)]
    ports = [Port(str(type_), (), type_) for type_ in types]
    ports.append(Port("raw", (), Type.word(16, signed=True), QFormat(4, 12)))
    rows = [[port.type.wrap(n(port.type)) for port in ports] for n in (lambda t: t.low, lambda t: t.high, lambda _: -3)]
    cells = cell_rows(ports, rows)
    assert cells[:, -1].tolist() == [-8, 8 - 2**-12, -3 * 2**-12]
    words = encode_rows(ports, cells, BINARY32).words
    assert words.tolist() == [[n % 2**port.type.bits for n, port in zip(row, ports, strict=True)] for row in rows]
    assert list(number_rows(ports, decode_rows(ports, words, BINARY32, into=BINARY32))) == rows


def test_a_wide_word_is_rounded_once():
    word = np.array([2**60 + 2**36 + 1], np.uint64)  # just above a binary32 tie, and on it once it is a double
    assert QFormat(64, 0).decode(word, BINARY32)[0] == 2**60 + 2**37
    assert QFormat(64, 0).decode(word, BINARY64)[0] == 2**60 + 2**36


@pytest.mark.parametrize(("peak", "expected"), [(40500, "Q17.15"), (-65536, "Q17.15"), (3e9, "Q33.16"), (1e30, "None")])
def test_suggests_a_format_that_holds_the_values(peak, expected):
    assert str(QFormat(16, 16).widened_for(np.array([1.0, peak]))) == expected


@pytest.mark.parametrize(("text", "words"), [("Q40.40", "80 bits"), ("Q0.8", "sign"), ("16.16", "write Qm.n")])
def test_a_bad_format_is_refused(text, words):
    with pytest.raises(bt.InputError, match=words):
        port_format(text)

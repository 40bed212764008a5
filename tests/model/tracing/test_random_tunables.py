"""Random blocks of tunables, floats and words, against their source in plain NumPy, with its parameters reassigned."""

import random

import numpy as np
import pytest

import bittrue as bt
from support.agreement import same_bits
from support.plain_numpy import PLAIN, STEPS, block_of, source_of, stimulus

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")  # NumPy says so where plain words wrap

MEMBERS = """\
a: float = 0.75
b: float = -2.0
p: int = 3
mask: np.uint8 = np.uint8(0x5A)
table: np.ndarray = np.array([1.0, -0.5, 4.0])
taps: tuple[float, ...] = (0.5, 0.25)
byte, short = bt.State(7, dtype=np.uint8), bt.State(-300, dtype=np.int16)
"""
# By kind: float, Python's int, uint8, int16, vector and condition. The first few of each are leaves.
FORMS = {
    "F": (
        ["u", "self.a", "self.b", "self.taps[1]", "self.table[2]", "self.x[0]", "0.3"],
        "(F + F);(F - F);(F * F);(F / (1 + abs(F)));(-F);bt.sqrt(abs(F));bt.where(C, F, F);(F * I);(F // 0.5);"
        "bt.clip(F, -3.0, 2 + abs(F));V.sum();np.max(V);np.floor(F);bt.take(V, self.p % 3);B.astype(float);np.sign(F);"
        "(F % 1.5);np.interp(F, (-1.0, 0.5, 2.0), self.table)",
    ),
    "I": (["self.p", "2"], "(I + I);(I - I);(I * 2);(I // 2);(I % 5);(I & 6);abs(I)"),
    "B": (
        ["self.byte", "self.mask"],
        "(B + B);(B * B);(B ^ B);(B & B);(~B);(B >> self.p);(B << 1);(B + self.p);(self.p * B);(B // (B | 1));"
        "S.astype(np.uint8)",
    ),
    "S": (["self.short"], "(S + B);(S * S);(S - self.p);(S >> 2);(S // (1 + self.p));(S | B);bt.where(C, S, S)"),
    "V": (["v", "self.table", "self.w"], "(V + V);(V * F);(F - V);V[::-1];np.roll(V, 1);bt.where(C, V, V);abs(V)"),
    "C": (["(u < self.a)"], "(F < F);(F >= F);(I == I);(B > B);(C & C);(C | C)"),
}


def expression(rng, kind, depth):
    leaves, forms = FORMS[kind]
    if not depth or rng.random() < 0.15:
        return rng.choice(leaves)
    form = rng.choice(forms.split(";"))
    return "".join(expression(rng, one, depth - 1) if one in FORMS else one for one in form)


def random_source(seed):
    rng = random.Random(seed)
    f, g, b, s, v = (expression(rng, kind, 4) for kind in "FFBSV")
    step = f"self.y = [{f}, {g}, self.byte * 1.0, self.short * 1.0]\nself.byte, self.short = {b}, {s}\n"
    return source_of(step + f"self.x, self.w = self.w * 1.0, bt.clip({v}, -9.0, 9.0)", MEMBERS)


def check(seed, **options):
    rng, source = np.random.default_rng(seed), random_source(seed)
    changes = {
        **{name: rng.choice([0.0, 1.0, *rng.normal(size=4)], STEPS) for name in "ab"},
        "p": rng.integers(0, 8, STEPS),
        "mask": rng.integers(0, 256, STEPS).astype(np.uint8),
        "table": rng.normal(size=(STEPS, 3)),
        "taps": rng.normal(size=(STEPS, 2)),
    }
    given = stimulus() | {name: changes[name] for name in rng.permutation(list(changes))[: rng.integers(1, 7)].tolist()}
    plain, expected = block_of(source, PLAIN), []
    with np.errstate(all="ignore"):
        for k in range(STEPS):
            for name, values in given.items():
                setattr(plain, name, values[k].item() if name in ("a", "b", "p") else values[k])
            plain.step()
            expected.append(np.array(plain.y, float))
    tunable = sorted(given.keys() & changes.keys())
    report = bt.verify(block_of(source, bt), given, tunable=tunable, format="float", **options)
    assert report.exact, f"{source}\n{report}"
    assert same_bits(report.traces["python"]["y"] + 0.0, np.array(expected) + 0.0), source


@pytest.mark.parametrize("seed", range(4))
def test_a_random_block_with_changing_tunables_is_what_numpy_computes(seed):
    check(seed, on="python,st")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4, 64))
def test_so_it_is_on_more_legs(seed):
    check(seed, on="python,st,c,rust,java,verilog,fpga" if seed % 10 == 0 else "python,st,c,fpga", loadable=True)

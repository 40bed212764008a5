"""What Python computes for a block on plain NumPy values is what bittrue computes, or else it refuses the block."""

import random
import re

import numpy as np
import pytest

from support.plain_numpy import by_bittrue, by_numpy, by_reference, source_of

PI = """
class PI:
    def __init__(self, start=0.0): self.total = start
    def update(self, e):
        self.total += e
        return 2 * e + self.total
"""
LATE = """
class Late:
    __slots__ = ("calls",)
    def __init__(self): self.calls = 0
    def gain(self):
        self.calls += 1
        return 2.0 if self.calls > 6 else 1.0
"""
BYTE = "b = (n * 77).astype(np.uint8); "
STATE = "z = bt.State(3, dtype=np.uint8)"


def cached(value, name="held"):
    return f"@functools.cached_property\ndef {name}(self): return {value}"


def catching(risky, handler="except Exception"):
    return f"try:\n    self.y = {risky}\n{handler}:\n    self.y = u"


# Each is a step, and then any members of the class and any code before the class.
ACCEPTED = {
    "row by a signal": ("self.m[self.k][0] = u; self.k = (self.k + 1) % 3; self.y = self.m",),
    "row changed in place": ("row = self.m[n]; row += v; row[1:] *= 2; self.y = self.m",),
    "row read after a write": ("row = self.m[n]; tail = row[1:]; self.m[1] = v; self.y = row + tail.sum()",),
    "two rows that may be one": ("a, b = self.m[n], self.m[self.k]; a[0] = u; b[1] += a[0]; self.y = a + 2 * b",),
    "column by a signal": ("self.m.T[n][::-1] = v; self.m[:, n][0] -= 1; self.y = self.m",),
    "entry by signals": ("self.x[n] = u; self.m[n, self.k] += u; self.m[1:, n] = 7; self.y = self.m + self.x",),
    "row of a row": ("a = bt.zeros((3, 3, 2)); a[n][self.k][1] = u; a[n] += 1; self.y = a",),
    "row in a loop": ("t = bt.loop(3, lambda i, t: t + (row := self.m[i]) @ v, 0.0); self.m[0] += 1; self.y = t",),
    "taken rows are copies": ("np.take(self.m, n, axis=0)[0] = u; self.m[[0, 1]][0] = u; self.y = self.m",),
    "slices and transposes": ("self.m.T[0, 1:] += u; self.m.reshape(-1)[::4] = v; self.y = self.m",),
    "ravel of a transpose": ("a = self.m.T * u; a.ravel()[1] = 9; a.T.ravel()[2] = 8; self.y = a",),
    "diagonal follows": ("d = np.diag(self.m); self.m[1, 1] = u; self.y = d + 0",),
    "out": ("np.add(self.x, v, out=self.x); np.clip(self.x, -4, 4, out=self.x[::-1]); self.y = self.x",),
    "product in place": ("a = self.m * u; b = a; b @= np.eye(3)[::-1]; self.y = a",),
    "twice in place": ("old = self.x; self.x += v; self.x *= 0.5; self.y = old + 0",),
    "copies": ("a = v * 1; b = [a.clip(None, None), +a, a**1, a.astype(float), copy.copy(a)]; a += 1; self.y = b",),
    "no copy": ("a = v * 1; b = a.astype(float, copy=False); a += 1; self.y = b",),
    "filled after assignment": ("self.y = bt.zeros(3); self.y[0] = u; self.y += v",),
    "output of a copy": ("self.y = self.x.copy(); self.x += v",),
    "output before a new value": ("self.y = self.x; self.x = self.x + v; self.x[0] = u",),
    "halves of one array": (
        "self.x += v; z = np.append(self.w, self.x); self.x, self.w = z[:3], z[3:]; self.y = self.x - self.w",
    ),
    "swapped states": ("self.x[0] = u; self.x, self.w = self.w, self.x; self.y = self.x * 1",),
    "overlap": ("self.x[1:] = self.x[:-1]; self.x[0] = u; self.x[:2] += self.x[1:]; self.y = self.x",),
    "edges of conditions": ("self.y = np.diff(v > 0) + ((v > 0) * (v < 2))[1:] * 2",),
    "divmod and trunc": ("self.y = [*divmod(u, 0.75), *divmod(n, 2), math.trunc(u), round(u), math.floor(u)]",),
    "counter": ("self.c = (self.c + 1) % 4; self.y = self.c // 2 + n**3 % 5 + 2 ** (n + 3)",),
    "whole start, float after": ("self.c = 0.5 * self.c + u; self.y = self.c * 1e17 % 3",),
    "small generator": ("self.c = 16807 * self.c % 2147483647; self.y = self.c",),
    "generator in a loop": ("self.y = bt.loop(5, lambda i, t: (16807 * t + i) % 2**31, 1) + u",),
    "wide literals": ("self.y = [(n * 2654435761) % 2**32, n < 2**31, (n + 2**40) // 3, n * 10**18]",),
    "bits of integers": ("self.y = [n & 5, n | 8, n ^ -3, ~n, n << 4, n >> 1, 1 << (n + 3), (n > 0) & 3, n >> 40]",),
    "words wrap": (f"{BYTE}self.y = [b + 200, b * b, -b, b << 3, b // 7, b ** 3, 5 - b, b.astype(np.int8)]",),
    "words beside NumPy's integers": (
        f"{BYTE}self.y = [b + np.int64(200), b * np.argmax(v), b + np.where(u > 0, 200, 0), b + b.astype(int), "
        "(b * np.arange(3))[2], bt.array([b, 200]).sum(), b + bt.take([100, 200], n & 1), b + np.minimum(self.k, 9)]",
    ),
    "words beside Python's integers": (
        f"{BYTE}self.k = (self.k + 77) % 256; self.y = [b + self.k, b * (self.k // 2), b + math.floor(b) // 2, "
        "bt.loop(3, lambda i, t: t * 3 + (b >> i) + i, np.uint8(200))]",
    ),
    "words in NumPy's functions": (
        f"{BYTE}self.y = [np.rint(b) + 200, np.round(b) + 200, np.dot(b, 200), np.clip(self.k, b, 200) * 3, "
        "np.clip(b, -5, 300) * 2, (self.k < 3) * 100 * b, (b < 99) * 100 * b, round(b) * 200, v[b % 3]]",
    ),
    "arrays of words": (
        f"{BYTE}a = bt.array([1, 200, 3], np.uint8) * b; a[0] = 255; a[1:] <<= 1; a += b\n"
        "self.y = [a.sum() * 99, a @ a, a.prod(), np.cumsum(a)[2], np.diff(a)[0], a.max() + a.min(), np.argmin(a), "
        "np.diag(a).trace() * 2, (np.triu(np.outer(a, a)) + 200)[2, 0] * 2, a.mean(), np.clip(a, 5, 100)[1] * 3, "
        "np.select([a > 99, a > 9], [a, ~a], 150)[1] * 2, np.append(a, 3)[0] * 2, np.polyval(a, b) + 200]",
    ),
    "table of words": ("self.y = bt.take(np.array([100, 200, 250], np.uint8), n % 3) * 2",),
    "long words": (
        "self.z = self.z * 6364136223846793005 + 1442695040888963407; self.y = [self.z >> 40, self.z % 99, self.z / 3]",
        "z = bt.State(2**63 + 5, dtype=np.uint64)",
    ),
    "long constants": (
        "self.y = [bt.take([2**60 + 1, 3], n & 1) % 10, np.where(u > 0, 2**60 + 1, 0) & 3, n * np.int64(3**38) % 7]",
    ),
    "the dtype of an integer": ("self.y = (n.astype(n.dtype.type) + 70000) * 70000 + np.diag(bt.array([n, n]))[0, 0]",),
    "state that starts as a word": ("self.z = self.z + 100; self.y = self.z", "z = bt.State(np.uint8(3))"),
    "whole start, then a word's mean": (f"{BYTE}self.c = 0.5 * self.c + b; self.y = self.c + b",),
    "members of an IntEnum": (
        "g = bt.where(u > 0, G.LOW, G.HIGH); self.y = [g * u, g + n, n == G.LOW, bt.take([5, 6, 7], g), u * G.HIGH]",
        "",
        "G = enum.IntEnum('G', 'LOW HIGH')",
    ),
    "large side not taken": ("self.y = bt.where(n > 5, (self.c * 3**40) % 7, 1.0)",),
    "constant object": ("self.y = self.held(2.0) * u", cached("np.poly1d([1.0, 2.0])")),
    "constant signal": ("self.y = self.held @ v", cached("bt.eye(3) * 2")),
    "filled dict": ("self.y = self.held.setdefault('gain', 3.0) * u", cached("{}")),
    "seeded constants": ("self.y = self.held * v", cached("np.random.default_rng(1).integers(9, size=3)")),
    "seeded in each step": ("self.y = u + np.random.default_rng(1).integers(9)",),
    "timed constant": ("self.y = self.held * u", cached("2.0 + 0 * time.time()")),
    "cached function": ("self.y = gain(2) * u", "", "@functools.cache\ndef gain(k): return np.arange(k + 1.0)"),
    "cached method": ("self.y = self.gain() * u", "@functools.cache\ndef gain(self): return [2.0][0]"),
    "lazy global": (
        "global T, READY\nif not READY: T, READY = np.arange(3.0), True\nself.y = T * u",
        "",
        "T, READY = None, False",
    ),
    "scratch array": ("self.held[:] = v * 2; self.y = self.held.sum()", cached("bt.zeros(3)")),
    "helper that reads the block": ("self.y = self.held()", cached("lambda: 2 * self.u")),
    "object of one step": ("pi = PI(); pi.update(u); self.y = pi.update(u)", "", PI),
    "logging and dates": ("logging.getLogger('a').debug('b'); self.y = u + datetime.datetime(2020, 1, 2).time().hour",),
    "its own exception": (catching("{}['gain']", "except KeyError"),),
    "filled in a loop": (
        "def f(i, t):\n    t[i] = t[i - 1] + u\n    return t\nself.x = bt.loop(3, f, self.x); self.y = self.x",
    ),
    "scratch in a loop": (
        "a = bt.zeros(3)\ndef body(i, t):\n    a[:] = v * i\n    return t + bt.loop(2, lambda j, s: s + a[j], t)\n"
        "self.y = bt.loop(3, body, 0.0)",
    ),
}

EARLIER, CHANGES, CAUGHT, BOTH = "an earlier sample", "its Python changes", "caught this error", "would change both"
LAYOUT = "may give copies"
# The words of the refusal, and part of the line that it must show.
REFUSED = {
    "cached object": (EARLIER, "self.total += e", "self.y = self.held.update(u)", cached("PI()"), PI),
    "object made from a signal": ("then changed", "held", "self.y = self.held.update(u)", cached("PI(self.u)"), PI),
    "cached deque": (
        CHANGES,
        "held",
        "self.held.append(u); self.y = self.held[0]",
        cached("collections.deque([0] * 5, 5)"),
    ),
    "cached signal": (EARLIER, "held", "self.held[0] += u; self.y = self.held[0]", cached("bt.zeros(1)")),
    "cached generator": (
        CHANGES,
        "held",
        "self.y = u + (self.held.random() < 0.1)",
        cached("np.random.default_rng(1)"),
    ),
    "late change": (CHANGES, "gain()", "self.y = u * self.held.gain()", cached("Late()"), LATE),
    "class attribute": (CHANGES, "gain()", "self.y = u * self.late.gain()", "late = Late()", LATE),
    "parameter": (CHANGES, "gain()", "self.y = u * self.late.gain()", "late: Late = Late()", LATE),
    "counted on the class": (CHANGES, "Case.calls", "Case.calls += 1; self.y = u * (Case.calls > 6)", "calls = 0"),
    "behind its back": (CHANGES, "vars", "vars(self)['a'] = vars(self).get('a', 0) + 1; self.y = u * (self.a > 6)"),
    "global": (CHANGES, "N += 1", "global N; N += 1; self.y = u * (N > 6)", "", "N = 0"),
    "global array": (CHANGES, "A[0]", "A[0] += 1; self.y = u * (A[0] > 6)", "", "A = np.zeros(500)"),
    "global buffer": (CHANGES, "A[0]", "A[0] += 1; self.y = u * (A[0] > 6)", "", "A = array.array('d', [0])"),
    "long list": (CHANGES, "A[7]", "A[7] += 1; self.y = u * (A[7] > 6)", "", "A = [0] * 500"),
    "first call only": (CHANGES, "FIRST", "global FIRST; self.y = u * FIRST; FIRST = False", "", "FIRST = True"),
    "closure": (
        CHANGES,
        "k += 1",
        "self.y = u * (count() > 6)",
        "",
        "def make():\n    k = 0\n    def count():\n"
        "        nonlocal k; k += 1; return k\n    return count\ncount = make()",
    ),
    "default argument": (
        CHANGES,
        "seen",
        "self.y = u * f()",
        "",
        "def f(seen=[]): seen.append(1); return len(seen) > 6",
    ),
    "function attribute": (CHANGES, "f.k", "self.y = u * f()", "", "def f(): f.k += 1; return f.k > 6\nf.k = 0"),
    "cached function": (
        CHANGES,
        "gain()",
        "self.y = u * get().gain()",
        "",
        f"{LATE}get = functools.cache(lambda: Late())",
    ),
    "cached method": (
        CHANGES,
        "gain()",
        "self.y = u * self.f().gain()",
        "@functools.cache\ndef f(self): return Late()",
        LATE,
    ),
    "partial": (CHANGES, "f()", "self.y = u * f()", "", f"{LATE}f = functools.partial(Late().gain)"),
    "by globals()": (CHANGES, "", "globals()['N'] += 1; self.y = u * (globals()['N'] > 6)", "", "N = 0"),
    "text in memory": (CHANGES, "read", "self.y = u * int(F.read(1))", "", "import io\nF = io.StringIO('111111000')"),
    "cycle": (CHANGES, "next", "self.y = u * next(G)", "", "G = itertools.cycle([1] * 6 + [0])"),
    "iterator": (CHANGES, "next", "self.y = u * next(G)", "", "G = iter([1] * 6 + [0] * 9)"),
    "generator": (CHANGES, "next", "self.y = u * next(G)", "", "G = (k < 6 for k in range(99))"),
    "generator of yields": (
        CHANGES,
        "next",
        "self.y = u * next(G)",
        "",
        "def g():\n    while True:\n        yield 1; yield 1; yield 1; yield 1; yield 0\nG = g()",
    ),
    "random": (CHANGES, "random", "self.y = u + (random.random() < 1e-9)"),
    "NumPy's random": (CHANGES, "random", "self.y = u + (np.random.normal() > 9)"),
    "imported inside": (CHANGES, "random", "from random import gauss; self.y = u + (gauss(0, 1) > 9)"),
    "unseeded": ("draws random", "default_rng", "self.y = u + (np.random.default_rng().random() < 1e-9)"),
    "clock": ("reads the clock", "time.time", "self.y = u * (time.time() - T > 1e6)", "", "T = time.time()"),
    "renamed clock": ("reads the clock", "tick", "self.y = u * (tick() < 0)", "", "from time import monotonic as tick"),
    "date": ("reads the clock", "now", "self.y = u + datetime.datetime.now().year"),
    "iterator in a loop": (
        "this bt.loop",
        "next",
        "g = iter([1, 1, 0, 0]); self.y = bt.loop(4, lambda i, t: t + next(g), u)",
    ),
    "list in a loop": (
        "this bt.loop",
        "bt.loop",
        "a = [u]\ndef body(i, t):\n    t = t + a[0]; a[0] = v[0]; return t\nself.y = bt.loop(3, body, 0.0)",
    ),
    "state in a loop": (
        "this bt.loop",
        "bt.loop",
        "def body(i, t):\n    t = t + self.x[0]; self.x[0] = u; return t\nself.y = bt.loop(3, body, 0.0)",
    ),
    "output, then in place": (BOTH, "self.x += v", "self.y = self.x\nself.x += v"),
    "through the output": (BOTH, "self.y[0] = u", "self.y = self.x\nself.y[0] = u"),
    "through a view": (BOTH, "a[0] = u", "a = v * 2; self.y = a[::-1]\na[0] = u"),
    "through the state": (BOTH, "self.x[1] = 0", "a = v * 2; self.x = a\nself.x[1] = 0\nself.y = a.sum()"),
    "through a chain": (BOTH, "a += 1", "a = v * 2; self.x = a; self.y = self.x; self.x = v * 1\na += 1"),
    "through the input": (BOTH, "self.x[0] = 0", "self.x = v\nself.x[0] = 0\nself.y = v.sum()"),
    "one array from then on": (BOTH, "self.w = self.x", "self.x[0] = u; self.y = self.x - self.w\nself.w = self.x"),
    "a plain array, later": (BOTH, "self.y", "a = np.zeros(3); self.y = a; a[0] = 1"),
    "a list, later": (BOTH, "self.y", "a = [u]; self.y = a; a.append(u)"),
    "start of a loop": (
        BOTH,
        "t[i] =",
        "def f(i, t):\n    t[i] = self.x[i - 1] + u\n    return t\nself.y = bt.loop(3, f, self.x)",
    ),
    "row of another state": (BOTH, "self.", "self.m *= 0.5; self.y = self.w * 1; self.w = self.m[n]"),
    "one array two samples on": (
        BOTH,
        "self.",
        "self.x += v; self.y = self.w * 1; self.x, self.w = self.a, self.b; self.a = self.b = v * 1",
        "a, b = bt.State([0.0] * 3), bt.State([0.0] * 3)",
    ),
    "transposed state": (LAYOUT, "self.m", "self.m.ravel()[1] = u; self.m = self.m.T; self.y = self.m * 1"),
    "asarray": ("read-only", "asarray", "a = bt.zeros(3); np.asarray(a)[0] = 1; self.y = a"),
    "condition as an index": ("single number", "v[u > 0]", "self.y = v[u > 0].sum()"),
    "added conditions": ("their `or`", "v > 0", "self.y = (v > 0) * (v < 2) + (v > 1)"),
    "product of conditions": ("their `or`", "v > 0", "self.y = (v > 0) @ (v > 1)"),
    "integer reciprocal": ("whole number", "reciprocal", "self.y = np.reciprocal(n + 4)"),
    "dtype by position": ("np.sum on signals", "sum", "self.y = self.m.sum(0, float)"),
    "except ValueError": (CAUGHT, "math.sqrt", catching("math.sqrt(abs(u))", "except ValueError")),
    "bare except": (CAUGHT, "max(", catching("max(u, 1.0)", "except")),
    "finally": (CAUGHT, "float(u)", "self.y = u\ntry:\n    self.y = float(u) * 2\nfinally:\n    return"),
    "suppress": (CAUGHT, "u > 0", "self.y = u\nwith contextlib.suppress(ValueError):\n    if u > 0: self.y = -u"),
    "replaced by NumPy": (
        CAUGHT,
        "a[0] = u",
        "a = np.zeros(2)\ntry:\n    a[0] = u\nexcept ValueError: pass\nself.y = a",
    ),
    "missing method": (CAUGHT, "item", catching("2 * u.item()", "except AttributeError")),
    "hasattr": (CAUGHT, "hasattr", "self.y = 2 * u if hasattr(u, 'item') else u"),
    "key of a dict": (CAUGHT, "get(n", catching("{1: 5.0}.get(n, 0.0)", "except TypeError")),
    "missing function": (CAUGHT, "median", catching("np.median(v)")),
    "missing argument": (CAUGHT, "initial", catching("v.sum(initial=1)", "except (TypeError, ValueError)")),
    "caught in a cache": (
        CAUGHT,
        "float(x)",
        "self.y = self.held",
        cached("f(self.u)"),
        "def f(x):\n    try: return float(x)\n    except ValueError: return 0.0",
    ),
    "large generator": ("loses digits", "% 2**31", "self.c = (1103515245 * self.c + 12345) % 2**31; self.y = self.c"),
    "large literal": ("loses digits", "% 1000", "self.y = (n + 4) * 636413622384679301 % 1000"),
    "large power": ("loses digits", "% 7", "self.y = (n + 1001) ** 6 % 7"),
    "large floor": ("loses digits", "% 7", "self.y = math.floor(u * 1e9 + 1) * 1103515245 % 7"),
    "large carry": ("loses digits", "% 10", "self.y = bt.loop(40, lambda i, t: 3 * t, 1) % 10 + u"),
    "large conversion": ("32 bits", "astype", "self.y = (u * 1e9).astype(int) / 1e9"),
    "large constants": ("32 bits", "", "self.y = bt.array([50000]) * 50000 + u"),
    "write out of bounds": (
        "out of bounds",
        "self.x[n + 1]",
        "if type(n) is not np.int64: self.x[n + 1] = u\nself.y = self.x",
    ),
    "whole state beside a word": ("meets a word", "self.c + b", f"{BYTE}self.c += 1; self.y = self.c + b"),
    "power beside a word": ("meets a word", "2 **", f"{BYTE}self.k = (self.k + 1) % 8; self.y = b + 2 ** self.k"),
    "word in a whole state": ("dtype=np.uint8", "self.c = b", f"{BYTE}self.y = self.c * 200; self.c = b"),
    "bits of a whole state": ("give it a dtype", ">>", "self.y = self.c >> 1"),
    "int64 in a word": (
        "does not fit uint8",
        "self.z =",
        "self.z = self.z + n.astype(int) * 99; self.y = u + self.z",
        STATE,
    ),
    "float past a word": ("range of uint8", "astype", "self.y = (u * 100).astype(np.uint8)"),
    "integer times an int32": ("32 bits", "np.int32", "self.y = (n + 70000) * np.int32(70000)"),
    "shifted out": ("32 bits", "<<", "self.y = n << 31"),
    "word divided by zero": ("divided by zero", "//", f"{BYTE}self.y = 7 // (b & 1)"),
    "power by a word": ("1 << n", "2 ** b", f"{BYTE}self.y = 2 ** b"),
    "large offset": ("digits", "2**60", "self.y = n + 2**60 - 2**60"),
    "large start": ("32 bits", "", "self.y = self.big", "big = bt.State(2**40, dtype=int)"),
}


def assert_same(source, got):
    assert not isinstance(got, str), f"{got}\n{source}"
    expected = by_numpy(source)
    np.testing.assert_array_equal(got, expected, err_msg=source, strict=True)
    np.testing.assert_array_equal(by_reference(source).reshape(expected.shape), expected, err_msg=source)


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_numpy_users_block_gives_numpys_result(name):
    source = source_of(*ACCEPTED[name])
    assert_same(source, by_bittrue(source))


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_differ_is_refused_at_its_line(name):
    words, line, *parts = REFUSED[name]
    source = source_of(*parts)
    by_numpy(source)  # it is sound Python
    answer = by_bittrue(source)
    assert isinstance(answer, str)
    assert words in answer
    assert not line or re.search(rf"line \d+:\n.*{re.escape(line)}", answer), answer


class RandomStep:
    """Statements that make views, aliases and copies, and write through them."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.names = {"vector": ["self.x", "self.w"], "matrix": ["self.m"], "number": ["u"], "index": ["n", "self.k"]}

    def of(self, kind, depth=2):
        if not depth or self.rng.random() < 0.4:
            return self.rng.choice(self.names[kind])
        return self.filled(self.rng.choice(EXPRESSIONS[kind]), depth - 1)

    def filled(self, form, depth=2):
        return re.sub(r"\{(\w+)\}", lambda found: self.of(found[1], depth), form)

    def text(self):
        lines = []
        for k in range(self.rng.randint(3, 9)):
            if self.rng.random() < 0.35:
                kind = self.rng.choice(["vector", "vector", "matrix", "number", "index"])
                lines.append(f"a{k} = {self.of(kind)}")
                self.names[kind].append(f"a{k}")
            else:
                lines.append(self.filled(self.rng.choice(STATEMENTS)))
        seen = ", ".join(f"np.ravel({name} * 1.0)" for names in self.names.values() for name in names)
        return "\n".join([*lines, f"self.y = np.concatenate([{seen}, np.ravel(self.c * 1.0)])"])


EXPRESSIONS = {
    "vector": [
        "{vector}[::-1]", "{matrix}[{index}]", "{matrix}[{index}]", "{matrix}[:, {index}]", "{matrix}[1]",
        "{matrix}.T[2]", "{matrix}.ravel()[2:5]", "{matrix}.reshape(-1)[::4]", "{matrix}.flatten()[:3]",
        "{vector}.copy()", "{vector}[[2, 0, 1]]", "({vector} + v)", "({vector} * {number})", "np.flip({vector})",
        "np.roll({vector}, 1)", "np.where({vector} > 1, {vector}, v)", "np.squeeze({vector}[None])",
        "np.take({matrix}, {index}, axis=1)", "np.clip({vector}, -3, 3)", "bt.array({vector})", "np.cumsum({vector})",
        "np.maximum({vector}, {number})", "({vector} % 3)", "{matrix}.max(axis=0)",
    ],
    "matrix": [
        "{matrix}.T", "{matrix}[::-1]", "{matrix}.copy()", "np.copy({matrix})", "({matrix} - {vector})", "(-{matrix})",
        "np.outer(v, {vector})", "np.swapaxes({matrix}, 0, 1)", "{matrix}.reshape(9).reshape(3, 3)",
        "np.triu({matrix})", "np.diag({vector})", "np.stack([{vector}, v, {vector}])", "{matrix}.astype(float)",
        "abs({matrix})",
    ],
    "number": [
        "{vector}[{index}]", "{matrix}[{index}, {index}]", "{matrix}[{index}][0]", "{vector}[1]", "({number} // 2)",
        "({index} / 4)", "{vector}.min()", "np.floor({number})", "(self.c % 5 * 0.5)", "({index} ** 3 % 4 * 1.0)",
    ],
    "index": ["(({index} + 1) % 3)", "({index} // 2)", "np.argmax({vector})", "(-1 - {index})"],
}  # fmt: skip
# A + copies. Without it, NumPy's own m[1] = m[:, 2] reads an entry that it has just overwritten.
STATEMENTS = [
    "{vector}[{index}] = {number}", "{vector}[0] += {number}", "{vector}[1:] = +{vector}[:2]", "{vector}[...] *= 0.5",
    "{matrix}[{index}] = +{vector}", "{matrix}[{index}] -= {vector}", "{matrix}[{index}, {index}] = {number}",
    "{matrix}[:, 1] = {number}", "self.x += {vector}", "self.m *= 0.5", "self.x = {vector}", "self.w = {vector}",
    "self.m = {matrix}", "self.x, self.w = self.w, self.x", "np.subtract({vector}, v, out={vector})",
    "t = {vector}; t[t > 2] = {number}", "self.k = {index}", "self.c = (self.c * 75 + {index}) % 65537",
]  # fmt: skip


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 1000), marks=pytest.mark.full)], ids=str)
def test_random_blocks_give_numpys_result_or_are_refused(seeds):
    refused = 0
    for seed in seeds:
        source = source_of(RandomStep(seed).text())
        answer = by_bittrue(source)
        if isinstance(answer, str):
            assert BOTH in answer or LAYOUT in answer, f"{answer}\n{source}"
            refused += 1
        else:
            assert_same(source, answer)
    assert refused < len(seeds) / 4

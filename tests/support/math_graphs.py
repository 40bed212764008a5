"""Traces a math function, and evaluates its graph on whole arrays."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pytest
from numpy.typing import ArrayLike

from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY32, BINARY64, FloatFormat
from bittrue.model.ir.graph import Function, Loop, Node, bodies, reachable
from bittrue.model.ir.ops import INT_MAX, INT_MIN, Op, Type
from bittrue.model.signals import elementary, scalars
from bittrue.model.signals.functions import ElementwiseFunction
from bittrue.model.signals.signal import Signal, data_of

FORMATS = (BINARY32, BINARY64)
each_format = pytest.mark.parametrize("fmt", FORMATS, ids=lambda fmt: fmt.name)

_OF_TWO = {"pow", "atan2", "hypot", "mod", "floor_divide"}
_CHUNK = 1 << 14  # keeps all the nodes' values in the cache

Watcher = Callable[[Node, list[np.ndarray], np.ndarray], None]

_UFUNCS = {
    Op.ADD: np.add,
    Op.SUB: np.subtract,
    Op.MUL: np.multiply,
    Op.DIV: np.divide,
    Op.SQRT: np.sqrt,
    Op.NEG: np.negative,
    Op.ABS: np.abs,
    Op.FLOOR: np.floor,
    Op.LT: np.less,
    Op.LE: np.less_equal,
    Op.EQ: np.equal,
    Op.NE: np.not_equal,
    Op.AND: np.logical_and,
    Op.OR: np.logical_or,
    Op.XOR: np.logical_xor,
    Op.NOT: np.logical_not,
    Op.IAND: np.bitwise_and,
    Op.IXOR: np.bitwise_xor,
    Op.SHR: np.right_shift,
    Op.IREM: np.fmod,
    Op.IDIV: lambda a, b: (a - np.fmod(a, b)) // b,
}
_UFUNCS |= {Op[f"I{op.name}"]: _UFUNCS[op] for op in (Op.ADD, Op.SUB, Op.MUL, Op.LT, Op.LE, Op.EQ, Op.NE)}


def float_type(fmt: FloatFormat) -> type:
    return np.float32 if fmt == BINARY32 else np.float64


def arity(name: str) -> int:
    return 2 if name in _OF_TWO else 1


def trace(body: ElementwiseFunction, count: int, fmt: FloatFormat, type_: Type = Type.FLOAT) -> Function:
    builder = Builder(fmt)
    arguments = tuple(builder.leaf(Op.INPUT, type_, k) for k in range(count))
    with scalars.building(builder):
        result = scalars.node_of(data_of(body(*map(Signal, arguments))))
    return Function("traced", "", arguments, result)


@functools.cache
def traced(name: str, fmt: FloatFormat, type_: Type = Type.FLOAT) -> Function:
    return trace(getattr(elementary, name), arity(name), fmt, type_)


def traced_mod_by(divisor: float, fmt: FloatFormat) -> Function:
    return trace(lambda x: elementary.mod(x, divisor), 1, fmt)


def operation_counts(function: Function) -> Counter[Op]:
    """A loop's body counts once for each trip."""
    counts: Counter[Op] = Counter()
    for node in reachable([function.result]):
        trips = math.prod(loop.trips for loop in node.loops)
        if node.op is Op.CALL:
            counts += Counter({op: count * trips for op, count in operation_counts(node.detail).items()})
        elif node.args and node.op not in (Op.LOOP, Op.RESULT):
            counts[node.op] += trips
    return counts


def _apply(node: Node, fmt: FloatFormat, args: list[np.ndarray]) -> np.ndarray:
    dtype = {Type.FLOAT: float_type(fmt), Type.INT: np.int32, Type.BOOL: np.bool_}[node.type]
    match node.op:
        case Op.CONST:
            return np.asarray(node.detail, dtype)
        case Op.SELECT:
            return np.where(args[2], args[0], args[1])
        case Op.TO_INT:
            return np.clip(np.nan_to_num(args[0].astype(np.float64)), INT_MIN, INT_MAX).astype(dtype)
        case Op.TO_FLOAT:
            return args[0].astype(dtype)
        case Op.EXPONENT:
            return np.where(np.isfinite(args[0]) & (args[0] != 0), np.frexp(args[0])[1] - 1, 0)
        case Op.POW2:
            return np.ldexp(dtype(1), np.clip(args[0], fmt.min_exponent, fmt.max_exponent))
        case Op.TABLE:
            assert args[0].min() >= 0, f"negative index into {node.detail.name}"
            return np.array(node.detail.values, dtype)[args[0]]
        case Op.CALL:
            return _values(node.detail, fmt, args)[node.detail.result]
        case Op.RESULT:
            return args[0][node.detail]
    return _UFUNCS[node.op](*args)


def _values(
    function: Function, fmt: FloatFormat, arguments: list[np.ndarray], watch: Watcher = lambda *_: None
) -> dict[Node, np.ndarray]:
    """`watch` sees each operation with its operands and its value, on every trip of a loop."""
    values = dict(zip(function.arguments, arguments, strict=True))
    body_of = bodies(reachable([function.result]))

    def repeat(node: Node, loop: Loop) -> list[np.ndarray]:
        carried = [values[initial] for initial in loop.initials(node)]
        for trip in range(loop.trips):
            values.update(zip([loop.index, *loop.carries], [np.int32(trip), *carried], strict=True))
            run(loop)
            carried = [values[update] for update in loop.updates(node)]
        return carried

    def run(loop: Loop | None) -> None:
        for node in body_of[loop]:
            if node.op is Op.LOOP:
                values[node] = repeat(node, node.detail)
                continue
            args = [values[arg] for arg in node.args]
            if node.op not in (Op.INPUT, Op.INDEX, Op.CARRY):
                values[node] = _apply(node, fmt, args)
            watch(node, args, values[node])

    with np.errstate(all="ignore"):
        run(None)
    return values


def _chunks(arguments: tuple[np.ndarray, ...]) -> Iterator[list[np.ndarray]]:
    for start in range(0, len(arguments[0]), _CHUNK):
        yield [argument[start : start + _CHUNK] for argument in arguments]


def evaluate(function: Function, fmt: FloatFormat, *arguments: np.ndarray) -> np.ndarray:
    """Runs both sides of every choice, as hardware does."""
    return np.concatenate([_values(function, fmt, chunk)[function.result] for chunk in _chunks(arguments)])


def call(name: str, fmt: FloatFormat, *arguments: ArrayLike) -> np.ndarray:
    return evaluate(traced(name, fmt), fmt, *(np.asarray(argument, float_type(fmt)) for argument in arguments))


def _guards(function: Function) -> dict[Node, frozenset[tuple[Node, bool]]]:
    """For each node, the sides of choices that hold all of its readers."""
    guards: dict[Node, frozenset[tuple[Node, bool]]] = {function.result: frozenset()}
    for node in reversed(reachable([function.result])):
        for position, arg in enumerate(node.args):
            side = {(node, position == 0)} if node.op is Op.SELECT and position < 2 else set()
            guard = guards[node] | side
            guards[arg] = guards.get(arg, guard) & guard
    return guards


def faults(function: Function, fmt: FloatFormat, *arguments: np.ndarray) -> dict[str, np.ndarray]:
    """Which cases would stop a PLC, or overflow, when only work that is confined to a side not taken is skipped."""
    steps = []
    values, guards = _values(function, fmt, list(arguments), lambda *step: steps.append(step)), _guards(function)
    found = {kind: np.zeros(len(arguments[0]), bool) for kind in ("division by zero", "invalid", "overflow")}
    for node, args, value in steps:
        guard = guards[node]
        assert not any(choice.loops for choice, _ in guard), "a choice inside a loop differs from trip to trip"
        here = {}
        if node.op is Op.CALL:
            here = faults(node.detail, fmt, *args)
        elif node.type is Type.FLOAT and node.op is not Op.SELECT:
            here["invalid"] = np.isnan(value)
            if node.op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV):
                here["overflow"] = np.isinf(value) & np.isfinite(args[0]) & np.isfinite(args[1])
            if node.op is Op.DIV:
                here["division by zero"] = args[1] == 0
        runs = functools.reduce(np.logical_and, [values[choice.args[2]] == side for choice, side in guard], True)
        for kind, cases in here.items():
            found[kind] |= cases & runs
    return found

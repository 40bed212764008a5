"""Operations on one element, which is a node while a block is traced and otherwise a plain number.

The float reference is a block run on plain numbers throughout. So no choice that changes a result may depend on
whether an element is plain.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar

from bittrue.base.errors import BlockError
from bittrue.model.ir import arithmetic
from bittrue.model.ir.builder import STALE_SIGNAL, Builder
from bittrue.model.ir.checks import Check, may_fail
from bittrue.model.ir.floats import BINARY64, FloatFormat
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import TYPE_OF_NUMBER, Op, Type
from bittrue.model.ir.parameter_builder import ParameterBuilder
from bittrue.model.signals.limits import MAX_NODES

Element = Node | float | int | bool

NO_BITS = "integers have no bitwise operators; use *, // and %, as in n // 4 % 2 for bit 2, or an array of bools"

_ACTIVE: ContextVar[Builder | None] = ContextVar("builder", default=None)
_PLAIN = arithmetic.operations(BINARY64)
_RANK = {Type.BOOL: 0, Type.INT: 1, Type.FLOAT: 2}


@contextlib.contextmanager
def building(builder: Builder | None) -> Iterator[None]:
    token = _ACTIVE.set(builder)
    try:
        yield
    finally:
        _ACTIVE.reset(token)


def active_builder() -> Builder | None:
    return _ACTIVE.get()


def planning_with_tunables() -> bool:
    return isinstance(_ACTIVE.get(), ParameterBuilder)


def require_builder() -> Builder:
    builder = _ACTIVE.get()
    if builder is None:
        raise BlockError(STALE_SIGNAL)
    return builder


def current_format() -> FloatFormat:
    builder = _ACTIVE.get()
    return builder.fmt if builder else BINARY64


def node_of(element: Element) -> Node:
    builder = require_builder()
    if builder.size > MAX_NODES:
        raise BlockError(
            f"written out, it takes over {MAX_NODES:,} operations, which is the limit; "
            "use bt.loop for a long Python loop, since that stays rolled"
        )
    if isinstance(element, Node):
        if element.owner is not builder and isinstance(element.owner, ParameterBuilder):
            return element.owner.copied_into(builder, element)
        builder.check_usable(element)
        return element
    return builder.constant(element)


def apply(op: Op, *elements: Element) -> Element:
    for element in elements:
        if type(element) is Node:
            return require_builder().apply(op, *map(node_of, elements))
    result: Element = _PLAIN[op](*elements)
    if (builder := _ACTIVE.get()) and builder.checked and may_fail(op, result, *elements):
        # Only a run can tell whether anything depends on it.
        node = builder.apply(op, *map(node_of, elements))
        return result if node.op is Op.CONST else node
    return result


def checked(check: Check, value: Element, *operands: Element) -> Element:
    """The value. A run whose results depend on it where the check fails is not ok."""
    builder = _ACTIVE.get()
    if not builder or not builder.checked:
        return value
    if Node not in map(type, (value, *operands)) and not check.fails(value, *operands):
        return value
    return builder.check(check, *map(node_of, (value, *operands)))


def type_of(element: Element) -> Type:
    return element.type if isinstance(element, Node) else TYPE_OF_NUMBER[type(element)]


def common_type(elements: Iterable[Element]) -> Type:
    return max(map(type_of, elements), key=_RANK.__getitem__, default=Type.FLOAT)


def widens(source: Type, target: Type) -> bool:
    return _RANK[source] <= _RANK[target]


def convert(element: Element, target: Type) -> Element:
    source = type_of(element)
    if source is target:
        return element
    if target is Type.BOOL:
        return not_equal(element, 0)
    if source is Type.BOOL:
        return apply(Op.SELECT, *((1, 0) if target is Type.INT else (1.0, 0.0)), element)
    return apply(Op.TO_INT if target is Type.INT else Op.TO_FLOAT, element)


def on_floats(op: Op) -> Callable[..., Element]:
    return lambda *elements: apply(op, *[convert(element, Type.FLOAT) for element in elements])


def _on_numbers(float_op: Op, int_op: Op) -> Callable[[Element, Element], Element]:
    plain = _PLAIN[float_op]

    def operation(a: Element, b: Element) -> Element:
        if type(a) is float and type(b) is float and a == a and b == b:
            return plain(a, b)  # type: ignore[no-any-return]
        if type_of(a) is Type.FLOAT or type_of(b) is Type.FLOAT:
            return apply(float_op, convert(a, Type.FLOAT), convert(b, Type.FLOAT))
        return apply(int_op, convert(a, Type.INT), convert(b, Type.INT))

    return operation


def _on_conditions(op: Op, symbol: str) -> Callable[..., Element]:
    def operation(*elements: Element) -> Element:
        if any(type_of(element) is not Type.BOOL for element in elements):
            if common_type(elements) is Type.INT:
                raise BlockError(NO_BITS)
            raise BlockError(f"{symbol} takes conditions, not numbers; mind the brackets, as in (a > 0) & (b > 0)")
        return apply(op, *elements)

    return operation


add = _on_numbers(Op.ADD, Op.IADD)
subtract = _on_numbers(Op.SUB, Op.ISUB)
multiply = _on_numbers(Op.MUL, Op.IMUL)
less = _on_numbers(Op.LT, Op.ILT)
less_equal = _on_numbers(Op.LE, Op.ILE)
equal = _on_numbers(Op.EQ, Op.IEQ)
not_equal = _on_numbers(Op.NE, Op.INE)
divide = on_floats(Op.DIV)
ON_PLAIN_FLOATS = {add: _PLAIN[Op.ADD], subtract: _PLAIN[Op.SUB], multiply: _PLAIN[Op.MUL], divide: _PLAIN[Op.DIV]}
both = _on_conditions(Op.AND, "&")
either = _on_conditions(Op.OR, "|")
differ = _on_conditions(Op.XOR, "^")
invert = _on_conditions(Op.NOT, "~")


def negate(a: Element) -> Element:
    return apply(Op.NEG, a) if type_of(a) is Type.FLOAT else subtract(0, a)


def absolute(a: Element) -> Element:
    return apply(Op.ABS, a) if type_of(a) is Type.FLOAT else select(less(a, 0), negate(a), a)


def select(condition: Element, if_true: Element, if_false: Element) -> Element:
    if type(condition) is bool and type(if_true) is float and type(if_false) is float:
        return if_true if condition else if_false
    type_ = common_type((if_true, if_false))
    return apply(Op.SELECT, convert(if_true, type_), convert(if_false, type_), convert(condition, Type.BOOL))

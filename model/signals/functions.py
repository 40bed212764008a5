"""Functions that generated code defines once and calls."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Protocol, overload

from numpy.typing import NDArray

from bittrue.model.ir.builder import Builder
from bittrue.model.ir.checks import Check
from bittrue.model.ir.floats import BINARY64, FloatFormat
from bittrue.model.ir.graph import Function, Node
from bittrue.model.ir.ops import Op, Type
from bittrue.model.signals import scalars
from bittrue.model.signals.scalars import Element
from bittrue.model.signals.signal import Data, Signal, SignalLike, data_of, elementwise, like_arguments, operands_of
from bittrue.model.signals.user_code import Locator


class ElementwiseFunction(Protocol):
    """Takes signals, or plain numbers and arrays, and answers in kind."""

    @overload
    def __call__(self, *values: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *values: float | NDArray[Any]) -> NDArray[Any]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *values: SignalLike) -> Signal: ...


def inlined(body: Callable[..., Signal]) -> ElementwiseFunction:
    """Lets a function of scalar signals take plain numbers and arrays too."""

    def one(*elements: Element) -> Data:
        return data_of(body(*[Signal(element, python=True) for element in elements]))

    @functools.wraps(body)
    def apply(*values: SignalLike) -> Any:
        operands = values if len(values) == 1 else list(map(Signal, operands_of(None, *values)))
        return like_arguments(elementwise(one, *operands), *values)

    return apply


def function(
    body: Callable[..., Signal],
    argument_type: Type = Type.FLOAT,
    check: Callable[[FloatFormat], Check] | None = None,
    constants: tuple[float, ...] = (),
) -> ElementwiseFunction:
    """Like `inlined`, but traced once for each format, and called. It reads `current_format()` for its constants.

    Nothing inside it is checked. `check` gives the check of its result, in the format in which that was computed.
    """
    names = list(inspect.signature(body).parameters)

    @functools.cache
    def traced(fmt: FloatFormat) -> Function:
        locator = Locator(in_library=True)
        builder = Builder(fmt, locator)
        arguments = tuple(builder.leaf(Op.INPUT, argument_type, k) for k in range(len(names)))
        for node, name in zip(arguments, names, strict=True):
            node.name = name
        with scalars.building(builder):
            result = scalars.node_of(data_of(body(*map(Signal, arguments))))
        locator.name_variables()
        summary = (inspect.getdoc(body) or "").partition("\n")[0]
        return Function(body.__name__.strip("_"), summary, arguments, result, constants)

    # A held input reaches the same call in every Runge-Kutta stage. The key tells -0.0 from 0.0.
    @functools.lru_cache(maxsize=256)
    def on_numbers(_key: str, *numbers: float) -> Signal:
        with scalars.building(None):
            return body(*map(Signal, numbers))

    @functools.wraps(body)
    def call(*signals: Signal) -> Signal:
        if len(signals) != len(names):
            raise TypeError(f"{body.__name__}() takes {len(names)} argument(s), and got {len(signals)}")
        elements = [scalars.convert(data_of(signal), argument_type) for signal in signals]
        if not any(isinstance(element, Node) for element in elements):
            fmt, result = BINARY64, on_numbers(repr(elements), *elements)
        else:
            builder = scalars.require_builder()
            fmt = builder.fmt
            result = Signal(builder.call(traced(fmt), [scalars.node_of(element) for element in elements]))
        return Signal(scalars.checked(check(fmt), data_of(result), *elements)) if check else result

    return inlined(call)

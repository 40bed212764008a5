"""Chooses, among the sheets that equal a graph, one with few products."""

import re
from collections import Counter
from collections.abc import Iterator

from bittrue.model.fixed.equations.folding import Uses, folded
from bittrue.model.fixed.equations.sheet import FEEDBACK, Kind, Sheet, Value, exponent_of, signed_digits
from bittrue.model.ir.graph import Graph, Node, reachable
from bittrue.model.ir.ops import Op
from bittrue.model.passes.delay_lines import as_registers
from bittrue.model.passes.rewrite import unrolled

_PRODUCT = 5  # adders
_WORK = 40_000  # nodes that it reads in all, over the sheets that it tries
_LINEAR_LOOP, _OTHER_LOOP = 20_000, 400  # nodes, up to which a loop is written out


def sheet_of(graph: Graph) -> Sheet:
    """The same graph always gives the same sheet."""
    graph = unrolled(graph, _OTHER_LOOP)
    if not any(node.loops and _is_costly(node) for node in reachable(graph.roots)):
        graph = unrolled(graph, _LINEAR_LOOP)
    uses = Uses(as_registers(graph))
    computed: frozenset[Node] = frozenset()
    scales: dict[Node, float] = {}
    best, tries = folded(uses, computed, scales), _WORK // len(uses.nodes)

    def consider(other_computed: frozenset[Node], other_scales: dict[Node, float]) -> None:
        nonlocal best, computed, scales
        sheet = folded(uses, other_computed, other_scales)
        if _cost(sheet) < _cost(best):
            best, computed, scales = sheet, other_computed, other_scales

    if uses.optional:
        consider(frozenset(uses.optional), scales)
    for node in uses.optional[: tries // 2]:
        consider(computed ^ {node}, scales)
    for register in (one for one in uses.graph.registers if one.update.op not in (Op.STATE, Op.INPUT)):
        for scale in list(dict.fromkeys(_scales_that_may_help(best, register.name))):
            if (tries := tries - 2) > 0:
                consider(computed, scales | {register.node: scale})
    _name(best)
    return best


def _is_costly(node: Node) -> bool:
    """Whether it stays as it is in each copy of a loop's body."""
    return node.op in (Op.CALL, Op.SQRT) or (node.op is Op.DIV and node.args[1].op is not Op.CONST)


def _cost(sheet: Sheet) -> float:
    total = 0.0
    for value in sheet.values:
        if value.kind is Kind.SUM:
            total += max(len(value.terms) + bool(value.constant or value.switches) - 1, 0)
        elif value.kind is Kind.GAIN:
            whole = round(value.weights[0] * 2.0 ** (40 - exponent_of(value.weights[0])))
            total += min(1.5 * (signed_digits(whole) - 1), _PRODUCT)
        elif value.kind is Kind.PRODUCT:
            total += _PRODUCT
    return total


def _scales_that_may_help(sheet: Sheet, name: str) -> Iterator[float]:
    """Those that would turn a gain after the state, or one before it, into a wire."""
    state = next((value for value in sheet.values if value.kind is Kind.STATE and value.detail == name), None)
    if state is None or not state.real or "#" in name:
        return
    after = [state, *(reader for reader in sheet.readers[state] if reader.kind in (Kind.PRODUCT, Kind.SUM))]
    yield from (abs(r.weights[0]) for value in after for r in sheet.readers[value] if r.kind is Kind.GAIN)
    before = [state.args[1]]
    for _ in range(3):
        before += [side for value in before if value.kind not in FEEDBACK for side in value.passed]
    yield from (1 / abs(arg.weights[0]) for value in before for arg in value.args if arg.kind is Kind.GAIN)


def _name(sheet: Sheet) -> None:
    """Gives each number a name of its own: the user's, or else that of what it goes into."""
    for port, values in sheet.outputs():
        for column, value in zip(port.columns, values, strict=True):
            if value.real:
                value.name = column
    for value in sheet.values:
        if value.kind in FEEDBACK and not value.args[1].name:
            value.args[1].name, value.args[1].scale = f"{value.name or 'carried'}.next", value.scale
    given = {value for value in sheet.values if value.name}
    owner = {value: value.name for value in given}
    for value in [*reversed(sheet.values)] * 2:
        for arg in value.args if value in owner else ():
            owner.setdefault(arg, owner[value])
    taken: Counter[str] = Counter()
    first = [*sheet.arguments, *sheet.results, *(value for value in sheet.values if value.kind is Kind.STATE)]
    for value in dict.fromkeys([*first, *sheet.values]):
        if value.real:
            name = re.sub(r"[\s~]", "_", value.name if value in given else f"{owner.get(value, '')}.{_what(value)}")
            taken[name] += 1
            value.name = name if taken[name] == 1 else f"{name}~{taken[name]}"


def _what(value: Value) -> str:
    return str(value.detail) if value.kind in (Kind.FUNCTION, Kind.WHOLE) else value.kind.name.lower()

"""From a plan to the lowered graph of its block."""

import contextlib
import dataclasses
import hashlib
import math
from collections.abc import Iterator, Mapping

from bittrue.base.errors import BlockError, InputError
from bittrue.model.fixed.choice import Choice, format_for, parse_word, range_of
from bittrue.model.fixed.equations.regrouping import sheet_of
from bittrue.model.fixed.equations.sheet import OPERAND, OUTPUT, Kind, Sheet, Value
from bittrue.model.fixed.plan import OBSERVED, Plan, ValuePlan
from bittrue.model.fixed.proofs import intervals as iv
from bittrue.model.fixed.words import ANY, Interval, Word, has_own_precision
from bittrue.model.ir.graph import Graph, Refusal
from bittrue.model.ir.ports import Port, QFormat, port_format
from bittrue.model.signals.user_code import describe

Edit = tuple[Word, QFormat | None, Interval | None]  # with the word that the user gave, and its limits


def digest_of(sheet: Sheet) -> str:
    declared = (*sheet.graph.inputs, *sheet.graph.outputs)
    ports = [(port.name, port.shape, str(port.type), port.format, port.range) for port in declared]
    return hashlib.sha256(repr([sheet.digest, ports]).encode()).hexdigest()[:16]


def listed(sheet: Sheet) -> dict[str, Value]:
    """The values that a plan has an entry for."""
    return {
        value.name: value
        for value in sheet.values
        if value.real and value.kind is not Kind.INPUT and (value.kind is not Kind.CONSTANT or has_own_precision(value))
    }


def formats_of(plan: Plan) -> dict[str, QFormat]:
    texts = {name: entry.format for name, entry in plan._ports.items()}
    return {name: format_ for name, text in texts.items() if text and (format_ := port_format(text))}


def applied(plan: Plan, graph: Graph) -> tuple[Graph, Graph]:
    """The lowered graph, and the same with its checks. The float graph has its ports as the block declares them."""
    name = f"the plan {plan._path}" if plan._path else "the plan"
    if not math.isclose(plan.dt, graph.dt, rel_tol=1e-9):
        raise InputError(f"{name} is for a dt of {plan.dt:g} s, and not {graph.dt:g} s; run `bittrue fix` again")
    with explained(graph.name):
        sheet = sheet_of(graph)
        if digest_of(sheet) != plan.digest:
            changed = "its equations, parameters, tunables or ports have changed since"
            why = changed if plan.block == graph.name else f"it was made for {plan.block}"
            raise InputError(f"{name} does not fit {graph.name}: {why}; run `bittrue fix` again")
        choice = choice_of(plan, sheet)
        return with_promises(choice.graph(), plan), with_promises(choice.graph(checked=True), plan)


def with_promises(graph: Graph, plan: Plan) -> Graph:
    """Its ports have the plan's ranges and tolerances."""

    def promising(port: Port) -> Port:
        if (output := plan.outputs.get(port.name)) and port in graph.outputs:
            return dataclasses.replace(port, tolerance=(output.atol, output.rtol))
        given = plan.inputs.get(port.name)
        if given and port.raw and port.fixed and not iv.within(range_of(port.fixed), given.range):
            return dataclasses.replace(port, range=given.range)
        return port

    inputs, outputs = (tuple(map(promising, ports)) for ports in (graph.inputs, graph.outputs))
    return dataclasses.replace(graph, inputs=inputs, outputs=outputs)


@contextlib.contextmanager
def explained(block: str) -> Iterator[None]:
    """Adds the user's line to a refusal."""
    try:
        yield
    except Refusal as error:
        raise BlockError(f"{block}: {error}" + (f"\n  at {describe(error.source)}" if error.source else "")) from None


def choice_of(plan: Plan, sheet: Sheet) -> Choice:
    """The plan's digest is that of the sheet."""
    values, formats = listed(sheet), formats_of(plan)
    real = [[port.name for port, some in ports if some[0].real] for ports in (sheet.inputs(), sheet.outputs())]
    for wanted, given in (
        (values, plan.values),
        (real[0], plan.inputs),
        ([port.name for port in sheet.graph.outputs], plan.outputs),
        ([*real[0], *real[1]], formats),
    ):
        for name in sorted({*wanted} ^ {*given}):
            raise InputError(f"the plan {'lacks' if name in wanted else 'has the unknown entry'} {name!r}")
    edits = {value: edit_of(value, plan.values[name], name in plan._edited) for name, value in values.items()}
    limits = {value: ends for value, (_, _, ends) in edits.items() if ends}
    for port, elements in sheet.inputs():
        if port.name in plan.inputs:
            limits |= dict.fromkeys(elements, open_at_the_top(plan.inputs[port.name].range, formats[port.name]))
    forced = {value: word for value, (_, word, _) in edits.items() if word}
    return Choice(sheet, {value: edit[0] for value, edit in edits.items()}, limits, formats, forced)


def edit_of(value: Value, entry: ValuePlan, word_is_new: bool) -> Edit:
    given = parse_word(entry.word)
    count = {Kind.SUM: 1, Kind.GAIN: 1, Kind.PRODUCT: 2}.get(value.kind, 0)
    if len(entry.operands) != count or (value.kind is Kind.GAIN and entry.coefficient_bits is None):
        needs = f"{count} numbers in operands" + (", and coefficient_bits" if value.kind is Kind.GAIN else "")
        raise InputError(f"in the plan, {value.name} must have {needs}")
    if (given is None) != (value.detail == OUTPUT):
        raise InputError(f"in the plan, {value.name} " + ("has its port's format" if given else "lacks a word"))
    bits, operands = given.fraction_bits if given else ANY, entry.operands
    if value.kind is Kind.SUM and given:
        operands = (max(operands[0], bits),)
    word = Word(bits, operands, entry.coefficient_bits or 0, entry.rounding == "nearest")
    limits = open_at_the_top(entry.range, given) if entry.range_is == OBSERVED else None
    if limits and given and word_is_new and _whole_part(given) != _whole_part(format_for(limits, bits)):
        limits = range_of(given) if value.detail != OPERAND else limits
    # A range that was widened takes its word along.
    return word, given if entry.keep and (word_is_new or not limits) else None, limits


def _whole_part(word: QFormat) -> tuple[int, bool]:
    return word.integer_bits, word.signed


def open_at_the_top(ends: Interval, word: QFormat | None) -> Interval:
    """A range that ends at the top of its word, a power of two, stops just short of that."""
    low, high = ends
    top = high > 0 and math.frexp(high)[0] == 0.5 and (not word or high > range_of(word)[1])
    return (low, math.nextafter(high, 0.0)) if top and low < high else ends


def kept_edits(plan: Plan, sheet: Sheet) -> Mapping[Value, Edit]:
    """Of an earlier plan, perhaps of another version of the block: those whose names it still has."""
    values, found = listed(sheet), {}
    for name, entry in plan.values.items():
        if entry.keep:
            if name not in values:
                raise InputError(f"the plan has your edit of {name}, which the block no longer has; remove that line")
            found[values[name]] = edit_of(values[name], entry, name in plan._edited or entry.range_is != OBSERVED)
    return found

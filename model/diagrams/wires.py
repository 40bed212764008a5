"""Reads one diagram's `wires()`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bittrue.base.errors import BlockError, unknown
from bittrue.model.definition.declarations import Output
from bittrue.model.ir.ports import Port
from bittrue.model.tracing.plan import Plan

ENABLE, RESET = "#enable", "#reset"
_GATES = {"enable": ENABLE, "reset": RESET}


class End(NamedTuple):
    part: str | None  # None is the diagram itself
    port: str  # an attribute, or a gate


def read_wires(plan: Plan) -> dict[End, End]:
    """The source of every destination. One message lists all that is wrong."""
    written = plan.block.wires()
    if not isinstance(written, Mapping):
        raise BlockError(f'wires() of {plan.title} returns a dict of sources by destination, as in {{"gain": "sum"}}')
    reader = _WireReader(plan)
    found: dict[End, End] = {}
    problems: list[str] = []
    for destination, sources in written.items():
        try:
            for end, source in reader.pairs(destination, sources):
                if end in found:
                    raise BlockError(f"{reader.title(end)} is wired twice")
                found[end] = reader.source(source)
        except BlockError as error:
            problems.append(f"{destination!r}: {error}")
    needed = [End(None, name) for name in plan.outputs]
    needed += [End(name, port) for name, part in plan.parts.items() for port in part.inputs]
    if not problems and (loose := [reader.title(end) for end in needed if end not in found]):
        problems.append(f"nothing is wired to {', '.join(loose)}")
    if problems:
        raise BlockError(f"in the wires of {plan.title}, " + "\n  ".join(problems))
    return found


def _spellings(ports: Mapping[str, Port | Output]) -> dict[str, str]:
    """Attributes, by themselves and by their ports' names."""
    return {attribute: attribute for attribute in ports} | {port.name: attribute for attribute, port in ports.items()}


class _WireReader:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._own_inputs, self._own_outputs = _spellings(plan.inputs), _spellings(plan.outputs)
        self._inputs = {name: _GATES | _spellings(part.inputs) for name, part in plan.parts.items()}
        self._outputs = {name: _spellings(part.output_ports) for name, part in plan.parts.items()}

    def title(self, end: End) -> str:
        if end.part is None:
            return f"the output {self._plan.outputs[end.port].name}"
        port = self._plan.parts[end.part].inputs.get(end.port)
        return f"{end.part}.{port.name if port else end.port[1:]}"

    def pairs(self, destination: object, sources: object) -> list[tuple[End, object]]:
        if not isinstance(destination, str):
            raise BlockError('a destination is text, as in "gain.u"')
        listed = isinstance(sources, list | tuple)
        if destination in self._own_outputs and not listed:
            return [(End(None, self._own_outputs[destination]), sources)]
        if destination in self._plan.parts:
            ports = self._plan.parts[destination].inputs
            given = sources if isinstance(sources, list | tuple) else [sources]
            if len(given) != len(ports):
                names = ", ".join(port.name for port in ports.values()) or "none"
                raise BlockError(f"it has {len(ports)} input(s) ({names}), and is given {len(given)}")
            return [(End(destination, port), source) for port, source in zip(ports, given, strict=True)]
        if destination in self._own_inputs:
            raise BlockError("an input is a source; each wire is written as destination: source")
        return [(self._dotted(destination, self._inputs, "input", self._own_outputs), sources)]

    def source(self, text: object) -> End:
        if not isinstance(text, str):
            raise BlockError(f'a source is one name, as in "sum.y", not {text!r}; a number needs a bt.Constant part')
        if text in self._own_inputs:
            return End(None, self._own_inputs[text])
        if text in self._plan.parts:
            ports = list(dict.fromkeys(self._outputs[text].values()))
            if len(ports) != 1:
                raise BlockError(
                    f"{text} has {len(ports)} outputs; pick one: {', '.join(f'{text}.{p}' for p in ports)}"
                )
            return End(text, ports[0])
        if text in self._own_outputs:
            raise BlockError(f"{text} is an output of the diagram; name what feeds it instead")
        return self._dotted(text, self._outputs, "output", self._own_inputs)

    def _dotted(self, text: str, ports: Mapping[str, Mapping[str, str]], side: str, own: Iterable[str]) -> End:
        for dot in (k for k, character in enumerate(text) if character == "."):
            part, port = text[:dot], text[dot + 1 :]
            if part in ports:
                if port not in ports[part]:
                    raise BlockError(f"{part} has an {unknown(side, port, ports[part])}")
                return End(part, ports[part][port])
        raise BlockError(unknown("part or port", text.partition(".")[0], [*ports, *own]))

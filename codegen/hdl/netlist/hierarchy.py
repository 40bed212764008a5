"""Makes a design ready to print: each module gets its ports, and everything a name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from amaranth.lib import wiring

from bittrue.base.identifiers import Namer
from bittrue.codegen.hdl.netlist.circuit import HdlModule, Net
from bittrue.codegen.hdl.netlist.pruning import prune, sources
from bittrue.codegen.hdl.netlist.reader import read_design
from bittrue.codegen.hdl.netlist.terms import name_terms
from bittrue.hw.tops.hdl_names import SUPPORT, inner_name, is_reserved

_Path = tuple[HdlModule, ...]  # from below the top down to a module


def circuit_of(component: wiring.Component, name: str) -> HdlModule:
    top = read_design(component)
    prune(top)
    terms = {module: name_terms(module) for module in top.tree()}
    _route(top)
    namer = Namer(lambda wanted: wanted.lower() == SUPPORT)
    for module in top.tree():
        module.name = name if module is top else inner_name(name, namer.claim(module.instance))
        _name_contents(module, set(terms[module]), is_top=module is top)
    return top


def _paths(module: HdlModule, path: _Path = ()) -> Iterator[tuple[HdlModule, _Path]]:
    yield module, path
    for child in module.children:
        yield from _paths(child, (*path, child))


def _route(top: HdlModule) -> None:
    paths = dict(_paths(top))
    origins = {net: path for module, path in paths.items() for net in (*module.registers, *module.wires)}
    inputs: dict[HdlModule, dict[Net, None]] = defaultdict(dict)
    outputs: dict[HdlModule, dict[Net, None]] = defaultdict(dict)
    for module, path in paths.items():
        for net in (*sources(module.expressions()), *module.outputs):
            if isinstance(net, Net):
                origin = origins.get(net, ())
                for left in (one for one in origin if one not in path):
                    outputs[left][net] = None
                for entered in (one for one in path if one not in origin):
                    inputs[entered][net] = None
    for module in paths.keys() - {top}:
        rank = {net: k for k, net in enumerate([*top.inputs, *module.interface])}
        module.inputs, module.outputs = (
            sorted(nets[module], key=lambda net: rank.get(net, len(rank))) for nets in (inputs, outputs)
        )


def _name_contents(module: HdlModule, terms: set[Net], *, is_top: bool) -> None:
    """Where two things want one name, the first here gets it. The top's ports keep theirs as they are."""
    copies = {} if is_top else _drop_copies(module)  # in VHDL, the top's ports are of another type
    nets, names = [*module.ports, *module.inner_nets], module.names
    wanted = {net: f"{child.instance}_{name}" for child in module.children for net, name in child.interface.items()}
    wanted |= module.interface
    names.update((net, wanted[net]) for net in module.ports if is_top)
    taken = {name.lower() for name in (module.name, *names.values(), *module.attribute_names)}
    namer = Namer(lambda name: is_reserved(name) or name.lower() in taken)

    def claim(chosen: Iterable[Net]) -> None:
        names.update({net: namer.claim(wanted.get(net, net.name)) for net in chosen if net not in names}.items())

    claim(net for net in nets if net in module.interface)
    for child in module.children:  # GHDL's netlists call an instance's output <instance>_<port>, so that stays free
        names[child] = namer.claim(f"u_{child.instance}", tuple(f"_{child.names[net]}" for net in child.outputs))
    names.update((memory, namer.claim(memory.name, ("_type", "_row"))) for memory in module.memories)
    claim(net for net in nets if net not in terms)
    claim(nets)
    names.update((copy, names[original]) for copy, original in copies.items())


def _drop_copies(module: HdlModule) -> dict[Net, Net]:
    """A child's input that only copies a net is connected to that net itself."""
    copies = {}
    for net in (net for child in module.children for net in child.inputs if net in child.interface):
        original = module.wires[net].source if net in module.wires and net not in module.ports else None
        if isinstance(original, Net) and not net.attributes:
            copies[net] = original
    copies = {net: original for net, original in copies.items() if original not in copies}
    module.wires = {net: value for net, value in module.wires.items() if net not in copies}
    return copies

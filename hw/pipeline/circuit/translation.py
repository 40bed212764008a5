"""From a graph of integers and Booleans to a circuit."""

import itertools
from collections import Counter

from bittrue.base.errors import InputError
from bittrue.hw.pipeline.circuit.circuit import Circuit, Store, circuit_from
from bittrue.hw.pipeline.circuit.division import quotient_and_remainder
from bittrue.hw.pipeline.circuit.nets import Kind, Net, trailing_zeros, width_of
from bittrue.hw.pipeline.circuit.sums import Arithmetic, Sum, just
from bittrue.hw.pipeline.fabric import Fabric
from bittrue.model.ir.graph import Graph, Node, operations_run, reachable
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import element_ports
from bittrue.model.passes.delay_lines import as_registers
from bittrue.model.passes.rewrite import inlined, unrolled, unwatched
from bittrue.model.passes.tuning import derived, tunable_arguments

MOST_OPERATIONS = 30_000  # with every loop written out
_MOST_RUNS = 8  # of equal bits in a constant that LUTs compare with. Beyond that, a carry chain is faster
_LOGIC = {Op.AND: Kind.AND, Op.IAND: Kind.AND, Op.OR: Kind.OR, Op.IOR: Kind.OR, Op.XOR: Kind.XOR, Op.IXOR: Kind.XOR}


def refusal(graph: Graph) -> str | None:
    """Why the pipeline cannot run a graph."""
    floats = [f"its port {port.name} is a float" for port in (*graph.inputs, *graph.outputs) if port.type is Type.FLOAT]
    if not floats:
        nodes = [node for node in reachable(inlined(unwatched(graph)).roots) if node.type is Type.FLOAT]
        floats = [f"it computes a float at {node.source.file}:{node.source.line}" for node in nodes if node.source]
        floats += ["it computes with floats"] if nodes else []
    if floats:
        return (
            f"the pipeline machine has integers only, and cannot run {graph.name}: {floats[0]}. "
            "Give --fixed auto, or --fixed with a plan from `bittrue fix`"
        )
    if (count := operations_run(graph.roots)) > MOST_OPERATIONS:
        return (
            f"the pipeline machine gives each operation its own logic, and {graph.name} has {count:,} with its loops "
            f"written out, where the most is {MOST_OPERATIONS:,}. Try --machine fast"
        )
    return None


def circuit_of(graph: Graph, fabric: Fabric) -> Circuit:
    if why := refusal(graph):
        raise InputError(why)
    return _Translator(as_registers(unrolled(inlined(unwatched(graph)), 2 * MOST_OPERATIONS)), fabric).circuit()


class _Translator:
    """A node's sum has the node's low bits, and may differ above them. So casts and wraps cost nothing until read."""

    def __init__(self, graph: Graph, fabric: Fabric) -> None:
        self._graph = graph
        self._nets = Arithmetic(fabric)
        self._sums: dict[Node, Sum] = {}
        self._memories = {one: Store(one.name, one.type.bits, length=one.length) for one in graph.memories}

    def circuit(self) -> Circuit:
        graph, nets = self._graph, self._nets
        inputs = [self._leaf(Kind.INPUT, node, k) for k, node in enumerate(graph.arguments)]
        for net in inputs[len(inputs) - len(tunable_arguments(graph)) :]:
            net.tuned = True
        registers = {one: Store(one.name, one.node.type.bits, int(one.initial)) for one in graph.registers}
        for register, store in registers.items():
            self._leaf(Kind.STATE, register.node, store)

        nodes = reachable(graph.roots)
        reads = Counter([*graph.roots, *(arg for node in nodes for arg in node.args)])
        apart = set(derived(graph))  # or their terms would join the sample's sums
        for node in (node for node in nodes if node not in self._sums):
            nets.origin = node
            made = self._operation(node)
            if isinstance(made, Sum) and (reads[node] > 1 or node in apart) and not _is_wiring(made):
                made = nets.built(made)
            self._sums[node] = made if isinstance(made, Sum) else just(made)

        for register, store in registers.items():
            store.values.append(self._low_bits(register.update))
        for write in graph.writes:
            self._memories[write.memory].addresses.append(nets.index(self._net(write.index), write.memory.length))
            self._memories[write.memory].values.append(self._low_bits(write.value))
        widths = [port.width(graph.fmt) for port in element_ports(graph.outputs)]
        return circuit_from(inputs, [self._low_bits(node) for node in graph.results], widths)

    def _leaf(self, kind: Kind, node: Node, detail: object) -> Net:
        self._nets.origin = node
        net = self._nets.net(kind, (), detail, node.type.low, node.type.high)
        self._sums[node] = just(net)
        return net

    def _built(self, node: Node, total: Sum) -> Net:
        """The nets are named after the node that they compute, and not after the one that first needs them."""
        while node.op is Op.CAST and not node.name:
            node = node.args[0]
        reader, self._nets.origin = self._nets.origin, node
        net = self._nets.built(total)
        self._nets.origin = reader
        return net

    def _low_bits(self, node: Node) -> Net:
        """Its value or another with the same low bits, whichever is narrower."""
        total = self._sums[node]
        return self._built(node, total) if width_of(*total.range) <= node.type.bits else self._net(node)

    def _net(self, node: Node) -> Net:
        return self._nets.wrap(self._built(node, self._sums[node]), node.type.bits, node.type.signed)

    def _exact(self, node: Node) -> Sum:
        low, high = self._sums[node].range
        return self._sums[node] if node.type.low <= low and high <= node.type.high else just(self._net(node))

    def _operation(self, node: Node) -> Sum | Net:
        nets, sums, args = self._nets, self._sums, node.args
        match node.op:
            case Op.CONST:
                return Sum(constant=int(node.detail))
            case Op.CAST:
                return sums[args[0]] if node.type.bits <= args[0].type.bits else self._exact(args[0])
            case Op.IADD:
                return sums[args[0]] + sums[args[1]]
            case Op.ISUB:
                return sums[args[0]] - sums[args[1]]
            case Op.IMUL:
                return self._product(*args)
            case Op.IDIV | Op.IREM:
                return quotient_and_remainder(nets, self._net(args[0]), self._net(args[1]))[node.op is Op.IREM]
            case Op.SHL | Op.SHR:
                return self._shift(node)
            case Op.ILT:
                return nets.inverse(self._at_least(args[0], args[1]))
            case Op.ILE:
                return self._at_least(args[1], args[0])
            case Op.IEQ:
                return nets.equal(self._net(args[0]), self._net(args[1]))
            case Op.INE:
                return nets.inverse(nets.equal(self._net(args[0]), self._net(args[1])))
            case Op.NOT:
                return nets.inverse(self._net(args[0]))
            case Op.SELECT:
                return nets.select(self._net(args[0]), self._net(args[1]), self._net(args[2]))
            case Op.TABLE:
                return nets.table([int(value) for value in node.detail.values], self._net(args[0]))
            case Op.LOAD:
                index = nets.index(self._net(args[0]), node.detail.length)
                return nets.net(Kind.LOAD, (index,), self._memories[node.detail], node.type.low, node.type.high)
        return nets.bitwise(_LOGIC[node.op], self._low_bits(args[0]), self._low_bits(args[1]))

    def _product(self, a: Node, b: Node) -> Sum:
        """Powers of two stay outside, so that no multiplier is given zeros. Parts that wrap away whole are left out."""
        factors, scale = [], 1
        for node, other in ((a, b), (b, a)):
            if not self._sums[other].terms and _is_wiring(self._sums[node]):
                return self._narrowed(node) * self._sums[other].constant
            net = self._low_bits(node)
            if net.kind is Kind.SHIFT and net.detail > 0:
                net, scale = net.args[0], scale << net.detail
            factors.append(net)
        total = self._nets.times(*factors) * scale
        return Sum({net: weight for net, weight in total.terms.items() if weight % 2**a.type.bits}, total.constant)

    def _narrowed(self, node: Node) -> Sum:
        return self._sums[node] if width_of(*self._sums[node].range) <= node.type.bits else just(self._net(node))

    def _shift(self, node: Node) -> Sum | Net:
        nets, (value, amount), left = self._nets, node.args, node.op is Op.SHL
        places = nets.index(self._net(amount), node.type.bits)
        if places.constant:
            return self._sums[value] * (1 << places.low) if left else nets.floored(self._exact(value), places.low)
        net = self._net(value)
        for k in range(places.width):
            net = nets.select(nets.shift(net, 1 << k if left else -1 << k), net, nets.bit(places, k))
        return net

    def _at_least(self, a: Node, b: Node) -> Net:
        nets, x, y = self._nets, self._net(a), self._net(b)
        if y.constant and _runs(y.low) <= _MOST_RUNS:
            return nets.at_least(x, y.low)
        if x.constant and _runs(x.low + 1) <= _MOST_RUNS:
            return nets.inverse(nets.at_least(y, x.low + 1))
        return nets.at_least(nets.built(just(x) - just(y)), 0)


def _is_wiring(total: Sum) -> bool:
    weights = list(total.terms.values())
    return not weights or (len(weights) == 1 and weights[0].bit_count() == 1 and not total.constant)


def _runs(number: int) -> int:
    return len(list(itertools.groupby(f"{abs(number) >> trailing_zeros(number):b}")))

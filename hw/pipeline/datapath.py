"""The placed circuit as gateware: its logic, the registers between its stages, and its state."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Shape, Signal, Value
from amaranth.lib import memory

from bittrue.base.identifiers import ascii_name
from bittrue.hw.pipeline import logic
from bittrue.hw.pipeline.circuit.circuit import Store
from bittrue.hw.pipeline.circuit.nets import Kind, Net, trailing_zeros, width_of
from bittrue.hw.pipeline.stages.delays import is_in_ram
from bittrue.hw.pipeline.stages.placement import Placement
from bittrue.hw.pipeline.stages.sharing import factors

_LEAST_BLOCK_ROM = 1024  # bits. Yosys would make LUTs of twice as many
_WIRING = (Kind.SHIFT, Kind.WRAP, Kind.SUM)  # a sum is wired to its last adder


class Control(NamedTuple):
    valid: Sequence[Value]  # for each stage, whether it has a sample
    advance: Sequence[Value]  # and whether it passes that on in this cycle
    moving: Value


class Datapath:
    """A register between stages is loaded once for each sample, so it serves as many stages as the interval has."""

    def __init__(self, m: Module, placement: Placement, inputs: Sequence[Signal], control: Control) -> None:
        """`inputs` are registers."""
        self._m, self._placement = m, placement
        self._valid, self._advance, self._moving = control
        self._values: dict[Net, Signal] = {}  # in the stage that makes them
        self._held: dict[Net, list[Signal]] = {}
        self._made_in = {net: timing.stage for net, timing in placement.timings.items()}  # the last, for a leaf
        self._rams: dict[object, memory.Memory] = {}
        self._names: dict[str, int] = {}

        circuit = placement.circuit
        for net, register in zip(circuit.inputs, inputs, strict=True):
            self._values[net], self._made_in[net] = register, 1 if net.tuned else placement.interval
        registers = {store: self._register(store) for store in circuit.stores if not store.length}
        self._values |= {product: self._signal(product) for products in placement.shared for product in products}
        for net in placement.parts:
            if net.args and net.kind not in _WIRING and net not in self._values:
                self._values[net] = self._logic(net)
        for number, products in enumerate(placement.shared):
            self._share(products, f"multiplier_{number}")
        for store in circuit.stores:
            if store.length:
                self._write(store)
            else:
                self.load(registers[store], store.values[0], placement.written(store))

    def load(self, register: Signal, net: Net, stage: int) -> None:
        """At the end of that stage. A choice of a constant becomes the flip-flops' own set or reset."""
        m, enable = self._m, self._advance[stage]
        choice = net.args[0] if net.kind is Kind.WRAP and net.bits >= len(register) else net
        if choice.kind is Kind.SELECT and not choice.tuned and self._made_in[choice] == stage:
            *sides, condition = (self._value(arg, stage) for arg in choice.args)
            for k in (k for k in (0, 1) if choice.args[k].constant):
                with m.If(enable & (~condition if k else condition)):
                    m.d.sync += register.eq(logic.resized(sides[k], len(register)))
                with m.Elif(enable):
                    m.d.sync += register.eq(logic.shaped(sides[1 - k], choice))
                return
        value = self._value(net, stage)  # outside the If, since it may add registers of its own
        with m.If(enable):
            m.d.sync += register.eq(value)

    def _value(self, net: Net, stage: int, by: Net | None = None) -> Value:
        if net.constant:
            return Const(net.low)
        if net.kind is Kind.SUM:
            tree = self._placement.trees[net]
            return logic.shaped(logic.shifted(self._value(tree.root, stage, by), trailing_zeros(tree.weight)), net)
        if net.kind in _WIRING:
            value = self._value(net.args[0], stage, by)
            return logic.shaped(logic.shifted(value, net.detail) if net.kind is Kind.SHIFT else value, net)
        late = stage - self._made_in[net]
        if net.tuned:  # it stands still, so one register serves every stage
            is_direct = net.kind is Kind.INPUT or (by and by.tuned and not late)
            return self._values[net] if is_direct else self._kept(net, 1)
        return self._kept(net, -(-late // self._placement.interval)) if late > 0 else self._values[net]

    def _kept(self, net: Net, count: int) -> Signal:
        chain = self._held.setdefault(net, [])
        while len(chain) < count:
            stage = self._made_in[net] + len(chain) * self._placement.interval
            source = chain[-1] if chain else self._values[net]
            register = Signal(source.shape(), name=f"{self._values[net].name}_at{stage + 1}", reset_less=True)
            if net.tuned:
                self._m.d.sync += register.eq(source)
            elif chain:
                with self._m.If(self._advance[stage]):
                    self._m.d.sync += register.eq(source)
            else:
                self.load(register, net, stage)
            chain.append(register)
        return chain[count - 1]

    def _signal(self, net: Net) -> Signal:
        name = ascii_name((net.origin and net.origin.name) or net.kind.name.lower())
        self._names[name] = count = self._names.get(name, 0) + 1
        return Signal(logic.shape_of(net), name=f"{name}_{count}" if count > 1 else name)

    def _logic(self, net: Net) -> Signal:
        m, stage, result = self._m, self._made_in[net], self._signal(net)
        if is_in_ram(net):
            m.d.comb += result.eq(self._read(net, stage - 1))
            return result
        operands = [self._value(arg, stage, net) for arg in net.args]
        if net.kind is not Kind.ADD:
            m.d.comb += result.eq(logic.expression(net, operands))
            return result
        timings = (self._placement.seen(arg, net) for arg in net.args)
        low, chain = logic.added(net, operands, apart=any(one.stage == stage and one.last for one in timings))
        if chain is not None:
            carried = Signal(net.bits - len(low) + 1, name=f"{result.name}_chain")
            m.d.comb += carried.eq(chain)
            low = Cat(low, carried[1:])
        m.d.comb += result.eq(low)
        return result

    def _register(self, store: Store) -> Signal:
        (net,) = store.readers
        register = Signal(Shape(store.width, net.low < 0), name=ascii_name(store.name), init=store.initial)
        self._values[net], self._made_in[net] = register, self._placement.written(store)
        return register

    def _ram(self, net: Net) -> memory.Memory:
        """Of a load, or of a table. Reads of the same entries share it."""
        if net.detail not in self._rams:
            if isinstance(store := net.detail, Store):
                ram = memory.Memory(shape=Shape(store.width, net.low < 0), depth=max(store.length, 2), init=[])
            else:
                low, high = min(net.detail), max(net.detail)
                shape, depth = Shape(width_of(low, high), low < 0), 1 << net.args[0].width
                attrs = {"rom_style": "block"} if shape.width * depth >= _LEAST_BLOCK_ROM else {}
                ram = memory.Memory(shape=shape, depth=depth, init=net.detail, attrs=attrs)
            self._m.submodules[f"{'line' if net.kind is Kind.LOAD else 'table'}_{len(self._rams)}"] = ram
            self._rams[net.detail] = ram
        return self._rams[net.detail]

    def _read(self, net: Net, stage: int) -> Value:
        port = self._ram(net).read_port()
        self._m.d.comb += port.addr.eq(self._value(net.args[0], stage, net))
        self._m.d.comb += port.en.eq(1 if net.tuned else self._advance[stage])
        return port.data

    def _write(self, store: Store) -> None:
        """Where two writes meet, the later one counts."""
        stage = self._placement.written(store)
        addresses = [self._value(address, stage) for address in store.addresses]
        for k, value in enumerate(store.values):
            port = self._rams[store].write_port()
            self._m.d.comb += [port.addr.eq(addresses[k]), port.data.eq(self._value(value, stage))]
            self._m.d.comb += port.en.eq(
                Cat(self._advance[stage], *(addresses[k] != a for a in addresses[k + 1 :])).all()
            )

    def _share(self, products: Sequence[Net], name: str) -> None:
        m, operands = self._m, []
        stages = [self._made_in[product] - 1 for product in products]
        pairs = [factors(product, self._placement.delays.fabric) for product in products]
        for letter, nets in zip("ab", zip(*pairs, strict=True), strict=True):
            width = max(net.signed_width for net in nets)
            wanted: dict[str, tuple[Value, list[Value]]] = {}  # each distinct value, with the stages that take it
            for net, stage in zip(nets, stages, strict=True):
                value = logic.resized(self._value(net, stage), width)
                wanted.setdefault(repr((net, value)), (value, []))[1].append(self._valid[stage])
            gated = [value & Cat(when).any().replicate(width) for value, when in wanted.values()]
            operands.append(Signal(Shape(width, signed=True), name=f"{name}_{letter}", reset_less=True))
            with m.If(self._moving):
                m.d.sync += operands[-1].eq(logic.any_of(gated))
        result = Signal(Shape(sum(map(len, operands)), signed=True), name=name)
        m.d.comb += [result.eq(operands[0] * operands[1]), *(self._values[net].eq(result) for net in products)]

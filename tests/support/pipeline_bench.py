"""Graphs of words built node by node, at random too, and a bench that holds the pipeline to the bit-true model."""

import random

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

from bittrue.model.evaluation.interpreter import Interpreter
from bittrue.model.ir.builder import Builder
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import Graph, Memory, Register, Table, Write
from bittrue.model.ir.ops import Op, Type
from bittrue.model.ir.ports import Port, element_ports


def sint(width):
    return Type.word(width, signed=True)


class Sketch:
    """Tunables must be declared after the other inputs."""

    def __init__(self):
        self.builder = Builder(BINARY64)
        self.ports, self.arguments, self.states, self.updates, self.writes = [], [], {}, {}, []

    def input(self, type_, tunable=False):
        self.ports.append(Port(f"x{len(self.ports)}", (), type_, default=(type_.zero,) if tunable else None))
        self.arguments.append(self.builder.leaf(Op.INPUT, type_))
        return self.arguments[-1]

    def state(self, type_, initial=0, name=None):
        node = self.builder.leaf(Op.STATE, type_, name or f"s{len(self.states)}")
        self.states[node] = initial
        return node

    def cast(self, value, type_):
        if isinstance(value, int):
            return self.builder.constant(type_.wrap(value), type_)
        return self.builder.cast(value, type_)

    def apply(self, op, a, b, type_):
        return self.builder.apply(op, self.cast(a, type_), self.cast(b, Type.INT if op in (Op.SHL, Op.SHR) else type_))

    def graph(self, *results, dt=1.0):
        outputs = tuple(Port(f"y{k}", (), node.type) for k, node in enumerate(results))
        registers = tuple(Register(node.detail, start, node, self.updates[node]) for node, start in self.states.items())
        ends = tuple(self.ports), outputs, tuple(self.arguments), results
        return Graph("Sketch", "", BINARY64, dt, *ends, registers, tuple(self.writes))


def any_value(rng, type_):
    """Often at or near an end of the type."""
    if type_ is Type.BOOL:
        return rng.random() < 0.5
    near = rng.choice([0, type_.low, type_.high, 1 << rng.randrange(type_.bits)]) + rng.choice([-1, 0, 0, 1])
    return type_.wrap(near if rng.random() < 0.4 else rng.getrandbits(64) >> rng.choice([0, 0, 44, 58]))


class RandomGraph(Sketch):
    def __init__(self, seed):
        super().__init__()
        self.rng = rng = random.Random(seed)
        self.words = [self.input(self._type()) for _ in range(rng.randint(1, 3))]
        self.booleans = [self.input(Type.BOOL)]
        self.words += [self.input(self._type(), tunable=True) for _ in range(rng.choice([0, 0, 1, 2]))]
        types = [self._type() for _ in range(rng.randint(0, 3))]
        self.words += [self.state(type_, any_value(rng, type_)) for type_ in types]
        self.booleans.append(self.state(Type.BOOL, rng.random() < 0.5))
        self.memory = Memory("line", rng.choice([1, 2, 4]), self._type())

    def built(self, size=25):
        rng, unread = self.rng, []
        makers = [self._sum] * 5 + [self._product] * 3 + [self._shift, self._rounded, self._choice, self._clip]
        makers += [self._bitwise, self._division, self._table, self._load]
        for _ in range(size):
            self.booleans.append(self._boolean()) if rng.random() < 0.3 else None
            self.words.append(rng.choice(makers)())
            unread = [node for node in unread if node not in self.words[-1].args] + self.words[-1:]
        for node in self.states:
            is_word = node.type.integer
            self.updates[node] = self.cast(rng.choice(self.words), node.type) if is_word else self._boolean()
        for _ in range(rng.randint(1, 2)):
            self.writes.append(Write(self.memory, self._index(self.memory.length), self._word(self.memory.type)))
        return self.graph(*rng.sample(unread, min(len(unread), 4)), self.words[-1], self.booleans[-1])

    def _type(self):
        return Type.word(self.rng.choice([1, 2, 3, 4, 7, 8, 12, 16, 17, 18, 19, 24, 36, 64]), self.rng.random() < 0.6)

    def _word(self, type_=None):
        node = self.rng.choice(self.words[-3:] if self.rng.random() < 0.5 else self.words)
        return self.cast(node, type_ or node.type)

    def _operand(self, type_):
        return self.cast(any_value(self.rng, type_), type_) if self.rng.random() < 0.3 else self._word(type_)

    def _wide_enough(self, a, more):
        return sint(min(a.type.bits + more, 64)) if self.rng.random() < 0.7 else self._type()

    def _index(self, length):
        return self.apply(Op.IAND, self._word(), length - 1, Type.INT)

    def _sum(self):
        a, b = self._word(), self._operand(self._type())
        type_ = self._wide_enough(max(a, b, key=lambda node: node.type.bits), 2)
        return self.apply(self.rng.choice([Op.IADD, Op.ISUB]), *self.rng.sample([a, b], 2), type_)

    def _product(self):
        a, b = self._word(), self._operand(self._type())
        return self.apply(Op.IMUL, a, b, self._wide_enough(a, b.type.bits + 1))

    def _shift(self):
        a = self._word()
        places = self.rng.randrange(a.type.bits) if self.rng.random() < 0.7 else None
        places = self._index(1 << a.type.bits.bit_length() - 1) if places is None else places
        return self.apply(self.rng.choice([Op.SHL, Op.SHR]), a, places, a.type)

    def _rounded(self):
        a = self._word()
        type_, places = sint(min(a.type.bits + 2, 64)), self.rng.randint(1, min(a.type.bits, 63))
        return self.apply(Op.SHR, self.apply(Op.IADD, a, 1 << places - 1, type_), places, type_)

    def _choice(self):
        type_ = self._type()
        sides = [self._operand(type_) if self.rng.random() < 0.6 else any_value(self.rng, type_) for _ in range(2)]
        return self.builder.apply(Op.SELECT, *(self.cast(x, type_) for x in sides), self.rng.choice(self.booleans))

    def _clip(self):
        a = self._word()
        low, high = (self.cast(end, a.type) for end in sorted(any_value(self.rng, a.type) for _ in range(2)))
        a = self.builder.apply(Op.SELECT, low, a, self.builder.apply(Op.ILT, a, low))
        return self.builder.apply(Op.SELECT, high, a, self.builder.apply(Op.ILT, high, a))

    def _bitwise(self):
        type_ = self._type()
        return self.apply(self.rng.choice([Op.IAND, Op.IOR, Op.IXOR]), self._word(), self._operand(type_), type_)

    def _division(self):
        type_ = Type.word(self.rng.randint(2, 6), self.rng.random() < 0.6)
        wide = sint(type_.bits + 2)
        divisor = self.cast(self._operand(type_), wide)
        divisor = self.builder.apply(Op.SELECT, self.cast(3, wide), divisor, self.apply(Op.IEQ, divisor, 0, wide))
        return self.apply(self.rng.choice([Op.IDIV, Op.IREM]), self._word(type_), divisor, wide)

    def _table(self):
        type_, length = self._type(), self.rng.choice([2, 16, 64])
        table = Table("table", type_, tuple(any_value(self.rng, type_) for _ in range(length)))
        return self.builder.look_up(table, self._index(length))

    def _load(self):
        return self.builder.load(self.memory, self._index(self.memory.length))

    def _boolean(self):
        if self.rng.random() < 0.3:
            a, b = self.rng.choices(self.booleans, k=2)
            return self.builder.apply(self.rng.choice([Op.AND, Op.OR, Op.XOR]), self.builder.apply(Op.NOT, a), b)
        a = self._word()
        operands = self.rng.sample([a, self._operand(a.type)], 2)
        return self.builder.apply(self.rng.choice([Op.ILT, Op.ILE, Op.IEQ, Op.INE]), *operands)


def check_engine(graph, design, seed=0, samples=24):
    """First at full rate, where the latency and the interval are measured; then with gaps, stalls and new tunables.

    A reset comes between, with samples in flight, unless a memory would keep what they wrote.
    """
    rng, model, engine = random.Random(seed), Interpreter(graph), design.engine()
    ports = element_ports(graph.inputs)
    slot = len(engine.words) // max(len(ports), 1)
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.engine = engine
    kept = [any_value(rng, port.type) for port in ports]

    async def run(ctx, pending, *, smooth, drain):
        starts, cycle, shown = [], 0, None
        while len(starts) < samples or (drain and pending):
            tune = not smooth and rng.random() < 0.1
            row = [any_value(rng, port.type) for port in ports]
            row = [old if port.tunable and not starts else new for port, old, new in zip(ports, kept, row, strict=True)]
            stall = not smooth and rng.random() < 0.25
            ctx.set(engine.stall, stall)
            ctx.set(engine.start, len(starts) < samples and (smooth or rng.random() < 0.6))
            ctx.set(engine.tune, tune)
            ctx.set(engine.words, sum(int(x) % (1 << slot) << k * slot for k, x in enumerate(row)))
            if ctx.get(engine.start & engine.ready):
                kept[:] = [old if p.tunable and not tune else new for p, old, new in zip(ports, kept, row, strict=True)]
                pending.append((cycle, model.step(kept)))
                starts.append(cycle)
            assert len(pending) <= design.in_flight + bool(design.tune_cycles)
            if ctx.get(engine.done):
                assert not stall
                began, shown = pending.pop(0)
                assert not smooth or cycle + 1 - began == design.cycles + (0 if began else design.tune_cycles)
            await ctx.tick()
            cycle += 1
            assert cycle < 20 * samples * (design.cycles + design.interval + design.tune_cycles)
            if shown is not None:
                got = [port.type.wrap(ctx.get(word)) for port, word in zip(graph.outputs, engine.results, strict=True)]
                assert got == shown, (cycle, got, shown)
        return starts

    async def bench(ctx):
        pending = []
        starts = await run(ctx, pending, smooth=True, drain=bool(graph.writes))
        assert starts[1:] == [design.tune_cycles + k * design.interval for k in range(1, samples)]
        if not graph.writes:
            ctx.set(domain.rst, 1)
            await ctx.tick()
            ctx.set(domain.rst, 0)
            model.reset()
        await run(ctx, [], smooth=False, drain=True)

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()

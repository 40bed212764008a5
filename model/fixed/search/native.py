"""Runs a graph at the machine's speed, as WebAssembly: a search runs hundreds, and this compiles in milliseconds.

Each number is a slot of 8 bytes: a double, or an integer or Boolean extended to 64 bits.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import wasmtime

from bittrue.base.errors import BlockError
from bittrue.model.ir.graph import Function, Graph, Loop, Memory, Node, Table, bodies, functions_called, reachable
from bittrue.model.ir.ops import Number, Op, Type
from bittrue.model.ir.ports import Array

_CHUNK_BYTES = 1 << 20
_MOST_LOCALS = 49_000
_PAGE = 1 << 16
_FLOAT = {Op.ADD: "add", Op.SUB: "sub", Op.MUL: "mul", Op.DIV: "div", Op.SQRT: "sqrt", Op.NEG: "neg", Op.ABS: "abs"}
_FLOAT |= {Op.FLOOR: "floor", Op.LT: "lt", Op.LE: "le", Op.EQ: "eq", Op.NE: "ne"}
_INTEGER = {Op.IADD: "add", Op.ISUB: "sub", Op.IMUL: "mul", Op.IAND: "and", Op.IOR: "or", Op.IXOR: "xor"}
_INTEGER |= {Op.SHL: "shl", Op.IEQ: "eq", Op.INE: "ne"}
_BY_SIGN = {Op.ILT: "lt", Op.ILE: "le", Op.IDIV: "div", Op.IREM: "rem", Op.SHR: "shr"}
_FIXED = {
    Op.AND: "i32.and",
    Op.OR: "i32.or",
    Op.XOR: "i32.xor",
    Op.NOT: "i32.eqz",
    Op.SELECT: "select",
    Op.TO_FLOAT: "f64.convert_i64_s",
    Op.TO_INT: "i32.trunc_sat_f64_s i64.extend_i32_s",
    Op.EXPONENT: "call $exponent",
    Op.POW2: "call $power",
}
_HELPERS = """
(func $field (param f64) (result i64)
  local.get 0 i64.reinterpret_f64 i64.const 52 i64.shr_u i64.const 2047 i64.and)
(func $exponent (param f64) (result i64)
  (if (i32.or (f64.eq (local.get 0) (f64.const 0)) (i64.eq (call $field (local.get 0)) (i64.const 2047)))
    (then (return (i64.const 0))))
  (if (i64.eqz (call $field (local.get 0)))
    (then (return (i64.sub (call $field (f64.mul (local.get 0) (f64.const 0x1p64))) (i64.const 1087)))))
  (i64.sub (call $field (local.get 0)) (i64.const 1023)))
(func $power (param i64) (result f64)
  (local.set 0 (select (i64.const -1022) (local.get 0) (i64.lt_s (local.get 0) (i64.const -1022))))
  (local.set 0 (select (i64.const 1023) (local.get 0) (i64.gt_s (local.get 0) (i64.const 1023))))
  (f64.reinterpret_i64 (i64.shl (i64.add (local.get 0) (i64.const 1023)) (i64.const 52))))
"""


@functools.cache
def _engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.parallel_compilation = False  # its threads do not survive a fork
    return wasmtime.Engine(config)


def _kind(type_: Type) -> str:
    return "f64" if type_ is Type.FLOAT else "i32" if type_ is Type.BOOL else "i64"


def _slots(numbers: Sequence[Number], type_: Type) -> Any:
    if type_ is Type.FLOAT:
        return np.array(numbers, np.float64).view(np.int64)
    return np.array([int(number) % 2**64 for number in numbers], np.uint64).view(np.int64)


class Native:
    """It notes the extremes of each float in `watched`, in those samples and trips in which the Boolean holds."""

    def __init__(self, graph: Graph, watched: Sequence[tuple[Node, Node]] = ()) -> None:
        self._graph, self._watched = graph, watched
        roots = [*graph.roots, *(node for pair in watched for node in pair)]
        self._functions = {function: k for k, function in enumerate(functions_called(roots))}
        self._places: dict[Table | Memory, int] = {}
        self._size = len(graph.registers) + 2 * len(watched)
        text = "\n".join([*map(self._function, self._functions), self._run(roots)])
        self._rows = max(_CHUNK_BYTES // (8 * (len(graph.arguments) + len(graph.results))), 1)
        pages = 8 * (self._size + self._rows * (len(graph.arguments) + len(graph.results))) // _PAGE + 1
        module = wasmtime.Module(_engine(), f'(module (memory (export "memory") {pages}) {_HELPERS} {text})')
        self._store = wasmtime.Store(_engine())
        exports: Any = wasmtime.Instance(self._store, module, []).exports(self._store)
        self._call, self._memory = (
            exports["run"],
            np.frombuffer(exports["memory"].get_buffer_ptr(self._store), np.int64),
        )
        for table, place in self._places.items():
            if isinstance(table, Table):
                self._memory[place : place + len(table.values)] = _slots(table.values, table.type)
        self._first = np.array([_slots([r.initial], r.node.type)[0] for r in graph.registers], np.int64)
        self.extremes = self._memory[len(graph.registers) :][: 2 * len(watched)].view(np.float64).reshape(-1, 2)
        self.extremes[:] = np.inf, -np.inf

    @property
    def state(self) -> Array:
        """The registers, taken as floats."""
        return self._memory[: len(self._graph.registers)].view(np.float64).copy()

    def run(self, slots: Any, floats: Mapping[int, float] | None = None) -> Iterator[tuple[slice, Any]]:
        """From reset, with other first values for some registers. Each chunk of outputs lasts until the next."""
        inputs, outputs, memory = len(self._graph.arguments), len(self._graph.results), self._memory
        memory[: len(self._first)] = self._first
        for position, number in (floats or {}).items():
            memory.view(np.float64)[position] = number
        for start in range(0, len(slots), self._rows):
            count = min(self._rows, len(slots) - start)
            first, second = self._size, self._size + count * inputs
            memory[first:second] = slots[start : start + count].ravel()
            self._call(self._store, 8 * first, 8 * second, count)
            yield slice(start, start + count), memory[second : second + count * outputs].reshape(count, outputs)

    def _place(self, array: Table | Memory) -> int:
        if array not in self._places:
            self._places[array] = self._size
            self._size += len(array.values) if isinstance(array, Table) else array.length
        return 8 * self._places[array]

    def _function(self, function: Function) -> str:
        nodes = [node for node in reachable([function.result]) if node not in function.arguments]
        parameters = " ".join(f"(param $v{node.number} {_kind(node.type)})" for node in function.arguments)
        head = f"(func $f{self._functions[function]} {parameters} (result {_kind(function.result.type)})"
        return "\n".join([head, _locals(nodes), *self._body(bodies(nodes), None, {}), _get(function.result), ")"])

    def _run(self, roots: list[Node]) -> str:
        graph = self._graph
        nodes = reachable([*roots, *graph.arguments, *(register.node for register in graph.registers)])
        notes: dict[Loop | None, list[str]] = {}
        for k, (node, holds) in enumerate(self._watched):
            low = 8 * (len(graph.registers) + 2 * k)
            lines = notes.setdefault(max(node.loops | holds.loops, key=lambda loop: loop.number, default=None), [])
            for place, test in ((low, "lt"), (low + 8, "gt")):
                lines.append(f"{_get(node)} i32.const {place} f64.load f64.{test} {_get(holds)} i32.and")
                lines.append(f"if i32.const {place} {_get(node)} f64.store end")
        lines = ['(func (export "run") (param $in i32) (param $out i32) (param $count i32)', _locals(nodes), "loop"]
        for base, leaves in (("local.get $in", graph.arguments), ("i32.const 0", [r.node for r in graph.registers])):
            lines += [
                f"{base} {_kind(n.type)}.load offset={8 * k} local.set $v{n.number}" for k, n in enumerate(leaves)
            ]
        lines += self._body(bodies(nodes), None, notes)
        for base, stored in (("local.get $out", graph.results), ("i32.const 0", [r.update for r in graph.registers])):
            lines += [f"{base} {_stored(node)} offset={8 * k}" for k, node in enumerate(stored)]
        lines += [f"{_at(w.index)} {_stored(w.value)} offset={self._place(w.memory)}" for w in graph.writes]
        for name, step in (("$in", 8 * len(graph.arguments)), ("$out", 8 * len(graph.results)), ("$count", -1)):
            lines.append(f"local.get {name} i32.const {step} i32.add local.set {name}")
        return "\n".join([*lines, "local.get $count br_if 0 end)"])

    def _body(
        self, body_of: Mapping[Loop | None, list[Node]], loop: Loop | None, notes: Mapping[Loop | None, list[str]]
    ) -> Iterator[str]:
        for node in body_of[loop]:
            if node.op is Op.LOOP:
                inner, index = node.detail, f"$v{node.detail.index.number}"
                carry = " ".join(f"local.set $v{one.number}" for one in reversed(inner.carries))
                yield f"{' '.join(map(_get, inner.initials(node)))} {carry} i64.const 0 local.set {index} loop"
                yield from self._body(body_of, inner, notes)
                yield f"{' '.join(map(_get, inner.updates(node)))} {carry} local.get {index} i64.const 1 i64.add"
                yield f"local.tee {index} i64.const {inner.trips} i64.lt_s br_if 0 end"
            elif node.args:
                yield f"{self._expression(node)} local.set $v{node.number}"
        yield from notes.get(loop, ())

    def _expression(self, node: Node) -> str:
        op, type_ = node.op, node.type
        if op is Op.RESULT:
            return _get(node.args[0].detail.carries[node.detail])
        if op in (Op.TABLE, Op.LOAD):
            return f"{_at(node.args[0])} {_kind(type_)}.load offset={self._place(node.detail)}"
        operands = " ".join(map(_get, node.args))
        if op is Op.CALL:
            return f"{operands} call $f{self._functions[node.detail]}"
        if op in _FLOAT or op in _FIXED:
            return f"{operands} {_FIXED.get(op) or 'f64.' + _FLOAT[op]}"
        if op in _BY_SIGN:
            return f"{operands} i64.{_BY_SIGN[op]}_{'s' if node.args[0].type.signed else 'u'}"
        text = operands if op is Op.CAST else f"{operands} i64.{_INTEGER[op]}"
        if type_ is Type.BOOL or type_.bits == 64 or (op is Op.CAST and type_.holds(node.args[0].type)):
            return text
        spare = f"i64.const {64 - type_.bits}"
        return f"{text} {spare} i64.shl {spare} i64.shr_{'s' if type_.signed else 'u'}"


def _locals(nodes: Sequence[Node]) -> str:
    counters = [leaf for node in nodes if node.op is Op.LOOP for leaf in (node.detail.index, *node.detail.carries)]
    named = dict.fromkeys(node for node in (*nodes, *counters) if node.op is not Op.CONST)
    if len(named) > _MOST_LOCALS:
        raise BlockError(f"it has {len(named):,} operations in fixed point, and the search takes {_MOST_LOCALS:,}")
    return " ".join(f"(local $v{node.number} {_kind(node.type)})" for node in named)


def _get(node: Node) -> str:
    if node.op is not Op.CONST:
        return f"local.get $v{node.number}"
    return f"{_kind(node.type)}.const {float(node.detail).hex() if node.type is Type.FLOAT else int(node.detail)}"


def _at(index: Node) -> str:
    return f"{_get(index)} i32.wrap_i64 i32.const 3 i32.shl"


def _stored(node: Node) -> str:
    if node.type is Type.BOOL:
        return f"{_get(node)} i64.extend_i32_u i64.store"
    return f"{_get(node)} {_kind(node.type)}.store"

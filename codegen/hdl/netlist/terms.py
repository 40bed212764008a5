"""Gives a wire of its own to each part of an expression that is shared, is long, or cannot be written in place."""

import dataclasses
from collections import Counter

from bittrue.codegen.hdl.netlist import expressions as ex
from bittrue.codegen.hdl.netlist.circuit import Assign, Body, Expr, ExprKind, HdlModule, If, Net

_LONGEST = 10  # names, constants and reductions in a part that stays in place
_LONGEST_SHARED = 2
_COSTLY = (
    ExprKind.ADD,
    ExprKind.SUBTRACT,
    ExprKind.DIVIDE,
    ExprKind.REMAINDER,
    ExprKind.LEFT,
    ExprKind.RIGHT,
    ExprKind.WORD,
)


def name_terms(module: HdlModule) -> list[Net]:
    """Returns the new wires."""
    terms = _Terms(module)
    for net, value in terms.given.items():
        terms.wires[net] = terms.whole(value, net.name)
    module.processes = [
        dataclasses.replace(
            process,
            clock=terms.wire(process.clock, "clock"),
            reset=process.reset and terms.wire(process.reset, "reset"),
            body=terms.body(process.body),
        )
        for process in module.processes
    ]
    module.wires = terms.wires
    return [net for net in terms.wires if net not in terms.given]


def _length(expr: Expr) -> int:
    return (sum(map(_length, expr.args)) or 1) + (expr.kind in (ExprKind.ANY, ExprKind.ALL, ExprKind.PARITY))


class _Terms:
    def __init__(self, module: HdlModule) -> None:
        self.given = module.wires
        self.wires: dict[Net, Expr] = {}
        self._uses = Counter[Expr]()
        pending = list(module.expressions())
        while pending:
            self._uses[expr := pending.pop()] += 1
            pending += expr.args if self._uses[expr] == 1 else ()
        self._owners = {value: net for net, value in reversed(self.given.items())}
        self._parts: dict[Expr, Expr] = {}

    def whole(self, expr: Expr, purpose: str) -> Expr:
        """For the whole right side of an assignment."""
        # Verilog can take a slice only of a name.
        shape = self.wire if expr.kind is ExprKind.SLICE else self._part
        return dataclasses.replace(expr, args=tuple(shape(arg, purpose) for arg in expr.args)) if expr.args else expr

    def wire(self, expr: Expr, purpose: str) -> Expr:
        if (part := self._part(expr, purpose)).kind is not ExprKind.NET:
            part = self._parts[expr] = self._hoist(expr, part, purpose)
        return part

    def body(self, body: Body) -> Body:
        statements: list[Assign | If] = []
        for statement in body:
            if isinstance(statement, If):
                branches = [(self._part(test, "condition"), self.body(branch)) for test, branch in statement.branches]
                statements.append(If(tuple(branches), self.body(statement.otherwise)))
                continue
            purpose, value = statement.target.name, statement.value
            # A memory's word must be read in the process itself, or tools see no read port.
            shape = self.whole if self._uses[value] == 1 or value.kind is ExprKind.WORD else self._part
            address = statement.address and self._part(statement.address, purpose)
            statements.append(Assign(statement.target, statement.low, shape(value, purpose), address))
        return tuple(statements)

    def _part(self, expr: Expr, purpose: str) -> Expr:
        if expr not in self._parts:
            part = self.whole(expr, purpose)
            shared, length = self._uses[expr] > 1, _length(part)
            hoisted = length > (_LONGEST_SHARED if shared else _LONGEST) or (shared and expr.kind in _COSTLY)
            # A product is the one operation whose width Verilog takes from its surroundings.
            self._parts[expr] = self._hoist(expr, part, purpose) if hoisted or expr.kind is ExprKind.MULTIPLY else part
        return self._parts[expr]

    def _hoist(self, expr: Expr, shaped: Expr, purpose: str) -> Expr:
        if (net := self._owners.get(expr)) is None:
            net = Net(f"{purpose}_term", expr.width)
            self.wires[net] = shaped
        return ex.read(net)

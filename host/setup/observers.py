"""Requirements from outside a block: expressions and blocks that read its ports, and join its watched graph."""

import ast
import builtins
import dataclasses
import enum
import functools
import inspect
import os
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bittrue.base.errors import InputError, unknown
from bittrue.host.setup.block_loading import load_block
from bittrue.host.setup.options import Require, requirements_of
from bittrue.host.stimuli import units
from bittrue.model.definition.block import Block, parameter_values
from bittrue.model.definition.declarations import Input, Output
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port, spans
from bittrue.model.passes.observing import observed
from bittrue.model.passes.rewrite import pruned
from bittrue.model.signals.primitives import where
from bittrue.model.signals.signal import Signal
from bittrue.model.signals.user_code import pointing_at_the_user
from bittrue.model.tracing.plan import Plan
from bittrue.model.tracing.requirements import require
from bittrue.model.tracing.tracer import Traced, trace

# What Python's keywords become, since signals cannot overload them. No expression can spell these names.
_LOGIC: dict[str, Callable[..., Any]] = {
    "#And": lambda *parts: functools.reduce(np.logical_and, parts),
    "#Or": lambda *parts: functools.reduce(np.logical_or, parts),
    "#Not": np.logical_not,
    "#IfExp": where,
}


def names_a_block(text: str) -> bool:
    return bool(re.fullmatch(r".+\.py(:\w+)?|[\w.]+:\w+", text))


def files_of(given: Require) -> list[str]:
    texts = [os.fspath(one) for one in requirements_of(given) if not isinstance(one, Block)]
    return [place for text in texts if names_a_block(text) and (place := re.sub(r":\w+$", "", text)).endswith(".py")]


def with_requirements(traced: Traced, block: Block, given: Require) -> Traced:
    if not (entries := requirements_of(given)):
        return traced
    whole = traced.whole
    ports, nodes = (*whole.inputs, *whole.outputs), (*whole.arguments, *whole.results)
    observer = _Observer(block, ports, whole.dt)
    for entry in entries:
        observer.add(entry if isinstance(entry, Block) else os.fspath(entry).strip())
    graph = trace(observer.block(), whole.dt, whole.fmt).watched
    stating = {monitor.requirement.part[:1] for monitor in graph.monitors if monitor.requirement}
    for name in (name for name in observer.whole_entries if (name,) not in stating):
        raise InputError(f"{name[1:]} is given as a requirement, and never calls bt.require")
    columns = {port.name: own for port, own in spans(ports)}
    whole = observed(whole, graph, [node for port in graph.inputs for node in nodes[columns[port.name]]])
    return dataclasses.replace(traced, watched=pruned(whole), whole=whole)


class _Observer(ast.NodeTransformer):
    """Gathers them all into one block, whose inputs are the ports that they read."""

    def __init__(self, block: Block, ports: tuple[Port, ...], dt: float) -> None:
        self._dt, self._ports = dt, {port.name: port for port in ports}
        self._spellings = {re.sub(r"\W", "_", name): name for name in self._ports} | {n: n for n in self._ports}
        modes = {port.type.name: _enum_of(port.type) for port in ports if port.type.members}
        self._constants = {"bt": sys.modules["bittrue"], "np": np, **_LOGIC, **modes, **parameter_values(block)}
        self._read: dict[str, None] = {}
        self._parts: dict[str, Block] = {}
        self._steps: list[Callable[[dict[str, Any]], object]] = []
        self.whole_entries: list[str] = []  # the parts that stand for a requirement by themselves

    def add(self, entry: Block | str) -> None:
        if isinstance(entry, Block) or names_a_block(entry):
            return self._add_block(entry if isinstance(entry, Block) else load_block(entry))
        try:
            tree = ast.parse(entry, "--require", "eval").body
        except (SyntaxError, ValueError) as error:
            why = getattr(error, "msg", error)
            raise InputError(
                f"the requirement {entry!r} is neither a Python expression nor file.py:Class: {why}"
            ) from None
        self._text = entry
        self._bound = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        if made := self._block_made_by(tree):
            return self._add_block(made)
        is_part = isinstance(tree, ast.Call) and self._block_made_by(tree.func)
        stated = is_part or (isinstance(tree, ast.Call) and ast.unparse(tree.func) == "bt.require")
        code = compile(ast.fix_missing_locations(ast.Expression(self.visit(tree))), "--require", "eval")
        self.whole_entries += list(self._parts)[-1:] if is_part else []

        def step(names: dict[str, Any]) -> None:
            with pointing_at_the_user(f"the requirement {entry!r}"):
                value = eval(code, names)
            if not stated:
                require(value, entry)

        self._steps.append(step)

    def block(self) -> Block:
        inputs = {f"in{k}": self._ports[name] for k, name in enumerate(self._read)}

        def step(block: Any) -> None:
            names = self._constants | {port.name: getattr(block, attribute) for attribute, port in inputs.items()}
            names |= {"t": block.t, **{name: getattr(block, name) for name in self._parts}}
            for one in self._steps:
                one(names)
            block.out = Signal(0.0)

        members = {key: Input(name=p.name, shape=p.shape or None, dtype=p.type) for key, p in inputs.items()}
        rest = {"out": Output(name="#out"), "step": step, "parts": lambda _: self._parts}
        made: Block = type("requirements", (Block,), members | rest)()
        return made

    def _add_block(self, block: Block) -> None:
        inputs, title = Plan(block, self._dt).inputs.values(), type(block).__name__
        for port in inputs:
            if port.name not in self._ports:
                raise InputError(
                    f"the requirement {title} has as its input an {unknown('signal', port.name, self._ports)}"
                )
            unit = self._ports[port.name].unit
            if unit and port.unit and unit != port.unit and units.changes(unit, port.unit):
                raise InputError(f"the requirement {title} takes {port.name} in {port.unit}, and it is in {unit}")
            self._read[port.name] = None
        self.whole_entries.append(part := self._add_part(block))
        self._steps.append(lambda names: names[part]({port.name: names[port.name] for port in inputs}))

    def _add_part(self, block: Block) -> str:
        name, count = (
            f"#{type(block).__name__}",
            sum(type(part).__name__ == type(block).__name__ for part in self._parts.values()),
        )
        self._parts[name := f"{name} {count + 1}" if count else name] = block
        return name

    def _block_made_by(self, node: ast.expr) -> Block | None:
        """As by `bt.Overshoot(limit=5)`."""
        if not isinstance(node, ast.Call) or not (match := re.fullmatch(r"bt\.(\w+)", ast.unparse(node.func))):
            return None
        if not inspect.isclass(cls := getattr(self._constants["bt"], match[1], None)) or not issubclass(cls, Block):
            return None
        with pointing_at_the_user(f"the requirement {self._text!r}"):
            block: Block = eval(compile(ast.Expression(node), "--require", "eval"), dict(self._constants))
        return block

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not (block := self._block_made_by(node.func)):
            return self.generic_visit(node)
        arguments = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        return ast.Call(ast.Name(self._add_part(block), ast.Load()), *arguments)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """A part's probes and tunables have dotted names."""
        text = ast.unparse(node)
        is_dotted = isinstance(node.value, ast.Name) and any(n.startswith(f"{node.value.id}.") for n in self._ports)
        if text in self._ports or (is_dotted and ast.unparse(node.value) not in self._constants):
            return self.visit_Name(ast.Name(text, ast.Load()))
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._spellings and node.id not in self._bound:
            self._read[self._spellings[node.id]] = None
            return ast.Name(self._spellings[node.id], ast.Load())
        if node.id not in {"t", *self._bound, *self._constants, *vars(builtins)}:
            raise InputError(
                f"the requirement {self._text!r} names an {unknown('signal', node.id, ['t', *self._ports])}"
            )
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        return _logic(node.op, *map(self.visit, node.values))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return _logic(node.op, self.visit(node.operand)) if isinstance(node.op, ast.Not) else self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return _logic(node, *map(self.visit, (node.test, node.body, node.orelse)))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        sides = list(map(self.visit, [node.left, *node.comparators]))
        return _logic(ast.And(), *(ast.Compare(sides[k], [op], [sides[k + 1]]) for k, op in enumerate(node.ops)))


def _logic(kind: ast.AST, *operands: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(f"#{type(kind).__name__}", ast.Load()), list(operands), [])


def _enum_of(mode: Type) -> Mapping[str, Any]:
    make: Any = enum.IntEnum if mode.counts else enum.Enum
    members: Mapping[str, Any] = make(mode.name, mode.members)
    return members

"""Names for the values that no variable of the user's holds."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bittrue.codegen.printing.citing import is_our_own
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op, Type

_LONGEST = 32


def _by_operation(**texts: str) -> dict[Op, str]:
    return {Op[name]: text for names, text in texts.items() for name in names.split("__")}


# From the names of its operands. The last is for when only the first has one, and the other is a literal.
_PHRASES = _by_operation(
    ADD__IADD="{}_plus_{} offset_{}",
    SUB__ISUB="{}_minus_{} offset_{}",
    MUL__IMUL="{}_times_{} scaled_{}",
    DIV__IDIV="{}_over_{} scaled_{}",
    IREM="{}_mod_{} {}_remainder",
    LT__ILT="{}_below_{} {}_is_low",
    LE__ILE="{}_up_to_{} {}_is_low",
    EQ__IEQ="{}_is_{} {}_matches",
    NE__INE="{}_is_not_{} {}_differs",
    AND__IAND="{}_and_{} masked_{}",
    OR__IOR="{}_or_{} {}_bits",
    XOR__IXOR="{}_xor_{} {}_bits",
    SHL__SHR="{}_shifted_by_{} shifted_{}",
    NOT="not_{}",
    NEG="minus_{}",
    ABS="abs_{}",
    SQRT="sqrt_{}",
    FLOOR="floor_{}",
    TO_INT="whole_{}",
    TO_FLOAT="real_{}",
    CAST="{}_word",
    EXPONENT="{}_exponent",
    POW2="two_to_{}",
)
_REVERSED = _by_operation(LT__LE__ILT__ILE="{}_is_high", DIV__IDIV="inverse_{}", SUB__ISUB="{}_complement")
_WITH_ZERO = _by_operation(LT__ILT="{}_is_negative {}_is_positive", EQ__IEQ="{}_is_zero", NE__INE="{}_is_not_zero")
# After the name of what it goes into.
_ROLES = _by_operation(
    ADD__IADD="sum",
    SUB__ISUB="difference",
    MUL__IMUL="product",
    DIV__IDIV="ratio",
    IREM="remainder",
    IAND__IOR__IXOR__SHL__SHR="bits",
    TO_INT__FLOOR="whole",
    ABS="size",
    SQRT="root",
    SELECT="choice",
    CAST="word",
)
_ORDERINGS = (Op.LT, Op.LE, Op.ILT, Op.ILE)


class Describer:
    """Names a value after what it is made of, if that is short, and else after what it goes into.

    `nodes` are in order of evaluation. `leaves` names the inputs and the state, and `roots` what is made of them.
    """

    def __init__(self, nodes: Sequence[Node], leaves: Mapping[Node, str], roots: Mapping[Node, str]) -> None:
        self._names = {**roots, **{node: node.name for node in nodes if node.name}, **leaves}
        self._readers: dict[Node, list[Node]] = defaultdict(list)
        self._subjects: dict[Node, str] = {}  # the nearest name before it
        self._ends: dict[Node, str] = {}  # and after it
        self._limiters: dict[Node, Node] = {}  # the last select that holds it within bounds
        self._indices: set[Node] = set()
        for node in nodes:
            if node.op is Op.LOOP:
                self._name_carries(node)
        for node in nodes:
            for arg in node.args:
                self._readers[arg].append(node)
            if limited := _limited(node):
                self._limiters[limited] = node
            subjects = (self._subjects.get(arg) for arg in node.args)
            if node.op is not Op.CONST and (subject := self._names.get(node) or next(filter(None, subjects), None)):
                self._subjects[node] = _stem(subject)
        for node in reversed(nodes):
            readers = self._readers[node]
            own = self._subjects.get(node) if _is_solver_step(node) else None
            self._ends[node] = _stem(own or self._names.get(node) or (self._ends[readers[0]] if readers else "value"))
            if node.type is Type.INT and any(r.op in (Op.TABLE, Op.LOAD) or r in self._indices for r in readers):
                self._indices.add(node)

    def _name_carries(self, loop: Node) -> None:
        for carry, initial in zip(loop.detail.carries, loop.detail.initials(loop), strict=True):
            if carry not in self._names and initial.op is not Op.CONST and initial in self._names:
                self._names[carry] = f"running_{self._names[initial]}"

    def name(self, node: Node) -> str:
        if node not in self._names:
            self._names[node] = node.name or self._invent(node)
        return self._names[node]

    def _invent(self, node: Node) -> str:
        if node.op is Op.INDEX:
            return "i"
        end, readers = self._ends.get(node, "value"), self._readers[node]
        if node.op is Op.CARRY:
            return f"running_{end}"
        if _is_solver_step(node):
            return f"{end}_stage"
        if readers and all(is_our_own(reader.source) for reader in readers) and not is_our_own(node.source):
            return f"{end}_rate"
        if node in self._indices:
            return f"{self._subjects.get(node, end)}_index"
        phrase = self.phrase(node)
        if node in self._limiters and not (phrase and node.op is Op.SELECT):
            return f"unlimited_{end}" if self._limiters[node] in self._names else phrase or f"{end}_argument"
        role = "condition" if node.type is Type.BOOL else _ROLES.get(node.op, "part")
        return phrase or f"{end}_{role}"

    def subject(self, node: Node) -> str:
        """The nearest name among all that it is made of."""
        return self._subjects.get(node, "constants")

    def phrase(self, node: Node, depth: int = 2) -> str | None:
        """What it is made of, if that is short."""
        if node.op in (Op.TABLE, Op.LOAD):
            return f"{node.detail.name.lower()}_entry"
        if not depth:
            return None
        if node.op is Op.SELECT:
            name = (limited := _limited(node)) and self._known(limited, depth)
            return f"limited_{name.removeprefix('limited_')}" if name else None
        operands = [arg for arg in node.args if arg.op is not Op.CONST or arg in self._names]
        names = [name for arg in operands if (name := self._known(arg, depth))]
        if node.op is Op.CALL:
            text = "_".join([node.detail.name, *names[:1]])
        elif node.op not in _PHRASES or not names or len(names) < len(operands):
            return None
        elif node.op in (Op.MUL, Op.IMUL) and node.args[0] is node.args[1]:
            text = f"{names[0]}_squared"
        else:
            whole, _, partial = _PHRASES[node.op].partition(" ")
            if operands[0] is not node.args[0]:
                partial = _REVERSED.get(node.op, partial)
            if node.op in _WITH_ZERO and any(arg.op is Op.CONST and arg.detail == 0 for arg in node.args):
                partial = _WITH_ZERO[node.op].split()[-1 if operands[0] is node.args[1] else 0]
            text = (whole if len(names) == len(node.args) else partial).format(*names)
        text = re.sub(r"^(shifted_|scaled_|offset_|masked_)\1", r"\1", text)
        return text if len(text) <= _LONGEST else None

    def _known(self, node: Node, depth: int) -> str | None:
        if node.op in (Op.CAST, Op.TO_FLOAT) and node not in self._names:
            return self._known(node.args[0], depth)
        return self._names.get(node) or self.phrase(node, depth - 1)


def _stem(name: str) -> str:
    return name.removeprefix("next_").removeprefix("new_").removeprefix("running_")


def _is_solver_step(node: Node) -> bool:
    """Whether it moves a state along its rates."""
    return node.op is Op.ADD and is_our_own(node.source) and node.args[0].op in (Op.CARRY, Op.STATE)


def _limited(node: Node, depth: int = 2) -> Node | None:
    """The value that it holds within one bound or two, if it does."""
    if node.op is not Op.SELECT or node.args[2].op not in _ORDERINGS or not depth:
        return None
    *sides, condition = node.args
    for bound, other in (sides, reversed(sides)):
        for value, limit in (condition.args, reversed(condition.args)):
            same = limit is bound or (limit.op is bound.op is Op.CONST and limit.detail == bound.detail)
            if same and value.op is not Op.CONST and (other is value or _limited(other, depth - 1) is value):
                return value
    return None

"""Names for the values that no variable of the user's holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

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
    """Names a value after its operands if they have names, and else after what it goes into.

    `nodes` are in order of evaluation. `leaves` names the inputs and the state, and `roots` what is made of them.
    """

    def __init__(self, nodes: Iterable[Node], leaves: Mapping[Node, str], roots: Mapping[Node, str]) -> None:
        self._leaves, self._roots = leaves, roots
        self._readers: dict[Node, list[Node]] = defaultdict(list)
        self._ends: dict[Node, str] = {}
        for node in reversed(list(nodes)):
            for arg in node.args:
                self._readers[arg].insert(0, node)
            readers = self._readers[node]
            self._ends[node] = node.name or roots.get(node) or (self._ends[readers[0]] if readers else "value")
            if node.op is Op.RESULT:
                self._ends[node.args[0].detail.carries[node.detail]] = self._ends[node]

    def name(self, node: Node) -> str:
        if node.op is Op.INDEX:
            return node.name or "i"
        end = self._ends.get(node, "value")
        if node.name or node in self._roots:
            return node.name or end
        stem = end.removeprefix("next_").removeprefix("new_")
        if node.op is Op.CARRY:
            return f"running_{stem}"
        readers = self._readers[node]
        if any(reader.op is Op.SELECT and _limits(reader, node) for reader in readers):
            return f"unlimited_{stem}"
        if readers and all(reader.op in (Op.TABLE, Op.LOAD) for reader in readers):
            return f"{readers[0].detail.name.lower()}_index"
        role = "condition" if node.type is Type.BOOL else _ROLES.get(node.op, "part")
        return self.phrase(node) or f"{stem}_{role}"

    def phrase(self, node: Node, depth: int = 2) -> str | None:
        """What it is made of, if that is short."""
        if node.op in (Op.TABLE, Op.LOAD):
            return f"{node.detail.name.lower()}_entry"
        if not depth:
            return None
        if node.op is Op.SELECT:
            limited = [self._known(side, depth) for side in node.args[:2] if _limits(node, side)]
            return f"limited_{limited[0]}" if limited and limited[0] else None
        operands = [arg for arg in node.args if arg.op is not Op.CONST or self._known(arg, depth)]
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
            text = (whole if len(names) == len(node.args) else partial).format(*names)
        return text if len(text) <= _LONGEST else None

    def _known(self, node: Node, depth: int) -> str | None:
        if node.op is Op.CONST:
            return self._leaves.get(node) or (node.name and node.name.lower())
        if node.op in (Op.CAST, Op.TO_FLOAT) and not node.name:
            return self._known(node.args[0], depth)
        return self._leaves.get(node) or node.name or self._roots.get(node) or self.phrase(node, depth - 1)


def _limits(select: Node, value: Node) -> bool:
    """Whether it chooses between the value and a bound that the value is compared with."""
    *sides, condition = select.args
    return value.op is not Op.CONST and value in sides and condition.op in _ORDERINGS and {*sides} == {*condition.args}

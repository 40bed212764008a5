"""The first operation where a leg leaves the model.

The leg is built again with its intermediate values as outputs, and runs the same samples. That is another program, so
what it shows counts only if it still gives the very same wrong output.
"""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np

from bittrue.base.errors import BittrueError
from bittrue.base.log import log
from bittrue.host.checks.causes.exposing import Exposed, TooMany
from bittrue.host.checks.causes.wording import cause_at
from bittrue.host.legs.base import Leg
from bittrue.host.legs.model_legs import MODEL, ModelLeg
from bittrue.host.legs.recording import record
from bittrue.host.results.findings import Cause, Mismatch
from bittrue.host.setup.job import Job, TracedBlock
from bittrue.model.ir.graph import Node
from bittrue.model.ir.ops import Op
from bittrue.model.ir.ports import Array, Flags, Port, element_ports
from bittrue.model.passes.snapshot import resumed

MOST_IN_SOFTWARE, MOST_IN_HARDWARE = 3000, 500  # values exposed
LOOKS_BACK = 2000  # samples; the rerun starts from the model's state, and earlier than that only at sample 0


class CannotRerun(BittrueError):
    """Its message ends the sentence "..., since"."""


def first_departure(name: str, leg: Leg, job: Job, mismatch: Mismatch, reopen: Callable[[TracedBlock], Leg]) -> Cause:
    try:
        return _Search(name, job, mismatch, reopen).run(MOST_IN_HARDWARE if leg.hardware else MOST_IN_SOFTWARE)
    except CannotRerun as error:
        reason = str(error)
    except TooMany:
        reason = "it depends on too many operations to expose"
    except BittrueError as error:
        reason = f"it failed when it was run again with its intermediate values exposed ({error})"
    return Cause("mismatch", name, mismatch.sample, f"{name}: only its first wrong output can be named, since {reason}")


class _Search:
    def __init__(self, name: str, job: Job, mismatch: Mismatch, reopen: Callable[[TracedBlock], Leg]) -> None:
        self._name, self._job, self._mismatch, self._reopen = name, job, mismatch, reopen
        changes = [change.sample for change in job.changes if change.sample <= mismatch.sample]
        self._start = max(0, mismatch.sample - LOOKS_BACK, *changes)
        self._model = ModelLeg(job.traced, whole=True)
        for _, inputs in self._model.replay(job, self._start):
            self._model.run(inputs)
        self._column = [name for port in job.traced.graph.outputs for name in port.columns].index(mismatch.element)

    def run(self, limit: int) -> Cause:
        exposed = Exposed(self._model.traced.graph, self._column, limit)
        # A compiler fuses a product with a sum only if nothing else reads the product.
        but_products = [node for node in exposed.values if node.op is not Op.MUL]
        for values in [exposed.values] if but_products == exposed.values else [exposed.values, but_products]:
            if cause := self._attempt(exposed, values):
                return cause
        raise CannotRerun("that output changes when its intermediate values are exposed")

    def _attempt(self, exposed: Exposed, values: list[Node]) -> Cause | None:
        graph, columns = exposed.graph(values)
        samples, filling = self._job.samples[self._start : self._mismatch.sample + 1], 0
        if self._start:
            graph, filling = resumed(graph, self._model.snapshot())
        traced = self._model.traced.with_graph(graph)
        job = Job(traced, np.concatenate([np.zeros((filling, samples.shape[1])), samples]), self._job.through_ports)
        with contextlib.closing(self._reopen(traced)) as leg:
            log.info("%s: running again with %d intermediate values exposed", self._name, len(values))
            got = record(self._name, leg, job).values[filling:]
        ports = element_ports(graph.outputs)
        again, before = ports[self._column].values(got[-1:, self._column]).item(), self._mismatch.got.number
        if again != before if ports[self._column].discrete else repr(float(again)) != repr(before):
            return None
        expected = record(MODEL, ModelLeg(traced), job).values[filling:]
        # A memory holds anything until it is written, so a read counts only through the choice that takes it.
        values = [node for node in values if node.op is not Op.LOAD]
        order = [columns[node] for node in values]
        wrong = _differs([ports[k] for k in order], got[:, order], expected[:, order])
        if not wrong.any():
            message = (
                f"{self._name} computes all that {self._mismatch.element} depends on as the model does, so the fault "
                "is on the way out: in a constant, the last operation, the port or the link"
            )
            return Cause("mismatch", self._name, self._mismatch.sample, message)
        row, k = divmod(int(wrong.argmax()), len(values))
        return self._cause(values[k], columns, self._start + row, got[row], expected[row])

    def _cause(self, node: Node, columns: dict[Node, int], sample: int, got: Array, expected: Array) -> Cause:
        def value(one: Node, row: Array = expected) -> object:
            if one.op is Op.MUL and one not in columns:
                factors = [value(arg) for arg in one.args]
                return None if None in factors else _Product(factors)
            if one.op is Op.CONST or one not in columns:
                return one.detail if one.op is Op.CONST else None
            return Port("", (), one.type).values(row[[columns[one]]]).item()

        operands = [value(arg) for arg in node.args]
        closing = f": got {value(node, got)!r}, expected {value(node)!r}"
        if any(isinstance(operand, _Product) for operand in operands):
            closing += "; the fault hides when products are exposed, as a fused multiply-add does"
        opening = f"{self._name} first leaves the model"
        return cause_at(
            node, operands, kind="mismatch", leg=self._name, sample=sample, opening=opening, closing=closing
        )


class _Product(list[object]):
    def __repr__(self) -> str:
        return f"({' * '.join(map(repr, self))})"


def _differs(ports: Sequence[Port], a: Array, b: Array) -> Flags:
    """There is a port for each column."""
    are_nans = np.isnan(a) & np.isnan(b) & np.array([not port.wide for port in ports], bool)
    differs: Flags = (a.view(np.uint64) != b.view(np.uint64)) & ~are_nans
    return differs

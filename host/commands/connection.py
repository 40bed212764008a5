"""A block kept running, so that a script can close a loop around it."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping
from typing import Any, Self, Unpack

from numpy.typing import ArrayLike

from bittrue.base.errors import InputError, LinkError, unknown
from bittrue.base.spool import Rows, Spool, stretches
from bittrue.host.checks.integration import IntegrationCheck
from bittrue.host.checks.model_run import ModelRun
from bittrue.host.checks.precision import unrounded
from bittrue.host.checks.tolerance import Band
from bittrue.host.commands.comparison import compare, judged_trace
from bittrue.host.commands.held_tunables import HeldTunables
from bittrue.host.commands.runner import mismatch_search, software_in_the_loop, warn
from bittrue.host.legs.hdl_leg import HDLS
from bittrue.host.legs.model_legs import MODEL, ModelLeg
from bittrue.host.legs.recording import Recording, record
from bittrue.host.legs.registry import open_leg
from bittrue.host.reports.report import Report
from bittrue.host.results.findings import NOT_TESTED, range_message
from bittrue.host.results.trace import Trace
from bittrue.host.setup.invocation import UNNAMED_STIMULUS, Invocation
from bittrue.host.setup.job import Change, Job, TracedBlock
from bittrue.host.setup.keywords import ConnectKeywords, with_options
from bittrue.host.setup.options import FPGA, RunOptions, Tolerance
from bittrue.host.stimuli.expectations import Allowed, Expected
from bittrue.host.stimuli.stimulus import OpenedStimulus, StimulusLike
from bittrue.model.definition.block import Block, parameter_values
from bittrue.model.evaluation.named_states import assignment, named_states
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.graph import reachable
from bittrue.model.ir.rows import named_values
from bittrue.model.passes.snapshot import Snapshot, reshaped_state


class Connection:
    """What `connect` returns. It records every sample, and closes at the end of a `with` block."""

    def __init__(self, traced: TracedBlock, target: str, options: RunOptions) -> None:
        self._options = options
        self._first_traced = self._traced = traced
        self._graph = traced.graph
        self._target = target
        self._leg = open_leg(target, traced, options)
        self._given = Spool(len(self._graph.arguments))
        self._answers = Recording(self._graph, hardware=self._leg.hardware)
        self._changes: list[Change] = []
        self._model = ModelLeg(traced, whole=True)
        self._truth: tuple[ModelLeg, Recording] | None = None
        self._integration = IntegrationCheck(Job(traced, self._given, self._leg.hardware))
        self._warned: dict[object, str] = {}
        self._closed = self._interrupted = False
        self._tunables = HeldTunables(traced.block, traced.floating.graph)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """`trace` and `report()` still work afterwards."""
        self._closed = True
        self._leg.close()

    def step(self, inputs: Mapping[str, ArrayLike] | None = None, /, **named: ArrayLike) -> dict[str, Any]:
        """Runs one sample, and returns the outputs by name.

        Args:
            inputs: The inputs by name. A tunable that is among them keeps that value afterwards.
            **named: The same, as keywords.
        """
        _, outputs = self._run(self._tunables.sample({**(inputs or {}), **named}))
        return named_values(self._graph.outputs, outputs[:1][0])

    def run(
        self, stimulus: StimulusLike = None, *, steps: int | None = None, resample: str | None = None, seed: int = 0
    ) -> Trace:
        """Runs many samples, on from the present state, and returns their trace.

        Args:
            stimulus: The inputs, as for `bt.run`. A tunable that it changes keeps its last value afterwards.
            steps: Samples to run. By default the stimulus's.
            resample: Puts a stimulus with its own times on steps of `dt`: "hold" or "linear".
            seed: Seeds a random stimulus.
        """
        source = OpenedStimulus(self._traced.block, stimulus, resample, self._options.compile.dt)
        samples = source.samples(self._traced.stimulated, steps, seed, self._tunables.cells)
        warn(source.warnings, stacklevel=3)
        expected, outputs = self._run(samples)
        trace = expected.trace(outputs, hardware=self._leg.hardware)
        warn(expected.integration_errors, stacklevel=3)
        if trace.ok and (troubles := self._inaccuracies(trace.steps)):
            trace.ok, trace.warnings = False, (*trace.warnings, *troubles)
            warn(troubles, stacklevel=3)
        trace._add_requirements([one for one in expected.requirements if one.status != NOT_TESTED])  # it may yet be
        return trace

    def reset(self) -> None:
        """Returns the block to its initial state. The record goes on, and tunables keep their values."""
        self._check_usable()
        self._apply(Change(len(self._answers), self._traced))

    def set(self, values: Mapping[str, Any] | None = None, /, **parameters: Any) -> None:
        """Changes parameters together, before the next sample. After an error, nothing has changed.

        Tunables only take their new values. For any other parameter the block is traced and loaded again: state is
        kept by name, and new state starts as after a reset.

        Args:
            values: The new values by name, for names such as "part.kp".
            **parameters: The same, as keywords.
        """
        self._check_usable()
        given = {**(values or {}), **parameters}
        tuned = {name: value for name, value in given.items() if name in self._tunables.cells}
        others = {name: value for name, value in given.items() if name not in tuned}
        if not others:
            self._tunables.set(tuned)
            return
        self._check_can_change(others)
        block = self._tunables.block_with(tuned)
        traced = self._traced.again(type(block)(**parameter_values(block) | others))
        change = dataclasses.replace(self._unchanged(), traced=traced)
        self._check_continues(traced, with_state=change.start is not None)
        tunables = self._tunables.carried_to(traced.block, traced.graph, tuned)
        self._apply(change)
        self._tunables = tunables

    @property
    def states(self) -> dict[str, Any]:
        """Each state and delay line by name, as the bit-true model has it now."""
        self._traced.check_has_named_states()
        return named_states(self._traced.whole, self._model.snapshot())

    def set_states(self, values: Mapping[str, Any] | None = None, /, **states: Any) -> None:
        """Sets states before the next sample. The rest, and the time, go on.

        Args:
            values: The new values by name, for names such as "part.x" or "x[1]".
            **states: The same, as keywords.
        """
        self._check_usable()
        self._traced.check_has_named_states()
        change, graph = self._unchanged(), self._traced.whole
        assigned = assignment(graph, self._model.snapshot(), {**(values or {}), **states})
        if change.state is None and any(node.detail == "#started" for node in reachable(graph.roots)):
            raise InputError("some states start from tunables, so give `states=` to connect, or run a sample first")
        self._apply(dataclasses.replace(change, assigned=(change.assigned or Snapshot()).updated(assigned)))

    def _unchanged(self) -> Change:
        """Until a sample has run, the state is the one that the last change found."""
        steps = len(self._answers)
        if self._changes and self._changes[-1].sample == steps:
            return self._changes[-1]
        return Change(steps, self._traced, self._model.snapshot() if steps else None)

    @property
    def tunables(self) -> dict[str, Any]:
        """The value that each tunable has now."""
        return self._tunables.values

    @property
    def trace(self) -> Trace:
        """Every sample so far."""
        return judged_trace(self._record(), self._target, self._answers, Tolerance(), hardware=self._leg.hardware)

    def report(
        self,
        *,
        atol: float | None = None,
        rtol: float | None = None,
        expected: Expected = None,
        expect_tol: Allowed = None,
        time_tol: float | None = None,
    ) -> Report:
        """Replays the recorded inputs and changes through the other legs, and compares.

        Args:
            atol: The absolute tolerance against the reference, as for `bt.hil`.
            rtol: The relative one.
            expected: A recording that the outputs must follow, as for `bt.hil`.
            expect_tol: How far they may be from it.
            time_tol: Seconds by which they may be earlier or later.
        """
        given = {"atol": atol, "rtol": rtol, "expected": expected, "expect_tol": expect_tol, "time_tol": time_tol}
        job, options = self._record(), RunOptions(self._options.changed | given)
        outputs, notes = job.traced.expectations(options.expect, len(job))
        command, on = ("hil", None) if self._target == FPGA else ("verify", sorted({"python", "st", self._target}))
        invocation = Invocation.of(command, job.traced.block, UNNAMED_STIMULUS, options, on=on)
        if self._changes:  # no command resets or changes a block midway
            invocation = dataclasses.replace(invocation, block=None)
        with software_in_the_loop(job.traced, options) as legs:
            legs[self._target] = self._leg
            search = mismatch_search(invocation, options, in_use=not self._closed)
            report = compare(
                job,
                legs,
                {self._target: self._answers},
                options.tolerance,
                warnings=notes,
                search=search,
                wanted=outputs,
            )
        warn(report.warnings, stacklevel=3)
        return report

    def _inaccuracies(self, count: int) -> list[str]:
        """In the last `count` samples. The true outputs are computed only as far as they are asked for."""
        if not self._leg.hardware and self._graph.fmt == BINARY64 and not self._traced.plan:
            return []
        job, first = unrounded(self._record()), len(self._answers) - count
        model, truth = self._truth = self._truth or (
            ModelLeg(job.traced),
            Recording(job.traced.watched, hardware=False),
        )
        record(MODEL, model, job, truth)
        band = Band(job.traced.graph.outputs, truth.values, Tolerance())
        return [
            f"{error.port.name} is outside the tolerance from sample {error.first[0]} on; report() says why"
            for error in band.errors(self._answers.values, first)
            if error.first
        ]

    def _check_usable(self) -> None:
        if self._closed:
            raise InputError("this connection is closed")
        if self._interrupted:
            raise LinkError("an earlier step did not finish, so the block's state is unknown; connect again")

    def _check_can_change(self, names: Iterable[str]) -> None:
        own = parameter_values(self._traced.block)
        for name in names:
            if why := self._traced.left_fixed.get(name):
                raise InputError(f"{name} is not tunable; connect again to change it. {why}")
            if name not in own:
                raise InputError(f"{self._graph.name}: {unknown('parameter', name, {**self._tunables.cells, **own})}")
            if self._traced.plan:
                raise InputError(f"the plan has {name} built into its words; make it tunable, and fix the block again")

    def _check_continues(self, traced: TracedBlock, *, with_state: bool) -> None:
        before, after = ([*one.watched.inputs, *one.watched.outputs] for one in (self._traced, traced))
        for old, new in itertools.zip_longest(before, after):
            if not (old and new) or (old.name, old.shape, old.format) != (new.name, new.shape, new.format):
                raise InputError(f"these parameters change the port {(old or new).name}; connect again to use them")
        last_run = [self._first_traced, *(c.traced for c in self._changes if c.sample < len(self._answers))][-1]
        if with_state and (names := reshaped_state(last_run.whole, traced.whole)):
            raise InputError(f"these parameters change the shape or type of the state {names[0]}; reset() first")

    def _apply(self, change: Change) -> None:
        self._interrupted = True
        try:
            self._leg.change(change)
        except InputError:  # refused before anything was touched
            self._interrupted = False
            raise
        self._model.change(change)
        self._traced, self._interrupted = change.traced, False
        self._changes.append(change)

    def _run(self, given: Rows) -> tuple[ModelRun, Rows]:
        self._check_usable()
        first, job = len(self._answers), Job(self._traced, given, self._leg.hardware)
        answers = Recording(self._graph, hardware=self._leg.hardware)
        self._interrupted = True
        try:
            record(self._target, self._leg, job, answers)
        finally:
            for rows in stretches(len(answers), job.width):
                self._given.append(given[rows])
                self._answers.append(answers[rows])
        self._tunables.keep(given[len(given) - 1 :][0])
        self._integration.job = self._record()
        expected = ModelRun(job, model=self._model, integration=self._integration)
        self._interrupted = False

        troubles: dict[object, str] = {alarm.message: str(alarm) for alarm in expected.alarms}
        troubles |= {(fault.kind, fault.file, fault.line, fault.part): fault.message for fault in expected.faults}
        if "unstable" not in self._warned and expected.unstable:
            troubles["unstable"] = "\n".join(expected.unstable)
        troubles |= {(problem.port, problem.cause): range_message(problem, first) for problem in expected.out_of_range}
        troubles |= {(one.status, one.name): one.message for one in expected.requirements if one.failures}
        # Each kind of trouble is told once, when it first shows.
        fresh = [message for kind, message in troubles.items() if kind not in self._warned]
        self._warned.update(troubles)
        warn(fresh, stacklevel=4)
        return expected, answers.values

    def _record(self) -> Job:
        if not len(self._answers):
            raise InputError("no sample has been run yet")
        self._given.truncate(len(self._answers))
        return Job(self._first_traced, self._given, self._leg.hardware, tuple(self._changes))


@with_options
def connect(block: Block, *, target: str = FPGA, **keywords: Unpack[ConnectKeywords]) -> Connection:
    """Starts a block and keeps it running, so that a script can close a loop around it. Returns a `Connection`.

    Args:
        block: An instance of a `bt.Block`.
        target: "fpga", "reference", or a software target such as "python" or "c".
    """
    if target in HDLS:
        raise InputError(f"{target} runs inside a simulator; step it from a cocotb bench, with bt.Driver")
    options = RunOptions(keywords)
    options.check_legs([target])
    return Connection(TracedBlock(block, options.compile), target, options)

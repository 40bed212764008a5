"""The bit-true model's run, and what it shows about ranges and integration."""

import functools
from collections.abc import Sequence

import numpy as np

from bittrue.base.spool import Rows, Spool, stretches
from bittrue.host.checks.causes.not_finite import origins_of_not_finite
from bittrue.host.checks.causes.wording import cause_of
from bittrue.host.checks.integration import IntegrationCheck
from bittrue.host.checks.precision import unrounded
from bittrue.host.checks.ranges import RangeWatch
from bittrue.host.checks.requirements import judged
from bittrue.host.legs.model_legs import MODEL, ModelLeg
from bittrue.host.legs.recording import Recording, record
from bittrue.host.results.findings import Cause, OutOfRange, range_message
from bittrue.host.results.trace import Trace
from bittrue.host.setup.job import Job
from bittrue.host.setup.options import Tolerance
from bittrue.model.evaluation.named_states import only_state
from bittrue.model.ir.ports import Array
from bittrue.model.ir.rows import as_doubles


class ModelRun:
    """`model` goes on from earlier inputs. The job of `integration` then has those too, before this job's."""

    def __init__(
        self,
        job: Job,
        tolerance: Tolerance | None = None,
        *,
        model: ModelLeg | None = None,
        integration: IntegrationCheck | None = None,
    ) -> None:
        self._job, self._tolerance = job, tolerance or Tolerance()
        graph, watched, model = job.traced.graph, job.traced.watched, model or ModelLeg(job.traced)
        model.alarms.clear()
        model.faults.clear()
        (tallies := model.tallies()).clear()
        self.results = record(MODEL, model, job, Recording(watched, hardware=False)).values
        self._model = model
        self.requirements = judged(tallies, graph.dt)
        self._integration = integration or IntegrationCheck(job, self.results)
        self._first_sample = len(self._integration.job) - len(job)
        self._inputs, self._probes = Spool(len(graph.arguments)), Spool(len(watched.results) - len(graph.results))
        inputs = RangeWatch(graph.inputs, "input", graph.fmt, through_ports=job.through_ports)
        outputs = RangeWatch(graph.outputs, "output", graph.fmt, through_ports=job.through_ports)
        for rows in stretches(len(job), job.width):
            given, results = job.inputs(rows), self.results[rows]
            inputs.add(given.given)
            outputs.add(results)
            self._inputs.append(given.doubles)
            self._probes.append(results[:, len(graph.results) :])
        self.out_of_range = [*inputs.problems, *outputs.problems]
        # A check in derivative() has a monitor for each stage.
        latest_first = sorted(model.alarms.values(), key=lambda alarm: (-alarm.sample, alarm.message))
        self._suspicious = [alarm for alarm in latest_first if alarm.moments]
        self.alarms = list({alarm.message: alarm for alarm in latest_first if not alarm.moments}.values())
        self.warnings = list(map(str, self.alarms))
        self._faults = list(model.faults.values())
        if job.traced.plan:  # the block's own warnings, faults and integration show in floats
            if integration:
                integration.job = unrounded(integration.job)
            floats = ModelRun(unrounded(job), tolerance, model=model.floating, integration=integration)
            self._integration, self._suspicious = floats._integration, floats._suspicious
            self.alarms, self.warnings = floats.alarms, floats.warnings
            self._faults += floats._faults

    @functools.cached_property
    def unstable(self) -> list[str]:
        return list(filter(None, map(self._integration.instability, self._suspicious)))

    @functools.cached_property
    def integration_errors(self) -> list[str]:
        """Integration that is stable, but outside the tolerance."""
        message = None if self.unstable else self._integration.inaccuracy(self._tolerance, self._first_sample)
        return [message] if message else []

    @functools.cached_property
    def faults(self) -> list[Cause]:
        """Wraps, swallowed NaNs and the like, on which a result depends. None are told beside instability."""
        return [] if self._faults and self.unstable else [cause_of(fault, sample) for sample, fault in self._faults]

    def values(self, rows: slice) -> Array:
        return self.results[rows][:, : len(self._job.traced.graph.results)]

    @functools.cached_property
    def origins(self) -> list[Cause]:
        """Of the first NaN and the first infinity among the outputs and probes of a job that starts from reset."""
        first_seen: dict[int, list[int]] = {}
        for test in () if self.unstable else (np.isnan, np.isinf):
            for rows in stretches(len(self._job), self._job.width):
                if len(found := np.argwhere(test(as_doubles(self._job.traced.watched.outputs, self.results[rows])))):
                    first_seen.setdefault(rows.start + int(found[0, 0]), []).append(int(found[0, 1]))
                    break
        return origins_of_not_finite(self._job, first_seen) if first_seen else []

    def nans_in(self, outputs: Rows) -> list[OutOfRange]:
        graph = self._job.traced.graph
        watch = RangeWatch(graph.outputs, "output", graph.fmt, through_ports=False)
        for rows in stretches(len(outputs), self._job.width):
            watch.add(outputs[rows])
        return watch.problems

    def trace(self, outputs: Rows, *, hardware: bool, warnings: Sequence[str] = ()) -> Trace:
        graph = self._job.traced.watched
        parts = self._inputs, outputs, self._probes
        trace = Trace(graph.dt, (*graph.inputs, *graph.outputs), parts, self._first_sample)
        problems = self.out_of_range
        if not hardware:  # software has no ports, and its own NaNs
            problems = [problem for problem in problems if problem.direction == "input"] + self.nans_in(outputs)
        trace.chosen_formats = self._job.traced.chosen_formats
        if not self._job.traced.plan and trace.steps == len(self._job):
            trace._final = only_state(self._model.traced.watched), self._model.snapshot()
        trace.unstable = bool(self.unstable)
        trace.ok = not (problems or self.unstable or self.faults or self.integration_errors)
        messages = self.unstable or [range_message(problem, self._first_sample) for problem in problems]
        trace.warnings = (
            *warnings,
            *self.warnings,
            *messages,
            *(f.message for f in self.faults),
            *self.integration_errors,
        )
        return trace

"""For test suites. Under pytest, `--bittrue-board` and `--bittrue-port` choose the board of all that is here."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import bittrue as bt

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from bittrue.base.files import PathLike
    from bittrue.host.stimuli.stimulus import StimulusLike

__all__ = ["Rig", "assert_agrees"]

_chosen: dict[str, Any] = {}  # on pytest's command line


def _with_chosen(options: Mapping[str, Any], uses_a_board: bool = True) -> dict[str, Any]:
    """A test that names its own board or port keeps it."""
    own = not uses_a_board or "board" in options or "port" in options
    chosen = {name: value for name, value in _chosen.items() if name != "loadable" or "machine" not in options}
    return dict(options) if own else {**chosen, **options}


def assert_agrees(
    block: "bt.Block",
    stimulus: "StimulusLike" = None,
    *,
    on: str | Sequence[str] | None = None,
    expected: "Mapping[str, ArrayLike] | None" = None,
    out: "PathLike | None" = None,
    **options: Any,
) -> "bt.Report":
    """Runs `bt.hil`, or with `on`, `bt.verify` on those legs. Raises AssertionError unless the report is ok.

    Args:
        block: An instance of a `bt.Block`.
        stimulus: The inputs, as for `bt.hil`.
        on: The targets, as for `bt.verify`.
        expected: Outputs of your own by name, which every leg must be within `atol` and `rtol` of.
        out: A folder in which to save the report of a run that fails.
        **options: Those of `bt.hil`.
    """
    __tracebackhide__ = True
    from bittrue.host.checks.expected_outputs import departures_from
    from bittrue.host.commands import runner, verifying
    from bittrue.host.legs.registry import LEGS
    from bittrue.host.results.findings import FAILED, Requirement
    from bittrue.host.setup.options import FPGA, target_names

    if on is None:
        report = runner.hil(block, stimulus, **_with_chosen(options))
    else:
        report = verifying.verify(block, stimulus, on=on, **_with_chosen(options, FPGA in target_names(on, LEGS)))
    if unmet := tuple(departures_from(expected or {}, report)):  # which no command would show again
        plot_data = report._plot_data and dataclasses.replace(report._plot_data, lacking_stimulus=None)
        repeat = {**report.repeat, "command": None}
        failed = (*report.requirements, *(Requirement("expected", FAILED, message=one) for one in unmet))
        report = dataclasses.replace(report, requirements=failed, repeat=repeat, _plot_data=plot_data)
    if report.ok:
        return report
    table, _, verdict = str(report).rpartition("\n")
    lines = [*report.unmet, verdict, "", table]
    if report.repeat["command"]:
        lines.append(f"to repeat it: {report.repeat['command']}")
    if out is not None:
        report.save(out)
        lines.append(f"the report is in {out}")
    raise AssertionError("\n".join(lines))


class Rig:
    """What the fixture `bittrue_board` gives: bittrue's functions, on the board that pytest was told of."""

    def __init__(self) -> None:
        self.board: str = _chosen.get("board", "virtual")
        self.port: str | None = _chosen.get("port")
        self._connections = contextlib.ExitStack()

    assert_agrees = staticmethod(assert_agrees)

    def hil(self, block: "bt.Block", stimulus: "StimulusLike" = None, **options: Any) -> "bt.Report":
        return bt.hil(block, stimulus, **_with_chosen(options))

    def run(self, block: "bt.Block", stimulus: "StimulusLike" = None, **options: Any) -> "bt.Trace":
        """The board's own trace."""
        return bt.run(block, stimulus, target="fpga", **_with_chosen(options))

    def connect(self, block: "bt.Block", **options: Any) -> "bt.Connection":
        """It is closed when the test ends."""
        options = _with_chosen(options, options.get("target", "fpga") == "fpga")
        return self._connections.enter_context(bt.connect(block, **options))

    def close(self) -> None:
        self._connections.close()

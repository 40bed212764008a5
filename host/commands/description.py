"""What `bittrue show` says about a block."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from bittrue.base.formatting import table
from bittrue.host.setup.job import TracedBlock
from bittrue.host.stimuli.tuned_values import default_values
from bittrue.hw.schedule.goals import FAST, PIPELINE
from bittrue.model.definition.block import Block, parameter_values
from bittrue.model.ir.ports import Port
from bittrue.model.tracing.tracer import feedthrough

if TYPE_CHECKING:
    from bittrue.hw.design import Design

DESCRIPTION_VERSION = 1


def describe(traced: TracedBlock) -> dict[str, Any]:
    graph, design = traced.graph, traced.design
    defaults, profile = default_values(graph.inputs), design.profile()
    through = {output: [name for name in names if name not in defaults] for output, names in feedthrough(graph).items()}

    def port_facts(port: Port) -> dict[str, Any]:
        facts = {"name": port.name, "shape": port.shape, "type": port.type.kind, "format": port.format}
        return facts | {"unit": port.unit, "description": port.description}

    return {
        "version": DESCRIPTION_VERSION,
        "block": graph.name,
        "description": graph.description,
        "dt": graph.dt,
        "float_format": graph.fmt.name,
        "inputs": [port_facts(port) for port in graph.inputs if not port.tunable],
        "tunables": [port_facts(port) | {"default": defaults[port.name]} for port in graph.inputs if port.tunable],
        "outputs": [port_facts(port) | {"feedthrough": through[port.name]} for port in graph.outputs],
        "probes": [port_facts(port) for port in traced.watched.outputs[len(graph.outputs) :]],
        "parameters": dict(_parameters(traced.block)),
        "stateful": bool(graph.registers),
        "continuous": graph.continuous,
        "solvers": {one.title: one.solver for one in graph.integrations},
        "substeps": {one.title: one.substeps for one in graph.integrations},
        **_machine_facts(design),
        "optimize": traced.goal,
        "cycles": design.cycles,
        "interval": design.interval,
        "tune_cycles": design.tune_cycles,
        "output_cycles": profile.output_cycles,
        "critical_path": profile.critical_path,
        "units": [{"name": unit.name, "operations": unit.operations, "load": unit.load} for unit in profile.units],
        "program_rows": design.reset_cycles + profile.rows,
    }


def _machine_facts(design: "Design") -> dict[str, Any]:
    from bittrue.hw.pipeline.design import PipelineDesign  # Amaranth is slow to load

    if not isinstance(design, PipelineDesign):
        return {"machine": FAST}
    loop = [{"name": name, "file": at and at.file, "line": at and at.line} for name, at in design.loop]
    return {"machine": PIPELINE, "clock_mhz": design.mhz, "multipliers": design.multipliers, "loop": loop}


def _parameters(block: Block, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """By the names that `--set` takes."""
    for name, value in parameter_values(block).items():
        if isinstance(value, Block):
            yield from _parameters(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def description_text(facts: dict[str, Any]) -> str:
    ports = [("port", "", "shape", "format", "unit", "")]
    for direction in ("input", "tunable", "output", "probe"):
        for port in facts[f"{direction}s"]:
            shape = "x".join(map(str, port["shape"])) or "scalar"
            format_ = "" if direction == "probe" else port["format"]
            ports.append((port["name"], direction, shape, format_, port["unit"], port["description"]))
    parameters = [("parameter", "value"), *((name, _brief(value)) for name, value in facts["parameters"].items())]
    through = [
        f"{port['name']} (from {', '.join(port['feedthrough'])})" for port in facts["outputs"] if port["feedthrough"]
    ]
    summary = [
        ("dt:", f"{facts['dt']:g} s"),
        ("has state:", "yes" if facts["stateful"] else "no"),
        ("continuous:", "yes" if facts["continuous"] else "no"),
        ("solver:", "; ".join(f"{name} for {title}" for title, name in facts["solvers"].items()) or "none"),
        ("substeps:", "; ".join(f"{count:,} for {title}" for title, count in facts["substeps"].items()) or "none"),
        ("feedthrough:", "; ".join(through) or "none"),
        *(_pipeline_rows(facts) if facts["machine"] == PIPELINE else _fast_rows(facts)),
    ]
    if facts["tunables"]:
        summary.append(("retuning:", "{tune_cycles:,} more cycles in the step after a change".format(**facts)))
    units = [("unit", "operations", "load")]
    units += sorted((unit["name"], f"{unit['operations']:,}", f"{unit['load']:.0%}") for unit in facts["units"])
    title = facts["block"] + (f": {facts['description']}" if facts["description"] else "")
    return "\n\n".join([title, *("\n".join(table(rows)) for rows in (ports, parameters, summary, units))])


def _fast_rows(facts: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        ("hardware:", "{cycles:,} cycles a step in {float_format}, {optimize}; {program_rows:,} rows".format(**facts)),
        ("outputs:", "all written after {output_cycles:,} cycles".format(**facts)),
        ("critical path:", "{critical_path:,} cycles, which no number of these units could shorten".format(**facts)),
    ]


def _pipeline_rows(facts: dict[str, Any]) -> list[tuple[str, str]]:
    def time(cycles: int) -> str:
        return f"{cycles:,} {'cycle' if cycles == 1 else 'cycles'}, {1000 * cycles / facts['clock_mhz']:,.1f} ns"

    cause = "set by this loop:" if facts["loop"] else "set by shared multipliers"
    rows = [
        ("hardware:", "a pipeline for {clock_mhz:g} MHz, {optimize}; multipliers: {multipliers:,}".format(**facts)),
        ("latency:", time(facts["cycles"])),
        ("interval:", time(facts["interval"]) + (f", {cause}" if facts["interval"] > 1 else "")),
    ]
    for step in facts["loop"]:
        place = f"{step['file']}, line {step['line']}" if step["file"] else "from the sample before"
        rows.append(("", "  " + ", ".join(filter(None, [step["name"], place]))))
    return rows


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return repr(value.tolist()) if value.size <= 9 else f"array of shape {value.shape}"
    return f"{value!r:.100}"

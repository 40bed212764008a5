"""A fixed-point plan as plain text."""

from bittrue.base.formatting import table
from bittrue.model.fixed.plan import OBSERVED, OutputPlan, Plan


def tolerance_text(output: OutputPlan) -> str:
    parts = [f"{name} {number:.3g}" for name, number in (("atol", output.atol), ("rtol", output.rtol)) if number]
    return ", ".join(parts) or "none"


def guarded(plan: Plan) -> list[str]:
    """The names of all whose range is only observed."""
    inputs = [name for name, entry in plan.inputs.items() if entry.range_is == OBSERVED]
    return inputs + [name for name, entry in plan.values.items() if entry.range_is == OBSERVED]


def plan_text(plan: Plan) -> str:
    inputs = [("input", "format", "range", "")]
    inputs += [(name, e.format, f"{e.range[0]:.6g} to {e.range[1]:.6g}", e.range_is) for name, e in plan.inputs.items()]
    outputs = [("output", "format", "tolerance", "error", "")]
    outputs += [
        (name, e.format or "-", tolerance_text(e), f"{e.error:.3g}", e.error_is) for name, e in plan.outputs.items()
    ]
    observed = sum(entry.range_is == OBSERVED for entry in plan.values.values())
    facts = [f"{len(plan.values) - observed} ranges are proved, and {observed} observed"]
    if plan.unseen_samples:
        facts.append(f"observed errors held on {plan.unseen_samples:,} more samples, which the search had not seen")
    if kept := [name for part in (plan.inputs, plan.outputs, plan.values) for name in part if part[name].keep]:
        facts.append(f"kept as you wrote them: {', '.join(kept)}")
    sections = [
        [f"{plan.block} in fixed point, dt {plan.dt:g} s: about {plan.luts:,} LUTs and {plan.dsps} DSPs"],
        table(inputs) if plan.inputs else [],
        table(outputs),
        facts,
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)

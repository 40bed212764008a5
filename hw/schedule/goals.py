"""The kinds of core, and what one can be optimized for. It imports no Amaranth, so that options are checked at once."""

from bittrue.base.errors import InputError, unknown

FAST, SMALL, PIPELINE = MACHINES = "fast", "small", "pipeline"
SPEED, BALANCED, AREA = GOALS = "speed", "balanced", "area"


def goal_of(optimize: str | None) -> str:
    if optimize is not None and optimize not in GOALS:
        raise InputError(unknown("goal to optimize for", str(optimize), GOALS))
    return optimize or BALANCED

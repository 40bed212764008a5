"""Finds the shape and type of every wire, also around loops."""

from collections import Counter, defaultdict, deque

from bittrue.base.errors import BlockError, InputError
from bittrue.model.diagrams.flattening import Flat, Member, Tap
from bittrue.model.diagrams.survey import Survey, survey
from bittrue.model.ir.ops import Type
from bittrue.model.tracing.plan import SignalType

_MOST_CHANGES = 12  # of one part's outputs


class Misfits(BlockError):
    """Parts that cannot take what is wired to them."""

    def __init__(self, found: dict[tuple[str, ...], str]) -> None:
        super().__init__("\n  ".join(found.values()))
        self.by_path = found


def surveys(flat: Flat) -> dict[Member, Survey]:
    """Each part follows its sources. A loop starts from one's declared inputs, and goes round until nothing changes."""
    kinds = dict(flat.input_kinds)
    readers: dict[Member, list[Member]] = defaultdict(list)
    for leaf in flat.leaves:
        for owner in dict.fromkeys(tap.owner for tap in leaf.sources.values()):
            readers[owner].append(leaf)
    found: dict[Member, Survey] = {}
    errors: dict[Member, str] = {}
    changes: Counter[Member] = Counter()
    waiting = {leaf: len({tap.owner for tap in leaf.sources.values()} - {flat.top}) for leaf in flat.leaves}
    pending = deque(leaf for leaf in flat.leaves if not waiting[leaf])
    queued = set(pending)
    # Those with state come first: they are what breaks a loop, and their initial values hint at its shape.
    starts = iter(sorted(flat.leaves, key=lambda leaf: not (leaf.plan.states or leaf.plan.lines)))

    while pending or len(found) < len(flat.leaves):
        leaf = pending.popleft() if pending else next(leaf for leaf in starts if leaf not in found)
        queued.discard(leaf)
        first = leaf not in found
        errors.pop(leaf, None)
        try:
            found[leaf] = survey(leaf.plan, {name: kinds[tap] for name, tap in leaf.sources.items() if tap in kinds})
        except InputError as error:
            errors[leaf] = str(error)
            if first:
                found[leaf] = _as_declared(leaf)
        outputs = {Tap(leaf, name): kind for name, kind in found[leaf].outputs.items()}
        if not first and all(kinds[tap] == kind for tap, kind in outputs.items()):
            continue
        changes[leaf] += 1
        if changes[leaf] > _MOST_CHANGES:
            message = f"{leaf.plan.title}: its shape changes each time round a loop; give a state in it its full shape"
            raise Misfits({leaf.plan.path: message})
        kinds |= outputs
        for reader in readers[leaf]:
            waiting[reader] -= first
            if (reader in found or not waiting[reader]) and reader not in queued:
                queued.add(reader)
                pending.append(reader)
    if errors:
        raise Misfits({leaf.plan.path: errors[leaf] for leaf in _causes(errors, readers)})
    return found


def _as_declared(leaf: Member) -> Survey:
    """Stands in while a loop's shapes are still guesses."""
    try:
        return survey(leaf.plan, {})
    except InputError:
        return Survey(leaf.plan, dict.fromkeys(leaf.plan.outputs, SignalType((), Type.FLOAT)), {}, False, (), False)


def _causes(errors: dict[Member, str], readers: dict[Member, list[Member]]) -> list[Member]:
    """Without those downstream of another, which were fed a guess."""
    causes, downstream = [], set()
    for leaf in errors:
        if leaf not in downstream:
            causes.append(leaf)
            pending = [leaf]
            while pending:
                fresh = [reader for reader in readers[pending.pop()] if reader not in downstream]
                downstream.update(fresh)
                pending += fresh
    return causes

"""Random charts, as blocks and as a plain Python state machine that shares no code with them."""

import functools
import itertools
import random
from dataclasses import dataclass

import numpy as np

import bittrue as bt

DT = 0.1


@dataclass(frozen=True)
class Way:
    target: str
    button: int | None  # the input that must be true
    on_log: bool  # the log must be odd when it is tested
    samples: int | None
    action: int


@functools.cache
def random_chart(seed):
    """By name: each state's parent, actions and transitions. The first state in each parent is its initial one."""
    rng, numbers = random.Random(seed), itertools.count(1)
    parents = {}
    for k in range(rng.randint(2, 9)):
        parents[f"S{k}"] = rng.choice([None, *parents]) if k > 1 else None

    def action():
        return next(numbers) if rng.random() < 0.6 else 0

    def way(target):
        samples = rng.choice([None, None, 0, 1, 3, 7])
        return Way(target, rng.choice([0, 1, 2, None] if samples else [0, 1, 2]), rng.random() < 0.3, samples, action())

    ways = {name: [way(rng.choice(list(parents))) for _ in range(rng.randint(0, 1))] for name in parents}
    for k, name in list(enumerate(parents))[1:]:  # so that each can be reached
        ways[f"S{rng.randrange(k)}"].append(way(name))
    return parents, {name: (next(numbers) if name == "S0" else action(), action(), action()) for name in parents}, ways


def buttons(seed, count):
    return np.random.default_rng(seed).random((count, 3)) < 0.25


class RandomChart(bt.Block, default_dt=DT):
    """Each action mixes its number into a log, which so shows their order."""

    seed: int = 0

    button = bt.Input(shape=3, dtype=bool)
    mode = bt.Output()
    last = bt.Output(dtype=int)
    digest = bt.Output()
    log = bt.State(0, dtype=np.uint32)

    def stimulus(self):
        return {"button": buttons(self.seed, 60)}

    def note(self, number):
        self.log = self.log * 31 + number
        self.last = number

    def holds(self, way):
        pressed = True if way.button is None else self.button[way.button]
        return pressed & ((self.log & 1) == 1) if way.on_log else pressed

    def step(self):
        def action(number):
            return functools.partial(self.note, number) if number else None

        parents, actions, ways = random_chart(self.seed)
        chart = bt.Chart(self, "mode")
        states = {None: chart}
        for name, parent in parents.items():
            entry, during, exit = map(action, actions[name])
            first = next(one for one in parents if parents[one] == parent)
            states[name] = states[parent].state(name, initial=name == first, entry=entry, during=during, exit=exit)
        for name in parents:
            for way in ways[name]:
                after = None if way.samples is None else way.samples * DT
                states[name].to(way.target, functools.partial(self.holds, way), after=after, action=action(way.action))
        self.mode = chart.step()
        self.digest = self.log


def plainly(seed, rows):
    """The outputs of each sample, and the transitions that were taken, as (source, position)."""
    parents, actions, ways = random_chart(seed)
    active, entered, taken, outputs = [], {}, set(), []
    log = last = 0

    def act(number):
        nonlocal log, last
        if number:
            log, last = (log * 31 + number) % 2**32, number

    def path(name):
        return [*path(parents[name]), name] if name else []

    def enter(names, now):
        for name in names:
            active.append(name)
            entered[name] = now
            act(actions[name][0])
        inner = [name for name in parents if parents[name] == (active[-1] if active else None)]
        if inner:
            enter(inner[:1], now)

    def move(row, now):
        for name in list(active):
            for k, way in enumerate(ways[name]):
                pressed = way.button is None or row[way.button]
                if pressed and (log % 2 or not way.on_log) and now - entered[name] >= (way.samples or 0):
                    while active and (name in active or active[-1] not in path(way.target)[:-1]):
                        act(actions[active.pop()][2])
                    act(way.action)
                    taken.add((name, k))
                    return enter(path(way.target)[len(active) :], now)
            act(actions[name][1])

    for now, row in enumerate(rows):
        move(row, now) if now else enter([], now)
        outputs.append((active[-1], last, log))
    return outputs, taken

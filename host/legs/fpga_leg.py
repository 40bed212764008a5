"""The leg that runs on a board."""

import dataclasses
import time
from collections.abc import Iterable, Iterator
from typing import Any

from bittrue.base.errors import InputError
from bittrue.boards.catalog import VIRTUAL
from bittrue.host.legs.base import Leg, LegOutputs
from bittrue.host.setup.job import Change, Inputs, TracedBlock
from bittrue.host.setup.options import BoardOptions
from bittrue.model.passes.snapshot import Snapshot


class FpgaLeg(Leg):
    hardware = True

    def __init__(self, traced: TracedBlock, board_options: BoardOptions) -> None:
        super().__init__(traced)
        self._board_options = board_options
        self._samples = self._bytes = self._earlier_retries = 0
        self._seconds = 0.0
        self._found: Snapshot | None = None  # on the board, after its last sample
        self._connect(traced, board_options)

    def run(self, inputs: Inputs) -> LegOutputs:
        return LegOutputs.joined(list(self.stream([inputs])))

    def stream(self, chunks: Iterable[Inputs]) -> Iterator[LegOutputs]:
        began, before, self._found = time.perf_counter(), dataclasses.replace(self._link.counts), None
        try:
            for batch in self._stream.run(chunk.words for chunk in chunks):
                self._samples += len(batch.words)
                yield self._from_words(batch)
        finally:
            after = self._link.counts
            self._bytes += max(after.bytes_sent - before.bytes_sent, after.bytes_received - before.bytes_received)
            self._seconds += time.perf_counter() - began

    def reset(self) -> None:
        self._stream.reset()

    def change(self, change: Change) -> None:
        traced, state = change.traced, change.start
        if state is None and traced.design_hash == self._traced.design_hash:
            self.reset()
        elif self._loader:
            # The board's own state goes on. The model's stands in only for what the last program had no use for.
            if change.state is not None:
                self._found = self._found or self._loader.state()
                state = change.state.updated(self._found).updated(change.assigned or Snapshot())
            self._loader.load(traced.graph.name, traced.image, state)
            self._stream.begin_again()
        elif self._board_options.board is None and self._board_options.port is None:
            self._connect(traced, BoardOptions(loadable=True), state)
            self._found = state
        elif change.assigned or traced.design_hash != self._traced.design_hash:
            what = "no way to set its states; to set" if change.assigned else "its parameters built in; to change"
            raise InputError(
                f"the board on {self._link.url} has {what} them while it runs, "
                "give it a loadable core (loadable=True, or `bittrue flash --loadable`)"
            )
        self._traced = traced

    def facts(self) -> dict[str, Any]:
        identity, samples = self._link.identity, max(self._samples, 1)
        port = None if self._link.url.startswith("bittrue://") else self._link.url
        facts: dict[str, Any] = {
            "board": identity.board,
            "port": port,
            "loadable": identity.loadable,
            "clock_mhz": identity.clock_khz / 1000 or None,
            "cycles": self._traced.image.cycles if identity.loadable else identity.cycles,
            "samples_per_second": self._samples / self._seconds if self._seconds else 0.0,
            "bytes_per_sample": self._bytes / samples,
            "retries": self._earlier_retries + self._link.counts.retries,
        }
        facts["real_time"] = facts["samples_per_second"] * self._graph.dt
        board = "virtual board (simulated gateware)" if identity.board == VIRTUAL else f"board {identity.board}"
        core = f"{'loadable core, ' if identity.loadable else ''}{facts['cycles']:,} cycles a step"
        if mhz := facts["clock_mhz"]:
            core += f", {facts['cycles'] / mhz:,.2f} µs at {mhz:g} MHz"
            if (over := facts["cycles"] / mhz / 1e6 / self._graph.dt) > 1:
                core += f", which is {over:,.3g} times dt"
        how = (
            f"{board}{f' on {port}' if port else ''}; {core}\n"
            f"link: {facts['samples_per_second']:,.0f} samples/s, {facts['bytes_per_sample']:.1f} bytes a sample "
            f"in the busier direction, {facts['retries']} retries; "
            f"in lock-step, at {facts['real_time']:.3g} times real time"
        )
        return {"how": how, **facts}

    def close(self) -> None:
        self._link.close()

    def _connect(self, traced: TracedBlock, board_options: BoardOptions, state: Snapshot | None = None) -> None:
        from bittrue.host.board.bringup import open_link
        from bittrue.host.board.fpga import SampleStream

        link = open_link(traced, board_options)
        loader = None
        try:
            if link.identity.loadable:
                from bittrue.host.board.program_loader import Loader  # Amaranth is slow to load

                loader = Loader(link)
                loader.load(traced.graph.name, traced.image, state)
        except BaseException:
            link.close()
            raise
        if earlier := vars(self).get("_link"):
            self._earlier_retries += earlier.counts.retries
            earlier.close()
        self._link, self._loader, self._stream = link, loader, SampleStream(traced.graph, link)

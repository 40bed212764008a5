"""The cocotb driver that users take into their own benches."""

import builtins
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bittrue.host.commands.held_tunables import HeldTunables
from bittrue.host.setup.job import TracedBlock
from bittrue.host.setup.keywords import CompileKeywords, with_options
from bittrue.host.setup.options import CompileOptions
from bittrue.model.definition.block import Block
from bittrue.model.ir.floats import BINARY64
from bittrue.model.ir.rows import decode_rows, encode_rows, named_values
from bittrue.sim.hdl.word_driver import TopPorts, WordDriver


class Driver:
    """Drives an exported top under cocotb.

    Attributes:
        saturated: The names of the ports, inputs included, that saturated in the last step.
        nan: The names of those that were NaN.
    """

    @with_options
    def __init__(
        self, dut: Any, block: Block, *, stall: float = 0.0, seed: int = 0, **keywords: Unpack[CompileKeywords]
    ) -> None:
        """Give it the block and the options that the top was exported with.

        Args:
            dut: cocotb's handle of the top.
            block: An instance of a `bt.Block`.
            stall: The chance that a handshake is held up in any one cycle.
            seed: Seeds the stalls.
        """
        traced = TracedBlock(block, CompileOptions.of(keywords))
        self._graph = traced.graph
        self._words = WordDriver(dut, TopPorts.of(traced.design), stall=stall, seed=seed)
        self._tunables = HeldTunables(block, traced.graph)
        self.saturated: builtins.set[str] = set()
        self.nan: builtins.set[str] = set()

    async def start(self) -> None:
        """Starts a 100 MHz clock, and resets. A bench with its own clock calls `reset` instead."""
        await self._words.start()

    async def reset(self) -> None:
        """Returns the top to its initial state. Tunables keep their values."""
        await self._words.reset()

    def set(self, values: Mapping[str, ArrayLike] | None = None, /, **named: ArrayLike) -> None:
        """Changes tunables together, from the next step on.

        Args:
            values: The new values by name.
            **named: The same, as keywords.
        """
        self._tunables.set({**(values or {}), **named})

    async def step(self, inputs: Mapping[str, ArrayLike] | None = None, /, **named: ArrayLike) -> dict[str, Any]:
        """Runs one sample, and returns the outputs by name.

        Args:
            inputs: The inputs by name. A tunable that is named keeps that value until it is named again.
            **named: The same, as keywords.
        """
        graph, sample = self._graph, self._tunables.sample({**(inputs or {}), **named})
        sent = encode_rows(graph.inputs, sample, graph.fmt)
        self._tunables.keep(sample[0])
        got = await self._words.run(sent.words)
        names = np.array([port.name for port in (*graph.inputs, *graph.outputs)])
        self.saturated = set(names[np.concatenate([sent.saturated[0], got.saturated[0]])].tolist())
        self.nan = set(names[np.concatenate([sent.nan[0], got.nan[0]])].tolist())
        return named_values(graph.outputs, decode_rows(graph.outputs, got.words, graph.fmt, into=BINARY64)[0])

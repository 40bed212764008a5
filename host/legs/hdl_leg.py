"""The legs that run in an HDL simulator."""

from pathlib import Path
from typing import Any

from bittrue.base.log import log
from bittrue.codegen.hdl.languages import SUFFIXES
from bittrue.host.legs.base import Leg, LegOutputs
from bittrue.host.setup.job import Inputs, TracedBlock

HDLS = tuple(SUFFIXES)

_FEWEST_SAMPLES = 2  # so that the state counts


class HdlLeg(Leg):
    """Each run is a simulation of its own, from reset. With `shorten`, it takes only a stretch that ends soon."""

    hardware = True

    def __init__(
        self,
        traced: TracedBlock,
        hdl: str,
        seed: int = 0,
        shorten: bool = False,
        *,
        simulator: str | None = None,
        waves: Path | None = None,
    ) -> None:
        from bittrue.sim.hdl.simulators import find_simulator  # cocotb is slow to load

        super().__init__(traced)
        self._simulator = find_simulator(hdl, simulator)
        self._hdl, self._seed, self._shorten, self._waves = hdl, seed, shorten, waves

    @property
    def _cycles(self) -> int:
        return self._traced.design.cycles

    def stretch(self, steps: int) -> int:
        return min(steps, max(self._simulator.SHORT_RUN // self._cycles, _FEWEST_SAMPLES)) if self._shorten else steps

    def run(self, inputs: Inputs) -> LegOutputs:
        from bittrue.sim.hdl.cosimulation import simulate

        cycles = len(inputs) * self._cycles
        log.info("%s: simulating %s clock cycles in %s", self._hdl, f"{cycles:,}", self._simulator.TITLE)
        encoded = simulate(
            self._graph,
            self._traced.design,
            inputs.words,
            language=self._hdl,
            simulator=self._simulator,
            seed=self._seed,
            waves=self._waves,
        )
        return self._from_words(encoded)

    def facts(self) -> dict[str, Any]:
        how = f"simulated in {self._simulator.TITLE} under cocotb; {self._cycles:,} cycles a step"
        facts = {"how": how, "simulator": self._simulator.TITLE, "cycles": self._cycles}
        return facts | {"how": f"{how}; waves in {self._waves}", "waves": str(self._waves)} if self._waves else facts

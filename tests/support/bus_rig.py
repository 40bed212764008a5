"""A bus top in Amaranth's simulator, behind plain calls."""

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

import bittrue as bt
from bittrue.hw.tops.bus.register_map import COMMANDS, EVENTS, STATES

BIT = {bit.name: bit.mask for bit in (*COMMANDS, *EVENTS, *STATES)}


class Rig:
    def __init__(self, block, bus="wishbone", **options):
        self.top, self.clocks, self._job = bt.component(block, bus=bus, **options), 0, None
        m = Module()
        m.domains.sync = self.domain = ClockDomain()
        m.submodules.top = self.top
        self._simulator = Simulator(m)
        self._simulator.add_clock(1e-8)
        self._simulator.add_testbench(self._serve)

    async def _serve(self, ctx):
        while True:
            if self._job:
                self._answer, self._job = await self._job(ctx), None
            await self.tick(ctx)

    def run(self, job):
        """Runs an async function of the simulator's context."""
        self._job = job
        while self._job:
            self._simulator.advance()
        return self._answer

    async def tick(self, ctx, count=1):
        for _ in range(count):
            await ctx.tick()
            self.clocks += 1

    def request(self, ctx, offset, value=None):
        """Begins a Wishbone cycle; or with no offset, ends it."""
        top = self.top
        ctx.set(top.wb_cyc_i, offset is not None)
        ctx.set(top.wb_stb_i, offset is not None)
        ctx.set(top.wb_adr_i, offset or 0)
        ctx.set(top.wb_we_i, value is not None)
        ctx.set(top.wb_dat_i, value or 0)
        ctx.set(top.wb_sel_i, 15)

    async def transfer(self, ctx, place, value=None):
        """The word, or None for an error."""
        self.request(ctx, self.top.registers[place].offset if isinstance(place, str) else place, value)
        for _ in range(10_000):
            if ctx.get(self.top.wb_ack_o | self.top.wb_err_o):
                answer = ctx.get(self.top.wb_dat_o) if ctx.get(self.top.wb_ack_o) else None
                await self.tick(ctx)
                self.request(ctx, None)
                return answer
            await self.tick(ctx)
        raise AssertionError(f"no answer at {place}")

    def __getitem__(self, place):
        return self.run(lambda ctx: self.transfer(ctx, place))

    def __setitem__(self, place, value):
        assert self.run(lambda ctx: self.transfer(ctx, place, value)) is not None

    def wait(self, clocks):
        self.run(lambda ctx: self.tick(ctx, clocks))

    def level(self, signal):
        async def look(ctx):
            return ctx.get(signal)

        return self.run(look)

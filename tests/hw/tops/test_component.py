from amaranth.sim import Simulator
from pi import Pi

import bittrue as bt
from bittrue.hw.fast.engine import design_of
from bittrue.model.tracing.tracer import trace


def test_every_step_takes_the_stated_cycles_in_amaranths_own_simulator():
    top, cycles = bt.component(Pi(), dt=0.5), design_of(trace(Pi(), 0.5).graph).cycles
    seen = []

    async def bench(ctx):
        ctx.set(top.out_ready, 1)
        for setpoint in (1, 3, 100):
            ctx.set(top.setpoint, setpoint << 16)
            ctx.set(top.in_valid, 1)
            await ctx.tick().until(top.in_ready)
            ctx.set(top.in_valid, 0)
            taken = 1
            while not ctx.get(top.out_valid):
                await ctx.tick()
                taken += 1
            seen.append((taken, ctx.get(top.command), ctx.get(top.command_saturated)))

    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen == [(cycles, 2.25 * 2**24, 0), (cycles, 7 * 2**24, 0), (cycles, 2**31 - 1, 1)]

"""cocotb tests that drive an exported Scaler with outside bus models. Its SVD file gives the registers."""

import itertools
import logging
import os
import random
import struct

import cocotb
from cmsis_svd import SVDParser
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp, AxiStreamBus, AxiStreamSink, AxiStreamSource
from cocotbext.wishbone.driver import WBOp, WishboneMaster

BUS, ROUNDS = os.environ["BUS"], int(os.environ["ROUNDS"])
(_CORE,) = SVDParser.for_xml_file("scaler.svd").get_device().get_peripherals()
AT = {register.name: register.address_offset for register in _CORE.get_registers()}
BIT = {f.name: 1 << f.bit_offset for r in _CORE.get_registers() if r.name in ("CONTROL", "STATUS") for f in r.fields}
READ_ONLY = [register.address_offset for register in _CORE.get_registers() if register.access.value == "read-only"]
END = max(AT.values()) + 4
TIMES = list(itertools.accumulate([0.1] * 100_000, initial=0.0))
limited = cocotb.test(timeout_time=200 * ROUNDS, timeout_unit="us")  # so a hang is a failure


def pauses(chance):
    while True:
        yield from [random.random() < chance] * random.choice([1, 1, 1, 2, 9])


class Master:
    """`read` and `write` take bytes at any address, and give None where the answer is an error."""

    def __init__(self, dut):
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.dut, self._active = dut, int(BUS == "wishbone")
        self.clock, self._reset = (dut.wb_clk_i, dut.wb_rst_i) if BUS == "wishbone" else (dut.aclk, dut.aresetn)
        self._reset.value = self._active
        Clock(self.clock, 10, unit="ns", impl="gpi").start(start_high=False)

    async def reset(self):
        self._reset.value = self._active
        await ClockCycles(self.clock, random.choice([1, 1, 2, 5]))
        self._reset.value = 1 - self._active
        await RisingEdge(self.clock)

    async def get(self, name):
        return int.from_bytes(await self.read(AT[name], 4), "little")

    async def set(self, name, value):
        assert await self.write(AT[name], value.to_bytes(4, "little"))

    async def scatter(self, name, data, after_each=None):
        """In pieces of any length, and in any order."""
        cuts = [0, *sorted(random.sample(range(1, len(data)), 3)), len(data)]
        for start, stop in random.sample(list(itertools.pairwise(cuts)), 4):
            assert await self.write(AT[name] + start, data[start:stop])
            if after_each:
                await after_each()

    async def tune(self, gains):
        await self.scatter("TUNE_GAIN_LO", struct.pack("<dd", *gains))
        await self.set("CONTROL", BIT["COMMIT"])

    async def tunables(self):
        return struct.unpack("<dd", await self.read(AT["TUNE_GAIN_LO"], 16))

    async def outputs(self):
        while not await self.get("STATUS") & BIT["DONE"]:
            pass
        return struct.unpack("<didII", await self.read(AT["OUT_Y_LO"], 28))

    async def step(self, x, trim=(0, 0)):
        junk = [random.getrandbits(20) << 12 | one % 4096 for one in trim]
        await self.scatter("IN_X_LO", struct.pack("<dII", x, *junk))
        await self.set("CONTROL", BIT["START"])
        return await self.outputs()


class AxiLite(Master):
    async def start(self):
        self._model = model = AxiLiteMaster(AxiLiteBus.from_prefix(self.dut, "s_axi"), self.clock, self._reset, False)
        writes, reads = model.write_if, model.read_if
        for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel):
            channel.set_pause_generator(pauses(0.3))

    async def read(self, address, length):
        answer = await self._model.read(address, length)
        return answer.data if answer and answer.resp == AxiResp.OKAY else None

    async def write(self, address, data):
        answer = await self._model.write(address, data)
        return True if answer and answer.resp == AxiResp.OKAY else None


class Wishbone(Master):
    async def start(self):
        await RisingEdge(self.clock)  # the model writes at once, which Icarus cannot take at time 0
        names = {"cyc": "cyc_i", "stb": "stb_i", "we": "we_i", "adr": "adr_i", "sel": "sel_i", "datwr": "dat_i"}
        names |= {"datrd": "dat_o", "ack": "ack_o", "err": "err_o"}
        self._model = WishboneMaster(self.dut, "wb", self.clock, signals_dict=names)

    async def _cycle(self, operations):
        answers = await self._model.send_cycle(
            [WBOp(*one, idle=random.choice([0, 0, 3]), sel=s) for *one, s in operations]
        )
        assert len(answers) == len(operations)
        return answers if all(answer.ack == 1 for answer in answers) else None

    async def read(self, address, length):
        answers = await self._cycle([(at, None, 15) for at in range(address, address + length, 4)])
        return answers and b"".join(int(answer.datrd).to_bytes(4, "little") for answer in answers)

    async def write(self, address, data):
        operations = []
        for at in range(address // 4 * 4, address + len(data), 4):
            lanes = [k for k in range(4) if 0 <= at + k - address < len(data)]
            word = bytes(data[at + k - address] if k in lanes else random.getrandbits(8) for k in range(4))
            operations.append((at, int.from_bytes(word, "little"), sum(1 << k for k in lanes)))
        return await self._cycle(operations) and True


async def started(dut):
    master = (Wishbone if BUS == "wishbone" else AxiLite)(dut)
    if BUS == "axi-stream":
        dut.s_axis_tvalid.value = dut.m_axis_tready.value = 0
    await master.start()
    await ClockCycles(master.clock, 2)
    await master.reset()
    return master


def some(count):
    return tuple(random.uniform(-9, 9) for _ in range(count))


def total_of(trim):
    """In steps of Q3.8, and whether that saturated."""
    total = max(-1024, min(sum(trim), 1023))
    return total, total != sum(trim)


@limited
async def bad_accesses_get_errors_and_change_nothing(dut):
    master = await started(dut)
    before = await master.read(0, END)
    assert struct.unpack_from("<I", before) == (0x4254_0001,)
    assert await master.tunables() == (1.7, 0.3)
    aliases = [AT["TUNE_GAIN_LO"] + (1 << bit) for bit in range(7, 12)]
    for address in [END, 4092, *aliases, *random.sample(range(END, 4096, 4), ROUNDS)]:
        assert await master.read(address, 4) is None
        assert await master.write(address, b"\xff" * 4) is None
    for address in READ_ONLY:
        assert await master.write(address, b"\xff" * 4) is None
    assert await master.read(0, END) == before


@limited
async def registers_give_every_sample_and_use_only_committed_gains(dut):
    master = await started(dut)
    await master.tune(gains := some(2))
    for k in range(2 * ROUNDS):
        await master.scatter("TUNE_GAIN_LO", struct.pack("<dd", *(staged := some(2))))
        assert await master.tunables() == staged
        if random.random() < 0.5:
            await master.set("CONTROL", BIT["COMMIT"])
            gains = staged
        (x,), trim = some(1), [random.randrange(-900, 900) for _ in range(2)]
        total, saturated = total_of(trim)
        assert await master.step(x, trim) == (gains[0] * x + gains[1], total, TIMES[k], saturated << 1, 0)
    assert (await master.step(float("nan")))[-1] == 1
    assert await master.get("STATUS") == BIT["DONE"] | BIT["FLAGGED"]


@limited
async def registers_tear_nothing_while_the_core_runs_freely(dut):
    master = await started(dut)
    await master.tune(gains := some(2))
    await master.set("PERIOD", await master.get("MIN_PERIOD"))
    await master.set("CONTROL", BIT["RUN"])
    times, allowed = [], {gains[1]}

    async def look():
        await master.set("STATUS", BIT["DONE"])
        y, _, time, *_ = await master.outputs()
        assert y in allowed
        times.append(TIMES.index(time))

    for _ in range(ROUNDS):
        (x,), gains = some(1), some(2)
        await master.scatter("IN_X_LO", struct.pack("<d", x), after_each=look)
        await master.scatter("TUNE_GAIN_LO", struct.pack("<dd", *gains), after_each=look)
        await master.set("CONTROL", BIT["APPLY"] | BIT["COMMIT"])
        allowed.add(gains[0] * x + gains[1])
    assert times == sorted(set(times))
    await ClockCycles(master.clock, 3 * await master.get("PERIOD"))
    await master.set("CONTROL", BIT["STOP"])
    while (status := await master.get("STATUS")) & BIT["BUSY"]:
        pass
    assert status == BIT["DONE"] | BIT["MISSED"] | BIT["QUEUED"]
    await master.set("STATUS", BIT["DONE"])
    assert (await master.outputs())[0] == gains[0] * x + gains[1]


@limited
async def registers_keep_a_whole_set_over_a_reset_in_any_transfer(dut):
    master = await started(dut)
    await master.tune(gains := some(2))

    async def retune(new):
        if await master.write(AT["TUNE_GAIN_LO"], struct.pack("<dd", *new)) and not interrupted:
            await master.write(AT["CONTROL"], bytes([BIT["COMMIT"]]))
            await master.read(AT["TUNE_GAIN_LO"], 16)

    for _ in range(2 * ROUNDS):
        interrupted = False
        task = cocotb.start_soon(retune(new := some(2)))
        await ClockCycles(master.clock, random.randrange(1, 100))
        interrupted = True
        await master.reset()
        await task
        if BUS == "wishbone":  # its model knows no reset, and went on with its cycle
            await master.reset()
        kept = await master.tunables()
        assert kept in (gains, new)
        await master.set("CONTROL", BIT["COMMIT"])
        (x,), gains = some(1), kept
        assert (await master.step(x))[:3] == (gains[0] * x + gains[1], 0, 0.0)


def streams(master):
    buses = [AxiStreamBus.from_prefix(master.dut, name) for name in ("s_axis", "m_axis")]
    source = AxiStreamSource(buses[0], master.clock, master.dut.aresetn, False, byte_lanes=1)
    sink = AxiStreamSink(buses[1], master.clock, master.dut.aresetn, False, byte_lanes=1)
    source.set_pause_generator(pauses(0.4))
    sink.set_pause_generator(stalled for stalled in pauses(0.6) for _ in range(12))
    return source, sink


def packet():
    return [(*some(1), random.randrange(-900, 900), random.randrange(-900, 900)) for _ in range(random.randint(1, 5))]


def beats(samples):
    return [int.from_bytes(struct.pack("<dhh", *sample), "little") for sample in samples]


@limited
async def stream_loses_nothing_and_changes_all_gains_at_once(dut):
    master = await started(dut)
    source, sink = streams(master)
    await master.tune(some(2))
    sets, packets = [await master.tunables()], [packet() for _ in range(3 * ROUNDS)]

    async def retune():
        while not source.idle():
            sets.append(some(2))
            await master.tune(sets[-1])

    for samples in packets:
        await source.send(beats(samples))
    tuning, times, used = cocotb.start_soon(retune()), iter(TIMES), []
    for samples in packets:
        frame = await sink.recv(compact=False)
        for (x, *trim), data, flags in zip(samples, frame.tdata, frame.tuser, strict=True):
            y, total, time = struct.unpack("<dhd", data.to_bytes(18, "little"))
            assert (total, flags, time) == (total_of(trim)[0], total_of(trim)[1] << 1, next(times))
            used.append([gain * x + offset for gain, offset in sets].index(y))
    await tuning
    assert used == sorted(used) and len(set(used)) > 2 and sink.empty()


@limited
async def stream_starts_afresh_after_a_reset_in_a_packet(dut):
    master = await started(dut)
    source, sink = streams(master)
    await master.tune(gains := some(2))
    for _ in range(ROUNDS):
        await source.send(beats(packet() + packet()))
        writing = cocotb.start_soon(master.write(AT["TUNE_GAIN_LO"], struct.pack("<dd", *some(2))))
        await ClockCycles(master.clock, random.randrange(2, 150))
        await master.reset()
        await writing
        source.clear()
        sink.clear()
        await master.set("CONTROL", BIT["COMMIT"])
        await source.send(beats(samples := packet()))
        got = [struct.unpack("<dhd", data.to_bytes(18, "little")) for data in (await sink.recv()).tdata]
        assert got == [(gains[0] * x + gains[1], total_of(trim)[0], TIMES[k]) for k, (x, *trim) in enumerate(samples)]

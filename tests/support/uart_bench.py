"""A cocotb bench that talks to the PI controller's UART top through cocotbext-uart, from the protocol's page."""

import struct
import zlib

import cocotb
from cobs import cobs
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.uart import UartSink, UartSource

CLOCK_NS, BAUD = 40, 3_000_000  # 8 1/3 clocks a bit
RUN = 0x1234


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def greets_steps_and_replays(dut):
    source, sink = UartSource(dut.rx, baud=BAUD), UartSink(dut.tx, baud=BAUD)
    Clock(dut.clk, CLOCK_NS, unit="ns").start()
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0

    async def send(kind, epoch=0, position=0, data=b""):
        body = struct.pack("<BBHHH", kind, epoch, RUN, position, 0) + data
        await source.write(cobs.encode(body + struct.pack("<I", zlib.crc32(body))) + b"\0")

    async def receive():
        stuffed = bytearray()
        while (byte := await sink.read(1)) != b"\0":
            stuffed += byte
        frame = cobs.decode(bytes(stuffed))
        assert frame[-4:] == struct.pack("<I", zlib.crc32(frame[:-4]))
        return struct.unpack("<BBHHHH", frame[:10]), frame[10:-4]

    def request(setpoint):
        return struct.pack("<Bii", 1, setpoint << 16, 0)

    def reply(command, flags=0):
        return struct.pack("<iB", min(int(command * 2**24), 2**31 - 1), flags)

    await send(1)
    identity = bytes(range(16)) + bytes(1 + 5 * 4) + struct.pack("<H", 2048) + b"bench  "
    assert await receive() == ((129, 3, RUN, 0, 0, 1020), identity)

    await send(2, data=request(1))
    assert await receive() == ((130, 0, RUN, 0, 9, 1029), reply(2.25))

    await send(2, data=request(1))  # a repeat is refused, and not applied again
    assert await receive() == ((132, 0, RUN, 5, 9, 1029), b"")
    await send(3, epoch=1)
    assert await receive() == ((130, 1, RUN, 0, 9, 1029), reply(2.25))

    await send(2, position=9, data=request(3))
    assert (await receive())[1] == reply(7.0)
    await send(2, position=18, data=request(100))
    assert (await receive())[1] == reply(210.0, flags=1)
    await send(2, position=27, data=b"\2" + request(1))
    assert (await receive())[1] == reply(2.25)

"""A block that runs in a process of its own, behind a driver.

A driver reads and writes doubles in the machine's byte order. It starts by writing a greeting. For each sample it
reads a flag, which asks for a reset first, and the inputs' elements; it then writes the outputs' elements, and flushes.
It ends when its input does.
"""

import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NoReturn

import numpy as np

from bittrue.base import tools
from bittrue.base.errors import ToolError
from bittrue.codegen.printing.module import GREETING
from bittrue.model.ir.ports import Array


class Driven:
    def __init__(self, title: str, command: Sequence[str], folder: Path, outputs: int) -> None:
        self._title = title
        self._outputs = outputs
        self._restart = True
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._complaints}
        try:
            # In a session of its own, Ctrl-C reaches only bittrue, which then ends it.
            self._process = tools.start(title, command, folder, bufsize=0, start_new_session=True, **streams)
        except ToolError:
            self._complaints.close()
            raise
        self.close = weakref.finalize(self, _end, self._process, self._complaints)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._input, False)
        if (greeting := self._exchange(b"", 8)) != np.float64(GREETING).tobytes():
            self._fail(f"wrote {greeting!r} where its driver's greeting was due")

    def reset(self) -> None:
        self._restart = True

    def run(self, inputs: Array) -> Array:
        if not self.close.alive:
            raise ToolError(f"{self._title} has ended")
        records = np.column_stack([np.zeros(len(inputs)), inputs])
        if len(records):
            records[0, 0], self._restart = self._restart, False
        answers = self._exchange(records.tobytes(), 8 * len(inputs) * self._outputs)
        return np.frombuffer(answers).reshape(len(inputs), self._outputs)

    def _exchange(self, message: bytes, length: int) -> bytearray:
        """Reads while it writes, since either pipe may fill."""
        unsent, received = memoryview(message), bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            if unsent:
                selector.register(self._input, selectors.EVENT_WRITE)
            while len(received) < length:
                for key, _ in selector.select():
                    if key.fd == self._output:
                        received += os.read(self._output, length - len(received)) or self._fail("stopped early")
                        continue
                    try:
                        unsent = unsent[os.write(self._input, unsent) :]
                    except BrokenPipeError:
                        self._fail("stopped early")
                    if not unsent:
                        selector.unregister(self._input)
        return received

    def _fail(self, what: str) -> NoReturn:
        with contextlib.suppress(subprocess.TimeoutExpired):
            what += f" ({tools.ending(self._process.wait(timeout=2))})"
        self._complaints.seek(0)
        complaints = self._complaints.read().decode(errors="replace").strip()[-2000:]
        self.close()
        raise ToolError(f"{self._title} {what}\n{complaints}".strip())


def _end(process: "subprocess.Popen[bytes]", complaints: IO[bytes]) -> None:
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with any children, should the command be a wrapper
    with process, complaints:  # closes the pipes, and waits
        pass

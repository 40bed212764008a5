"""A block that runs in a process of its own, behind a driver.

A driver reads and writes doubles in the machine's byte order. It starts by writing a greeting. For each sample it
reads a flag, which asks for a reset first, and the inputs; it then writes the outputs, and flushes. It ends when its
input does. `codegen.printing.vectors` has the layout of those rows.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NoReturn

import numpy as np

from bittrue.base import tools
from bittrue.base.errors import ToolError
from bittrue.codegen.printing.module import GREETING
from bittrue.model.ir.ports import Array

_PIPE_BYTES = 4096  # that an empty pipe takes at once, on every system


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
        self._input, self._output = self._process.stdin, self._process.stdout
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
        """Reads while it writes, since either pipe may fill. It takes a thread, for Windows cannot poll a pipe."""
        writer = threading.Thread(target=self._write, args=[message], daemon=True)
        if len(message) > _PIPE_BYTES:
            writer.start()
        else:
            self._write(message)
        received = bytearray()
        try:
            while len(received) < length:
                received += self._output.read(length - len(received)) or self._fail("stopped early")
        except BaseException:
            self.close()  # which ends the writer too
            raise
        return received

    def _write(self, message: bytes) -> None:
        unsent = memoryview(message)
        with contextlib.suppress(OSError, ValueError):  # the reader finds that the program has ended
            while unsent:
                unsent = unsent[self._input.write(unsent) :]

    def _fail(self, what: str) -> NoReturn:
        with contextlib.suppress(subprocess.TimeoutExpired):
            what += f" ({tools.ending(self._process.wait(timeout=2))})"
        self._complaints.seek(0)
        complaints, status = self._complaints.read().decode(errors="replace").strip(), self._process.returncode
        self.close()
        tools.check_resources(self._title, status or 1, complaints, None)
        raise ToolError(f"{self._title} {what}\n{complaints[-2000:]}".strip())


def _end(process: "subprocess.Popen[bytes]", complaints: IO[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    elif process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with any children, should the command be a wrapper
    with process, complaints:  # closes the pipes, and waits
        pass

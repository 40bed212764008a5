"""Workers, on this machine or on a Dask cluster.

Either way a case runs in a process of bittrue's own, so that it cannot take down more than that.
"""

import concurrent.futures
import contextlib
import os
import pickle
import queue
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Generator, Mapping
from typing import Any

from bittrue.base.errors import InputError, MissingTool, ToolError
from bittrue.base.log import log
from bittrue.host.sweeps import worker
from bittrue.host.sweeps.worker_bundle import WorkerBundle

Outcomes = Generator[tuple[int, dict[str, Any]], None, None]

ATTEMPTS = 3  # at a case whose worker dies, which may not be its fault
_LIFETIME = 500  # cases; each leaves its classes in Python's caches
_CONNECTING = 10  # seconds


class _Died(Exception):
    pass


class Worker:
    """Starts its process when it is needed, and again if that dies."""

    def __init__(self, bundle: WorkerBundle, timeout: float | None) -> None:
        self._bundle, self._timeout = bundle, timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._scratch, self._served = threading.Lock(), "", 0
        self._started = self._closed = False

    def ask(self, request: bytes, *, timed: bool = True) -> dict[str, Any]:
        deaths, late = 0, threading.Event()
        while True:
            try:
                if (answer := self._attempt(request, self._timeout if timed else None, late)) != worker.STALE:
                    return dict(answer)
                self._end()
            except _Died:
                ending, deaths = self._end(), deaths + 1
                if late.is_set():
                    return {"problem": f"it took over {self._timeout:g} s (--timeout)"}
                if deaths == ATTEMPTS:
                    if not self._started:
                        raise ToolError(f"a worker cannot start ({ending})") from None
                    return {"problem": f"it killed its worker {ATTEMPTS} times ({ending})"}

    def close(self) -> None:
        """From any thread. A case that is running is lost."""
        with self._lock:
            self._closed = True
        self._end()

    def _attempt(self, request: bytes, timeout: float | None, late: threading.Event) -> Any:
        if self._served >= _LIFETIME:
            self._end()
        process = self._process or self._start()
        self._served += 1

        def give_up() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(timeout or 0, give_up)
        if timeout:
            timer.start()
        try:
            return _exchange(process, request)
        finally:
            timer.cancel()

    def _start(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._closed:
                raise ToolError("the sweep has stopped")
            self._scratch, self._served, self._started = tempfile.mkdtemp(prefix="bittrue-worker-"), 0, False
            # In a session of its own, Ctrl-C reaches only the sweep, which then ends it.
            command = [sys.executable, "-P", "-m", worker.__name__, self._scratch]
            self._process = process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        if refusal := _exchange(process, pickle.dumps(self._bundle)):
            raise refusal
        self._started = True
        return process

    def _end(self) -> str:
        """Returns how the process ended."""
        with self._lock:
            process, self._process = self._process, None
        if not process:
            return "stopped"
        assert process.stdin
        with contextlib.suppress(OSError):
            process.stdin.close()  # at which it ends itself, and what it has started
        try:
            status = process.wait(2)
        except subprocess.TimeoutExpired:
            process.kill()
            status = process.wait()
        with contextlib.suppress(OSError, AttributeError):
            os.killpg(process.pid, signal.SIGKILL)  # what it left running, if it died
        with contextlib.suppress(OSError), process:
            shutil.rmtree(self._scratch, ignore_errors=True)
        return f"exit status {status}" if status >= 0 else f"signal {-status}"


def _exchange(process: "subprocess.Popen[bytes]", request: bytes) -> Any:
    assert process.stdin and process.stdout
    try:
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except (OSError, EOFError, ValueError, pickle.UnpicklingError):
        raise _Died from None


class _Pool:
    """Has a worker for each thread that asks at once."""

    def __init__(self, bundle: WorkerBundle, timeout: float | None) -> None:
        self._bundle, self._timeout = bundle, timeout
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._all: list[Worker] = []
        self._closed = False

    def ask(self, request: bytes) -> dict[str, Any]:
        try:
            one = self._idle.get_nowait()
        except queue.Empty:
            self._all.append(one := Worker(self._bundle, self._timeout))
        if self._closed:
            one.close()
        try:
            return one.ask(request)
        finally:
            self._idle.put(one)

    def close(self) -> None:
        self._closed = True
        for one in self._all:
            one.close()


def on_this_machine(
    bundle: WorkerBundle, requests: Mapping[int, bytes], timeout: float | None, workers: int
) -> Outcomes:
    pool = _Pool(bundle, timeout)
    with concurrent.futures.ThreadPoolExecutor(workers) as threads:
        try:
            numbers = {threads.submit(pool.ask, request): number for number, request in requests.items()}
            for future in concurrent.futures.as_completed(numbers):
                yield numbers[future], future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            pool.close()


# On a Dask worker, by sweep.
_POOLS: dict[str, _Pool] = {}


def _ask_there(request: bytes, key: str, bundle: bytes, timeout: float | None) -> dict[str, Any]:
    if key not in _POOLS:
        _POOLS.setdefault(key, _Pool(pickle.loads(bundle), timeout))
    return _POOLS[key].ask(request)


def _close_there(key: str) -> None:
    if pool := _POOLS.pop(key, None):
        pool.close()


@contextlib.contextmanager
def client_of(cluster: Any) -> Generator[Any, None, None]:
    """`cluster` is a scheduler's address, a cluster, or a client, which stays open."""
    try:
        import distributed
    except ImportError:
        raise MissingTool(
            f"--cluster needs bittrue's dask extra: {sys.executable} -m pip install distributed"
        ) from None
    if isinstance(cluster, distributed.Client):
        yield cluster
        return
    if not cluster:  # for which Dask would start one of its own
        raise InputError("cluster is the address of a Dask scheduler, as in tcp://host:8786")
    try:
        client = distributed.Client(cluster, timeout=_CONNECTING, set_as_default=False)  # type: ignore[no-untyped-call]
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{cluster!r} is not the address of a Dask scheduler, as tcp://host:8786 is: {error}"
        ) from None
    except OSError as error:
        raise ToolError(f"no Dask scheduler answers at {cluster}: {error}") from None
    with client:
        yield client


def on_a_cluster(bundle: WorkerBundle, requests: Mapping[int, bytes], timeout: float | None, client: Any) -> Outcomes:
    import distributed

    key = f"bittrue-{secrets.token_hex(8)}"
    if not client.nthreads():
        log.info("the cluster has no workers yet; waiting for one")
    # A task, unlike scattered data, is made again when the worker that held it dies.
    shared = client.submit(bytes, pickle.dumps(bundle), key=f"{key}-bundle")
    tries: Counter[int] = Counter()
    numbers: dict[Any, int] = {}

    def submit(number: int) -> Any:
        tries[number] += 1
        future = client.submit(_ask_there, requests[number], key, shared, timeout, key=(key, number, tries[number]))
        numbers[future] = number
        return future

    try:
        pending = distributed.as_completed(list(map(submit, requests)), loop=client.loop)  # type: ignore[no-untyped-call]
        for future in pending:
            number = numbers.pop(future)
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                if tries[number] < ATTEMPTS:
                    pending.add(submit(number))  # type: ignore[no-untyped-call]
                    continue
                outcome = {"problem": "the Dask workers that took it kept dying"}
            except ToolError:
                raise
            except (Exception, concurrent.futures.CancelledError) as error:
                raise ToolError(f"the cluster failed (has every machine of it bittrue?): {error!r}") from None
            yield number, outcome
    finally:
        with contextlib.suppress(Exception):
            if client.status == "running":
                client.cancel([shared, *numbers])
                client.run(_close_there, key, on_error="ignore")

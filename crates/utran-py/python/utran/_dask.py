"""Passes a check's orders to the workers of a Dask scheduler, which repeats those of a worker that is lost."""

import atexit
import functools
import logging
import queue
import time
from typing import TYPE_CHECKING, Any

from utran import _native

if TYPE_CHECKING:
    from distributed import Client

PATIENCE = 0.1
BETWEEN_COUNTS = 1.0


@functools.lru_cache(maxsize=2)
def _worker(job: bytes) -> _native.Worker:
    """It keeps its machine code from one order to the next."""
    return _native.Worker(job)


def utran_runs(job: bytes, order: bytes) -> bytes:
    """Dask's dashboard shows it by this name."""
    return _worker(job).carry_out(order)


class Cluster:
    """What the engine asks of one."""

    def __init__(self, client: "Client") -> None:
        self._client: Any = client
        self._under_way: set[Any] = set()
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads: int | None = None
        self._next_count = 0.0

    def workers(self) -> int:
        if self._threads is None or time.monotonic() >= self._next_count:
            threads = sum(self._client.nthreads().values())
            if threads == 0 and self._threads != 0:
                logging.getLogger("utran").warning("The scheduler has no workers, so the check waits for one.")
            self._threads, self._next_count = threads, time.monotonic() + BETWEEN_COUNTS
        return self._threads

    def send(self, job: bytes, order: bytes) -> None:
        future = self._client.submit(utran_runs, job, order, pure=False)
        self._under_way.add(future)
        future.add_done_callback(self._done.put)

    def receive(self) -> bytes | None:
        try:
            future = self._done.get(timeout=PATIENCE)
        except queue.Empty:
            return None
        if future.status in ("lost", "pending"):
            # Its worker has died with the result, which is being made again.
            future.add_done_callback(self._done.put)
            return None
        if future.cancelled():
            raise ConnectionError("the scheduler has gone, or has cancelled the runs")
        delivery: bytes = future.result()
        self._under_way.remove(future)
        return delivery

    def forget(self) -> None:
        under_way, self._under_way, self._done = self._under_way, set(), queue.SimpleQueue()
        if under_way and self._client.status == "running":
            self._client.cancel(list(under_way))


def connect(address: str) -> Cluster:
    """For the command."""
    from distributed import Client

    client = Client(address, timeout=10, set_as_default=False)
    atexit.register(client.close)
    return Cluster(client)

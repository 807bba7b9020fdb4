"""LMDB as an engine, with a process for each connection. It needs Linux, which says what a process is waiting for."""

import multiprocessing
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from blocking import BlockingEngine
from cases import COLUMNS, INITIAL, KEYS, Statement
from slots import CONNECTIONS, Engine
from transcript import Rows


def _open(folder: str) -> Any:
    """Opens the database, in which a key is one byte and a value has one byte for each column."""
    return import_module("lmdb").open(folder, sync=False, metasync=False)


def _serve(folder: str, pipe: Connection) -> None:
    """Runs the statements of one connection until the process is ended."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    database = _open(folder)
    transaction = None
    pipe.send({})
    while True:
        statement: Statement = pipe.recv()
        if statement.verb == "begin":
            transaction = database.begin(write=statement.will_lock)
        pipe.send(_run(transaction, statement))


def _run(transaction: Any, statement: Statement) -> Rows:
    """Runs a statement in a transaction that has begun, and returns the rows as they were before it."""
    key = bytes([statement.key])
    keys = range(statement.key, max(statement.key, statement.last) + 1) if statement.key else ()
    found = {each: value for each in keys if (value := transaction.get(bytes([each]))) is not None}
    places = [COLUMNS.index(column) for column in statement.columns]
    match statement.verb:
        case "write" | "update":
            old = enumerate(found[statement.key])
            transaction.put(key, bytes(statement.connection if place in places else value for place, value in old))
        case "insert":
            transaction.put(key, bytes(len(COLUMNS)))
        case "delete":
            transaction.delete(key)
        case "commit":
            transaction.commit()
        case "abort":
            transaction.abort()
    return {each: [value[place] for place in places] for each, value in found.items()}


class Client:
    """A process that has the database open."""

    def __init__(self, folder: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(folder, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.pipe.recv()

    def close(self) -> None:
        self.process.kill()
        self.process.join()

    def fileno(self) -> int:
        return self.pipe.fileno()

    def send(self, statement: Statement) -> None:
        self.pipe.send(statement)

    def receive(self) -> Rows | None:
        rows: Rows = self.pipe.recv()
        return rows

    def waits(self) -> bool:
        """Says whether the process sleeps on a mutex. It has one thread, so that can only be one of LMDB's."""
        return "futex" in Path(f"/proc/{self.process.pid}/wchan").read_text()


class SingleWriter(BlockingEngine[Client]):
    """The clients that play, and this process's own handle, which resets the database."""

    def __init__(self, clients: list[Client], database: Any) -> None:
        super().__init__(clients)
        self.database = database

    def reset(self) -> None:
        with self.database.begin(write=True) as transaction:
            for key in KEYS:
                _run(transaction, Statement(0, "insert" if key in INITIAL else "delete", key))

    def all_wait(self) -> bool:
        return all(client.waits() for client in self.busy)


@contextmanager
def engine() -> Iterator[Engine]:
    """Makes a database and starts its clients."""
    with tempfile.TemporaryDirectory(prefix="utran-lmdb-") as folder, _open(folder) as database, ExitStack() as stack:
        yield SingleWriter([stack.enter_context(closing(Client(folder))) for _ in CONNECTIONS], database)

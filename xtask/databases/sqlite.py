"""SQLite as an engine. A statement that would wait is tried again when the default busy callback would wake."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import sql
from cases import INITIAL, Statement
from slots import CONNECTIONS, Engine
from transcript import Reply

# These are the sleeps of `sqliteDefaultBusyCallback`, in milliseconds. The last one repeats.
DELAYS = (1, 2, 5, 10, 15, 20, 25, 25, 25, 50, 50, 100)


@dataclass
class Attempt:
    """The next try of an outstanding statement."""

    statement: Statement
    time: int
    delays: Iterator[int]


class SQLite:
    """Connections to one file, all in this thread."""

    # The odd millisecond keeps the polls of different slots apart.
    slot = 1001

    def __init__(self, links: list[Any], journal_mode: str) -> None:
        self.busy_error = import_module("apsw").BusyError
        self.links = links
        self.attempts: list[Attempt] = []
        self.would_wait = False
        links[0].execute(f"PRAGMA journal_mode = {journal_mode}; CREATE TABLE {sql.DEFINITION}").fetchall()
        for link in links:
            # The query loads the schema, which would otherwise take a lock in the first case.
            link.execute("PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0; SELECT * FROM t").fetchall()
            link.set_busy_handler(self._note_wait)

    def reset(self) -> None:
        refill = f"BEGIN; DELETE FROM t; {sql.insert(INITIAL)}; COMMIT"
        self.links[0].execute(f"PRAGMA wal_checkpoint(RESTART); {refill}").fetchall()

    def issue(self, statement: Statement, now: int) -> None:
        self.attempts.append(Attempt(statement, now, chain(DELAYS, repeat(DELAYS[-1]))))

    def settle(self, now: int) -> list[Reply]:
        replies = []
        while due := [attempt for attempt in self.attempts if attempt.time <= now + self.slot]:
            # Of two polls at one instant, that of the older statement comes first.
            attempt = min(due, key=lambda attempt: attempt.time)
            if reply := self._try(attempt.statement, attempt.time):
                self.attempts.remove(attempt)
                replies.append(reply)
            else:
                attempt.time += next(attempt.delays)
        return replies

    def _try(self, statement: Statement, now: int) -> Reply | None:
        """Runs a statement, and returns nothing if it would wait."""
        link = self.links[statement.connection]
        self.would_wait = False
        try:
            return Reply(statement.connection, now, sql.rows(link.execute(_text(statement)).fetchall()))
        except self.busy_error:
            if self.would_wait:
                return None
            if link.in_transaction:
                link.execute("ROLLBACK")
            return Reply(statement.connection, now, None)

    def _note_wait(self, _calls: int) -> bool:
        self.would_wait = True
        return False


def _text(statement: Statement) -> str:
    """Returns a statement in SQLite's SQL, which has no `FOR UPDATE`."""
    if statement.for_update:
        read = sql.text(replace(statement, for_update=False))
        return f"UPDATE t SET writes = writes + 1 WHERE id = {statement.key}; {read}"
    return sql.text(statement) + " IMMEDIATE" * statement.immediate


@contextmanager
def engine(journal_mode: str) -> Iterator[Engine]:
    """Makes a database with this journal mode."""
    connect = import_module("apsw").Connection
    with tempfile.TemporaryDirectory(prefix="utran-sqlite-") as folder, ExitStack() as stack:
        links = [stack.enter_context(closing(connect(str(Path(folder, "t.db"))))) for _ in CONNECTIONS]
        yield SQLite(links, journal_mode)

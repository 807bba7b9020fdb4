"""PostgreSQL as an engine. Laid out apart, each key has a partition, so no predicate lock on a page joins two keys.

Waiters that one commit wakes race for the row's new version, and PostgreSQL lets any of them win. So that a case has
one outcome, the process of each waiter is paused, and those that get their locks go on one at a time, the oldest first.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from typing import Any

import servers
import sql
from blocking import Aborted, BlockingEngine
from cases import INITIAL, KEYS, Statement
from slots import CONNECTIONS, Engine, EngineError
from transcript import Rows

SETTINGS = {
    "deadlock_timeout": "10ms",
    # With these a waiter tells its client when it has passed its deadlock check, and when it gets the lock.
    "log_lock_waits": "on",
    "client_min_messages": "log",
    "log_min_messages": "fatal",
    "lc_messages": "C",
    # Predicate locks follow the plan, so every access is an index scan.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_indexonlyscan": "off",
    "jit": "off",
    "autovacuum": "off",
}
# These are the SQLSTATEs of a serialization failure and of a deadlock.
CONFLICTS = (b"40001", b"40P01")


class Client:
    """A connection through libpq's asynchronous interface."""

    def __init__(self, server: servers.Server) -> None:
        self.pq = import_module("psycopg.pq")
        address = f"host='{server.folder}' hostaddr='' port={servers.PORT} user={server.user} dbname={server.database}"
        self.link = self.pq.PGconn.connect(f"{address} options=''".encode())
        if self.link.status != self.pq.ConnStatus.OK:
            raise EngineError(self.link.error_message.decode())
        self.link.notice_handler = self._notice
        self.results: list[Any] = []
        # This says whether the statement is in a wait that has had its deadlock check.
        self.checked = False
        self.paused = False

    def close(self) -> None:
        self.resume()
        self.link.finish()

    def pause(self) -> None:
        """Stops the connection's server process, which can still be granted the lock that it waits for."""
        self.paused = True
        os.kill(self.link.backend_pid, signal.SIGSTOP)

    def resume(self) -> None:
        """Lets the connection's server process go on, if it is paused."""
        if self.paused:
            self.paused = self.checked = False
            os.kill(self.link.backend_pid, signal.SIGCONT)

    def fileno(self) -> int:
        return int(self.link.socket)

    def execute(self, text: str) -> list[list[int]]:
        """Runs SQL that cannot block, and returns its rows."""
        return self._values(self.link.exec_(text.encode()))

    def send(self, statement: Statement) -> None:
        begin = f"BEGIN {sql.level(statement)}" + " READ ONLY" * statement.read_only
        self.results, self.checked = [], False
        self.link.send_query((begin if statement.verb == "begin" else sql.text(statement)).encode())

    def receive(self) -> Rows | None:
        self.link.consume_input()
        while not self.link.is_busy():
            if (result := self.link.get_result()) is None:
                return self._outcome()
            self.results.append(result)
            self.checked = False
        return None

    def _outcome(self) -> Rows:
        [result] = self.results
        if result.error_field(self.pq.DiagnosticField.SQLSTATE) in CONFLICTS:
            self.execute("ROLLBACK")
            raise Aborted
        return sql.rows(self._values(result))

    def _values(self, result: Any) -> list[list[int]]:
        if result.status == self.pq.ExecStatus.FATAL_ERROR:
            raise EngineError(result.error_message.decode())
        return [[int(result.get_value(row, at)) for at in range(result.nfields)] for row in range(result.ntuples)]

    def _notice(self, notice: Any) -> None:
        self.checked = b"still waiting for" in notice.error_field(self.pq.DiagnosticField.MESSAGE_PRIMARY)


class PostgreSQL(BlockingEngine[Client]):
    """The clients that play, and one more that resets the table and watches the locks."""

    def __init__(self, clients: list[Client], monitor: Client, apart: bool) -> None:
        super().__init__(clients)
        self.monitor = monitor
        monitor.execute(f"CREATE TABLE {sql.DEFINITION}" + " PARTITION BY LIST (id)" * apart)
        for key in KEYS if apart else ():
            monitor.execute(f"CREATE TABLE t{key} PARTITION OF t FOR VALUES IN ({key})")

    def reset(self) -> None:
        # With no transaction open, this leaves no old version or index entry, and costs less than `TRUNCATE`.
        self.monitor.execute("DELETE FROM t")
        self.monitor.execute("VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) t")
        self.monitor.execute(sql.insert(INITIAL))

    def all_wait(self) -> bool:
        """Pauses the waiters once nothing else runs, and resumes the oldest that has been granted its lock."""
        if not all(client.checked for client in self.busy):
            return False
        for client in self.busy:
            client.pause()
        counts = ", ".join(f"cardinality(pg_blocking_pids({client.link.backend_pid}))" for client in self.busy)
        for client, blockers in zip(self.busy, self.monitor.execute(f"SELECT {counts}")[0], strict=True):
            if blockers == 0:
                client.resume()
                return False
        return True


@contextmanager
def engine(apart: bool) -> Iterator[Engine]:
    """Starts a server with the table in this layout."""
    with servers.postgresql(SETTINGS) as server, ExitStack() as stack:
        monitor, *clients = (stack.enter_context(closing(Client(server))) for _ in range(len(CONNECTIONS) + 1))
        yield PostgreSQL(clients, monitor, apart)

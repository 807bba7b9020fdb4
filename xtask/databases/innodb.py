"""MariaDB's InnoDB as an engine. Laid out apart, guard rows lie between the keys, so each gap holds at most one key."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from typing import Any

import servers
import sql
from blocking import Aborted, BlockingEngine
from cases import INITIAL, KEYS, Statement
from slots import CONNECTIONS, Engine
from transcript import Rows

SETTINGS = {
    # This value means no timeout.
    "innodb_lock_wait_timeout": "100000000",
    # These make it cheap to replace the table.
    "innodb_file_per_table": "off",
    "innodb_stats_persistent": "off",
}
TABLE = "t FORCE INDEX (PRIMARY)"
SPACING_APART = 10
COM_QUERY, ER_LOCK_DEADLOCK = 3, 1213


class Client:
    """A connection. PyMySQL has no public way to send a query without waiting, so this uses the halves of `query`."""

    def __init__(self, server: servers.Server, spacing: int) -> None:
        self.driver = import_module("pymysql")
        self.link = self.driver.connect(
            unix_socket=str(server.socket), user=server.user, database=server.database, autocommit=True
        )
        self.spacing = spacing
        # This is the key of the outstanding statement, if that is an `update`.
        self.updated: int | None = None

    def close(self) -> None:
        self.link.close()

    def fileno(self) -> int:
        return int(self.link._sock.fileno())

    def execute(self, text: str) -> list[Any]:
        """Runs SQL that cannot block, and returns its rows."""
        with self.link.cursor() as cursor:
            cursor.execute(text)
            return list(cursor.fetchall())

    def send(self, statement: Statement) -> None:
        self.updated = statement.key if statement.verb == "update" else None
        if statement.level:
            self.execute(f"SET TRANSACTION {sql.level(statement)}")
        self.link._execute_command(COM_QUERY, self._text(statement))

    def receive(self) -> Rows | None:
        try:
            self.link._read_query_result()
        except self.driver.OperationalError as error:
            if error.args[0] != ER_LOCK_DEADLOCK:
                raise
            self.execute("ROLLBACK")
            raise Aborted from error
        if self.updated is not None:
            return {self.updated: [self.link.insert_id() - 1]}
        return sql.rows(self.link._result.rows or (), self.spacing)

    def _text(self, statement: Statement) -> str:
        if statement.verb == "begin":
            return "START TRANSACTION" + " READ ONLY" * statement.read_only
        if statement.verb == "update":
            # There is no `RETURNING`, so the old value comes back as the insert id, plus one since zero means none.
            [column] = statement.columns
            return (
                f"UPDATE {TABLE} SET replaced = LAST_INSERT_ID({column} + 1) - 1, {column} = {statement.connection},"
                f" writes = writes + 1 WHERE id = {statement.key * self.spacing}"
            )
        return sql.text(statement, self.spacing, TABLE)


class InnoDB(BlockingEngine[Client]):
    """The clients that play, and one more that resets the table and watches the locks."""

    def __init__(self, clients: list[Client], monitor: Client, apart: bool) -> None:
        super().__init__(clients)
        self.monitor = monitor
        spacing = monitor.spacing
        guards = [key * spacing + spacing // 2 for key in (0, *KEYS)] if apart else []
        self.ids = sorted([key * spacing for key in INITIAL] + guards)
        monitor.execute(f"CREATE TABLE {sql.DEFINITION} ENGINE = InnoDB")
        # Between victims of equal weight, the addresses of InnoDB's transaction objects can decide. A connection
        # gets its object at its first access, so this keeps their order from depending on the first case.
        for client in clients:
            client.execute("SELECT * FROM t")

    def reset(self) -> None:
        # Only a new table is sure to have no delete-marked rows.
        self.monitor.execute("COMMIT")
        self.monitor.execute("TRUNCATE t")
        self.monitor.execute(sql.insert(self.ids))
        # This snapshot holds back the purge, which would remove a deleted row and move its locks at any moment.
        self.monitor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")

    def all_wait(self) -> bool:
        # A waiter is counted from after its deadlock check until it wakes, which is later than it gets the lock.
        # It is listed from before that check until it gets the lock. So it must be listed while the counts stand.
        counts = self._counts()
        if counts["Innodb_row_lock_current_waits"] != len(self.busy):
            return False
        [(_, _, status)] = self.monitor.execute("SHOW ENGINE INNODB STATUS")
        listed: int = status.partition("LIST OF TRANSACTIONS FOR EACH SESSION")[2].count("\nLOCK WAIT ")
        return listed == len(self.busy) and self._counts() == counts

    def _counts(self) -> dict[str, int]:
        """Returns the number of current waits for row locks, and the number that there have ever been."""
        rows = self.monitor.execute("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock%waits'")
        return {name: int(value) for name, value in rows}


@contextmanager
def engine(apart: bool) -> Iterator[Engine]:
    """Starts a server with the table in this layout."""
    spacing = SPACING_APART if apart else 1
    with servers.mariadb(SETTINGS) as server, ExitStack() as stack:
        monitor, *clients = (stack.enter_context(closing(Client(server, spacing))) for _ in range(len(CONNECTIONS) + 1))
        yield InnoDB(clients, monitor, apart)

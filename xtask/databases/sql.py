"""The SQL that PostgreSQL, MariaDB and SQLite have in common. The row of a key has the id `key * spacing`."""

from collections.abc import Iterable, Sequence

from cases import Statement
from transcript import Rows

# Each write counts in `writes`, since an engine may skip an update that changes nothing.
# An `update` copies the value that it replaces to `replaced`.
DEFINITION = """t (
    id INTEGER PRIMARY KEY,
    a INTEGER NOT NULL DEFAULT 0,
    b INTEGER NOT NULL DEFAULT 0,
    writes INTEGER NOT NULL DEFAULT 0,
    replaced INTEGER NOT NULL DEFAULT 0
)"""


def insert(ids: Iterable[int]) -> str:
    """Returns the statement that adds rows with these ids and the initial values."""
    return "INSERT INTO t (id) VALUES " + ", ".join(f"({each})" for each in ids)


def level(statement: Statement) -> str:
    """Returns the clause that asks for the level of a `begin`, if it has one."""
    return statement.level and "ISOLATION LEVEL " + statement.level.replace("_", " ").upper()


def text(statement: Statement, spacing: int = 1, table: str = "t") -> str:
    """Returns a statement in SQL. Whatever reads returns the id and then the statement's columns."""
    row = statement.key * spacing
    select = f"SELECT id, {', '.join(statement.columns)} FROM {table}"
    assignments = ", ".join(f"{column} = {statement.connection}" for column in statement.columns)
    change = f"{assignments}, writes = writes + 1 WHERE id = {row}"
    return {
        "begin": "BEGIN",
        "read": f"{select} WHERE id = {row}" + " FOR UPDATE" * statement.for_update,
        "scan": f"{select} WHERE id BETWEEN {row} AND {statement.last * spacing}",
        "write": f"UPDATE {table} SET {change}",
        "update": f"UPDATE {table} SET replaced = {statement.columns[0]}, {change} RETURNING id, replaced",
        "insert": insert([row]),
        "delete": f"DELETE FROM t WHERE id = {row}",
        "commit": "COMMIT",
        "abort": "ROLLBACK",
    }[statement.verb]


def rows(result: Iterable[Sequence[int]], spacing: int = 1) -> Rows:
    """Returns the rows of a result by key, without any that lie between the keys."""
    return {row[0] // spacing: row[1:] for row in result if row[0] % spacing == 0}

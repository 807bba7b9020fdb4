"""The lines of a transcript, which say when each statement was issued, when it ended, and what it saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cases import INITIAL, PERMANENT, Statement

HEADER = "case\tconnection\tstatement\tissued\tended\toutcome\tseen"

# For each key that a statement found, these are the values of the statement's columns.
Rows = Mapping[int, Sequence[int]]


@dataclass(frozen=True)
class Reply:
    """The end of a connection's statement, at a virtual time. It has no rows if it failed."""

    connection: int
    time: int
    rows: Rows | None


def line(case: int, statement: Statement, issued: int, reply: Reply) -> str:
    """Returns the line for a statement that has ended."""
    outcome, seen = ("fails", []) if reply.rows is None else ("ok", _seen(statement, reply.rows))
    return "\t".join(
        map(str, (case, statement.connection, statement, issued, reply.time, outcome, " ".join(seen) or "-"))
    )


def _seen(statement: Statement, rows: Rows) -> list[str]:
    """Returns what the statement saw, in the order of the keys."""
    if statement.verb not in ("read", "update", "scan"):
        return []
    seen = []
    for key in range(statement.key, max(statement.key, statement.last) + 1):
        if key in PERMANENT:
            seen += [f"{key}.{column}={value}" for column, value in zip(statement.columns, rows[key], strict=True)]
        else:
            seen.append(f"{key}={'initial' if (key in rows) == (key in INITIAL) else 'changed'}")
    return seen

"""The random transactions of a case, and the syntax of their statements."""

import random
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Literal

KEYS = range(1, 7)
# These always exist, and only they are read, written and updated by key.
PERMANENT = (1, 3, 5)
INSERTED, DELETED = (2, 6), (4,)
INITIAL = tuple(sorted(PERMANENT + DELETED))
COLUMNS = ("a", "b")
LEVELS = ("read_committed", "repeatable_read", "serializable")

Verb = Literal["begin", "read", "write", "update", "scan", "insert", "delete", "commit", "abort"]

# `lock` is a read for update, and `change` is an insert or a delete.
KINDS = ("read", "scan", "lock", "write", "update", "change")
READER = (3, 2, 0, 0, 0, 0)
# A case has one style: the weights of the kinds in the first half of a transaction, and those in the second.
STYLES = (
    # Everything meets everything.
    ((4, 2, 2, 3, 3, 2), (4, 2, 2, 3, 3, 2)),
    # Locks are taken in any order, which gives deadlocks.
    ((0, 0, 2, 4, 3, 0), (1, 0, 2, 4, 3, 0)),
    # Reads come before writes, which gives write skew and upgrades.
    ((6, 3, 0, 0, 0, 0), (1, 0, 1, 5, 3, 1)),
    # Scans come before changes, which gives phantoms.
    ((1, 6, 0, 1, 0, 1), (0, 2, 0, 1, 1, 6)),
)


@dataclass(frozen=True)
class Statement:
    """One statement of one connection. It prints as in a transcript."""

    connection: int
    verb: Verb
    key: int = 0
    # The last key of a scan.
    last: int = 0
    columns: tuple[str, ...] = COLUMNS
    for_update: bool = False
    # The rest describe a transaction, and are set on its `begin`.
    will_lock: bool = False
    immediate: bool = False
    read_only: bool = False
    level: str = ""

    @property
    def locks(self) -> bool:
        """Says whether the statement writes, or locks as a write would."""
        return self.for_update or self.verb in ("write", "update", "insert", "delete")

    def __str__(self) -> str:
        match self.verb:
            case "begin":
                words = ["begin", "immediate" * self.immediate, "read_only" * self.read_only, self.level]
                return " ".join(filter(None, words))
            case "commit" | "abort":
                return self.verb
            case "scan":
                return f"scan t[{self.key}..{self.last}]"
            case _:
                column = "" if self.columns == COLUMNS else f".{self.columns[0]}"
                return f"{self.verb} t[{self.key}]{column}" + " for_update" * self.for_update


@dataclass(frozen=True)
class Dialect:
    """What a `begin` may say to an engine."""

    levels: tuple[str, ...] = ("",)
    read_only: bool = False
    immediate: bool = False


# This runs alone at the end of each case, and shows what was committed.
AUDIT = (Statement(0, "begin"), Statement(0, "scan", KEYS[0], KEYS[-1]), Statement(0, "commit"))


def draw(rng: random.Random, dialect: Dialect) -> list[list[Statement]]:
    """Returns one transaction for each connection. Only their `begin` depends on the dialect."""
    style = rng.choice(STYLES)
    keys = rng.sample(PERMANENT, rng.choice((2, 2, 3)))
    unchanged = rng.sample(INSERTED + DELETED, len(INSERTED + DELETED))
    transactions = []
    for connection in range(1, rng.choice((2, 3, 3, 4, 4)) + 1):
        halves = (READER, READER) if rng.random() < 0.15 else style
        length = rng.choice((1, 2, 2, 3, 3, 4, 4, 4))
        kinds = [rng.choices(KINDS, halves[place >= length // 2])[0] for place in range(length)]
        # Most transactions go round the keys in an order of their own, since a cycle usually needs two keys.
        order = cycle(rng.sample(keys, len(keys)) if rng.random() < 0.75 else rng.choices(keys, k=length))
        body = [_access(rng, connection, kind, next(order), unchanged) for kind in kinds]
        end = Statement(connection, "abort" if rng.random() < 0.1 else "commit")
        transactions.append([_begin(rng, connection, body, dialect), *body, end])
    return transactions


def _begin(rng: random.Random, connection: int, body: list[Statement], dialect: Dialect) -> Statement:
    """Draws a `begin`, and uses as many random numbers in one dialect as in another."""
    will_lock = any(statement.locks for statement in body)
    return Statement(
        connection,
        "begin",
        will_lock=will_lock,
        immediate=rng.random() < 0.3 and dialect.immediate,
        read_only=rng.random() < 1 / 3 and dialect.read_only and not will_lock,
        level=dialect.levels[int(rng.random() * len(dialect.levels))],
    )


def _access(rng: random.Random, connection: int, kind: str, key: int, unchanged: list[int]) -> Statement:
    """Draws a statement of this kind. A change uses up one of the unchanged keys, or is a write if none is left."""
    if kind == "scan":
        first, last = sorted(rng.choices(KEYS, k=2) if rng.random() < 0.8 else (KEYS[0], KEYS[-1]))
        return Statement(connection, "scan", first, last)
    if kind == "change" and unchanged:
        changed = unchanged.pop()
        return Statement(connection, "insert" if changed in INSERTED else "delete", changed)
    access = Statement(connection, "update", key, columns=(rng.choice("aab"),))
    if kind == "update":
        return access
    verb: Verb = "read" if kind in ("read", "lock") else "write"
    columns = COLUMNS if rng.random() < 0.3 else access.columns
    return replace(access, verb=verb, columns=columns, for_update=kind == "lock")

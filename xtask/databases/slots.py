"""The playing of one case on an engine, in slots of virtual time with at most one new statement in each."""

import random
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Protocol

import cases
from cases import Statement
from transcript import Reply, line

# The connections that an engine must have, including the one that audits.
CONNECTIONS = range(5)
# No case needs nearly this many.
MOST_SLOTS = 100


class EngineError(Exception):
    """An engine did something that a transcript cannot record."""


class Engine(Protocol):
    """A database with the table `t` and one connection for each number in `CONNECTIONS`."""

    # Slot n starts at n times this many milliseconds.
    slot: int

    def reset(self) -> None:
        """Gives the table its initial rows, and leaves no trace of earlier cases that could change an outcome."""

    def issue(self, statement: Statement, now: int) -> None:
        """Starts a statement without waiting for it."""

    def settle(self, now: int) -> list[Reply]:
        """Returns the replies of the slot that starts now, and rolls back each connection whose statement fails."""


def play(engine: Engine, dialect: cases.Dialect, seed: int, case: int) -> list[str]:
    """Returns the transcript's lines for a case, which depends only on the seed and its number."""
    rng = random.Random(f"{seed}/{case}")
    transactions = cases.draw(rng, dialect)
    engine.reset()
    slots = count(1)
    played = _interleave(engine, transactions, rng, slots) + _interleave(engine, [cases.AUDIT], rng, slots)
    return [line(case, statement, issued, reply) for issued, statement, reply in played]


def _interleave(
    engine: Engine, transactions: Sequence[Sequence[Statement]], rng: random.Random, slots: Iterable[int]
) -> list[tuple[int, Statement, Reply]]:
    """Plays transactions to their ends, and returns each statement with its time and reply, in order of issue."""
    left = {transaction[0].connection: deque(transaction) for transaction in transactions}
    outstanding: dict[int, tuple[int, Statement]] = {}
    played = []
    for slot in slots:
        if slot > MOST_SLOTS:
            raise EngineError(f"Connections {sorted(outstanding)} wait for ever.")
        now = slot * engine.slot
        if free := [connection for connection in left if left[connection] and connection not in outstanding]:
            statement = left[rng.choice(free)].popleft()
            outstanding[statement.connection] = now, statement
            engine.issue(statement, now)
        for reply in engine.settle(now):
            played.append((*outstanding.pop(reply.connection), reply))
            if reply.rows is None:
                left[reply.connection].clear()
        if not outstanding and not any(left.values()):
            break
    return sorted(played, key=lambda entry: entry[0])

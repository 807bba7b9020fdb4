"""The settling of a slot on an engine whose statements block until they have their locks."""

import select
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from cases import Statement
from slots import EngineError
from transcript import Reply, Rows

# After this many seconds of silence the engine is asked who waits. This affects only the speed.
PATIENCE = 0.0005
# The most seconds that a slot may take.
LIMIT = 60


class Aborted(Exception):
    """A statement lost a conflict, and its transaction has been rolled back."""


class Client(Protocol):
    """A connection that sends a statement and receives the reply in separate steps."""

    def fileno(self) -> int:
        """Returns the descriptor that becomes readable when there is something to receive."""

    def send(self, statement: Statement) -> None:
        """Starts a statement."""

    def receive(self) -> Rows | None:
        """Returns the statement's rows, or nothing if it has not ended. It raises `Aborted` if the statement fails."""


C = TypeVar("C", bound=Client)


class BlockingEngine(ABC, Generic[C]):
    """An engine on which a slot lasts until each statement has ended or provably waits for a lock."""

    slot = 1000

    def __init__(self, clients: Sequence[C]) -> None:
        self.clients = clients
        # These have a statement outstanding, and are in order of issue.
        self.busy: list[C] = []

    @abstractmethod
    def all_wait(self) -> bool:
        """Says whether each busy client waits for a lock, and will go on waiting until another statement is issued."""

    def issue(self, statement: Statement, now: int) -> None:
        client = self.clients[statement.connection]
        client.send(statement)
        self.busy.append(client)

    def settle(self, now: int) -> list[Reply]:
        replies = []
        deadline = time.monotonic() + LIMIT
        while self.busy:
            readable = self._readable(PATIENCE)
            # Anything that arrives while the engine is being asked makes its answer stale.
            if not readable and self.all_wait() and not self._readable(0):
                break
            if time.monotonic() > deadline:
                raise EngineError(f"The slot at {now} does not settle.")
            for client in readable:
                try:
                    if (rows := client.receive()) is None:
                        continue
                except Aborted:
                    rows = None
                self.busy.remove(client)
                replies.append(Reply(self.clients.index(client), now, rows))
        return replies

    def _readable(self, seconds: float) -> list[C]:
        return select.select(self.busy, [], [], seconds)[0]

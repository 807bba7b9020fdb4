"""What kept runs do on a design."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from utran._results import _Shown


@dataclass(frozen=True, kw_only=True)
class Replay:
    """What one kept run does. It is a single run, so it proves nothing if it violates nothing."""

    file: Path
    shows: str
    """The id of the property or of the bracket that the run was kept for."""
    applies: bool
    """False if the run may no longer test that. The misfits say why."""
    violates: tuple[str, ...]
    """The ids of the properties that the run violates."""
    misfits: tuple[str, ...]
    """What the run says and the design does not allow."""

    def __bool__(self) -> bool:
        """Whether it still applies, and violates nothing."""
        return self.applies and not self.violates


class Replays(_Shown):
    """The result of `replay`, with a `Replay` for each file."""

    def __init__(self, document: dict[str, Any], text: str) -> None:
        super().__init__(document, text)
        self._replays = [
            Replay(
                file=Path(entry["file"]),
                shows=entry["shows"],
                applies=entry["applies"],
                violates=tuple(account["property"] for account in entry["accounts"]),
                misfits=tuple(entry["misfits"]),
            )
            for entry in document["replays"]
        ]

    @property
    def complete(self) -> bool:
        """Always true, since a replay takes no search."""
        return True

    def __bool__(self) -> bool:
        """Whether each run still applies, and violates nothing."""
        return all(self)

    def __iter__(self) -> Iterator[Replay]:
        return iter(self._replays)

    def __len__(self) -> int:
        return len(self._replays)

    def _rows(self) -> list[dict[str, Any]]:
        return [asdict(replay) for replay in self]

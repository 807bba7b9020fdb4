"""The priorities that were found for a design."""

from collections.abc import Mapping
from typing import Any

from utran._results import Report, _Shown


class Priorities(_Shown):
    """A priority for each actor, with the check of the design that has them."""

    actors: Mapping[str, int]
    """The priority of each actor, from the most urgent."""
    removed: tuple[str, ...]
    """The transactions in sequences, and the compensations, whose own `priority` has to be removed."""
    kept: bool
    """Whether these are the spec's own priorities. They stay if analysis proves them, and no order that was tried."""
    proved: bool
    """Whether the check has proved every property."""
    text: str
    """The spec with these priorities."""
    report: Report
    """The check of that text."""

    def __init__(self, document: dict[str, Any], text: str) -> None:
        super().__init__(document, text)
        found = document["priorities"]
        self.actors = {entry["actor"]: entry["priority"] for entry in found["actors"]}
        self.removed = tuple(found["removed"])
        self.kept, self.proved, self.text = found["kept"], found["proved"], found["text"]
        self.report = Report(document, "")

    def __bool__(self) -> bool:
        """Whether everything holds with them. If not, other priorities may still work."""
        return bool(self.report)

    def _rows(self) -> list[dict[str, Any]]:
        return list(self.json["priorities"]["actors"])

"""Errors and warnings."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One error or warning. Its code keeps its meaning from release to release; its message may not."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    hint: str
    file: str | None
    line: int | None
    column: int | None
    xmi_id: str | None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}: " if self.file else ""
        return f"{place}{self.message} [{self.code}]; {self.hint}"


class Error(Exception):
    """Why a call has no result. `diagnostics` has the errors, and any warnings that were found with them."""

    def __init__(self, text: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(text)
        self.diagnostics = tuple(diagnostics)


class SpecError(Error):
    """There is a mistake in a spec, a model or a query."""


class UsageError(Error, ValueError):
    """The arguments of a call make no sense."""


class RunError(Error):
    """A run cannot go on, such as one whose retries never let time pass."""


class ClusterError(Error):
    """The scheduler is lost, or a worker cannot do its part."""


class SpecWarning(UserWarning):
    """There is a result, but it may not mean what its reader thinks."""


def diagnostics_in(document: dict[str, Any]) -> tuple[Diagnostic, ...]:
    fields = ["severity", "code", "message", "hint", "file", "line", "column"]
    return tuple(
        Diagnostic(**{field: found[field] for field in fields}, xmi_id=found.get("xmi:id"))
        for found in document["diagnostics"]
    )


def error_of(diagnostics: tuple[Diagnostic, ...], text: str = "") -> Error | None:
    errors = [found for found in diagnostics if found.severity == "error"]
    if not errors:
        return None
    kinds = {"usage": UsageError, "file": UsageError, "run": RunError, "cluster": ClusterError, "cancelled": Error}
    return kinds.get(errors[0].code, SpecError)(text or "\n".join(map(str, errors)), diagnostics)


def from_json(document: str, text: str) -> Error:
    """For the native module."""
    return error_of(diagnostics_in(json.loads(document)), text) or Error(text)

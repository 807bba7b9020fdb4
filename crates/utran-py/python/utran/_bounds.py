"""What is known of each worst case: the bounds that analysis has proved, and the runs that come nearest to them."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Term:
    """One part of a bound. The fields are those of the command's JSON."""

    kind: str
    """What the time is spent on, such as `work`, `preemption`, `blocking` or `restarts`."""
    actor: str | None
    item: str | None
    count: int | None
    time: float
    text: str


@dataclass(frozen=True, kw_only=True)
class Bound:
    """An upper bound on one time of an actor, which holds in every run. The fields are those of the command's JSON."""

    kind: str
    """What is bounded: `response`, `uncut_response`, `transaction`, `lock_wait`, `recovery`, `age` or `skew`."""
    actor: str
    subject: str | None
    property: str | None
    time: float | None
    """It is `None` if the analysis has no bound, and `obstacle` then says why."""
    limit: float | None
    obstacle: str | None
    terms: tuple[Term, ...]
    """Their times add up to the bound."""


@dataclass(frozen=True, kw_only=True)
class Bracket:
    """The worst case of one time lies between a run and a bound. The fields are those of the command's JSON."""

    id: str
    kind: str
    actor: str
    subject: str | None
    property: str | None
    reached: float
    """The worst-case search has found a run in which the time is this long."""
    bound: float | None
    """It is `None` if the analysis has no bound."""


def bounds_in(document: dict[str, Any]) -> tuple[Bound, ...]:
    def bound(entry: dict[str, Any]) -> Bound:
        terms = tuple(Term(**{field.name: term[field.name] for field in fields(Term)}) for term in entry["terms"])
        given = {field.name: entry[field.name] for field in fields(Bound) if field.name != "terms"}
        return Bound(**given, terms=terms)

    return tuple(map(bound, document.get("bounds", ())))


def brackets_in(document: dict[str, Any]) -> tuple[Bracket, ...]:
    return tuple(Bracket(**entry) for entry in document.get("brackets", ()))

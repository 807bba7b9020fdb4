"""How a check goes about it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypedDict

from utran._dask import Cluster

if TYPE_CHECKING:
    from distributed import Client

Method = Literal["auto", "statistical", "exhaustive", "parameterized"]


class Options(TypedDict, total=False):
    """The keywords of `check`, `query` and `sweep`. Each is the command's flag of that name.

    `confidence`, `width` and `indifference` are shares, like 0.99. `time_limit` is in seconds, and `memory_limit` in
    bytes.
    """

    method: Method | None
    runs: int | None
    max_runs: int | None
    confidence: float | None
    width: float | None
    indifference: float | None
    seed: int
    threads: int | None
    time_limit: float | None
    memory_limit: int | None


@dataclass(kw_only=True)
class Settled:
    """Every option with its value, for the native module."""

    method: Method | None = None
    runs: int | None = None
    max_runs: int | None = None
    confidence: float | None = None
    width: float | None = None
    indifference: float | None = None
    seed: int = 1
    threads: int | None = None
    time_limit: float | None = None
    memory_limit: int | None = None
    cluster: Cluster | None = None


def settle(options: Options, client: "Client | None" = None) -> Settled:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"there is no option {unknown[0]!r}; there are {', '.join(Options.__annotations__)}")
    return Settled(**options, cluster=None if client is None else Cluster(client))

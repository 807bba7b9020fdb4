"""Plays seeded random interleavings on real database engines, and writes a transcript for each engine and level.

It needs the packages in requirements.txt, and PostgreSQL and MariaDB installed. It starts servers of its own.
"""

import argparse
import signal
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import innodb
import postgresql
import single_writer
import slots
import sqlite
from cases import LEVELS, Dialect
from servers import ServerError
from transcript import HEADER


@dataclass(frozen=True)
class Subject:
    """What one transcript is about."""

    # This is told whether to lay the keys out apart.
    start: Callable[[bool], AbstractContextManager[slots.Engine]]
    dialect: Dialect


SUBJECTS = {
    f"{server}-{level}": Subject(start, Dialect(LEVELS if level == "mixed" else (level,), read_only=True))
    for server, start in (("postgresql", postgresql.engine), ("innodb", innodb.engine))
    for level in (*LEVELS, "mixed")
} | {
    "sqlite": Subject(lambda _: sqlite.engine("DELETE"), Dialect(immediate=True)),
    "sqlite_wal": Subject(lambda _: sqlite.engine("WAL"), Dialect(immediate=True)),
    "single_writer": Subject(lambda _: single_writer.engine(), Dialect()),
}


def record(subject: Subject, apart: bool, seed: int, cases: int) -> list[str]:
    """Returns the transcript's lines for the cases from 1 up to this number."""
    lines = []
    with subject.start(apart) as engine:
        for case in range(1, cases + 1):
            try:
                lines += slots.play(engine, subject.dialect, seed, case)
            except slots.EngineError as error:
                raise slots.EngineError(f"In case {case}: {error}") from error
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write each NAME.tsv")
    parser.add_argument("--cases", type=int, required=True, metavar="N", help="how many cases each transcript has")
    parser.add_argument("--seed", type=int, default=1, metavar="S", help="1 by default")
    parser.add_argument(
        "--only", nargs="+", choices=SUBJECTS, default=list(SUBJECTS), metavar="NAME", help="any of %(choices)s"
    )
    parser.add_argument(
        "--layout",
        choices=("apart", "plain"),
        default="apart",
        help="apart, the default, keeps a server's locks on pages and gaps from covering keys that were not named",
    )
    options = parser.parse_args()
    if options.cases < 1:
        parser.error("--cases must be at least 1")
    # Leaving by an exception stops the servers.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        start = time.perf_counter()
        try:
            lines = record(SUBJECTS[name], options.layout == "apart", options.seed, options.cases)
        except (ServerError, slots.EngineError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            return 1
        (options.out / f"{name}.tsv").write_text("\n".join([HEADER, *lines, ""]))
        print(
            f"{name}: {options.cases} cases, {len(lines)} statements, {time.perf_counter() - start:.1f} s", flush=True
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())

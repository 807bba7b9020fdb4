"""Runs the workload of fixtures/databases/transfers.utran with pgbench, and compares its retries and latencies.

Usage: transfers.py UTRAN [SECONDS]
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import NamedTuple

import servers

SPEC = Path(__file__).parents[2] / "fixtures/databases/transfers.utran"
LEVELS = ["repeatable_read", "serializable"]
PAUSES = [20, 28]
TOLERANCE = 0.25
ACCOUNTS = """
    CREATE TABLE {table} (id int PRIMARY KEY, balance int) WITH (fillfactor = 10);
    INSERT INTO {table} SELECT generate_series(1, 50), 0;
"""
# pgbench keeps a transaction's random numbers when it retries it, as a spec keeps its picks.
TRANSFER = r"""
\set giver random(1, 50)
\set taker (:giver + random(0, 48)) % 50 + 1
BEGIN ISOLATION LEVEL {level};
UPDATE {table} SET balance = balance - 1 WHERE id = :giver;
\sleep {pause} ms
UPDATE {table} SET balance = balance + 1 WHERE id = :taker;
\sleep {pause} ms
COMMIT;
"""


class Figures(NamedTuple):
    """The retries of a job on average, and its latencies in milliseconds."""

    retries: float
    median: float
    p99: float
    p99_9: float


def measured(server: servers.Server, level: str, pause: int, seconds: int) -> Figures:
    """Runs pgbench. It counts a latency from the time for which the job was scheduled."""
    table = f"account_{level}_{pause}"
    server.run("psql", "-X", "--quiet", script=ACCOUNTS.format(table=table))
    with tempfile.TemporaryDirectory() as name:
        script = Path(name, "transfer.sql")
        script.write_text(TRANSFER.format(table=table, level=level.replace("_", " "), pause=pause))
        load = ["--no-vacuum", "--client=32", "--rate=50", f"--time={seconds}", "--max-tries=0", "--random-seed=1"]
        server.run("pgbench", *load, f"--file={script}", "--log", f"--log-prefix={name}/jobs")
        jobs = [line.split() for log in Path(name).glob("jobs.*") for line in log.read_text().splitlines()]
    latencies = sorted(int(job[2]) / 1000 for job in jobs if job[2].isdigit())
    quantiles = (latencies[int(share * len(latencies))] for share in (0.5, 0.99, 0.999))
    return Figures(sum(int(job[-1]) for job in jobs) / len(jobs), *quantiles)


def predicted(utran: str, level: str, pause: int) -> Figures:
    """Runs the spec."""
    command = [
        utran,
        "check",
        str(SPEC),
        "--set",
        f"LEVEL={level}",
        "--set",
        f"PAUSE={pause}ms",
        "--runs",
        "200",
        "--json",
    ]
    (actor,) = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["margins"]["actors"]
    return Figures(
        actor["retries"] / actor["jobs"], *(actor["response"][key] * 1000 for key in ("p50", "p99", "p99_9"))
    )


def main(utran: str, seconds: str = "2400") -> int:
    """Prints both figures for each case, and fails if the retries or the 99th percentiles are too far apart.

    The cases run side by side, each on a table of its own. They need this long because about one job in a hundred waits
    for a deadlock to be noticed, so that the 99th percentile depends on how many deadlocks there have been.
    """
    cases = list(product(LEVELS, PAUSES))
    with servers.postgresql({"max_connections": "200"}) as server, ThreadPoolExecutor(len(cases)) as pool:
        figures = list(pool.map(lambda case: measured(server, case[0], case[1], int(seconds)), cases))
    is_near = True
    for (level, pause), real in zip(cases, figures, strict=True):
        model = predicted(utran, level, pause)
        pairs = (f"{name} {a:.4g} and {b:.4g}" for name, a, b in zip(Figures._fields, real, model, strict=True))
        print(f"{level} with pauses of {pause} ms, PostgreSQL and utran:", ", ".join(pairs))
        is_near &= abs(model.retries / real.retries - 1) <= TOLERANCE and abs(model.p99 / real.p99 - 1) <= TOLERANCE
    return 0 if is_near else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

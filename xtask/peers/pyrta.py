"""The bounds of `--method analytic` beside pyRTA's, and the time that each takes.

`cargo xtask pyrta` starts this as `pyrta.py UTRAN XTASK`. docs/reference/speed.md has the method.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib import import_module
from itertools import product
from pathlib import Path

POLICIES = ("fixed_priority", "edf", "fifo")
PREEMPTIONS = ("full", "between_operations")
# pyRTA's time is discrete, so its blocking is one tick short. With two ticks a unit, rounding up makes that good.
TICKS = 2
SETS_OF_EACH_KIND = 50
# pyRTA is timed on at most this many tasks of a set, spread evenly, and that time is scaled up.
SAMPLE = 10


@dataclass
class Task:
    period: int
    deadline: int
    jitter: int
    offset: int
    operations: list[int]


def draw(rng: random.Random, count: int, policy: str) -> list[Task]:
    """Returns tasks with log-uniform periods and a load of 50% to 90%, the most urgent first."""
    # Under FIFO a job that waits for its own predecessor gets in line later, which pyRTA does not model.
    decades = 0.05 if policy == "fifo" else 2
    load = rng.uniform(0.5, 0.9)
    weights = [rng.expovariate(1) for _ in range(count)]
    tasks = []
    for weight in weights:
        period = int(1_000_000 * 10 ** rng.uniform(0, decades))
        parts = [rng.uniform(0.3, 1) for _ in range(rng.randint(1, 3))]
        cost = period * load * weight / sum(weights)
        # Under EDF a deadline counts from the nominal release in utran, and from the real one in pyRTA.
        jitter = rng.choice([0, rng.randrange(period // 10)]) if policy == "fixed_priority" else 0
        operations = [max(1, int(cost * part / sum(parts))) for part in parts]
        tasks.append(Task(period, int(period * rng.uniform(0.7, 1.5)), jitter, rng.randrange(period), operations))
    return sorted(tasks, key=lambda task: task.deadline)


def spec(tasks: list[Task], policy: str, preemption: str) -> str:
    lines = [f"database {{ scheduling {policy}  preemption {preemption} }}"]
    for rank, task in enumerate(tasks):
        priority = f"priority {len(tasks) - rank}" if policy == "fixed_priority" else ""
        jitter = f"jitter 0..{task.jitter}" if task.jitter else ""
        steps = "  ".join(f"compute takes {time}" for time in task.operations)
        releases = f"period {task.period}  offset {task.offset}  {jitter}  queue 100"
        lines.append(
            f"transaction T{rank} {{ {releases}  deadline {task.deadline}  {priority}  begin {steps} commit }}"
        )
    return "\n".join(lines)


def ours(utran: str, xtask: str, text: str) -> tuple[list[float], float, float]:
    """Returns the bounds, the seconds that the whole command takes, and those that the analysis alone takes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tasks.utran")
        path.write_text(text)
        start = time.perf_counter()
        done = subprocess.run(
            [utran, "check", path, "--method", "analytic", "--json"], capture_output=True, check=False
        )
        seconds = time.perf_counter() - start
        alone = float(subprocess.check_output([xtask, "time-analysis", path]))
    return [bound["time"] or float("inf") for bound in json.loads(done.stdout)["bounds"]], seconds, alone


def theirs(tasks: list[Task], policy: str, preemption: str, ranks: range) -> tuple[list[float], float]:
    """Returns the bounds of these tasks from their nominal releases, and the seconds that the analysis alone takes."""
    model = import_module("response_time_analysis.model")
    analysis = import_module("response_time_analysis.analysis." + {"fixed_priority": "fp"}.get(policy, policy))
    converted = []
    for rank, task in enumerate(tasks):
        wcet = model.WCET(TICKS * sum(task.operations))
        execution = model.LimitedPreemptive(wcet, TICKS * max(task.operations), TICKS * task.operations[-1])
        converted.append(
            model.Task(
                model.PeriodicWithJitter(TICKS * task.period, TICKS * task.jitter),
                model.FullyPreemptive(wcet) if preemption == "full" else execution,
                model.Deadline(TICKS * task.deadline),
                model.Priority(len(tasks) - rank),
            )
        )
    task_set, cpu = model.taskset(*converted), model.IdealProcessor()
    start = time.perf_counter()
    if policy == "fifo":
        solutions = [analysis.rta(task_set, cpu)] * len(ranks)
    else:
        solutions = [analysis.rta(task_set, converted[rank], cpu) for rank in ranks]
    seconds = (time.perf_counter() - start) * (1 if policy == "fifo" else len(tasks) / len(ranks))
    bounds = [-(-solution.response_time_bound // TICKS) for solution in solutions]
    return [bound + tasks[rank].jitter for bound, rank in zip(bounds, ranks, strict=True)], seconds


def main() -> int:
    utran, xtask = sys.argv[1:]
    rng = random.Random(1)
    looser = tighter = compared = 0
    print("policy          preemption          tasks   command  analysis     pyRTA")
    for policy, preemption in product(POLICIES, PREEMPTIONS):
        for count in [rng.randint(2, 12) for _ in range(SETS_OF_EACH_KIND)] + [100, 1000]:
            tasks = draw(rng, count, policy)
            ranks = range(count // SAMPLE // 2, count, count // SAMPLE) if count >= 100 else range(count)
            bounds, seconds, alone = ours(utran, xtask, spec(tasks, policy, preemption))
            # Under EDF, pyRTA takes minutes for each task of the largest set.
            ranks = range(0) if policy == "edf" and count > 100 else ranks
            others, their_seconds = theirs(tasks, policy, preemption, ranks) if ranks else ([], float("nan"))
            for rank, other in zip(ranks, others, strict=True):
                compared += 1
                tighter += bounds[rank] < other
                if bounds[rank] > other:
                    looser += 1
                    print(f"T{rank} gets {bounds[rank]}, not {other}, in:\n{spec(tasks, policy, preemption)[:2000]}")
            if count >= 100:
                print(f"{policy:16}{preemption:20}{count:5}{seconds:9.3f}s{alone:9.4f}s{their_seconds:9.4f}s")
    print(f"Of {compared} bounds, {tighter} are tighter than pyRTA's and {looser} are looser.")
    return int(looser > 0)


if __name__ == "__main__":
    sys.exit(main())

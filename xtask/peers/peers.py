"""Steps a second of utran, momba, stormpy and SCAN on one model. docs/reference/speed.md has the method.

`cargo xtask peers` starts this as `peers.py UTRAN DIRECTORY`, and the models are left in that directory.
"""

import csv
import gzip
import json
import math
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, Protocol

import ring

FACTOR = 100
ROUNDS = 5
# The least CPU time between a short job and one that is twice as long. The long job is `LONG` short ones.
SECONDS = 0.25
LONG = 5
SAMPLE_RUNS, SAMPLE_STEPS = 300, 100


class Failure(Exception):
    """A tool is missing, refuses the model, or does not simulate what it should."""


class Simulator(Protocol):
    version: str

    def job(self, steps: int) -> int:
        """Takes about so many steps while it watches the property, and says how many it took."""

    def sample(self) -> list[int]:
        """The number of set bits after `SAMPLE_STEPS`, in each of `SAMPLE_RUNS`."""


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def output(*command: str | Path, directory: str | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    except OSError as error:
        raise Failure(f"cannot run `{command[0]}`: {error.strerror}") from error
    message = " ".join((done.stderr or done.stdout).split())
    require(done.returncode == 0, f"`{command[0]}` ended with {done.returncode}: {message}")
    return done.stdout


class Utran:
    RUNS = 20

    def __init__(self, command: str, directory: Path) -> None:
        self.command, self.model = command, directory / "ring.xml"
        self.model.write_text(ring.uppaal())
        self.version = output(command, "--version").split()[-1]

    def query(self, query: str, runs: int) -> Any:
        report = output(self.command, "query", self.model, query, "--runs", str(runs), "--threads", "1", "--json")
        return json.loads(report)["results"][0]

    def job(self, steps: int) -> int:
        time = math.ceil(steps / self.RUNS / ring.FLIPS_A_TIME_UNIT)
        result = self.query(f"Pr[<={time}](<> forall (i : id_t) !b[i])", self.RUNS)
        require(result["count"] == 0, "all bits came to be clear")
        taken: int = result["steps"]
        rate = taken / self.RUNS / time
        require(time < 1000 or abs(rate / ring.FLIPS_A_TIME_UNIT - 1) < 0.02, f"{rate:.1f} steps a time unit")
        return taken

    def sample(self) -> list[int]:
        result = self.query(f"simulate [#<={SAMPLE_STEPS}] {{sum (i : id_t) b[i]}}", SAMPLE_RUNS)
        return [round(trajectory["points"][-1][1]) for trajectory in result["trajectories"]]


class Momba:
    """Steps through the objects of the native engine, without the Python classes that momba wraps them in."""

    def __init__(self, merged: bool) -> None:
        network = import_module("momba.jani").load_model(ring.jani(merged))
        explorer = import_module("momba.engine").Explorer.new_discrete_time(network)
        expressions = import_module("momba.model.expressions")
        self.version = metadata.version("momba")
        self.start = next(iter(explorer.initial_states))._state
        self.bits = [explorer.compile_global_expression(expressions.name(f"b{i}"))._compiled for i in range(ring.SIZE)]

        def any_set(start: int, end: int) -> Any:
            middle = (start + end) // 2
            if start == middle:
                return expressions.name(f"b{start}")
            return expressions.logic_or(any_set(start, middle), any_set(middle, end))

        self.any_set = explorer.compile_global_expression(any_set(0, ring.SIZE))._compiled

    def run(self, steps: int) -> Any:
        state, any_set, choice = self.start, self.any_set.evaluate, random.choice
        for _ in range(steps):
            state = choice(state.transitions()).destinations()[0].successor()
            if not any_set(state):
                raise Failure("all bits came to be clear")
        return state

    def job(self, steps: int) -> int:
        self.run(steps)
        return steps

    def sample(self) -> list[int]:
        states = (self.run(SAMPLE_STEPS) for _ in range(SAMPLE_RUNS))
        return [sum(bit.evaluate(state) for bit in self.bits) for state in states]


class Stormpy:
    """Steps the native program simulator, since stormpy's own `step` also renders each state as JSON."""

    def __init__(self, merged: bool, directory: Path) -> None:
        stormpy = import_module("stormpy")
        self.version = metadata.version("stormpy")
        model = directory / ("merged.prism" if merged else "ring.prism")
        model.write_text(ring.prism(merged))
        self.simulator = import_module("stormpy.simulator").create_simulator(stormpy.parse_prism_program(str(model)))
        self.engine = self.simulator._engine

    def job(self, steps: int) -> int:
        self.engine.reset_to_initial()
        step, labels = self.engine.step, self.engine.get_current_state_labelling
        for _ in range(steps):
            step(0)
            if labels():
                raise Failure("all bits came to be clear")
        return steps

    def sample(self) -> list[int]:
        def run() -> int:
            self.job(SAMPLE_STEPS)
            return sum(json.loads(str(self.engine.get_state_as_json())).values())

        return [run() for _ in range(SAMPLE_RUNS)]


class Scan:
    """It has no bound on a run, so the model counts its flips."""

    def __init__(self, merged: bool, directory: Path) -> None:
        self.merged, self.model = merged, directory / ("merged.jani" if merged else "ring.jani")
        self.version = output("scan", "--version").split()[-1]

    def job(self, steps: int) -> int:
        self.model.write_text(ring.jani(self.merged, steps))
        one_run = ["--confidence", "0.01", "--precision", "0.99"]
        report = json.loads(output("scan", self.model, "verify", "--all", "--single-thread", "--json", *one_run))
        require(report["failures"] == 0, "a run ended early")
        return steps * int(report["runs"])

    def sample(self) -> list[int]:
        def last(trace: Path) -> int:
            with gzip.open(trace, "rt") as file:
                *_, row = csv.reader(file)
            require(row[-1] == str(SAMPLE_STEPS), "a run ended early")
            return row.count("true")

        self.model.write_text(ring.jani(self.merged, SAMPLE_STEPS))
        with tempfile.TemporaryDirectory() as traces:
            output("scan", self.model, "trace", "--single-thread", "--traces", str(SAMPLE_RUNS), directory=traces)
            return [last(trace) for trace in Path(traces).rglob("*.gz")]


def cpu_time() -> float:
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@dataclass
class Entry:
    name: str
    form: str
    simulator: Simulator
    sample: list[int]
    short: int = 500
    rates: list[float] = field(default_factory=list)

    def difference(self, times: int) -> tuple[int, float]:
        """The steps and seconds that a job so many times as long adds to a short one."""
        start = cpu_time()
        short = self.simulator.job(self.short)
        middle = cpu_time()
        long = self.simulator.job(times * self.short)
        return long - short, (cpu_time() - middle) - (middle - start)

    def calibrate(self) -> None:
        # Twice, lest noise in the time to load should pass for work.
        while self.difference(2)[1] < SECONDS or self.difference(2)[1] < SECONDS:
            self.short *= 2

    def measure(self) -> None:
        steps, seconds = self.difference(LONG)
        self.rates.append(steps / seconds)

    def rate(self) -> float:
        return statistics.median(self.rates)


def mean(sample: list[int]) -> tuple[float, float]:
    """With its standard error."""
    return statistics.mean(sample), statistics.stdev(sample) / math.sqrt(len(sample))


def prepare(name: str, form: str, load: Callable[[], Simulator]) -> Entry | None:
    try:
        simulator = load()
        entry = Entry(name, form, simulator, simulator.sample())
        entry.calibrate()
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # noqa: BLE001 (a panic in momba's engine is no `Exception`)
        print(f"{name} ({form}) is left out: {error or type(error).__name__}", flush=True)
        return None
    return entry


def main(command: str, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    forms = {False: f"{ring.SIZE} automata", True: "1 automaton"}
    utran = prepare("utran", forms[False], partial(Utran, command, directory))
    if utran is None:
        raise Failure("build utran with `cargo build --release`, or name it in UTRAN")
    loaders: dict[str, Callable[[bool], Simulator]] = {
        "momba": Momba,
        "stormpy": partial(Stormpy, directory=directory),
        "SCAN": partial(Scan, directory=directory),
    }
    prepared = (prepare(name, forms[key], partial(load, key)) for name, load in loaders.items() for key in forms)
    peers = [peer for peer in prepared if peer]
    require(any(peer.form == utran.form for peer in peers), "there is no peer to compare with")
    entries = [utran, *peers]
    # Each round measures everything, so that a slow spell of the machine falls on all.
    for _ in range(ROUNDS):
        for entry in entries:
            entry.measure()

    generator = random.Random(1)
    expected, expected_error = mean([ring.reference(SAMPLE_STEPS, generator) for _ in range(10_000)])
    strays = []
    print(f"{'':31}{'steps/s':>12}{'least':>12}{'most':>12}{'factor':>9}   set after {SAMPLE_STEPS} steps")
    for entry in entries:
        bits, error = mean(entry.sample)
        if len(entry.sample) != SAMPLE_RUNS or abs(bits - expected) > 4 * math.hypot(error, expected_error):
            strays.append(f"{entry.name} ({entry.form})")
        title = f"{entry.name} {entry.simulator.version}"
        rates = "".join(f"{rate:12,.0f}" for rate in [entry.rate(), min(entry.rates), max(entry.rates)])
        print(f"{title:18}{entry.form:13}{rates}{utran.rate() / entry.rate():9,.0f}   {bits:.1f} ± {error:.1f}")
    print(f"{'by the definition':79}{expected:.1f}")
    require(not strays, f"not the same process as the definition: {', '.join(strays)}")

    fastest = max((peer for peer in peers if peer.form == utran.form), key=Entry.rate)
    factor = utran.rate() / fastest.rate()
    names = ", ".join(dict.fromkeys(peer.name for peer in peers))
    print(f"utran is {factor:.1f} times as fast as {fastest.name}, the fastest of {names} on {utran.form}")
    require(factor >= FACTOR, f"that is short of {FACTOR}")


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]).resolve())
    except Failure as failure:
        sys.exit(str(failure))

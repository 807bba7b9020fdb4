import doctest
import inspect
import os
import pickle
import signal
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest
import utran
from conftest import printed

COIN = "const LIMIT = 9  transaction T { deadline LIMIT  begin  compute takes 0..10  commit }"


def test_a_check_finds_the_known_probability():
    report = utran.check(utran.loads(COIN), width=0.02)
    assert report["deadline/T"].low < 0.1 < report["deadline/T"].high
    assert report.verdict == "violated" and not report and not report["deadline/T"]
    assert utran.check(utran.loads(COIN, set={"LIMIT": 10}), method="exhaustive")


def test_a_bound_has_its_terms():
    spec = utran.loads("""database { preemption full }
        transaction Fast { period 5  priority 2  begin  compute takes 1  commit }
        transaction Slow { period 50  deadline 9  priority 1  begin  compute takes 6  commit }""")
    report = utran.check(spec, method="analytic")
    bound = next(bound for bound in report.bounds if bound.property == "deadline/Slow")
    assert (bound.kind, bound.actor, bound.time, bound.limit) == ("response", "Slow", 8, 9)
    assert [(term.kind, term.actor, term.count, term.time) for term in bound.terms] == [
        ("work", None, None, 6),
        ("preemption", "Fast", 2, 2),
    ]
    assert report and report["deadline/Slow"].method == "analytic"
    assert utran.check(spec, runs=5).bounds == ()


def test_a_worst_case_is_bracketed_kept_and_replayed(tmp_path):
    report = utran.check(utran.loads(COIN, set={"LIMIT": 9.999}), method="worst-case", keep=tmp_path / "runs")
    assert report["deadline/T"].method == "worst-case"
    assert [(it.id, it.reached, it.bound) for it in report.brackets] == [("response/T", 10, 10)]
    assert report.kept == {"deadline/T": tmp_path / "runs/deadline-T.run"}

    [still] = replays = utran.replay(utran.loads(COIN), tmp_path / "runs")
    assert (still.file, still.violates) == (report.kept["deadline/T"], ("deadline/T",)) and not replays
    assert utran.replay(utran.loads(COIN, set={"LIMIT": 10}), still.file)
    assert not utran.replay(utran.loads(COIN.replace(" T ", " U "), set={"LIMIT": 10}), still.file)
    with pytest.raises(utran.SpecError, match="no kept run"):
        utran.replay(utran.loads(COIN), "fixtures/tank.utran")


def test_priorities_are_found_and_checked():
    found = utran.assign_priorities("fixtures/long-deadlines.utran")
    assert found and found.proved and found.actors == {"B": 2, "A": 1} and utran.check(utran.loads(found.text))
    assert found.json == printed("tune", "fixtures/long-deadlines.utran", "--priorities")
    assert not utran.assign_priorities(utran.loads(COIN))
    with pytest.raises(utran.UsageError, match="edf"):
        utran.assign_priorities(utran.loads(COIN, set={"scheduling": "edf"}))


def test_results_are_those_of_the_command():
    spec = utran.load("fixtures/ledger.utran", set={"CC": "wait_50"}, horizon="1s", patterns="fixtures/patterns")
    flags = ["--patterns=fixtures/patterns", "--horizon=1s", "--set=CC=wait_50", "--runs=200", "--seed=5"]
    assert utran.check(spec, runs=200, seed=5).json == printed("check", "fixtures/ledger.utran", *flags)
    path = Path("fixtures/xmi/boiler-papyrus.uml")
    assert utran.compile(path, "symbolic") == printed("compile", path, "--target", "symbolic")["xml"]
    assert utran.compile(path, listing=True) == printed("compile", path, "--listing")["text"]


def test_queries_take_a_file_or_a_spec():
    lamp = utran.query("fixtures/stored/lamp.xml", "Pr[<=100](<> Lamp.Off)", "A[] Lamp.On", runs=5000)
    assert lamp.results[0].low < 0.632 < lamp.results[0].high and lamp.results[1].verdict == "violated"
    miss = utran.query(utran.loads(COIN), "deadline/T", runs=5000)["deadline/T"]
    assert miss.low < 0.1 < miss.high
    with pytest.raises(utran.SpecError, match="Lamb"):
        utran.query("fixtures/stored/lamp.xml", "A[] Lamb.On")


def test_a_sweep_becomes_a_frame():
    points = utran.sweep(utran.loads(COIN), {"LIMIT": [1e-5, 10], "cpus": "0,1"}, runs=100)
    assert [bool(point) for point in points] == [False, False, False, True]
    assert isinstance(points[0].error, utran.SpecError) and points[0].report is None
    frame = points.to_frame()
    assert frame[frame.id == "deadline/T"].set_index("LIMIT")["count"].to_dict() == {"0.00001": 100, "10": 0}
    assert len(utran.sweep(utran.loads(COIN), {"read_locks": None}, runs=1)) == 3


def test_names_stay_text_in_a_notebook():
    report = utran.check(utran.loads(COIN.replace(" T ", ' "<b>&" ')), runs=100)
    page = ElementTree.fromstring(f"<div>{report._repr_html_()}</div>")
    assert page.find(".//td").text == "deadline/<b>&" and page.find(".//b") is None


def test_each_kind_of_failure_has_its_exception():
    with pytest.raises(utran.SpecError, match="unknown") as raised:
        utran.loads("data x\ntransaction T { begin read y commit }")
    first = pickle.loads(pickle.dumps(raised.value)).diagnostics[0]
    assert (first.code, first.line, first.column) == ("unknown-name", 2, 28)

    endless = """database { concurrency no_wait  cpus 2 }  data x
        transaction A { begin  write x takes 2  commit }
        transaction B { offset 1  on_abort rollback then retry  begin  write x  commit }"""
    for kind, call in [
        (utran.RunError, lambda: utran.check(utran.loads(endless), runs=1)),
        (utran.UsageError, lambda: utran.check(utran.loads(COIN), confidence=99)),
        (utran.UsageError, lambda: utran.check(utran.loads(COIN), runs=-1)),
        (TypeError, lambda: utran.check(utran.loads(COIN), runs=True)),
        (TypeError, lambda: bool(utran.check(utran.loads(COIN), runs=1e2)["aborts/T"])),
        (ValueError, lambda: utran.check(utran.loads(COIN), method="guess")),
        (TypeError, lambda: utran.check(utran.loads(COIN), run=5)),
        (FileNotFoundError, lambda: utran.load("no such.utran")),
    ]:
        with pytest.raises(kind):
            call()
    with pytest.warns(utran.SpecWarning, match="refresh"):
        utran.check("fixtures/tank.utran", runs=1)


def test_other_threads_go_on_and_ctrl_c_stops_it():
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer is a Python thread, so it fires only if the check has let go of the GIL. Else this never ends.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        utran.check(utran.loads(COIN), runs=10**12)


def test_a_check_that_is_cut_short_does_not_hold():
    report = utran.check(utran.loads(COIN, set={"LIMIT": 10}), runs=10**12, time_limit=0.1)
    assert report.verdict == "undecided" and not report


def test_neither_does_a_sweep():
    points = utran.sweep(utran.loads(COIN), {"LIMIT": [10, 1]}, method="exhaustive", time_limit=0)
    assert len(points) == 2 and not points.complete and not all(points)


def test_a_spec_keeps_its_measured_times(tmp_path):
    (tmp_path / "times.csv").write_text("work\n10\n")
    (tmp_path / "t.utran").write_text(COIN.replace("0..10", 'measured("times.csv", "work")'))
    spec = utran.load(tmp_path / "t.utran")
    (tmp_path / "times.csv").write_text("work\n1\n")
    assert not any(utran.sweep(spec, {"cpus": [1]}, runs=10)) and utran.check(tmp_path / "t.utran", runs=10)


def test_the_examples_run():
    for results in [doctest.testmod(utran), doctest.testfile("docs/guide/python.md", module_relative=False)]:
        assert results.attempted > 0 and results.failed == 0


def test_no_name_is_lost():
    def members(thing):
        if inspect.isfunction(thing):
            return inspect.signature(thing).parameters
        own = [base for base in thing.__mro__ if base.__module__.startswith("utran")]
        return [name for base in own for name in [*inspect.get_annotations(base), *vars(base)]]

    present = {f"{name} {it}" for name in utran.__all__ for it in members(getattr(utran, name)) if it[0] != "_"}
    assert present | set(utran.__all__) == set(Path(__file__).with_name("surface.txt").read_text().splitlines())

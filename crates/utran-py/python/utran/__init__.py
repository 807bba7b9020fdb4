"""Check atomicity, isolation, deadlines and data freshness in the design of a real-time database system.

>>> import utran
>>> spec = utran.loads("transaction Control { deadline 9ms  begin  compute takes 1ms..10ms  commit }")
>>> utran.check(spec, runs=1000)["deadline/Control"].verdict
'violated'
"""

from utran._bounds import Bound, Bracket, Term
from utran._calls import Spec, assign_priorities, check, compile, load, loads, query, replay, sweep
from utran._errors import ClusterError, Diagnostic, Error, RunError, SpecError, SpecWarning, UsageError
from utran._native import VERSION
from utran._options import Options
from utran._priorities import Priorities
from utran._replays import Replay, Replays
from utran._results import Point, Report, Result, Sweep

__version__ = VERSION

__all__ = [
    "Bound",
    "Bracket",
    "ClusterError",
    "Diagnostic",
    "Error",
    "Options",
    "Point",
    "Priorities",
    "Replay",
    "Replays",
    "Report",
    "Result",
    "RunError",
    "Spec",
    "SpecError",
    "SpecWarning",
    "Sweep",
    "Term",
    "UsageError",
    "assign_priorities",
    "check",
    "compile",
    "load",
    "loads",
    "query",
    "replay",
    "sweep",
]

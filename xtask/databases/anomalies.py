"""Runs exported SQL scripts on the real databases, by the command in each script, and checks what its comments promise.

Usage: anomalies.py UTRAN
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import servers

FIXTURES = Path(__file__).parents[2] / "fixtures"
# Each case is a spec, its constants and a property that it violates.
POSTGRESQL = [
    ("smallbank.utran", "LEVEL=read_committed", "isolation/G-single"),
    ("smallbank.utran", "LEVEL=repeatable_read", "isolation/G2-item"),
    ("tpcc.utran", "LEVEL=read_committed", "isolation/G2"),
    ("databases/phantom-skew.utran", "LEVEL=repeatable_read", "isolation/G2"),
    ("databases/write-skew.utran", "LEVEL=serializable", "completion/B"),
]
INNODB = [("databases/lost-update.utran", "CC=innodb LEVEL=repeatable_read", "isolation/G-single")]
SQLITE = [("databases/write-skew.utran", f"CC={protocol}", "completion/B") for protocol in ("sqlite", "sqlite_wal")]


def exported(utran: str, spec: str, constants: str, violated: str) -> str:
    """Returns the script for one violation."""
    settings = [word for constant in constants.split() for word in ("--set", constant)]
    check = subprocess.run([utran, "check", FIXTURES / spec, *settings, "--json"], capture_output=True, check=False)
    (script,) = (account["sql"] for account in json.loads(check.stdout)["accounts"] if account["property"] == violated)
    return str(script)


def played(script: str, environment: Mapping[str, str], clients: Mapping[str, str]) -> list[str]:
    """Runs the script's own command, with these words for its client, and returns the lines that come out."""
    (command,) = re.findall(r"^--   (awk .*) FILE$", script, re.MULTILINE)
    for usual, here in clients.items():
        command = command.replace(usual, here)
    with tempfile.TemporaryDirectory() as folder:
        shell = ["sh", "-c", f"{command} 2>&1"]
        return subprocess.check_output(shell, input=script, text=True, cwd=folder, env=environment).splitlines()


def keeps_its_promise(script: str, output: list[str]) -> bool:
    """Says whether as many statements have failed as it says, and its reads have returned the writers that it names."""
    failures = sum(bool(re.search("error", line, re.IGNORECASE)) for line in output)
    promised = []
    for seen in re.findall(r"^/\* \d+ \*/ .* -- .*sees (.*)$", script, re.MULTILINE):
        rows = re.findall(r"([^ .;]+)[^=;]* = (\d+)", seen)
        promised += [number for _, number in dict.fromkeys(rows)]
    # A scan returns its keys before its values, and the values of one row may have several writers.
    rows_returned = [re.findall(r"\d+", line) for line in output if re.fullmatch(r"[\s|\d]*\d[\s|\d]*", line)]
    returned = iter(number for row in rows_returned for number in row)
    return failures == script.count("fails\n") and all(number in returned for number in promised)


def check(
    utran: str, cases: list[tuple[str, str, str]], environment: Mapping[str, str], clients: Mapping[str, str]
) -> bool:
    """Plays each case, and shows the output of one that goes wrong."""
    results = []
    for case in cases:
        script = exported(utran, *case)
        output = played(script, environment, clients)
        results.append(keeps_its_promise(script, output))
        print(*case, "is reproduced" if results[-1] else "\n".join(["is not reproduced:", script, *output]))
    return all(results)


def main(utran: str) -> int:
    """Plays all cases, each on its database."""
    with servers.postgresql() as server:
        psql = " ".join(server.command("psql"))
        results = [check(utran, POSTGRESQL, server.environment, {"psql": psql})]
    with servers.mariadb() as server:
        clients = {" test #": " #", "mysql": " ".join(server.command("mariadb"))}
        results.append(check(utran, INNODB, server.environment, clients))
    results.append(check(utran, SQLITE, os.environ, {}))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

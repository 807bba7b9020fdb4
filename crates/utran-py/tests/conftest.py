import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
COMMAND = [sys.executable, "-m", "utran"]


@pytest.fixture(autouse=True)
def at_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


def printed(*words):
    return json.loads(
        subprocess.run([*COMMAND, *map(str, words), "--json"], capture_output=True, check=False, input=b"").stdout
    )

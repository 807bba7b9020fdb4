"""The `utran` command."""

import signal
import sys

from utran import _native


def main() -> int:
    # The command deals with Ctrl-C itself, as it does without Python.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["utran", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

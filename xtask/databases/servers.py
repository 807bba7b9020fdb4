"""Throwaway PostgreSQL and MariaDB servers, each in a temporary folder and reached only by a Unix socket there.

Neither server flushes to disk. This module needs no database driver.
"""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The longest that a server may take to start or to stop.
SECONDS = 60
PORT = 5432


class ServerError(Exception):
    """A server is not installed, or does not start."""


@dataclass(frozen=True)
class Server:
    """A running server with an empty database, and what a client needs to reach it."""

    folder: Path
    socket: Path
    user: str
    database: str
    pid: int
    # The folder with the server's command-line clients.
    programs: Path
    # These come directly after the name of a client.
    arguments: tuple[str, ...]
    # This is the whole environment of a client.
    environment: Mapping[str, str]

    def command(self, client: str, *arguments: str) -> list[str]:
        """Returns the command line of a client such as `psql`, `pgbench` or `mariadb`, to be run in `environment`."""
        return [str(self.programs / client), *self.arguments, *arguments]

    def run(self, client: str, *arguments: str, script: str = "") -> str:
        """Runs a client with the script as its input, and returns its output. It raises an error on failure."""
        return subprocess.check_output(self.command(client, *arguments), input=script, env=self.environment, text=True)


@contextmanager
def postgresql(settings: Mapping[str, str] | None = None) -> Iterator[Server]:
    """Runs PostgreSQL with these extra settings, and stops and removes it afterwards."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    programs = _find("initdb", installed).resolve().parent
    with _folder("postgresql") as folder:
        data = folder / "data"
        _prepare([programs / "initdb", "--no-sync", "--no-locale", "--auth=trust", "--username=utran", data], folder)
        chosen = {"fsync": "off", "full_page_writes": "off", **(settings or {})}
        chosen |= {"listen_addresses": "", "unix_socket_directories": str(folder), "port": str(PORT)}
        options = [f"--{name}={value}" for name, value in chosen.items()]
        # SIGQUIT asks for an immediate shutdown, which waits neither for clients nor for a checkpoint.
        with _running([programs / "postgres", "-D", data, *options], folder, signal.SIGQUIT) as process:
            address = {"PGHOST": str(folder), "PGPORT": str(PORT), "PGUSER": "utran", "PGDATABASE": "postgres"}
            socket = folder / f".s.PGSQL.{PORT}"
            server = Server(folder, socket, "utran", "postgres", process.pid, programs, (), _environment() | address)
            _await(server, process, server.command("pg_isready"))
            yield server


@contextmanager
def mariadb(settings: Mapping[str, str] | None = None) -> Iterator[Server]:
    """Runs MariaDB with these extra settings, and stops and removes it afterwards."""
    daemon, programs = _find("mariadbd", [Path("/usr/sbin")]), _find("mariadb", []).parent
    with _folder("mariadb") as folder:
        socket = folder / "socket"
        common = ["--no-defaults", f"--datadir={folder / 'data'}", f"--tmpdir={folder}"]
        accounts = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        _prepare([_find("mariadb-install-db", []), *common, *accounts], folder)
        chosen = {"innodb_flush_log_at_trx_commit": "0", "innodb_flush_method": "nosync", "debug_no_sync": "on"}
        chosen |= {**(settings or {}), "skip_networking": "on", "socket": str(socket)}
        options = [f"--{name}={value}" for name, value in chosen.items()]
        # The data is thrown away, so there is no need for an orderly shutdown.
        with _running([daemon, *common, *options], folder, signal.SIGKILL) as process:
            address = ("--no-defaults", "--protocol=socket", f"--socket={socket}", "--user=root")
            server = Server(
                folder, socket, "root", "utran", process.pid, programs, (*address, "--database=utran"), _environment()
            )
            _await(server, process, [str(programs / "mariadb"), *address, "--execute=CREATE DATABASE utran"])
            yield server


def _find(program: str, folders: list[Path]) -> Path:
    """Returns a program from the search path, or else from these folders."""
    found = shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), *map(str, folders)]))
    if found is None:
        raise ServerError(f"`{program}` is not installed. Debian's packages are `postgresql` and `mariadb-server`.")
    return Path(found)


def _environment() -> dict[str, str]:
    """Returns this process's environment without the variables that could lead a client to another server."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("PG", "MYSQL_", "MARIADB_"))}


def _owner() -> pwd.struct_passwd | None:
    """Returns the user that a server runs as, if that is not the current one. The servers refuse to run as root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def _as_owner(folder: Path) -> dict[str, Any]:
    """Returns the options of `subprocess` for a program that works on the server's files."""
    owner = _owner()
    identity = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []} if owner else {}
    return {"cwd": folder, "env": _environment(), "stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT, **identity}


@contextmanager
def _folder(name: str) -> Iterator[Path]:
    """Makes a folder that only the server's user and root can enter, since the servers ask for no password."""
    with tempfile.TemporaryDirectory(prefix=f"utran-{name}-") as folder:
        if owner := _owner():
            os.chown(folder, owner.pw_uid, owner.pw_gid)
        yield Path(folder)


def _prepare(command: list[str | Path], folder: Path) -> None:
    """Runs the program that makes a server's files."""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, **_as_owner(folder))
    if done.returncode != 0:
        raise ServerError(f"`{command[0]}` failed:\n{done.stdout}")


@contextmanager
def _running(command: list[str | Path], folder: Path, stop: signal.Signals) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server in a process group of its own, and ends it with the given signal."""
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, start_new_session=True, **_as_owner(folder))
    try:
        yield process
    finally:
        process.send_signal(stop)
        try:
            process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _await(server: Server, process: subprocess.Popen[bytes], probe: list[str]) -> None:
    """Repeats a command until the server lets it succeed."""
    deadline = time.monotonic() + SECONDS
    while subprocess.run(probe, env=server.environment, capture_output=True, check=False).returncode != 0:
        if process.poll() is not None or time.monotonic() > deadline:
            raise ServerError(f"The server did not start:\n{(server.folder / 'log').read_text(errors='replace')}")
        time.sleep(0.05)

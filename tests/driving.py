"""Use a workspace as a person would: through the `workbench` program."""

import json
import os
import pty
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from workbench.history.database import History

PROGRAM = [sys.executable, "-P", "-m", "workbench"]


def wait_until(condition, seconds=120):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def descendants(ask):
    """Each living descendant of this process, and what `ask` says of it. Any may end meanwhile."""
    found = {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.status() != "zombie":
                found[process] = ask(process)
    return found


@dataclass
class Workspace:
    path: Path

    def start(self, *arguments):
        return subprocess.Popen(
            [*PROGRAM, *map(str, arguments)],
            cwd=self.path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def call(self, *arguments, ok=True):
        process = self.start(*arguments)
        stdout, stderr = process.communicate()
        assert (process.returncode == 0) == ok, stdout + stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def refusal(self, *arguments):
        """The error of a command that must fail, in a line or two and with no traceback."""
        result = self.call(*arguments, ok=False)
        assert not result.stdout
        assert 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
        return result.stderr

    def write(self, name, text):
        (self.path / name).write_text(text, encoding="utf-8")
        return name

    def wait_for(self, run, status, **wanted):
        def reached():
            shown = self.json("show", run)
            holds = all(test(shown[key]) for key, test in wanted.items())
            return shown["status"] == status and holds and shown

        return wait_until(reached)

    def rows(self, sql):
        """Read without starting a program, which is quick enough to poll."""
        with History(self.path) as history:
            return history.read(sql)

    def states(self):
        return [status for (status,) in self.rows("SELECT status FROM runs ORDER BY id")]

    def reaches(self, states):
        wait_until(lambda: self.states() == states.split())

    def has_walked(self, run_id, step):
        reached = f"SELECT 1 FROM metrics WHERE run_id = {run_id} AND step = {step}"
        wait_until(lambda: self.rows(reached))

    def processes(self):
        """The workers and runs of this workspace."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = any(word.startswith("workbench") for word in process.cmdline()[1:7])
                if ours and process.cwd() == str(self.path):
                    found.append(process)
        return found

    def kill_all(self):
        while found := self.processes():
            for process in found:
                with suppress(psutil.Error):
                    process.kill()


@dataclass
class Terminal:
    process: subprocess.Popen
    descriptor: int
    drawn: bytearray

    def read_to_the_end(self):
        with suppress(OSError):
            while data := os.read(self.descriptor, 1 << 16):
                self.drawn.extend(data)

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def sees(self, text):
        wait_until(lambda: text.encode() in self.drawn or self.process.poll() is not None)
        assert self.process.poll() is None, self.drawn[-2000:].decode(errors="replace")


@contextmanager
def on_terminal(command=None):
    """The TUI of the current folder, or another command, on a terminal of its own."""
    ours, its = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "50"}
    process = subprocess.Popen(
        command or PROGRAM, stdin=its, stdout=its, stderr=its, env=environment
    )
    os.close(its)
    terminal = Terminal(process, ours, bytearray())
    reader = threading.Thread(target=terminal.read_to_the_end)
    reader.start()
    try:
        yield terminal
    finally:
        process.kill()
        process.wait()
        reader.join()
        os.close(ours)

"""The TUI on a 200×50 pseudo-terminal."""

import atexit
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from _timing import WORKBENCH, environment

IDLE_SECONDS = 20
UP, DOWN, PAGE_UP, PAGE_DOWN, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[5~", "\x1b[6~", "\x1b[27u"
HOME, DELETE, CLEAR = "\x1b[H", "\x1b[3~", "\x15"
BRAILLE = re.compile(b"\xe2[\xa0-\xa3]")


class Terminal:
    def __init__(self, folder: Path) -> None:
        self.fd, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        variables = environment(folder) | {"TERM": "xterm", "COLORTERM": "truecolor"}
        self.received = bytearray()
        self.started = time.perf_counter()
        self.child = subprocess.Popen(
            [WORKBENCH], stdin=theirs, stdout=theirs, stderr=theirs, env=variables
        )
        os.close(theirs)
        atexit.register(self.child.kill)
        self.process = psutil.Process(self.child.pid)

    def read(self, seconds: float) -> bytes:
        more = os.read(self.fd, 1 << 20) if select.select([self.fd], [], [], seconds)[0] else b""
        self.received += more
        return more

    def wait_for(self, text: str) -> float:
        seen = b""
        while not seen or text.encode() not in seen:
            if not (more := self.read(30)):
                raise TimeoutError(f"the TUI never showed {text or 'an answer'!r}")
            seen += more
        return time.perf_counter()

    def settle(self, seconds: float = 0.3) -> None:
        while self.read(seconds):
            pass

    def type(self, keys: str) -> None:
        os.write(self.fd, keys.encode())
        self.settle(0.2)

    def redraw(self, key: str) -> float:
        """Milliseconds until the last piece of a plot that follows the key."""
        self.settle()
        sent = last = time.perf_counter()
        os.write(self.fd, key.encode())
        while more := self.read(0.5):
            last = time.perf_counter() if BRAILLE.search(more) else last
        return 1000 * (last - sent)

    def press(self, key: str, answer: str = "") -> float:
        """Milliseconds until the answer."""
        sent = time.perf_counter()
        os.write(self.fd, key.encode())
        return 1000 * (self.wait_for(answer) - sent)

    def idle(self, each_half_second: Callable[[int], None]) -> tuple[float, float]:
        """The percentage of a core, and bytes a second."""
        used, received, start = sum(self.process.cpu_times()[:2]), 0, time.perf_counter()
        for tick in range(2 * IDLE_SECONDS):
            each_half_second(tick)
            while (left := start + (tick + 1) / 2 - time.perf_counter()) > 0:
                received += len(self.read(left))
        used = sum(self.process.cpu_times()[:2]) - used
        return 100 * used / IDLE_SECONDS, received / IDLE_SECONDS

    def close(self) -> None:
        os.write(self.fd, b"\x11")
        self.wait_for("\x1b[?1049l")
        self.child.wait()
        os.close(self.fd)

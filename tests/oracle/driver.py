"""Runs whynode as a user would, as a command or on a screen."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oracle.objects import Object
from oracle.plane import PATIENCE


def expect(holds: object, seen: object) -> None:
    if not holds:
        raise AssertionError(seen)


@dataclass
class Run:
    code: int
    out: str
    err: str

    def report(self) -> Object:
        expect(self.out, self)
        report: Object = json.loads(self.out)
        return report

    def pods(self) -> dict[str, Object]:
        return {entry["pod"]: entry for entry in self.report()["pods"]}


@dataclass
class Whynode:
    """It sees only `kubeconfig` and `home`: no proxy, in-cluster account or settings of the user's."""

    binary: Path
    home: Path
    kubeconfig: Path | str = ""

    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "KUBECONFIG": str(self.kubeconfig),
        }

    def run(self, *args: str | Path, stdin: str = "") -> Run:
        done = subprocess.run(
            [self.binary, *args],
            env=self.environment(),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def explain(self, *args: str | Path) -> Run:
        return self.run("explain", "-o", "json", *args)

    @contextmanager
    def screen(self, *args: str) -> Iterator[Screen]:
        screen = Screen(self)
        screen.tmux("new-session", "-d", "-x", "180", "-y", "45", "exec " + shlex.join([str(self.binary), *args]))
        try:
            yield screen
        finally:
            screen.tmux("kill-server")


class Screen:
    """The UI, in a tmux server of its own."""

    def __init__(self, whynode: Whynode):
        self.socket = whynode.home / f"tmux-{time.monotonic_ns()}"
        self.environment = whynode.environment()

    def tmux(self, *args: str) -> str:
        return subprocess.run(
            ["tmux", "-u", "-f", os.devnull, "-S", self.socket, *args],
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        ).stdout

    def text(self) -> str:
        return self.tmux("capture-pane", "-p")

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def until(self, holds: Callable[[str], object], seconds: float = 300) -> str:
        deadline = time.monotonic() + seconds
        while not holds(text := self.text()):
            expect(time.monotonic() < deadline, f"the screen is stuck at\n{text}")
            time.sleep(0.1)
        return text

    def shows(self, pattern: str) -> str:
        return self.until(lambda text: re.search(pattern, text))

    def lacks(self, pattern: str) -> str:
        return self.until(lambda text: text.strip() and not re.search(pattern, text))

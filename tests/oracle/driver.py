"""Runs whynode as a user would, as a command or on a screen, and makes small objects to show it."""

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

from oracle.generate import resource
from oracle.plane import Object


def node(name: str, cpu: int = 4, **labels: str) -> Object:
    room = {"cpu": str(cpu), "memory": f"{cpu * 4}Gi", "pods": "110"}
    return resource(
        "v1",
        "Node",
        name,
        meta={"labels": {"kubernetes.io/hostname": name, **labels}},
        status={"allocatable": room, "capacity": room},
    )


def pod(name: str, cpu: str = "500m", namespace: str = "default", **spec: object) -> Object:
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu, "memory": "512Mi"}}}
    return resource("v1", "Pod", name, namespace, spec={"containers": [container], **spec})


def expect(holds: object, seen: object) -> None:
    if not holds:
        raise AssertionError(seen)


@dataclass
class Run:
    code: int
    out: str
    err: str
    seconds: float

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
    kubeconfig: Path | str

    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "KUBECONFIG": str(self.kubeconfig),
        }

    def run(self, *args: str) -> Run:
        started = time.monotonic()
        done = subprocess.run(
            [self.binary, *args],
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr, time.monotonic() - started)

    def explain(self, *args: str) -> Run:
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

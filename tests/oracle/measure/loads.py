"""Measures the loads that `oracle baseline` does not: large files, long queues and the terminal UI."""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path

from oracle import big
from oracle.measure import large_files
from oracle.measure.cost import Cost, peak_mebibytes, run
from oracle.measure.large_files import as_kubectl_json, as_kubectl_yaml, compact
from oracle.objects import Object
from oracle.plane import Plane, wait_for


def queue(pods: int, shapes: int) -> list[Object]:
    """Pods that all fit: a tenth of the shapes spread, and a tenth have pod affinity."""
    kinds = {1: "spread", 2: "affinity"}
    return [big.pod(n % shapes, f"waiting-{n}", kinds.get(n % shapes % 10, "plain")) for n in range(pods)]


def files(binary: Path, folder: Path, nodes: int) -> None:
    for size, render in (
        (nodes, as_kubectl_json),
        (nodes // 3, as_kubectl_yaml),
        (nodes, compact),
        (nodes * 10, compact),
    ):
        path = large_files.write(folder / "cluster", size, queue(3, 3), render)
        cost = run(binary, folder, "explain", "--from", path, "-o", "json", "--timings")
        cycles = [pod["cycleMicroseconds"] for pod in json.loads(cost.output.read_text())["pods"]]
        print(
            f"{size} nodes, {render.__name__}, {path.stat().st_size // 10**6} MB: {cost}; cycles {cycles} µs",
            flush=True,
        )


def queues(binary: Path, folder: Path, nodes: int) -> None:
    def beyond_loading(pending: list[Object], *arguments: str) -> Cost:
        cluster = large_files.write(folder / "cluster", nodes, pending, compact)
        piped = ["--from", "-", "--top", "0"]
        indexing = run(binary, folder, "explain", "-n", "none", *piped, stdin=cluster).seconds
        runs = [run(binary, folder, *arguments, *piped, stdin=cluster) for _ in range(3)]
        cost = sorted(runs, key=lambda cost: cost.seconds)[1]
        return Cost(cost.seconds - indexing, cost.mebibytes, cost.output)

    for output in ("text", "json"):
        cost = beyond_loading(queue(10_000, 200), "explain", "-o", output)
        print(f"explain 10,000 pods of 200 shapes as {output}, beyond loading: {cost}")
    cost = beyond_loading(queue(10_000, 200), "simulate", "-o", "json")
    placed = sum(pod["node"] is not None for pod in json.loads(cost.output.read_text())["pods"])
    print(f"simulate them: {cost}; {placed} placed, {placed / cost.seconds:.0f} a second")
    cost = beyond_loading(queue(1000, 1000), "explain", "-o", "json", "--timings")
    timed = sum(pod["cycleMicroseconds"] for pod in json.loads(cost.output.read_text())["pods"]) / 1e6
    print(f"1,000 distinct pods: --timings adds up to {timed:.2f} s of {cost.seconds:.2f} s")


class Screen:
    """whynode in a pty of 160 by 45."""

    def __init__(self, binary: Path, plane: Plane):
        self.pty, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", 45, 160, 0, 0))
        environment = {"HOME": str(plane.dir), "KUBECONFIG": str(plane.kubeconfig("viewer"))}
        environment |= {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.started, self.seen = time.monotonic(), b""
        command = ["setsid", "--ctty", str(binary)]
        self.process = subprocess.Popen(command, stdin=child, stdout=child, stderr=child, env=environment)
        os.close(child)

    def read(self, seconds: float) -> bytes:
        return os.read(self.pty, 1 << 20) if select.select([self.pty], [], [], seconds)[0] else b""

    def seconds_until(self, text: bytes) -> float:
        while text not in self.seen:
            self.seen += self.read(1)
            if time.monotonic() > self.started + 300:
                raise TimeoutError(f"waited for {text!r}")
        return time.monotonic() - self.started

    def drain(self, seconds: float) -> int:
        end, size = time.monotonic() + seconds, 0
        while (left := end - time.monotonic()) > 0:
            size += len(self.read(left))
        return size

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def screen(binary: Path, plane: Plane, nodes: int) -> None:
    for shape in big.SHAPES:
        with contextlib.suppress(Exception):
            plane.delete(big.pending(shape, 0))
    for pod in queue(8, 8):
        plane.create(pod)
    ui = Screen(binary, plane)
    try:
        print(f"first frame after {ui.seconds_until(b'whynode') * 1000:.0f} ms")
        # Every verdict has this on its border, whichever pod is first.
        print(f"the first verdict after {ui.seconds_until(b'details'):.1f} s")
        ui.drain(5)
        before, drawn = ui.cpu_seconds(), ui.drain(20)
        print(f"idle: {(ui.cpu_seconds() - before) / 20:.2%} of a core, {drawn} bytes drawn in 20 s")
        print(f"the UI's peak memory: {peak_mebibytes(ui.process.pid)} MiB")
    finally:
        ui.process.kill()
        ui.process.wait()


def scheduler_rate(plane: Plane) -> None:
    """The peer of `simulate`: kube-scheduler with its default sampling, binding the same kind of queue."""
    pods = queue(1010, 200)[10:]
    for pod in pods:
        plane.create(pod)

    def waiting() -> int:
        time.sleep(1)
        return len(plane.call("GET", "/api/v1/pods?resourceVersion=0&fieldSelector=spec.nodeName%3D")["items"])

    process = plane.start_scheduler("admin", {})
    first = wait_for(lambda: (left := waiting()) < len(pods) and left, "the first binding", 600)
    started = time.monotonic()
    wait_for(lambda: waiting() == 0, "the last binding", 600)
    print(f"kube-scheduler places {first / (time.monotonic() - started):.0f} pods a second")
    plane.stop(process)


def measure(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if "files" in args.loads:
            files(args.bin, Path(folder), args.nodes)
        if "queues" in args.loads:
            queues(args.bin, Path(folder), args.nodes)
    if "live" in args.loads:
        with Plane() as plane:
            big.start(plane, args.nodes)
            screen(args.bin, plane, args.nodes)
            scheduler_rate(plane)

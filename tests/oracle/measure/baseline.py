"""Times kube-scheduler, a plain download and whynode on the large cluster."""

from __future__ import annotations

import json
import os
import re
import ssl
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from oracle import shapes
from oracle.big import PODS_PER_NODE, SHAPES, pending, start, start_with
from oracle.measure.cost import peak_mebibytes, run
from oracle.measure.download import download
from oracle.objects import Object, resource
from oracle.plane import Plane, free_port, wait_for


def start_timed_scheduler(plane: Plane) -> tuple[subprocess.Popen, Callable[[Object], float]]:
    """With a function that gives a pod's cycle in ms. It is read-only, so each pod meets the same cluster."""
    port, is_first = free_port(), True
    process = plane.start_scheduler(
        "viewer",
        {"percentageOfNodesToScore": 100, "podInitialBackoffSeconds": 3600, "podMaxBackoffSeconds": 3600},
        f"--secure-port={port}",
        f"--cert-dir={plane.dir}",
        "--authorization-always-allow-paths=/metrics",
        "--feature-gates=SchedulerAsyncPreemption=false,SchedulerPopFromBackoffQ=false",
    )

    def cycles() -> tuple[float, float]:
        context = ssl.create_default_context(cafile=plane.dir / "kube-scheduler.crt")
        text = urllib.request.urlopen(f"https://127.0.0.1:{port}/metrics", context=context).read().decode()
        found = dict(re.findall(r"scheduling_algorithm_duration_seconds_(count|sum) (\S+)", text))
        return float(found.get("count", 0)), float(found.get("sum", 0))

    def cycles_beyond(count: float) -> tuple[float, float] | None:
        time.sleep(0.3)
        now = cycles()
        return now if now[0] > count else None

    def one_cycle(item: Object) -> float:
        nonlocal is_first
        (count, seconds), is_first = (0, 0) if is_first else cycles(), False
        plane.create(item)
        time.sleep(0.5)  # Reading the metrics sooner would take CPU from the cycle.
        after = wait_for(lambda: cycles_beyond(count), "a cycle", 900)
        plane.delete(item)
        return (after[1] - seconds) / (after[0] - count) * 1000

    return process, one_cycle


def time_scheduler(plane: Plane, samples: int = 20) -> None:
    started = time.monotonic()
    process, one_cycle = start_timed_scheduler(plane)
    one_cycle(pending("plain", 0))
    print(f"kube-scheduler: first answer after {time.monotonic() - started:.1f} s")
    for shape in SHAPES:
        times = sorted(one_cycle(pending(shape, index)) for index in range(1, samples + 1))
        print(f"kube-scheduler: {shape} cycle, median {times[samples // 2]:.1f} ms, least {times[0]:.1f} ms")
    print(f"kube-scheduler: peak memory {peak_mebibytes(process.pid)} MiB")
    plane.stop(process)


def time_first_answer(plane: Plane, binary: Path, samples: int = 3) -> None:
    """The two take turns, since the server's speed drifts with its garbage collection."""
    pod = pending("plain", 0)
    plane.create(pod)
    flags = ["--kubeconfig", str(plane.kubeconfig("viewer")), "-n", pod["metadata"]["namespace"], "-o", "json"]
    downloads, answers = [], []
    for _ in range(samples):
        seconds, size = download(plane)
        downloads.append(seconds)
        cost = run(binary, plane.dir, "explain", pod["metadata"]["name"], *flags)
        assert json.loads(cost.output.read_text())["pods"]
        answers.append(cost.seconds)
    plane.delete(pod)
    peer, own = statistics.median(downloads), statistics.median(answers)
    print(f"download: {size / 1e6:.0f} MB of gzip, median {peer:.2f} s, least {min(downloads):.2f} s")
    print(f"whynode: first answer, median {own:.2f} s, least {min(answers):.2f} s; {own / peer:.2f} times the download")


def time_whynode(plane: Plane, binary: Path, samples: int = 9) -> None:
    pods = [pending(shape, index) for shape in SHAPES for index in range(samples)]
    for pod in pods:
        plane.create(pod)
    flags = ["-A", "-o", "json", "--top", "3", "--timings"]
    cost = run(binary, plane.dir, "explain", "--kubeconfig", plane.kubeconfig("viewer"), *flags)
    print(f"whynode: all answers after {cost.seconds:.1f} s")
    answers = json.loads(cost.output.read_text())["pods"]
    for shape in SHAPES:
        times = sorted(entry["cycleMicroseconds"] / 1000 for entry in answers if f"-{shape}-" in entry["pod"])
        print(f"whynode: {shape} cycle, median {times[samples // 2]:.2f} ms, least {times[0]:.2f} ms")
    print(f"whynode: peak memory {cost.mebibytes} MiB")
    for pod in pods:
        plane.delete(pod)


def time_shape(shape: str, nodes: int, version: str, binary: Path, samples: int = 10) -> None:
    """Both judge one pod each of the first few kinds that wait. Some fit and some do not, so it gives the mean."""
    stored: list[Object] = []
    waiting: dict[str, Object] = {}
    for item in shapes.objects(shape, nodes):
        del item["metadata"]["resourceVersion"]
        if item["kind"] == "Pod" and "nodeName" not in item["spec"]:
            owner = item["metadata"].get("ownerReferences", [item["metadata"]])[0]["name"]
            waiting.setdefault(owner, {key: value for key, value in item.items() if key != "status"})
        else:
            stored.append(item)
    absent = {item["metadata"].get("namespace") for item in stored} - {None, "kube-system"}
    absent -= {item["metadata"]["name"] for item in stored if item["kind"] == "Namespace"}
    stored += [resource("v1", "Namespace", name, status={"phase": "Active"}) for name in absent]
    pods = list(waiting.values())[:samples]
    with Plane(version) as plane:
        start_with(plane, stored)
        process, one_cycle = start_timed_scheduler(plane)
        one_cycle(resource("v1", "Pod", "first", "kube-system", spec=shapes.spec()))
        peer = statistics.mean(one_cycle(pod) for pod in pods)
        plane.stop(process)
        for pod in pods:
            plane.create(pod)
        flags = ["--kubeconfig", str(plane.kubeconfig("viewer")), "-A", "-o", "json", "--top", "3", "--timings"]
        answers = json.loads(run(binary, plane.dir, "explain", *flags).output.read_text())["pods"]
    own = statistics.mean(entry["cycleMicroseconds"] / 1000 for entry in answers)
    print(f"{shape}, {nodes} nodes: kube-scheduler {peer:.1f} ms, whynode {own:.2f} ms; {peer / own:.0f} times")


def baseline(nodes: int, version: str, binary: Path | None, runs: int) -> None:
    with Plane(version) as plane:
        start(plane, nodes)
        print(f"{nodes} nodes, {nodes * PODS_PER_NODE} pods, Kubernetes {version}, {os.cpu_count()} cores")
        for shape in SHAPES:
            plane.delete(pending(shape, 0))
        for number in range(1, runs + 1):
            print(f"== run {number} of {runs}")
            time_scheduler(plane)
            if binary:
                time_first_answer(plane, binary)
                time_whynode(plane, binary)

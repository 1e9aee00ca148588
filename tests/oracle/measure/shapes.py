"""Holds the CPU time of five commands to the size of the job, on each hard shape.

A command may take 1.5 times as long as loading the same file. Where the kinds of pod to place grow with the
nodes, each kind on each node may add 2 µs. Ten times the nodes may take 20 times the loading and the memory.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from oracle import shapes
from oracle.objects import ZONE

LOADS, SECONDS_PER_PAIR, GROWTH = 1.5, 2e-6, 20
# For each node. A drain displaces pods of every running workload, and `--replicas max` is about one.
WAITING_KINDS = dict.fromkeys(shapes.SHAPES, 0.1) | {"distinct": 0.5, "uniform": 0, "storm": 0}
RUNNING_KINDS = 2
# A node counts once for each of its volumes, devices or victims.
PARTS = {"local-volumes": 8, "devices": 8, "budgets": 6}
COMMANDS = ["explain", "json", "simulate", "drain", "max"]


class Cost(NamedTuple):
    seconds: float
    mebibytes: int


def arguments(command: str, shape: str, nodes: int) -> list[str]:
    app = 0 if shape in ("distinct", "storm", "devices") else nodes * 2
    kind = "statefulset" if shape in ("stateful", "local-volumes") else "deployment"
    namespace = shapes.team(app, nodes * 5 // 2) if shape == "namespaces" else shapes.team(app)
    return {
        "load": ["explain", "-n", "kube-system"],
        "explain": ["explain", "-A"],
        "json": ["explain", "-A", "-o", "json"],
        "simulate": ["simulate", "-A"],
        "drain": ["explain", "--drain", f"{ZONE}=zone-0", "--force"],
        "max": ["explain", f"{kind}/app-{app}", "-n", namespace, "--replicas", "max"],
    }[command]


def pairs(command: str, shape: str, nodes: int) -> float:
    if command == "drain":
        return RUNNING_KINDS * nodes * nodes
    return 0 if command == "max" else WAITING_KINDS[shape] * nodes * nodes * PARTS.get(shape, 1)


def cost(binary: Path, folder: Path, command: str, shape: str, nodes: int, runs: int = 1) -> Cost:
    """The median, on one thread: idle threads spin, so CPU time would otherwise grow with the cores."""
    cluster = folder / f"{shape}-{nodes}.json"
    if not cluster.exists():
        # Written by another process, since a child's peak memory starts at its parent's.
        with cluster.open("w") as out:
            subprocess.run(
                [sys.executable, "-B", sys.argv[0], "dump", str(nodes), "--shape", shape], stdout=out, check=True
            )
    line = [str(binary), *arguments(command, shape, nodes), "--from", str(cluster)]
    costs = []
    for _ in range(runs):
        child = subprocess.Popen(line, stdout=subprocess.DEVNULL, env={"HOME": str(folder), "RAYON_NUM_THREADS": "1"})
        _, status, used = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1, 4):
            raise RuntimeError(f"{' '.join(line)} fails")
        costs.append(Cost(used.ru_utime + used.ru_stime, used.ru_maxrss // 1024))
    return sorted(costs)[runs // 2]


def misses(binary: Path, folder: Path, shape: str, commands: list[str], nodes: int) -> int:
    small, load = (cost(binary, folder, "load", shape, count, runs=3) for count in (nodes // 10, nodes))
    grows = load.seconds > GROWTH * small.seconds
    print(f"{shape}: loading takes {load.seconds:.2f} s, {load.mebibytes} MiB{'; it GROWS too fast' * grows}")
    count = int(grows)
    for command in commands:
        small, large = (cost(binary, folder, command, shape, count) for count in (nodes // 10, nodes))
        allowed = LOADS * load.seconds + pairs(command, shape, nodes) * SECONDS_PER_PAIR
        fault = "  TOO SLOW" * (large.seconds > allowed) + "  TOO LARGE" * (large.mebibytes > GROWTH * small.mebibytes)
        print(f"  {command:8} {large.seconds:6.2f} s of {allowed:5.2f} s, {large.mebibytes:4} MiB{fault}")
        count += bool(fault)
    return count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--nodes", type=int, default=2000, help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=shapes.SHAPES, default=list(shapes.SHAPES), metavar="SHAPE")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the clusters from one run to the next")


def measure(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        count = sum(misses(args.bin, folder, shape, args.commands, args.nodes) for shape in args.only)
    print(f"{count} miss the rule")
    return int(count > 0)

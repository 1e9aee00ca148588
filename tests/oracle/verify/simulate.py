"""Feeds random clusters' pending pods to a real kube-scheduler, one at a time, and compares with `simulate`.

Each pod must land on a node in `best`. Ties are settled the scheduler's way with `--place`. A pod
whose turn it is not, and that holds a nomination, waits under a profile that rejects every node.
"""

from __future__ import annotations

import argparse
import copy
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path


from oracle.check import sort_errors
from oracle.generate import Generator, term
from oracle.plane import RELEASES, Object, Plane, key, wait_for

PARKING = "parking"
PARKING_PROFILE = {
    "schedulerName": PARKING,
    "plugins": {
        "multiPoint": {
            "disabled": [{"name": "*"}],
            "enabled": [
                {"name": name} for name in ("SchedulingGates", "PrioritySort", "NodeAffinity", "DefaultBinder")
            ],
        }
    },
    "pluginConfig": [
        {
            "name": "NodeAffinity",
            "args": {
                "addedAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term("no-such", "label")]}
                }
            },
        }
    ],
}
# The scheduler hears of placed and of pending pods on separate queues.
SETTLE_SECONDS = 0.15


class Disagreement(Exception):
    pass


def expect(what: str, real: object, ours: object) -> None:
    if real != ours:
        raise Disagreement(f"{what}: scheduler {real!r}, whynode {ours!r}")


def condition(pod: Object, kind: str) -> Object:
    return next((entry for entry in pod["status"].get("conditions", []) if entry["type"] == kind), {})


def nomination(pod: Object) -> str | None:
    node: str | None = pod.get("status", {}).get("nominatedNodeName")
    return node


class Case:
    def __init__(self, plane: Plane, binary: str, seed: int, folder: Path, tally: Counter[str]):
        self.plane, self.tally = plane, tally
        items, self.config = Generator(seed, plane.version, ["volumes"]).case()
        plane.load(items)
        self.pods = {key(item): item for item in items if item["kind"] == "Pod"}
        self.pending = {name for name, pod in self.pods.items() if not pod["spec"].get("nodeName")}
        self.parked: set[str] = set()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "cluster.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": plane.dump()}))
        self.command = [
            binary,
            "simulate",
            "-A",
            "--from",
            str(folder / "cluster.json"),
            "--top",
            "all",
            "--kube-version",
            RELEASES[plane.version],
            "-o",
            "json",
        ]
        if self.config:
            (folder / "config.json").write_text(json.dumps(self.config))
            self.command += ["--scheduler-config", str(folder / "config.json")]

    def simulate(self) -> dict[str, Object]:
        run = subprocess.run(self.command, capture_output=True, text=True, timeout=60, check=False)
        if not run.stdout:
            raise Disagreement(f"exit {run.returncode}: {run.stderr.strip()}")
        return {entry["pod"]: entry for entry in json.loads(run.stdout)["pods"]}

    def read(self, name: str) -> Object:
        pod: Object = self.plane.call("GET", self.plane.path(self.pods[name]))
        return pod

    def submit(self, name: str, profile: str, nominated: str | None) -> None:
        """A gate holds the pod back until its nomination is written."""
        pod = copy.deepcopy(self.pods[name])
        pod["spec"] |= {"schedulerName": profile, "schedulingGates": [{"name": "example.com/hold"}]}
        pod["status"] = {"nominatedNodeName": nominated} if nominated else {}
        self.plane.create(pod)
        self.plane.call("PATCH", self.plane.path(pod), {"spec": {"schedulingGates": None}})

    def withdraw(self, name: str) -> str | None:
        nominated = nomination(self.read(name))
        self.plane.delete(self.pods[name])
        return nominated

    def park(self, name: str) -> None:
        if nominated := self.withdraw(name):
            self.submit(name, PARKING, nominated)
            self.parked.add(name)

    def attempt(self, name: str, nominated: str | None) -> Object:
        def answered() -> Object | None:
            pod = self.read(name)
            failed = condition(pod, "PodScheduled").get("reason") in ("Unschedulable", "SchedulerError")
            return pod if failed or pod["spec"].get("nodeName") else None

        time.sleep(SETTLE_SECONDS)
        self.submit(name, "default-scheduler", nominated)
        judged: Object = wait_for(answered, f"a verdict on {name}")
        return judged

    def run(self) -> None:
        answers = self.simulate()
        expect("pods", self.pending, set(answers))
        priorities = [self.read(name)["spec"]["priority"] for name in answers]
        expect("priorities in order", sorted(priorities, reverse=True), priorities)
        gated = {name for name in answers if self.pods[name]["spec"].get("schedulingGates")}
        expect("gated", gated, {name for name, entry in answers.items() if entry["outcome"] == "gated"})
        order = [name for name in answers if name not in gated]
        for name in order:
            self.park(name)
        profiles = [*(self.config or {}).get("profiles", [{"schedulerName": "default-scheduler"}]), PARKING_PROFILE]
        scheduler = self.plane.start_scheduler("admin", {"profiles": profiles})
        try:
            for name in order:
                try:
                    self.take_turn(name)
                except (Disagreement, TimeoutError) as error:
                    raise Disagreement(f"{name}: {error}") from error
        finally:
            self.plane.stop(scheduler)

    def settle(self, name: str, node: str, ours: Object) -> Object:
        if node not in ours["best"]:
            raise Disagreement(f"the scheduler took {node}, which is not in {ours['best']}")
        self.tally["ties"] += len(ours["best"]) > 1
        self.command += ["--place", f"{name}={node}"]
        return self.simulate()[name]

    def take_turn(self, name: str) -> None:
        ours = self.simulate()[name]
        pod = self.attempt(name, self.withdraw(name) if name in self.parked else None)
        if node := pod["spec"].get("nodeName"):
            expect("outcome", "schedulable", ours["outcome"])
            ours = self.settle(name, node, ours)
        elif ours["outcome"] == "preempts":
            node = str(nomination(pod))
            ours = self.settle(name, node, ours)
            self.remove_victims(name, next(entry for entry in ours["candidates"] if entry["node"] == node))
            pod = self.attempt(name, node)
        else:
            failure = condition(pod, "PodScheduled")
            expect("outcome", "error" if failure["reason"] == "SchedulerError" else "unschedulable", ours["outcome"])
            if ours["outcome"] == "unschedulable":
                expect("message", sort_errors(failure["message"]), sort_errors(ours["message"]))
        expect("node", pod["spec"].get("nodeName"), ours["node"])
        if not ours["node"]:
            self.park(name)
        self.tally[ours["outcome"]] += 1

    def remove_victims(self, preemptor: str, candidate: Object) -> None:
        def marked() -> set[str]:
            pods = self.plane.call("GET", "/api/v1/pods")["items"]
            return {key(pod) for pod in pods if condition(pod, "DisruptionTarget")}

        victims = {victim["pod"] for victim in candidate["victims"]}
        # The scheduler need not mark a victim that is already terminating.
        leaving = {name for name in victims if "deletionTimestamp" in self.pods[name]["metadata"]}
        wait_for(lambda: marked() >= victims - leaving, f"the eviction of {sorted(victims)}", 20)
        time.sleep(SETTLE_SECONDS)
        expect("victims", marked() | leaving, victims)
        self.withdraw(preemptor)
        for name in victims:
            self.plane.delete(self.pods[name])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/whynode")
    parser.add_argument("--version", default="1.34", choices=RELEASES)
    parser.add_argument("--seeds", default="1-20", help="random clusters, as FIRST-LAST")
    parser.add_argument("--keep", help="leave each cluster's files in this folder")
    args = parser.parse_args()
    first, last = map(int, args.seeds.split("-"))
    tally: Counter[str] = Counter()
    agreed = 0
    with Plane(args.version) as plane, tempfile.TemporaryDirectory() as scratch:
        plane.start()
        for seed in range(first, last + 1):
            try:
                Case(plane, args.bin, seed, Path(args.keep or scratch) / str(seed), tally).run()
                agreed += 1
            except Disagreement as error:
                print(f"seed {seed}: {error}", flush=True)
            plane.clear()
    counts = ", ".join(f"{count} {what}" for what, count in sorted(tally.items()))
    print(f"{agreed} of {last - first + 1} clusters agree with kube-scheduler ({counts})")
    return 0 if agreed == last - first + 1 else 1


if __name__ == "__main__":
    sys.exit(main())

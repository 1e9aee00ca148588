"""Feeds random clusters' pending pods to a real kube-scheduler, one at a time, and compares with `simulate`.

Each pod must land on a node in `best`. Ties are settled the scheduler's way with `--place`. A pod
whose turn it is not, and that holds a nomination, waits under a profile that rejects every node.
"""

from __future__ import annotations

import argparse
import copy
import time
from pathlib import Path

from oracle.cases import seed_range
from oracle.check import differ, sort_errors, unpack
from oracle.generate import Generator
from oracle.harness import Harness
from oracle.objects import Object, condition, is_pending, key, nomination, parking_profile
from oracle.plane import CURRENT, RELEASES, Plane, wait_for

SHORT = ["--seeds", "1-3"]
PARKING = "parking"


def expect(what: str, real: object, ours: object) -> None:
    for problem in differ(what, real, ours):
        raise AssertionError(problem)


class Case:
    def __init__(self, harness: Harness, plane: Plane, seed: int, folder: Path):
        self.plane, self.whynode, self.counts = plane, harness.whynode, harness.counts
        items, self.config = Generator(seed, plane.version, ["volumes"]).case()
        plane.load(items)
        self.pods = {key(item): item for item in items if item["kind"] == "Pod"}
        self.pending = {name for name, pod in self.pods.items() if is_pending(pod)}
        self.parked: set[str] = set()
        self.log = plane.dir / f"scheduler-{seed}.log"
        self.flags = unpack(
            {"objects": plane.dump(), "kubernetes": RELEASES[plane.version], "config": self.config}, folder
        )

    def simulate(self) -> dict[str, Object]:
        return self.whynode.run("simulate", *self.flags, "--top", "all", "-o", "json").pods()

    def has_caught_up(self) -> bool:
        """The scheduler hears of placed pods and of pending ones on separate queues."""
        log = self.log.read_text()
        known = log.count("Add event for scheduled pod") - log.count("Delete event for scheduled pod")
        pods = self.plane.listed("Pod")
        return known == sum(
            not is_pending(pod) and pod["status"]["phase"] not in ("Succeeded", "Failed") for pod in pods
        )

    def read(self, name: str) -> Object:
        return self.plane.read(self.pods[name])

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

        wait_for(self.has_caught_up, "the scheduler's cache")
        self.submit(name, "default-scheduler", nominated)
        return wait_for(answered, f"a verdict on {name}")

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
        profiles = [
            *(self.config or {}).get("profiles", [{"schedulerName": "default-scheduler"}]),
            parking_profile(PARKING),
        ]
        scheduler = self.plane.start_scheduler("admin", {"profiles": profiles}, "-v=3", stderr=self.log.open("w"))
        try:
            for name in order:
                try:
                    self.take_turn(name)
                except (AssertionError, TimeoutError) as error:
                    raise AssertionError(f"{name}: {error}") from error
        finally:
            self.plane.stop(scheduler)

    def settle(self, name: str, node: str, ours: Object) -> Object:
        if node not in ours["best"]:
            raise AssertionError(f"the scheduler took {node}, which is not in {ours['best']}")
        self.counts["ties"] += len(ours["best"]) > 1
        self.flags += ["--place", f"{name}={node}"]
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
        self.counts[ours["outcome"]] += 1

    def remove_victims(self, preemptor: str, candidate: Object) -> None:
        def marked() -> set[str]:
            return {key(pod) for pod in self.plane.listed("Pod") if condition(pod, "DisruptionTarget")}

        victims = {victim["pod"] for victim in candidate["victims"]}
        # The scheduler need not mark a victim that is already terminating.
        leaving = {name for name in victims if "deletionTimestamp" in self.pods[name]["metadata"]}
        wait_for(lambda: marked() >= victims - leaving, f"the eviction of {sorted(victims)}")
        time.sleep(0.15)  # Gives a victim that whynode did not name the time to show.
        expect("victims", marked() | leaving, victims)
        self.withdraw(preemptor)
        for name in victims:
            self.plane.delete(self.pods[name])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--seeds", type=seed_range, default="1-20", help="random clusters, as FIRST-LAST")
    parser.add_argument("--keep", type=Path, help="leave each cluster's files in this folder")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane = harness.plane(args.version).start()
    for seed in args.seeds:
        with harness.attempt("clusters agree with kube-scheduler", f"seed {seed}"):
            Case(harness, plane, seed, (args.keep or harness.whynode.home) / str(seed)).run()
        plane.clear()

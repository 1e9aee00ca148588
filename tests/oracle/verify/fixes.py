"""Runs the commands of every fix on a real control plane, and waits for the scheduler to place the pod.

The puzzle cases and the random clusters have no controllers, so their pods are made bare. The
workloads run under kube-controller-manager.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import re
import subprocess
from pathlib import Path

from oracle.cases import PUZZLES, seed_range, written
from oracle.check import unpack
from oracle.driver import expect
from oracle.generate import Generator
from oracle.harness import Harness
from oracle.objects import Object, is_pending, is_refused, key, parking_profile
from oracle.plane import CURRENT, ApiError
from oracle.stage import Stage
from oracle.verify.fix_losses import carry_out, expect_no_loss, holdings, is_daemon, is_runnable, trial
from oracle.verify.fix_owners import verify_owners

SHORT = ["--every", "13", "--seeds", "1-1"]


class StageWithoutControllers(Stage):
    def tend(self, start: bool) -> list[Object]:
        """Also takes off the finalizer that the garbage collector would."""
        for item in self.pods():
            metadata = item["metadata"]
            if "deletionTimestamp" in metadata and metadata.get("finalizers") and key(item) not in self.lingering:
                with contextlib.suppress(ApiError):
                    self.plane.call("PATCH", self.plane.path(item), {"metadata": {"finalizers": None}})
        return super().tend(start)


class Case:
    """One cluster without controllers, put back as it was before each fix."""

    def __init__(self, stage: Stage, name: str, items: list[Object], config: Object | None):
        self.stage, self.plane, self.name, self.config = stage, stage.plane, name, config
        self.items = items
        for item in items:
            if item["kind"] == "Pod" and (is_pending(item) or not is_daemon(item)):
                item["metadata"].pop("ownerReferences", None)
        self.pending = {key(item): item for item in items if is_pending(item)}
        self.scheduler: subprocess.Popen[bytes] | None = None
        self.pod_uids: set[str] = set()
        self.log = self.plane.dir / "kube-scheduler.log"

    def answers(self) -> list[Object]:
        self.plane.load(self.items)
        flags = unpack(
            {"objects": self.plane.dump(), "kubernetes": self.plane.version, "config": self.config}, self.plane.dir
        )
        return self.stage.whynode.explain(*flags).report()["pods"]

    def run(self, harness: Harness) -> None:
        answers = self.answers()
        self.hand_claims_over()
        self.stage.lingering = {key(item) for item in self.items if "deletionTimestamp" in item["metadata"]}
        for pod in self.pending.values():
            self.plane.delete(pod)
        saved = self.stage.save()
        for answer in answers:
            for fix in filter(is_runnable, answer["fixes"]):
                self.stage.restore(saved)
                with trial(harness, f"{self.name} {answer['pod']}", fix):
                    self.attempt(answer["pod"], fix)
        self.stop()
        self.stage.restore(saved)
        self.plane.clear()

    def start(self) -> None:
        config = copy.deepcopy(self.config or {})
        config["profiles"] = [
            {"schedulerName": "default-scheduler", **(config.get("profiles") or [{}])[0]},
            parking_profile("parked"),
        ]
        self.scheduler = self.scheduler or self.plane.start_scheduler("admin", config, "--vmodule=binder=4")

    def stop(self) -> None:
        if self.scheduler:
            self.plane.stop(self.scheduler)
        self.scheduler = None

    def hand_claims_over(self) -> None:
        """An ephemeral volume's controller would make its claim again for a pod that is."""
        uids = {key(pod): pod["metadata"]["uid"] for pod in self.stage.pods()}
        for claim in self.plane.listed("PersistentVolumeClaim"):
            for owner in claim["metadata"].get("ownerReferences", []):
                uid = uids.get(f"{claim['metadata']['namespace']}/{owner['name']}", owner["uid"])
                if owner["kind"] == "Pod" and uid != owner["uid"] and owner["uid"] in self.pod_uids:
                    self.plane.call(
                        "PATCH", self.plane.path(claim), {"metadata": {"ownerReferences": [{**owner, "uid": uid}]}}
                    )
        self.pod_uids |= set(uids.values())

    def attempt(self, name: str, fix: Object) -> None:
        for other, pod in self.pending.items():
            if other != name and "status" in pod:
                self.plane.create({**pod, "spec": {**pod["spec"], "schedulerName": "parked"}})
        self.plane.create(self.pending[name])
        self.hand_claims_over()
        self.start()
        before = self.stage.until(lambda pods: [it for it in pods if key(it) == name and is_refused(it)], start=False)
        expect(before, "the scheduler placed the pod without the fix")
        offset, held = self.log.stat().st_size, holdings(self.plane)
        carry_out(self.stage, fix, start=False)
        self.hand_claims_over()
        expect_no_loss(self.plane, held, fix)
        waiting = {name}

        def all_placed(pods: list[Object]) -> bool:
            # No volume controller runs, so a pod with a new volume stops just short of its binding.
            assumed = re.findall(r'"AssumePodVolumes".* pod="(\S+)"', self.log.read_bytes()[offset:].decode())
            nominee = before[0]["status"].get("nominatedNodeName")
            placed = {
                key(pod)
                for pod in pods
                if pod["spec"].get("nodeName")
                or ("evicts" in (fix["risk"] or "") and pod["status"].get("nominatedNodeName") not in (None, nominee))
            }
            if waiting <= placed | set(assumed) and not waiting <= placed:
                self.stop()  # It would go on holding the pod's room.
            return waiting <= placed | set(assumed)

        if self.stage.until(all_placed, 10, False):
            return
        self.stop()  # The scheduler retries after some changes only once five minutes have passed.
        self.start()
        is_placed = self.stage.until(all_placed, start=False)
        expect(is_placed, [pod["status"].get("conditions") for pod in self.stage.pods() if key(pod) in waiting])
        print(f"{self.name} {name}: placed only on a retry: {fix['summary']}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    toggle = argparse.BooleanOptionalAction
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--cases", nargs="*", type=Path, default=PUZZLES, help="folders with input.yaml")
    parser.add_argument("--seeds", type=seed_range, default="1-50", help="random clusters, as FIRST-LAST; 1-0 for none")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="try only every Nth case and workload")
    parser.add_argument("--workloads", action=toggle, default=True)
    parser.add_argument("--only", default="", metavar="TEXT", help="try only the workloads whose name holds this")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane = harness.plane(args.version).start()
    stage = StageWithoutControllers(plane, harness.whynode)
    cases = [written(folder)[:3] for folder in args.cases[:: args.every]]
    cases += [(f"random-{seed}", *Generator(seed, args.version, []).case()) for seed in args.seeds]
    for name, items, config in cases:
        Case(stage, name, items, config).run(harness)
        harness.judge("clusters were explained", name, [])
    if args.workloads:
        verify_owners(harness, Stage(plane, harness.whynode), args.every, args.only)

"""Runs the commands of every fix on a real control plane, and waits for the scheduler to place the pod.

The puzzle cases and the random clusters have no controllers, so their pods are made bare. The
workloads run under kube-controller-manager.
"""

from __future__ import annotations

import argparse
import copy
import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from oracle.cases import PUZZLES, seed_range, written
from oracle.check import unpack
from oracle.driver import expect
from oracle.generate import Generator
from oracle.harness import Harness
from oracle.objects import (
    HOST,
    ZONE,
    Object,
    container,
    is_pending,
    is_refused,
    is_settled,
    key,
    node,
    parking_profile,
    resource,
    workload,
)
from oracle.plane import CURRENT, Plane
from oracle.stage import Stage

SHORT = ["--every", "9", "--seeds", "1-1"]
KINDS = ["pod", "node", "drop-rule", "move-pod", "add-node"]
ANY, GENTLE = "any kind", "pod, node or move-pod"

shares: dict[str, Counter[str]] = {group: Counter() for group in ("all", "cases", "random", "no claims", "with claims")}


def is_daemon(pod: Object) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


def trial(harness: Harness, name: str, fix: Object) -> AbstractContextManager[None]:
    harness.counts[f"{fix['kind']} fixes"] += 1
    return harness.attempt("fixes worked", f"{name}: {fix['summary']}")


def add_twin(plane: Plane, like: str) -> None:
    """What a provider does for "one more node like X"."""
    for item in plane.dump():
        kind, name = item["kind"], item["metadata"]["name"]
        on_node = item.get("spec", {}).get("nodeName") == like
        if (kind in ("Node", "CSINode") and name == like) or (on_node and (kind == "ResourceSlice" or is_daemon(item))):
            twin = json.loads(json.dumps(item).replace(f'"{like}"', f'"{like}-new-1"'))
            kept = {
                field: value
                for field, value in twin["metadata"].items()
                if field in ("namespace", "labels", "annotations", "ownerReferences")
            }
            twin["metadata"] = {**kept, "name": f"{name}-new-1"}
            if kind == "Node":
                taints = twin["spec"].get("taints", [])
                twin["spec"] = {"taints": [it for it in taints if not it["key"].startswith("node.kubernetes.io/")]}
            plane.create(twin)


def carry_out(stage: Stage, fix: Object, start: bool) -> None:
    plane = stage.plane
    for step in fix["steps"]:
        if step["command"]:
            stage.shell(step["command"], start=start)
        elif like := re.search(r"node like ([\w.-]+)", fix["summary"]):
            add_twin(plane, like[1])
        else:
            raise RuntimeError(f"no command for: {step['summary']}")
        if uncordoned := re.search(r"uncordon node/(\S+)", step["command"] or ""):  # The node controller's part.
            path = f"/api/v1/nodes/{uncordoned[1]}"
            taints = plane.call("GET", path)["spec"].get("taints", [])
            plane.call(
                "PATCH",
                path,
                {"spec": {"taints": [taint for taint in taints if taint["key"] != "node.kubernetes.io/unschedulable"]}},
            )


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

    def run(self, harness: Harness, apply: bool) -> None:
        answers = self.answers()
        self.hand_claims_over()
        for answer in answers:
            if answer["outcome"] == "unschedulable":
                kinds = {fix["kind"] for fix in answer["fixes"]}
                labels = [
                    "unschedulable",
                    *kinds,
                    *([ANY] if kinds else []),
                    *([GENTLE] if kinds - {"add-node", "drop-rule"} else []),
                ]
                spec = self.pending[answer["pod"]]["spec"]
                has_claims = bool(spec.get("volumes") or spec.get("resourceClaims"))
                for group in (
                    "all",
                    "random" if self.name.startswith("random-") else "cases",
                    "with claims" if has_claims else "no claims",
                ):
                    shares[group].update(labels)
        self.stage.lingering = {key(item) for item in self.items if "deletionTimestamp" in item["metadata"]}
        for pod in self.pending.values():
            self.plane.delete(pod)
        saved = self.stage.save()
        for answer in answers if apply else []:
            for fix in answer["fixes"]:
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
        offset = self.log.stat().st_size
        carry_out(self.stage, fix, start=False)
        self.hand_claims_over()
        moved = re.findall(
            r"-n (\S+) get pod/(\S+) [^|]*\|[^|]*\"nodeName\":null",
            " ".join(step["command"] or "" for step in fix["steps"]),
        )
        waiting = {name, *(f"{namespace}/{pod}" for namespace, pod in moved)}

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


def stuck_workloads() -> Iterator[tuple[str, list[Object]]]:
    """Each is a series of manifests, of which the last leaves a pod of `app` Pending."""

    def pod(cpu: str = "100m", **spec: object) -> Object:
        return {
            "containers": [
                container(env=[{"name": "KEPT", "value": "it's"}], resources={"limits": {"cpu": cpu}}),
                container("helper"),
            ],
            **spec,
        }

    tainted = pod(nodeSelector={"pool": "gpu"}, tolerations=[{"key": "own", "operator": "Exists"}])
    for kind in ("Deployment", "StatefulSet", "Job", "CronJob", "ReplicaSet"):
        yield f"{kind}, a taint", [workload(kind, "app", tainted)]
    for kind in ("Deployment", "StatefulSet", "Job"):
        yield f"{kind}, too large", [workload(kind, "app", pod("5"))]
        yield f"{kind}, a misspelt selector", [workload(kind, "app", pod(nodeSelector={"pool": "genral"}))]
    spread = [
        {
            "topologyKey": ZONE,
            "maxSkew": 1,
            "whenUnsatisfiable": mode,
            "matchLabelKeys": ["pod-template-hash"],
            "labelSelector": {"matchLabels": {"app": "app"}},
        }
        for mode in ("DoNotSchedule", "ScheduleAnyway")
    ]
    yield "Deployment, spread", [workload("Deployment", "app", pod(topologySpreadConstraints=spread), replicas=3)]
    apart = {
        "podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [
                {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "app"}}}
            ]
        }
    }
    yield (
        "Deployment, a deadlocked rollout",
        [workload("Deployment", "app", pod(cpu, affinity=apart), replicas=2) for cpu in ("100m", "200m")],
    )
    port = {"containers": [container(ports=[{"name": "web", "containerPort": 80, "hostPort": 8080}])]}
    for kind in ("DaemonSet", "StatefulSet"):
        on_a = {"nodeSelector": {HOST: "a"}}
        yield (
            f"{kind}, a full node",
            [workload("Deployment", "filler", pod("3800m", **on_a)), workload(kind, "app", pod("1", **on_a))],
        )
    yield "Deployment, a host port", [workload("DaemonSet", "filler", port), workload("Deployment", "app", port)]


def verify_workloads(harness: Harness, stage: Stage, every: int) -> None:
    plane = stage.plane
    stage.lingering = set()
    plane.load(
        [
            node("a", "zone-a", labels={"pool": "general"}),
            node("b", "zone-b", labels={"pool": "general"}),
            node("c", "zone-c", labels={"pool": "gpu"}, spec={"taints": [{"key": "gpu", "effect": "NoSchedule"}]}),
            resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000),
        ]
    )
    stage.start_controllers()
    plane.start_scheduler("admin", {})
    saved = stage.save()

    def own(pods: list[Object]) -> list[Object]:
        return [pod for pod in pods if pod["metadata"]["labels"]["app"] == "app"]

    def get_stuck(manifests: list[Object]) -> list[Object]:
        stage.restore(saved)
        for manifest in manifests:
            stage.apply(manifest)
            if manifest["kind"] == "CronJob":
                stage.shell("kubectl create job app-now --from cronjob/app")
            if manifest is not manifests[-1]:
                stage.shell(f"kubectl rollout status {manifest['kind']}/{manifest['metadata']['name']}")

        def stuck(pods: list[Object]) -> list[Object]:
            is_at_rest = all(map(is_settled, pods)) and len(own(pods)) >= manifests[-1]["spec"].get("replicas", 1)
            return [pod for pod in own(pods) if is_at_rest and is_refused(pod)]

        expect(pods := stage.until(stuck), "no pod got stuck")
        return stage.whynode.explain(f"pod/{pods[0]['metadata']['name']}").report()["pods"][0]["fixes"]

    def are_bound(wanted: int) -> bool:
        return bool(stage.until(lambda pods: len(own(pods)) >= wanted and not any(map(is_pending, own(pods)))))

    for name, manifests in list(stuck_workloads())[::every]:
        fixes = get_stuck(manifests)
        print(f"{name}: {'; '.join(fix['summary'] for fix in fixes)}")
        for index in range(len(fixes)):
            for fix in (get_stuck(manifests) if index else fixes)[index : index + 1]:
                with trial(harness, name, fix):
                    carry_out(stage, fix, start=True)
                    expect(are_bound(manifests[-1]["spec"].get("replicas", 1)), "a pod is still Pending")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    toggle = argparse.BooleanOptionalAction
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--cases", nargs="*", type=Path, default=PUZZLES, help="folders with input.yaml")
    parser.add_argument("--seeds", type=seed_range, default="1-50", help="random clusters, as FIRST-LAST; 1-0 for none")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="try only every Nth case and workload")
    parser.add_argument("--workloads", action=toggle, default=True)
    parser.add_argument("--apply", action=toggle, default=True, help="without it, only count the pods that get a fix")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    stage = Stage(harness.plane(args.version).start(), harness.whynode)
    cases = [written(folder)[:3] for folder in args.cases[:: args.every]]
    cases += [(f"random-{seed}", *Generator(seed, args.version, []).case()) for seed in args.seeds]
    for name, items, config in cases:
        Case(stage, name, items, config).run(harness, args.apply)
        harness.judge("clusters were explained", name, [])
    if args.workloads and args.apply:
        verify_workloads(harness, stage, args.every)
    print(f"{'pods with a fix':24}", *(f"{group:>12}" for group in shares))
    for label in ("unschedulable", *KINDS, ANY, GENTLE):
        print(f"{label:24}", *(f"{counts[label]:12}" for counts in shares.values()))

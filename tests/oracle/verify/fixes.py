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
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from oracle.generate import HOST, ZONE, Generator, resource
from oracle.plane import ApiError, Object, Plane, key
from oracle.stage import Stage, container, is_refused, node, workload

KINDS = ["pod", "node", "drop-rule", "move-pod", "add-node"]
ANY, GENTLE = "any kind", "pod, node or move-pod"
# Keeps the other nominated pods pending, and their nominations with them.
PARKED = {
    "schedulerName": "parked",
    "plugins": {"postFilter": {"disabled": [{"name": "*"}]}},
    "pluginConfig": [
        {
            "name": "NodeAffinity",
            "args": {
                "addedAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {
                        "nodeSelectorTerms": [{"matchExpressions": [{"key": "example.com/none", "operator": "Exists"}]}]
                    }
                }
            },
        }
    ],
}

tally: Counter[str] = Counter()
shares: dict[str, Counter[str]] = {group: Counter() for group in ("all", "cases", "random", "no claims", "with claims")}


def is_pending(item: Object) -> bool:
    return item["kind"] == "Pod" and not item["spec"].get("nodeName")


def is_daemon(pod: Object) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


def note(name: str, fix: Object, problem: str | None) -> None:
    tally["applied"] += 1
    tally[f"applied {fix['kind']}"] += 1
    tally["worked"] += problem is None
    if problem:
        print(f"{name}: FAILED: {fix['summary']}: {problem}", flush=True)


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
        dump, config = self.plane.dir / "cluster.json", self.plane.dir / "config.json"
        dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": self.plane.dump()}))
        config.write_text(json.dumps(self.config))
        flags = ["--scheduler-config", str(config)] if self.config else []
        pods: list[Object] = self.stage.whynode("--from", str(dump), "--kube-version", self.plane.version, *flags)[
            "pods"
        ]
        return pods

    def run(self, apply: bool) -> None:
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
                try:
                    problem = self.attempt(answer["pod"], fix)
                except (ApiError, RuntimeError) as error:
                    problem = str(error)
                note(f"{self.name} {answer['pod']}", fix, problem)
        self.stop()
        self.stage.restore(saved)
        self.plane.clear()

    def start(self) -> None:
        config = copy.deepcopy(self.config or {})
        config["profiles"] = [{"schedulerName": "default-scheduler", **(config.get("profiles") or [{}])[0]}, PARKED]
        self.scheduler = self.scheduler or self.plane.start_scheduler("admin", config, "--vmodule=binder=4")

    def stop(self) -> None:
        if self.scheduler:
            self.plane.stop(self.scheduler)
        self.scheduler = None

    def hand_claims_over(self) -> None:
        """An ephemeral volume's controller would make its claim again for a pod that is."""
        uids = {key(pod): pod["metadata"]["uid"] for pod in self.stage.pods()}
        for claim in self.plane.call("GET", "/api/v1/persistentvolumeclaims")["items"]:
            for owner in claim["metadata"].get("ownerReferences", []):
                uid = uids.get(f"{claim['metadata']['namespace']}/{owner['name']}", owner["uid"])
                if owner["kind"] == "Pod" and uid != owner["uid"] and owner["uid"] in self.pod_uids:
                    self.plane.call(
                        "PATCH",
                        self.plane.path({"kind": "PersistentVolumeClaim", **claim}),
                        {"metadata": {"ownerReferences": [{**owner, "uid": uid}]}},
                    )
        self.pod_uids |= set(uids.values())

    def attempt(self, name: str, fix: Object) -> str | None:
        """What went wrong, if anything."""
        for other, pod in self.pending.items():
            if other != name and "status" in pod:
                self.plane.create({**pod, "spec": {**pod["spec"], "schedulerName": "parked"}})
        self.plane.create(self.pending[name])
        self.hand_claims_over()
        self.start()
        before = self.stage.until(lambda pods: [it for it in pods if key(it) == name and is_refused(it)], 30, False)
        if not before:
            return "the scheduler placed the pod without the fix"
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
            return None
        self.stop()  # The scheduler retries after some changes only once five minutes have passed.
        self.start()
        if self.stage.until(all_placed, 15, False):
            print(f"{self.name} {name}: placed only on a retry: {fix['summary']}", flush=True)
            return None
        return (
            "; ".join(
                condition.get("message", "")
                for pod in self.stage.pods()
                if key(pod) in waiting
                for condition in pod["status"].get("conditions", [])
            )
            or "no verdict"
        )


def cases(args: argparse.Namespace) -> Iterator[tuple[str, list[Object], Object | None]]:
    for folder in args.cases:
        documents = [item for item in yaml.safe_load_all((folder / "input.yaml").read_text()) if item]
        config = folder / "config.yaml"
        yield folder.name, documents, yaml.safe_load(config.read_text()) if config.exists() else None
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        yield (f"random-{seed}", *Generator(seed, args.version, []).case())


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


def verify_workloads(stage: Stage) -> None:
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
                stage.until(lambda pods: pods and all(pod["status"]["phase"] == "Running" for pod in pods), 60)
                time.sleep(1)
        stuck = stage.until(lambda pods: [pod for pod in own(pods) if is_refused(pod)], 60)
        stage.until(lambda _: False, 0.5)
        fixes: list[Object] = stage.whynode(f"pod/{stuck[0]['metadata']['name']}")["pods"][0]["fixes"]
        return fixes

    for name, manifests in stuck_workloads():
        fixes = get_stuck(manifests)
        print(f"{name}: {'; '.join(fix['summary'] for fix in fixes)}", flush=True)
        for index in range(len(fixes)):
            for fix in (get_stuck(manifests) if index else fixes)[index : index + 1]:
                wanted = manifests[-1]["spec"].get("replicas", 1)
                try:
                    carry_out(stage, fix, start=True)
                    settled = stage.until(
                        lambda pods, wanted=wanted: (
                            len(own(pods)) >= wanted
                            and all(  # type: ignore[misc]
                                pod["spec"].get("nodeName") for pod in own(pods)
                            )
                        ),
                        40,
                    )
                    note(name, fix, None if settled else "a pod is still Pending")
                except (ApiError, RuntimeError) as error:
                    note(name, fix, str(error))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/whynode")
    parser.add_argument("--version", default="1.34")
    parser.add_argument(
        "--cases", nargs="*", type=Path, default=sorted((Path(__file__).parents[2] / "cases").iterdir())
    )
    parser.add_argument("--seeds", type=int, default=50, help="how many random clusters")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--workloads", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument(
        "--apply",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="without it, only count the pods that get a fix",
    )
    args = parser.parse_args()
    with Plane(args.version) as plane:
        stage = Stage(plane.start(), args.bin)
        for name, items, config in cases(args):
            Case(stage, name, items, config).run(args.apply)
            print(f"{name}: {tally['worked']} of {tally['applied']} so far", flush=True)
        if args.workloads and args.apply:
            verify_workloads(stage)
    print(
        f"{tally['worked']} of {tally['applied']} fixes worked:",
        ", ".join(f"{tally[f'applied {kind}']} {kind}" for kind in KINDS),
    )
    print(f"{'pods with a fix':24}", *(f"{group:>12}" for group in shares))
    for label in ("unschedulable", *KINDS, ANY, GENTLE):
        print(f"{label:24}", *(f"{counts[label]:12}" for counts in shares.values()))
    return 0 if not args.apply or 0 < tally["worked"] == tally["applied"] else 1


if __name__ == "__main__":
    sys.exit(main())

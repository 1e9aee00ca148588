"""Checks legacy Policies against kube-scheduler 1.22: feasible nodes, every score, and the winner."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from typing import Any

from oracle.cases import TESTS
from oracle.check import differ, save, unpack
from oracle.generate import Generator
from oracle.generate.dice import RACK
from oracle.harness import Harness
from oracle.objects import ZONE, Object, is_pending, key, resource
from oracle.plane import RELEASES, Plane, wait_for
from oracle.record import Scheduler, placement

SHORT = ["--clusters", "1"]
VERSION = "1.22"


def custom(name: str, weight: int | None = None, **argument: Any) -> Object:
    return {"name": name, "argument": argument} | ({"weight": weight} if weight else {})


def weighted(**weights: int) -> list[Object]:
    return [{"name": name, "weight": weight} for name, weight in weights.items()]


GENERAL = [{"name": "GeneralPredicates"}]
PRESENCE = [
    custom("Racked", labelsPresence={"labels": [RACK], "presence": True}),
    custom("Current", labelsPresence={"labels": ["retiring"], "presence": False}),
]
TOGETHER = [custom("Together", serviceAffinity={"labels": [ZONE, "disk"]})]
PREFERENCE = [
    custom("Racked", 3, labelPreference={"label": RACK, "presence": True}),
    custom("Current", 3, labelPreference={"label": "retiring", "presence": False}),
]
APART = [
    custom("Zones", 2, serviceAntiAffinity={"label": ZONE}),
    custom("Racks", 2, serviceAntiAffinity={"label": RACK}),
]
SHAPE = [{"utilization": 0, "score": 1}, {"utilization": 60, "score": 10}, {"utilization": 100, "score": 3}]
RATIO = [
    custom(
        "Ratio",
        2,
        requestedToCapacityRatioArguments={
            "shape": SHAPE,
            "resources": [{"name": "cpu", "weight": 3}, {"name": "memory", "weight": 1}],
        },
    )
]
POLICIES: dict[str, Object] = {
    "defaults": {},
    "labelsPresence": {"predicates": GENERAL + PRESENCE, "priorities": weighted(LeastRequestedPriority=1)},
    "serviceAffinity": {"predicates": GENERAL + TOGETHER, "priorities": weighted(MostRequestedPriority=1)},
    "labelPreference": {"priorities": PREFERENCE + weighted(BalancedResourceAllocation=1)},
    "serviceAntiAffinity": {"predicates": [], "priorities": APART},
    "requestedToCapacityRatio": {"predicates": GENERAL, "priorities": RATIO},
    "ratio-without-resources": {"priorities": [custom("Ratio", 1, requestedToCapacityRatioArguments={"shape": SHAPE})]},
    "everything": {
        "predicates": [{"name": "PodFitsResources"}, {"name": "MatchInterPodAffinity"}, PRESENCE[1], *TOGETHER],
        "priorities": PREFERENCE
        + APART
        + RATIO
        + weighted(
            LeastRequestedPriority=2, MostRequestedPriority=1, InterPodAffinityPriority=3, ServiceSpreadingPriority=4
        ),
        "hardPodAffinitySymmetricWeight": 40,
        "alwaysCheckAllPredicates": True,
    },
}


def cluster(seed: int) -> list[Object]:
    """A random cluster, plus what only the legacy plugins read.

    It has no images: 1.22 scores them by the order in which it happened to hear of the nodes.
    """
    generator = Generator(seed, VERSION, ["config", "volumes", "priority", "images"])
    generator.topics.add("spread")
    generator.crowded = False
    items = generator.case()[0]
    for item in items:
        item.get("spec", {}).pop("schedulingGates", None)
    avoided = json.dumps(
        {
            "preferAvoidPods": [
                {
                    "podSignature": {
                        "podController": {
                            "apiVersion": "apps/v1",
                            "kind": "ReplicaSet",
                            "name": "web",
                            "uid": "web",
                            "controller": True,
                        }
                    }
                }
            ]
        }
    )
    for node in (item["metadata"] for item in items if item["kind"] == "Node"):
        if generator.chance(0.25):
            node["labels"]["retiring"] = "true"
        if generator.chance(0.3):
            node["annotations"] = {"scheduler.alpha.kubernetes.io/preferAvoidPods": avoided}
    # A Service with one peer, or in every third cluster with two, which may disagree.
    labels, containers = {"app": "cart"}, [{"name": "main", "image": "example.com/cart:1"}]
    items.append(resource("v1", "Service", "cart", "default", spec={"clusterIP": "None", "selector": labels}))
    specs = {
        "cart-placed": {"nodeName": generator.one(*generator.nodes)},
        "cart-free": {},
        "cart-pinned": {"nodeSelector": {"disk": "ssd"}},
    }
    if seed % 3 == 1:
        specs["cart-second"] = {"nodeName": generator.one(*generator.nodes)}
    return items + [
        resource("v1", "Pod", name, "default", meta={"labels": labels}, spec={"containers": containers, **spec})
        for name, spec in specs.items()
    ]


class OldScheduler(Scheduler):
    """1.22 logs a pod as `namespace/name`, not as an object."""

    added = 0

    def read(self) -> None:
        for raw in self.process.stderr or ():
            self.last = raw.decode()
            self.added += b'"Add event for node"' in raw or b'"Add event for scheduled pod"' in raw
            if b'"pod":"' in raw:
                line = json.loads(raw)
                self.lines[line["pod"].rpartition("/")[2]].append(line)


def ask(scheduler: Scheduler, pod: Object) -> Object:
    """The scheduler may not bind, so the pod is gone again before the next one is judged."""
    scheduler.plane.create(pod)
    lines = scheduler.first_attempt(pod["metadata"]["name"])
    scheduler.plane.delete(pod)
    scored = {line["node"] for line in lines if line["msg"] == "Calculated node's final score for pod"}
    chosen = {line["node"] for line in lines if line["msg"] == "Attempting to bind pod to node"}
    feasible = sorted(scored | chosen)
    answer = placement(feasible, lines)
    return {"feasible": feasible, "best": answer["best"], "weighted": answer["weighted"]}


def record_policy(plane: Plane, pending: list[Object], policy: Object) -> Object:
    pods = plane.listed("Pod")
    known = sum(pod["status"]["phase"] not in ("Succeeded", "Failed") for pod in pods)
    known += len(plane.listed("Node"))
    scheduler = OldScheduler(plane, policy)
    try:
        # 1.22 starts to schedule before it has taken in all that it listed.
        wait_for(lambda: scheduler.added >= known, "the scheduler's cache")
        return {key(pod): ask(scheduler, pod) for pod in pending}
    finally:
        plane.stop(scheduler.process)


def is_in_doubt(actual: Object) -> bool:
    """Where a Service's pods disagree, the scheduler follows any one of them."""
    cells = (cell for node in actual["nodes"] if not node["rejectedBy"] for cell in node["filters"].values())
    return any(cell["status"] == "Unknown" for cell in cells)


def differences(expected: Object, actual: Object) -> Iterator[str]:
    feasible = expected["feasible"]
    if is_in_doubt(actual):
        wrong = [
            node["name"]
            for node in actual["nodes"]
            if (node["rejectedBy"] if node["name"] in feasible else node["feasible"])
        ]
        yield from differ("sure, and wrong", [], wrong)
        return
    yield from differ("feasible", feasible, sorted(node["name"] for node in actual["nodes"] if node["feasible"]))
    yield from differ("best", expected["best"], sorted(actual["best"]))
    for node in actual["nodes"]:
        # A plugin that later releases skip gave every node the same in 1.22.
        for plugin, score in (node["scores"] or {}).items() if node["name"] in expected["weighted"] else ():
            yield from differ(
                f"{plugin} on {node['name']}", expected["weighted"][node["name"]].get(plugin), score["weighted"]
            )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clusters", type=int, default=5)
    parser.add_argument("--save", action="store_true", help="write the recordings that `cargo test` replays")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane, recordings = harness.plane(VERSION).start(), []
    for seed in range(args.clusters):
        items = cluster(seed)
        plane.load(items)
        objects = plane.dump()
        owners = {key(pod): pod["metadata"].get("ownerReferences", []) for pod in filter(is_pending, objects)}
        # Each is created again as it was written, with its owners as they were stored.
        pending = [
            {**pod, "metadata": {**pod["metadata"], "ownerReferences": owners[key(pod)]}}
            for pod in filter(is_pending, items)
        ]
        for pod in pending:
            plane.delete(pod)
        for name, body in POLICIES.items():
            policy = {"kind": "Policy", "apiVersion": "v1", **body}
            recording: Object = {"name": f"{name} on cluster {seed}", "kubernetes": RELEASES[VERSION], "config": policy}
            recordings.append(recording | {"objects": objects, "expected": record_policy(plane, pending, policy)})
            compare(harness, recordings[-1])
        plane.clear()
    if args.save:
        save(TESTS / "configs/policies.json.gz", recordings[: 2 * len(POLICIES)])


def compare(harness: Harness, recording: Object) -> None:
    answers = harness.whynode.explain(*unpack(recording, harness.whynode.home), "--top", "all").pods()
    for pod, expected in recording["expected"].items():
        claim = (
            "that whynode cannot tell are not misjudged" if is_in_doubt(answers[pod]) else "agree with kube-scheduler"
        )
        harness.judge(f"pods {claim}", f"{recording['name']}, {pod}", differences(expected, answers[pod]))

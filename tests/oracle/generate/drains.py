"""Small random clusters with disruption budgets. Each has its own namespace and nodes, so many share a plane."""

from __future__ import annotations

import random
from dataclasses import dataclass

from oracle.objects import BECOMES, Object, container, node, resource, workload

CLUSTER = "example.com/cluster"
KINDS = ["Deployment"] * 4 + ["StatefulSet"] * 3 + ["Job", "Pod"]


@dataclass
class App:
    """A workload or a bare pod. `nodes` are where its first pods go; None leaves one to the scheduler."""

    item: Object
    nodes: list[str | None]
    becomes: str


class DrainCluster:
    """Every pod but a DaemonSet's or a mirror pod asks for one cpu, so room is a number of pods."""

    def __init__(self, seed: int):
        self.random = random.Random(seed)
        self.name = f"seed-{seed}"
        self.nodes = [f"{self.name}-{letter}" for letter in "abc"[: self.random.randint(2, 3)]]
        self.drained = self.nodes[0]
        self.flags = [flag for flag in ("--force", "--delete-emptydir-data") if self.chance(0.5)]
        self.apps = [self.app(f"app-{index}") for index in range(self.random.randint(1, 4))]
        self.items = [resource("v1", "Namespace", self.name), *map(self.node, self.nodes)]
        self.budgets = [self.budget(index, selector) for index, selector in enumerate(self.selectors())]
        if self.chance(0.4):
            agent = self.placed(workload("DaemonSet", "agent", self.pod_spec("0")), "Ready")
            self.apps.append(App(agent, list(self.nodes), "Ready"))
        if self.chance(0.3):
            self.items.append(self.mirror_pod())
        self.items += [app.item for app in self.apps]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pod_spec(self, cpu: str) -> Object:
        return {
            "containers": [container(resources={"requests": {"cpu": cpu}})],
            "nodeSelector": {CLUSTER: self.name},
            "volumes": [{"name": "scratch", "emptyDir": {}}] if self.chance(0.3 if cpu == "0" else 0.15) else [],
        }

    def placed(self, item: Object, becomes: str) -> Object:
        """Puts the object in this cluster, and its pods in one of two teams."""
        item["metadata"]["namespace"] = self.name
        metadata = item["spec"].get("template", item)["metadata"]
        metadata["labels"] = {**metadata["labels"], "team": self.random.choice("xy")}
        metadata["annotations"] = {BECOMES: becomes}
        return item

    def app(self, name: str) -> App:
        kind = self.random.choice(KINDS)
        count = self.random.randint(1, {"Pod": 1, "Job": 2}.get(kind, 4))
        ends = {"Pod": ["Succeeded", "Failed"], "Job": ["Succeeded"] * 4}.get(kind, [])
        becomes = self.random.choice(["Ready"] * 7 + ["NotReady"] * 3 + ["Pending", *ends])
        spec: Object = {"parallelism": count, "completions": count} if kind == "Job" else {"replicas": count}
        if kind == "StatefulSet":
            spec["podManagementPolicy"] = self.random.choice(["OrderedReady", "Parallel"])
        nodes: list[str | None] = [self.random.choice([self.drained, *self.nodes]) for _ in range(count)]
        if name == "app-0":
            nodes[0] = self.drained
        if count > 1 and kind != "Job" and self.chance(0.15):
            nodes[-1] = None
        return App(self.placed(workload(kind, name, self.pod_spec("1"), **spec), becomes), nodes, becomes)

    def node(self, name: str) -> Object:
        used = sum(app.nodes.count(name) for app in self.apps if app.becomes not in ("Succeeded", "Failed"))
        free = 0 if name == self.drained else self.random.choice([0, 0, 1, 2, 8])
        item = node(name, cpu=f"{(used + free) * 1000 + 500}m", labels={CLUSTER: self.name}, extra={"pods": "110"})
        item["metadata"]["uid"] = name
        item["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
        return item

    def mirror_pod(self) -> Object:
        pod = self.placed(workload("Pod", "static", {**self.pod_spec("0"), "nodeName": self.drained}), "Ready")
        owner = {"apiVersion": "v1", "kind": "Node", "name": self.drained, "uid": self.drained, "controller": True}
        pod["metadata"]["ownerReferences"] = [owner]
        pod["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "hash"
        return pod

    def selectors(self) -> list[Object | None]:
        """Mostly one for a workload. A wider one may overlap those; an empty one selects every pod, None no pod."""
        is_wide = self.chance(0.45)
        names = [app.item["metadata"]["name"] for app in self.apps if self.chance(0.25 if is_wide else 0.85)]
        wide: list[Object | None] = [{}, {}, {"matchLabels": {"team": "x"}}, {"matchLabels": {"team": "y"}}, None]
        return [*({"matchLabels": {"app": name}} for name in names), *self.random.sample(wide, is_wide)]

    def budget(self, index: int, selector: Object | None) -> Object:
        amounts: dict[str, list[int | str]] = {
            "minAvailable": [0, 1, 1, 2, 3, "30%", "50%", "100%"],
            "maxUnavailable": [0, 1, 1, 1, 2, "10%", "50%", "100%"],
        }
        field = self.random.choice(list(amounts))
        policy = self.random.choice([None, "IfHealthyBudget", "AlwaysAllow"])
        spec = {"selector": selector, field: self.random.choice(amounts[field]), "unhealthyPodEvictionPolicy": policy}
        return resource("policy/v1", "PodDisruptionBudget", f"budget-{index}", self.name, spec=spec)

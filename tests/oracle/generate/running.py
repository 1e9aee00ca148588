"""Small random clusters whose pods all run, and under which something may since have changed.

A seed gives the same cluster under any name, so that each experiment can have a copy of its own.
"""

from __future__ import annotations

import random
from dataclasses import dataclass

from oracle.objects import HOST, REQUIRED, ZONE, Object, container, node, resource, term, workload

POOL, TIER, DRIVER = "pool", "example.com/tier", "disk.example.com"
TRAITS = ["plain"] * 3 + ["apart", "zones apart", "spread", "port", "tier", "class", "volume"]
STRATEGIES: list[Object] = [
    {},
    {},
    {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}},
    {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
    {"type": "Recreate"},
]


@dataclass
class App:
    """`nodes` are where its first pods go, in the order of their ordinals."""

    item: Object
    nodes: list[str]

    @property
    def name(self) -> str:
        return str(self.item["metadata"]["name"])

    @property
    def kind(self) -> str:
        return str(self.item["kind"])


class RunningCluster:
    """Every pod but a DaemonSet's asks for one cpu, so room is a number of pods."""

    def __init__(self, seed: int, name: str):
        self.random, self.seed, self.name = random.Random(seed), seed, name
        self.nodes = [f"{name}-{letter}" for letter in "abcd"[: self.random.randint(3, 4)]]
        self.zones = dict(zip(self.nodes, ["east", "west", "east", "west"], strict=False))
        self.tiered = self.random.sample(self.nodes, 2)
        self.items = [
            resource("v1", "Namespace", name),
            resource("scheduling.k8s.io/v1", "PriorityClass", name, value=0),
        ]
        self.apps = [self.app(f"app-{index}") for index in range(self.random.randint(2, 3))]
        if self.chance(0.3):
            self.apps.append(App(self.own(workload("DaemonSet", "agent", self.pod_spec("0"))), list(self.nodes)))
        if self.chance(0.1):
            self.apps.append(App(self.own(workload("Pod", "bare", self.pod_spec("1"))), self.nodes[:1]))
        self.items += [*map(self.node, self.nodes), *(app.item for app in self.apps)]
        self.budgets = [self.budget(app) for app in self.apps if app.name.startswith("app") and self.chance(0.35)]
        self.drift = self.random.choice(["none"] * 2 + ["label", "taint", "class", "claim", "quota", "full quota"])
        self.tainted = self.random.sample(self.nodes, self.random.choice([1, 2, len(self.nodes)]))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def own(self, item: Object) -> Object:
        item["metadata"]["namespace"] = self.name
        return item

    def pod_spec(self, cpu: str) -> Object:
        return {
            "containers": [container(resources={"requests": {"cpu": cpu}})],
            "nodeSelector": {POOL: self.name},
            "volumes": [{"name": "scratch", "emptyDir": {}}] if self.chance(0.15) else [],
        }

    def app(self, name: str) -> App:
        kind, trait = self.random.choice(["Deployment", "Deployment", "StatefulSet"]), self.random.choice(TRAITS)
        nodes = self.random.sample(self.nodes, self.random.randint(1, 3))
        pod, own = self.pod_spec("1"), {"labelSelector": {"matchLabels": {"app": name}}}
        spec: Object = {"strategy": self.random.choice(STRATEGIES)} if kind == "Deployment" else {}
        if trait in ("apart", "zones apart"):
            pod["affinity"] = {
                "podAntiAffinity": {REQUIRED: [{**own, "topologyKey": HOST if trait == "apart" else ZONE}]}
            }
            nodes = nodes if trait == "apart" else self.nodes[:2]
        elif trait == "spread":
            rule = {**own, "topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            pod["topologySpreadConstraints"], nodes = [rule], self.nodes[: len(nodes)]
        elif trait == "port":
            pod["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8000 + int(name[-1])}]
        elif trait == "tier":
            pod["nodeSelector"][TIER], nodes = "fast", self.tiered[: len(nodes)]
        elif trait == "class":
            pod["priorityClassName"] = self.name
        elif trait == "volume" and kind == "Deployment":
            pod["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": name}})
            nodes = nodes[:1]
            self.add_volume(name, term(POOL, self.name))
        elif trait == "volume":
            spec["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": self.claim_spec()}]
            is_local = self.chance(0.4)
            for ordinal, host in enumerate(nodes):
                self.add_volume(
                    f"data-{name}-{ordinal}", term(HOST, host) if is_local else term(ZONE, self.zones[host])
                )
        return App(self.own(workload(kind, name, pod, replicas=len(nodes), **spec)), nodes)

    def claim_spec(self) -> Object:
        return {"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}}

    def add_volume(self, claim: str, reach: Object) -> None:
        name = f"{self.name}-{claim}"
        volume = {
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Gi"},
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "claimRef": {"namespace": self.name, "name": claim},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [reach]}},
        }
        meta, spec = {"finalizers": ["example.com/in-use"]}, {**self.claim_spec(), "volumeName": name}
        self.items.append(resource("v1", "PersistentVolume", name, spec=volume))
        self.items.append(resource("v1", "PersistentVolumeClaim", claim, self.name, spec=spec, meta=meta))

    def node(self, name: str) -> Object:
        used = sum(app.nodes.count(name) for app in self.apps if app.kind != "DaemonSet")
        # Odd amounts keep nodes from tying, which the real scheduler settles by chance.
        millicores = (used + self.random.choice([0, 0, 1, 2, 6])) * 1000 + 100 + 230 * self.nodes.index(name)
        labels = {POOL: self.name, **({TIER: "fast"} if name in self.tiered else {})}
        item = node(name, self.zones[name], f"{millicores}m", labels, extra={"pods": "110"})
        item["metadata"]["annotations"] = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
        item["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
        return item

    def budget(self, app: App) -> Object:
        amounts: list[Object] = [{"maxUnavailable": 1}] * 3 + [{"minAvailable": 1}, {"minAvailable": "100%"}]
        spec = {"selector": {"matchLabels": {"app": app.name}}, **self.random.choice(amounts)}
        return resource("policy/v1", "PodDisruptionBudget", app.name, self.name, spec=spec)

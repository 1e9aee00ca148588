"""Small random clusters whose pending pods need more nodes of one pool."""

from __future__ import annotations

import random

from oracle.objects import HOST, REQUIRED, ZONE, Object, container, node, resource, term, workload

POOL = "general"
TAINT = {"key": "dedicated", "value": POOL, "effect": "NoSchedule"}


def asking(cpu: int, memory: int = 128) -> list[Object]:
    return [container(resources={"requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}})]


class PoolCluster:
    """Every pending pod can be placed, given enough nodes. Their names are in the order of the queue."""

    def __init__(self, seed: int):
        dice = self.random = random.Random(seed)
        self.zones = ["zone-a", "zone-b", "zone-c"][: dice.randint(1, 3)]
        self.cpu, self.is_tainted = dice.choice([4, 4, 6, 8]), dice.random() < 0.3
        self.items: list[Object] = []
        self.pending: list[Object] = []
        for index in range(dice.randint(1, 2)):
            spec: Object = {"containers": asking(dice.choice([100, 250, 500])), "tolerations": [{"operator": "Exists"}]}
            if index:
                spec["nodeSelector"] = dice.choice([{"pool": POOL}, {ZONE: self.zones[0]}])
            self.items.append(workload("DaemonSet", f"agent-{index}", spec))
            self.items[-1]["metadata"]["namespace"] = "default"
        for zone in self.zones:
            for index in range(dice.randint(1, 2)):
                self.add_node(self.member(f"{zone}-{index}", zone), self.cpu * 1000 - 1000)
        if dice.random() < 0.4:
            self.add_node(node("other", self.zones[0], "2", {"pool": "other"}), 1000)
        for index in range(dice.randint(1, 4)):
            self.add_app(f"app-{index}")

    def member(self, name: str, zone: str) -> Object:
        """A node of the pool."""
        return node(name, zone, str(self.cpu), {"pool": POOL}, {"taints": [TAINT] if self.is_tainted else []})

    def add_node(self, item: Object, room: int) -> None:
        name = item["metadata"]["name"]
        spec = {"nodeName": name, "containers": asking(room - self.random.choice([0, 0, 0, 500]))}
        self.items += [item, resource("v1", "Pod", f"filler-{name}", "default", spec=spec)]

    def add_app(self, app: str) -> None:
        dice, selector = self.random, {"matchLabels": {"app": app}}
        spec: Object = {
            "containers": asking(dice.choice([300, 700, 1000, 1500, 2000, 3000]), dice.choice([128, 1024, 3072])),
            "tolerations": [TAINT],
        }
        rule = dice.choice(["none", "none", "zone", "apart", "spread", "spread", "volume", "port"])
        if rule == "zone":
            spec["nodeSelector"] = {ZONE: dice.choice(self.zones)}
        elif rule == "apart":
            spec["affinity"] = {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOST, "labelSelector": selector}]}}
        elif rule == "spread":
            spread = {"maxSkew": dice.randint(1, 2), "topologyKey": dice.choice([ZONE, ZONE, HOST])}
            spec["topologySpreadConstraints"] = [
                spread | {"whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
            ]
        elif rule == "port":
            spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8080}]
        for index in range(dice.randint(1, 5)):
            name = f"{app}-{index}"
            own = spec | {"volumes": [self.add_volume(name)]} if rule == "volume" else spec
            self.pending.append(resource("v1", "Pod", name, "default", meta={"labels": {"app": app}}, spec=own))

    def add_volume(self, name: str) -> Object:
        shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
        volume = shared | {
            "capacity": {"storage": "1Gi"},
            "csi": {"driver": "disk.csi.example.com", "volumeHandle": name},
            "claimRef": {"name": name, "namespace": "default"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term(ZONE, self.random.choice(self.zones))]}},
        }
        claim = shared | {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
        self.items += [
            resource("v1", "PersistentVolume", name, spec=volume),
            resource("v1", "PersistentVolumeClaim", name, "default", spec=claim),
        ]
        return {"name": "data", "persistentVolumeClaim": {"claimName": name}}

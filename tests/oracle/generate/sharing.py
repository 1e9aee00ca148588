"""Random clusters about devices alone: taints, partitions, shared capacity, extended resources, broken pools."""

from __future__ import annotations

import copy
import random
from typing import TypeVar

from oracle.objects import Object, node, pod, resource

T = TypeVar("T")
API, DRIVER, EXTENDED = "resource.k8s.io/v1", "gpu.example.com", "example.com/gpu"
GATES = ["DRADeviceTaints", "DRAPartitionableDevices", "DRAConsumableCapacity", "DRADeviceBindingConditions"]
# 1.34 checks the capacity of a slice's n-th device for a request's n-th slot, whichever device it
# picked, and crashes past the end. Roomy devices of no class keep that bug out of the comparison.
FILLERS = [
    {"name": f"filler-{index}", "attributes": {"filler": {"bool": True}}, "capacity": {"speed": {"value": "100"}}}
    for index in range(5)
]


def device_gates(version: str) -> str:
    """Turns on as much of dynamic resource allocation as the release has."""
    gates = [*GATES, "DRAExtendedResource"] if version >= "1.34" else ["DynamicResourceAllocation"]
    gates += ["DRAPrioritizedList"] * (version == "1.33") + ["DRADeviceTaintRules"] * (version >= "1.35")
    return ",".join(f"{gate}=true" for gate in gates)


def as_v1beta1(item: Object) -> Object:
    """1.32 and 1.33 serve devices in this shape."""
    if item["apiVersion"] != API:
        return item
    item = copy.deepcopy(item) | {"apiVersion": f"{API}beta1"}
    spec = item["spec"]
    if item["kind"] == "ResourceSlice":
        spec["devices"] = [{"name": device.pop("name"), "basic": device} for device in spec["devices"]]
    if item["kind"] == "ResourceClaim":
        spec["devices"]["requests"] = [request.pop("exactly", {}) | request for request in spec["devices"]["requests"]]
    return item


def selecting(expression: str) -> list[Object]:
    """`A.` and `C.` stand for the driver's attributes and capacity."""
    spelled = expression.replace("A.", f"device.attributes['{DRIVER}'].").replace("C.", f"device.capacity['{DRIVER}'].")
    return [{"cel": {"expression": spelled}}]


def device_class(**spec: object) -> Object:
    selectors = selecting(f"device.driver == '{DRIVER}' && !has(A.filler)")
    return resource(API, "DeviceClass", "gpu", spec={"selectors": selectors, **spec})


def pool(name: str, **spec: object) -> Object:
    return resource(
        API,
        "ResourceSlice",
        name,
        spec={"driver": DRIVER, "pool": {"name": name, "generation": 1, "resourceSliceCount": 1}, **spec},
    )


def claim(name: str, requests: list[Object], constraints: list[Object]) -> Object:
    return resource(
        API, "ResourceClaim", name, "default", spec={"devices": {"requests": requests, "constraints": constraints}}
    )


def claiming(name: str, *claims: Object) -> list[Object]:
    names = [each["metadata"]["name"] for each in claims]
    return [*claims, pod(name, resourceClaims=[{"name": each, "resourceClaimName": each} for each in names])]


class SharingGenerator:
    """Before 1.36 each node gets at most one pool, since the scheduler tries pools in no set order."""

    def __init__(self, seed: int, version: str):
        self.random, self.version = random.Random(seed), version
        self.features = set(self.random.sample(["taints", self.one("counters", "shares"), "binding", "extended"], 3))
        if version < "1.34":
            self.features = set()
        if version >= "1.35":
            self.features |= set(self.random.sample(["broken", "distinct", "rules", "pools", "allocated"], 2))
        self.items = [device_class(**({"extendedResourceName": EXTENDED} if "extended" in self.features else {}))]
        for index in range(5):
            self.add_node(f"node-{index}")
        for index in range(8):
            self.add_pod(f"pod-{index}")

    def one(self, *options: T) -> T:
        return self.random.choice(options)

    def chance(self, feature: str, odds: float) -> bool:
        return feature in self.features and self.random.random() < odds

    def add_node(self, name: str) -> None:
        self.items.append(host := node(name))
        if self.chance("extended", 0.4):
            host["status"]["allocatable"][EXTENDED] = self.one("0", "1", "2")
        self.add_pool(name, name)
        if self.version >= "1.36" and self.chance("pools", 0.6):
            self.add_pool(self.one("first-", "second-") + name, name)

    def add_pool(self, pool_name: str, name: str) -> None:
        devices = [self.device(f"gpu-{index}") for index in range(self.one(0, 2, 3, 4, 5))]
        fillers = copy.deepcopy(FILLERS) if self.version == "1.34" else []
        spec: Object = {"nodeName": name, "devices": [*fillers, *devices]}
        if "counters" in self.features:
            spec["sharedCounters"] = [{"name": "card", "counters": {"memory": {"value": self.one("40", "60")}}}]
            if self.chance("counters", 0.3):
                spec["perDeviceNodeSelection"] = True
                for device in spec["devices"]:
                    device["nodeName"] = self.one(name, name, "elsewhere")
                del spec["nodeName"]
        slices = [pool(pool_name, **spec)]
        if self.version >= "1.35" and "sharedCounters" in spec:  # From 1.35 counters need a slice of their own.
            counters = slices[0]["spec"].pop("sharedCounters")
            counters[0]["name"] = "other" if self.chance("broken", 0.1) else "card"
            slices.append(pool(pool_name, nodeName=name, sharedCounters=counters))
        if self.chance("broken", 0.1):
            slices.append(pool(pool_name, nodeName=name, devices=[self.device("gpu-0")]))
        missing = int(self.chance("broken", 0.1))
        for index, each in enumerate(slices):
            each["metadata"]["name"] += f"-{index}"
            each["spec"]["pool"]["resourceSliceCount"] = len(slices) + missing
        self.items += slices
        if self.chance("rules", 0.5):
            selector = {"pool": pool_name, **self.one({}, {"device": "gpu-1"})}
            rule = {"deviceSelector": selector, "taint": {"key": "hot", "effect": self.one("NoSchedule", "None")}}
            if self.chance("rules", 0.1):
                del rule["deviceSelector"]
            api = f"{API}alpha3" if self.version == "1.35" else f"{API}beta2" if self.version == "1.36" else API
            self.items.append(resource(api, "DeviceTaintRule", pool_name, spec=rule))
        for device in devices:
            if self.random.random() < 0.25:
                self.hold(pool_name, device)

    def device(self, name: str) -> Object:
        device: Object = {
            "name": name,
            "attributes": {"numa": {"int": self.one(0, 1)}},
            "capacity": {"speed": {"value": self.one("6", "10")}},
        }
        if self.chance("taints", 0.4):
            device["taints"] = [{"key": self.one("hot", "old"), "effect": self.one("NoSchedule", "NoExecute")}]
        if self.chance("binding", 0.3):
            device |= {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}
        if self.chance("counters", 0.7):
            counters = {"memory": {"value": self.one("10", "20", "40")}}
            device["consumesCounters"] = [{"counterSet": "card", "counters": counters}]
        elif self.chance("shares", 0.7):
            device["allowMultipleAllocations"] = True
            policies: list[Object | None] = [
                None,
                {"default": "2", "validValues": ["2", "5"]},
                {"default": "2", "validRange": {"min": "2", "step": "2", "max": "4"}},
            ]
            device["capacity"]["speed"]["requestPolicy"] = self.one(*policies)
        return device

    def hold(self, pool_name: str, device: Object) -> None:
        result: Object = {"request": "gpu", "driver": DRIVER, "pool": pool_name, "device": device["name"]}
        if device.get("allowMultipleAllocations"):
            result |= {"shareID": "3f0c1a52-7b1e-4c55-9a10-5d2e8c7b6a01", "consumedCapacity": {"speed": "4"}}
        held = claim(f"{pool_name}-{device['name']}", [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}], [])
        self.items.append({**held, "status": {"allocation": {"devices": {"results": [result]}}}})

    def wish(self) -> Object:
        amounts: list[Object] = [{}, {}, {}, {"count": 2}, {"count": 2}, {"count": 3}, {"allocationMode": "All"}]
        wish: Object = {"deviceClassName": "gpu", **self.one(*amounts)}
        if self.random.random() < 0.3:
            wish["selectors"] = selecting(f"A.numa == {self.one(0, 1)}")
        if self.chance("taints", 0.5):
            wish["tolerations"] = [{"key": "hot", "operator": "Exists", "effect": self.one("", "NoSchedule")}]
        if self.chance("shares", 0.7):
            wish["capacity"] = {"requests": {"speed": self.one("1", "3", "5", "7")}}
        return wish

    def request(self, name: str) -> Object:
        if self.version >= "1.33" and self.random.random() < 0.25:
            return {"name": name, "firstAvailable": [{"name": choice, **self.wish()} for choice in ("one", "two")]}
        return {"name": name, "exactly": self.wish()}

    def constraints(self) -> list[Object]:
        if self.chance("distinct", 0.4):
            return [{"distinctAttribute": f"{DRIVER}/numa"}]
        return [{"matchAttribute": f"{DRIVER}/numa"}] if self.random.random() < 0.2 else []

    def allocated_claim(self, name: str) -> Object:
        """One that every node can use, and that got its second choice."""
        choices = [{"name": choice, "deviceClassName": "gpu"} for choice in ("one", "two")]
        result = {"request": "gpu/two", "driver": DRIVER, "pool": "network", "device": name}
        held = claim(name, [{"name": "gpu", "firstAvailable": choices}], [])
        return {**held, "status": {"allocation": {"devices": {"results": [result]}}}}

    def add_pod(self, name: str) -> None:
        claims = [
            claim(
                f"{name}-{index}",
                [self.request(f"gpu-{each}") for each in range(self.one(1, 1, 2))],
                self.constraints(),
            )
            for index in range(self.one(0, 1) if "extended" in self.features else self.one(1, 1, 1, 2))
        ]
        if self.chance("allocated", 0.4):
            claims.append(self.allocated_claim(f"{name}-held"))
        self.items += claiming(name, *claims)
        if self.chance("extended", 0.8):
            amounts = {EXTENDED: self.one("1", "2", "3")}
            resources = {"requests": amounts, "limits": amounts}
            for index in range(self.one(1, 2)):
                containers = self.items[-1]["spec"].setdefault(self.one("initContainers", "containers"), [])
                containers.append({"name": f"gpu-{index}", "image": "app", "resources": resources})

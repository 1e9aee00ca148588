"""Compares DynamicResources with kube-scheduler 1.34, with the gates of later releases turned on.

Random clusters cover taints, partitions, shared capacity, binding conditions and extended
resources. A list of selectors covers the CEL library, and the text of its errors.
"""

from __future__ import annotations

import argparse
import copy
import random
from typing import TypeVar

from oracle.check import check, unpack
from oracle.driver import Whynode
from oracle.harness import Harness
from oracle.objects import Object, node, pod, resource
from oracle.plane import PATIENCE
from oracle.record import record

SHORT = ["--cases", "1", "--no-timeouts"]
T = TypeVar("T")
API, DRIVER, EXTENDED = "resource.k8s.io/v1", "gpu.example.com", "example.com/gpu"
GATES = ",".join(
    f"DRA{name}=true"
    for name in [
        "DeviceTaints",
        "PartitionableDevices",
        "ConsumableCapacity",
        "DeviceBindingConditions",
        "ExtendedResource",
    ]
)
# 1.34 checks the capacity of a slice's n-th device for a request's n-th slot, whichever device it
# picked, and crashes past the end. Roomy devices of no class keep that bug out of the comparison.
FILLERS = [
    {"name": f"filler-{index}", "attributes": {"filler": {"bool": True}}, "capacity": {"speed": {"value": "100"}}}
    for index in range(5)
]

# `A.` and `C.` stand for the driver's attributes and capacity.
SELECTORS = [
    "A.model in ['a100', 'h100'] && A.cores > 7.5 && !A.mig",
    "!has(device.attributes['other.io'].model) && !('other.io' in device.attributes)",
    "A.?tier.orValue('slow') == 'slow'",
    f"cel.bind(gpu, device.attributes['{DRIVER}'], gpu.cores == 8 && 'model' in gpu)",
    "cel.bind(tier, A.tier, has(A.tier) && tier == 'fast')",
    "cel.bind(tier, A.tier, A.cores == 8)",
    "cel.bind(tier, A.tier, tier == 'fast')",
    "A.tier == 'fast' || true",
    "A.first || A.second",
    "A.cores == 8 && A.first && A.second",
    "A.model > 1",
    "A.cores + 'a' == 'b'",
    "A.cores.startsWith('a')",
    "A.model.isGreaterThan(semver('1.0.0'))",
    "A.firmware > semver('1.0.0').major()",
    "A.firmware == '1.10.0'",
    "A.firmware != '1.10.0'",
    "'1.10.0' == A.firmware",
    "A.model == 100",
    "A.model",
    "A.cores",
    "!A.model",
    "A.model && true",
    "A.cores / (A.cores - 8) == 1",
    "A.cores % (A.cores - 8) == 1",
    "A.cores * 9223372036854775807 > 0",
    "[1, 0].exists(n, A.cores / n == 4)",
    "C.memory == quantity('40960Mi') && C.memory.isGreaterThan(quantity('42G'))",
    "C.memory.add(1).asInteger() == 42949672961 && !quantity('1500m').isInteger() && !isQuantity('1K')",
    "C.cores.isInteger()",
    "A.firmware == semver('1.10.0-rc.2') && A.firmware.isLessThan(semver('1.10.0-rc.10'))",
    "semver('v01.2', true) == semver('1.2.0') && isSemver('1.00.0-a', true) && !isSemver('v1.2.0')",
    r"A.model.matches('^a\\d+$') && A.model.find('[0-9]+') == '100' && A.model.findAll('0').size() == 2",
    "A.model.upperAscii().startsWith('A1') && sets.intersects([A.model], ['a100'])",
    "int(A.model.substring(1)) == 100",
]


def only_devices(timeout: str) -> Object:
    plugins = ["PrioritySort", "NodeResourcesFit", "DynamicResources", "DefaultPreemption", "DefaultBinder"]
    profile = {
        "pluginConfig": [{"name": "DynamicResources", "args": {"filterTimeout": timeout}}],
        "plugins": {"multiPoint": {"disabled": [{"name": "*"}], "enabled": [{"name": name} for name in plugins]}},
    }
    return {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "profiles": [profile]}


def selecting(expression: str) -> list[Object]:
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


def selector_case() -> list[Object]:
    attributes = {
        "model": {"string": "a100"},
        "cores": {"int": 8},
        "mig": {"bool": False},
        "firmware": {"version": "1.10.0-rc.2+b7"},
    }
    device = {"name": "gpu-0", "attributes": attributes, "capacity": {"memory": {"value": "40Gi"}}}
    items = [node("node-0"), device_class(), pool("node-0", nodeName="node-0", devices=[device])]
    for index, expression in enumerate(SELECTORS):
        request = {"name": "gpu", "exactly": {"deviceClassName": "gpu", "selectors": selecting(expression)}}
        items += claiming(f"selector-{index}", claim(f"selector-{index}", [request], []))
    return items


def timeout_case() -> list[Object]:
    items = [
        device_class(),
        *claiming("large", claim("large", [{"name": "gpu", "exactly": {"deviceClassName": "gpu", "count": 16}}], [])),
    ]
    for count in (4, 11, 15):
        devices = [{"name": f"gpu-{index}"} for index in range(count)]
        items += [node(f"node-{count}"), pool(f"node-{count}", nodeName=f"node-{count}", devices=devices)]
    return items


class RandomCase:
    """Each node gets at most one pool of its own, since 1.34 tries pools in no set order."""

    def __init__(self, seed: int):
        self.random = random.Random(seed)
        self.features = set(self.random.sample(["taints", self.one("counters", "shares"), "binding", "extended"], 3))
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
        devices = [self.device(f"gpu-{index}") for index in range(self.one(0, 2, 3, 4, 5))]
        spec: Object = {"nodeName": name, "devices": [*copy.deepcopy(FILLERS), *devices]}
        if "counters" in self.features:
            spec["sharedCounters"] = [{"name": "card", "counters": {"memory": {"value": self.one("40", "60")}}}]
            if self.chance("counters", 0.3):
                spec["perDeviceNodeSelection"] = True
                for device in spec["devices"]:
                    device["nodeName"] = self.one(name, name, "elsewhere")
                del spec["nodeName"]
        self.items.append(pool(name, **spec))
        for device in devices:
            if self.random.random() < 0.25:
                self.hold(name, device)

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
        if self.random.random() < 0.25:
            return {"name": name, "firstAvailable": [{"name": choice, **self.wish()} for choice in ("one", "two")]}
        return {"name": name, "exactly": self.wish()}

    def add_pod(self, name: str) -> None:
        claims = [
            claim(
                f"{name}-{index}",
                [self.request(f"gpu-{each}") for each in range(self.one(1, 1, 2))],
                [{"matchAttribute": f"{DRIVER}/numa"}] if self.random.random() < 0.2 else [],
            )
            for index in range(self.one(0, 1) if "extended" in self.features else self.one(1, 1, 1, 2))
        ]
        self.items += claiming(name, *claims)
        if self.chance("extended", 0.8):
            amounts = {EXTENDED: self.one("1", "2", "3")}
            resources = {"requests": amounts, "limits": amounts}
            for index in range(self.one(1, 2)):
                containers = self.items[-1]["spec"].setdefault(self.one("initContainers", "containers"), [])
                containers.append({"name": f"gpu-{index}", "image": "app", "resources": resources})


def differences(recording: Object, whynode: Whynode, exact_errors: bool) -> dict[str, list[str]]:
    args = [*unpack(recording, whynode.home), "--feature-gates", GATES]
    problems = check(recording, whynode, args)
    for name, answer in whynode.explain(*args).pods().items() if exact_errors else ():
        expected = recording["expected"][name]
        if expected["outcome"] == "error" and expected["message"] != answer["message"]:
            problems[name].append(f"scheduler {expected['message']!r}, whynode {answer['message']!r}")
    return problems


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cases", type=int, default=30, help="how many random clusters")
    parser.add_argument("--no-timeouts", action="store_true", help="leave out the case that needs an idle machine")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    cases = {"selectors": selector_case()} | ({} if args.no_timeouts else {"timeouts": timeout_case()})
    cases |= {f"seed-{seed}": RandomCase(seed).items for seed in range(args.cases)}
    plane, gates = harness.plane(), f"--feature-gates={GATES}"
    # With device taints on, the scheduler waits for DeviceTaintRules.
    plane.flags = {
        "kube-scheduler": [gates],
        "kube-apiserver": [gates, "--runtime-config=resource.k8s.io/v1alpha3=true"],
    }
    plane.start()
    for case, items in cases.items():
        recording = record(plane, items, only_devices("2s" if case == "timeouts" else f"{PATIENCE}s"))
        plane.clear()
        harness.counts.update(answer["outcome"] for answer in recording["expected"].values())
        for name, problems in differences(recording, harness.whynode, exact_errors=case == "selectors").items():
            harness.judge("pods agree with kube-scheduler", f"{case} {name}", problems)

"""Random devices, and claims on them."""

from __future__ import annotations

from oracle.objects import Object

from .dice import DRA, Dice


class Devices(Dice):
    def devices(self) -> None:
        api = "resource.k8s.io/v1"
        self.add(api, "DeviceClass", "gpu", spec={"selectors": [{"cel": {"expression": f'device.driver == "{DRA}"'}}]})
        for node in self.some(self.nodes, 2, 12):
            names = [f"gpu-{index}" for index in range(self.one(1, 2, 4))]
            self.free_devices += [(node, name) for name in names]
            self.add(
                api,
                "ResourceSlice",
                node,
                spec={
                    "driver": DRA,
                    "nodeName": node,
                    "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
                    "devices": [
                        {
                            "name": name,
                            "capacity": {"memory": {"value": self.one("16Gi", "40Gi", "80Gi")}},
                            "attributes": {
                                "model": {"string": self.one("small", "large")},
                                "numa": {"int": self.one(0, 1)},
                                "shared": {"bool": self.chance(0.5)},
                                "firmware": {"version": self.one("1.9.0", "1.10.2")},
                            },
                        }
                        for name in names
                    ],
                },
            )
        for _ in range(len(self.free_devices) // 4):
            self.allocated_claim("default")

    def allocated_claim(self, namespace: str) -> str:
        name = self.unique("gpu")
        node, device = self.free_devices.pop(self.random.randrange(len(self.free_devices)))
        self.add(
            "resource.k8s.io/v1",
            "ResourceClaim",
            name,
            namespace,
            spec={"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}},
            status={
                "allocation": {
                    "devices": {"results": [{"request": "gpu", "driver": DRA, "pool": node, "device": device}]},
                    "nodeSelector": {
                        "nodeSelectorTerms": [
                            {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
                        ]
                    },
                },
                "reservedFor": [{"resource": "pods", "name": "owner", "uid": "owner"}],
            },
        )
        return name

    def device_request(self) -> Object:
        attributes, capacity = f'device.attributes["{DRA}"]', f'device.capacity["{DRA}"]'
        request: Object = {"deviceClassName": "gpu", **self.one({}, {}, {"count": 2}, {"allocationMode": "All"})}
        if self.chance(0.6):
            request["selectors"] = [
                {
                    "cel": {
                        "expression": self.one(
                            f'{attributes}.model == "large"',
                            f"{attributes}.numa in [0] || {attributes}.shared",
                            f'{capacity}.memory.compareTo(quantity("40Gi")) >= 0',
                            f'{capacity}.memory.isLessThan(quantity("50G")) && {attributes}.model.startsWith("s")',
                            f'{attributes}.firmware.isGreaterThan(semver("1.9.5"))',
                            f"cel.bind(gpu, {attributes}, has(gpu.absent) || !gpu.shared)",
                        )
                    }
                }
            ]
        return request

    def device_claim(self, namespace: str) -> str:
        if self.free_devices and self.chance(0.12):
            return self.allocated_claim(namespace)
        name = self.unique("gpu")
        requests = [
            {"name": f"gpu-{index}", "exactly": self.device_request()}
            if self.chance(0.8)
            else {
                "name": f"gpu-{index}",
                "firstAvailable": [{"name": choice, **self.device_request()} for choice in ("first", "second")],
            }
            for index in range(self.one(1, 1, 2))
        ]
        constraints = [{"matchAttribute": f"{DRA}/numa"}] if self.chance(0.3) else []
        self.add(
            "resource.k8s.io/v1",
            "ResourceClaim",
            name,
            namespace,
            spec={"devices": {"requests": requests, "constraints": constraints}},
        )
        return name

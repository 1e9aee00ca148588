"""Random classes, claims and CSI volumes."""

from __future__ import annotations

from oracle.objects import HOST, ZONE, Object, term

from .dice import CSI, ZONES, Dice


class Volumes(Dice):
    def storage(self) -> None:
        api, later = "storage.k8s.io/v1", "WaitForFirstConsumer"
        self.add(api, "StorageClass", "now", provisioner=CSI)
        self.add(api, "StorageClass", "local", provisioner="kubernetes.io/no-provisioner", volumeBindingMode=later)
        self.add(
            api,
            "StorageClass",
            "disk",
            provisioner=CSI,
            volumeBindingMode=later,
            allowedTopologies=self.one(
                [], [{"matchLabelExpressions": [{"key": ZONE, "values": self.some(ZONES, 1, 2)}]}]
            ),
        )
        self.add(api, "CSIDriver", CSI, spec={"storageCapacity": self.chance(0.5)})
        for zone in self.some(ZONES, 1, 3):
            self.add(
                api,
                "CSIStorageCapacity",
                zone,
                "default",
                storageClassName="disk",
                nodeTopology={"matchLabels": {ZONE: zone}},
                capacity=self.one("8Gi", "100Gi"),
                **self.one({}, {"maximumVolumeSize": "15Gi"}),
            )
        for node in self.nodes:
            if self.chance(0.85):
                self.add(
                    api,
                    "CSINode",
                    node,
                    spec={
                        "drivers": [
                            {
                                "name": CSI,
                                "nodeID": node,
                                **self.one({}, *({"allocatable": {"count": n}} for n in (1, 2, 25))),
                            }
                        ]
                    },
                )
            for _ in range(self.one(0, 1, 2)):
                self.add(
                    "v1",
                    "PersistentVolume",
                    self.unique("local"),
                    status={"phase": "Available"},
                    spec={
                        "storageClassName": "local",
                        "accessModes": ["ReadWriteOnce"],
                        "local": {"path": "/mnt/disk"},
                        "capacity": {"storage": self.one("5Gi", "10Gi", "50Gi")},
                        "nodeAffinity": {"required": {"nodeSelectorTerms": [term(HOST, node)]}},
                    },
                )

    def volume(self, namespace: str, pending: bool) -> Object:
        if self.chance(0.1):
            return {
                "iscsi": {
                    "targetPortal": "10.0.0.9",
                    "lun": 0,
                    "readOnly": self.chance(0.4),
                    "iqn": "iqn.2026-01.com.example:" + self.one("one", "two"),
                }
            }
        name = self.unique("data")
        shared = [claim for space, claim in self.exclusive_claims if space == namespace]
        if pending and shared and self.chance(0.15):
            name = self.one(*shared)
        elif pending and self.chance(0.5):
            if self.chance(0.94):
                self.add(
                    "v1",
                    "PersistentVolumeClaim",
                    name,
                    namespace,
                    spec={
                        "storageClassName": self.one(*["local", "disk"] * 5, "now"),
                        "accessModes": ["ReadWriteOnce"],
                        "resources": {"requests": {"storage": self.one("4Gi", "10Gi", "20Gi")}},
                    },
                )
        else:
            self.bound_claim(name, namespace, pending)
        return {"persistentVolumeClaim": {"claimName": name}}

    def bound_claim(self, name: str, namespace: str, pending: bool) -> None:
        modes = [self.one("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod")]
        if not pending:
            self.exclusive_claims.append((namespace, name))
        spec: Object = {
            "storageClassName": "disk",
            "accessModes": modes,
            "capacity": {"storage": "10Gi"},
            "csi": {"driver": CSI, "volumeHandle": name},
            "claimRef": {"namespace": namespace, "name": name},
        }
        if self.chance(0.5):
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term(ZONE, *self.some(ZONES, 1, 2))]}}
        labels = {self.one(ZONE, "failure-domain.beta.kubernetes.io/zone"): "__".join(self.some(ZONES, 1, 2))}
        self.add(
            "v1",
            "PersistentVolume",
            name,
            meta={"labels": labels if self.chance(0.3) else {}},
            spec=spec,
            status={"phase": "Bound"},
        )
        self.add(
            "v1",
            "PersistentVolumeClaim",
            name,
            namespace,
            status={"phase": "Bound"},
            meta={"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            spec={
                "storageClassName": "disk",
                "accessModes": modes,
                "volumeName": name,
                "resources": {"requests": {"storage": "10Gi"}},
            },
        )

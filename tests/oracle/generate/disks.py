"""Random clusters about volumes alone, for the rules that a general one seldom meets.

They have in-tree disks, attachments, ephemeral volumes, selected nodes and volumes that nearly match.
"""

from __future__ import annotations

from oracle.objects import HOST, ZONE, Object, resource, term

from .cluster import Generator
from .dice import CSI, ZONES

STORAGE = "storage.k8s.io/v1"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
DRIVER_ZONES = ["topology.ebs.csi.aws.com/zone", "topology.gke.io/zone"]
DRIVERS = [CSI, "ebs.csi.aws.com", "pd.csi.storage.gke.io", "pxd.portworx.com"]
IN_TREE = ["kubernetes.io/aws-ebs", "kubernetes.io/gce-pd", "kubernetes.io/portworx-volume"]
LIMITS = [f"attachable-volumes-{name}" for name in ("aws-ebs", "gce-pd", f"csi-{CSI}")]


class DiskGenerator(Generator):
    def __init__(self, seed: int, version: str):
        super().__init__(seed, version, [])
        self.topics = {"volumes"} | self.topics & {"priority"}
        self.nodes, self.crowded = self.nodes[:6], False
        self.hostnames = {name: self.one(*[name] * 6, f"{name}.internal") for name in self.nodes}
        scoring = "StorageCapacityScoring" if version >= "1.33" else "VolumeCapacityPriority"
        self.gates = [scoring] if self.chance(0.5) else []

    def node(self, name: str) -> None:
        zone = self.one(*ZONES)
        labels = {HOST: self.hostnames[name]} | {
            label: zone for label in (ZONE, BETA_ZONE, *DRIVER_ZONES) if self.chance(0.3 if label == BETA_ZONE else 0.8)
        }
        room = {"cpu": "64", "memory": "256Gi", "pods": "110"}
        room |= {limit: self.one("1", "2", "3") for limit in self.some(LIMITS, 0, 2)}
        self.add("v1", "Node", name, meta={"labels": labels}, status={"capacity": room, "allocatable": room})

    def storage(self) -> None:
        later = "WaitForFirstConsumer"
        for name, provisioner in {"disk": CSI, "local": "kubernetes.io/no-provisioner", "ebs": IN_TREE[0]}.items():
            self.add(STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode=later)
        self.add(STORAGE, "CSIDriver", CSI, spec={"storageCapacity": self.chance(0.7)})
        for zone in self.some(ZONES, 2, 3):
            self.add(
                STORAGE,
                "CSIStorageCapacity",
                zone,
                "default",
                storageClassName="disk",
                nodeTopology=term(ZONE, zone),
                capacity=self.one("8Gi", "25Gi", "100Gi"),
            )
        for node in self.nodes:
            if self.chance(0.7):
                drivers = [
                    {"name": name, "nodeID": node, "allocatable": {"count": self.one(1, 2, 3, 5)}}
                    for name in self.some(DRIVERS, 1, 4)
                ]
                migrated = {"storage.alpha.kubernetes.io/migrated-plugins": ",".join(self.some(IN_TREE, 0, 3))}
                self.add(STORAGE, "CSINode", node, meta={"annotations": migrated}, spec={"drivers": drivers})
            for _ in range(self.random.randint(0, 4)):
                self.idle_volume(node)

    def idle_volume(self, node: str) -> None:
        spec: Object = {
            "storageClassName": self.one("local", "local", "disk"),
            "local": {"path": "/mnt/disk"},
            # No two are of one size, so the scheduler's choice has no ties.
            "capacity": {"storage": f"{self.one(5, 12, 50) * 1024 + len(self.items)}Mi"},
            "accessModes": self.one(*[["ReadWriteOnce"]] * 4, ["ReadOnlyMany"], ["ReadWriteOnce", "ReadOnlyMany"]),
            "volumeMode": self.one(*["Filesystem"] * 6, "Block"),
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term(HOST, self.hostnames[node])]}},
        }
        if self.chance(0.1):
            spec["claimRef"] = {"namespace": "default", "name": "another"}
        self.add(
            "v1",
            "PersistentVolume",
            self.unique("idle"),
            meta={"labels": {"tier": self.one("fast", "slow")}},
            spec=spec,
            status={"phase": self.one(*["Available"] * 8, "Released")},
        )

    def pod(self, pending: bool) -> Object:
        name, namespace = self.unique("app"), self.one("default", "default", "team-a")
        spec: Object = {"containers": [{"name": "main", "image": "example.com/web:1.2"}]}
        if self.chance(0.8, "priority"):
            spec["priorityClassName"] = "high" if pending else self.one("low", "mid")
        spec["volumes"] = [
            {
                "name": volume,
                **(
                    self.ephemeral(name, volume, namespace, pending)
                    if self.chance(0.12)
                    else self.volume(namespace, pending)
                ),
            }
            for volume in ("a", "b", "c")[: self.one(1, 1, 2, 3)]
        ]
        return resource("v1", "Pod", name, namespace, meta={"uid": name}, spec=spec)

    def disk(self) -> Object:
        number = self.random.randint(1, 6)
        return self.one(
            {"awsElasticBlockStore": {"volumeID": self.one("", "aws://zone-a/") + f"vol-{number}"}},
            {"gcePersistentDisk": {"pdName": f"disk-{number}", "readOnly": self.chance(0.5)}},
            {"portworxVolume": {"volumeID": f"px-{number}"}},
        )

    def volume(self, namespace: str, pending: bool) -> Object:
        if self.chance(0.2):
            return self.disk()
        shared = [claim for space, claim in self.exclusive_claims if space == namespace]
        if shared and self.chance(0.15):
            return {"persistentVolumeClaim": {"claimName": self.one(*shared)}}
        name = self.unique("data")
        if self.chance(0.5 if pending else 0.15):
            self.delayed_claim(name, namespace, {})
        else:
            self.bound_claim(name, namespace, pending)
        return {"persistentVolumeClaim": {"claimName": name}}

    def ephemeral(self, pod: str, volume: str, namespace: str, pending: bool) -> Object:
        if self.chance(0.9):
            uid = "another" if self.chance(0.15 if pending else 0.05) else pod
            owner = {"apiVersion": "v1", "kind": "Pod", "name": pod, "uid": uid, "controller": True}
            self.delayed_claim(f"{pod}-{volume}", namespace, {"ownerReferences": [owner]})
        return {"ephemeral": {"volumeClaimTemplate": {"spec": self.claim_spec("disk", "1Gi")}}}

    def claim_spec(self, storage_class: str, size: str) -> Object:
        return {
            "storageClassName": storage_class,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": size}},
        }

    def delayed_claim(self, name: str, namespace: str, meta: Object) -> None:
        # No two are of one size, so the order in which they are served has no ties.
        size = f"{self.one(3, 10, 20) * 1024 + len(self.items)}Mi"
        spec = self.claim_spec(self.one("local", "disk", "disk", "ebs"), size)
        if self.chance(0.15):
            spec["selector"] = {"matchLabels": {"tier": "fast"}}
        if self.chance(0.1):
            meta["annotations"] = {"volume.kubernetes.io/selected-node": self.one(*self.nodes, "gone")}
        self.add("v1", "PersistentVolumeClaim", name, namespace, meta=meta, spec=spec)

    def bound_claim(self, name: str, namespace: str, pending: bool) -> None:
        claim = self.claim_spec("disk", "10Gi") | {"volumeName": name}
        if self.chance(0.15):
            claim["accessModes"] = ["ReadWriteOncePod"]
        if not pending:
            self.exclusive_claims.append((namespace, name))
        self.add(
            "v1",
            "PersistentVolumeClaim",
            name,
            namespace,
            spec=claim,
            status={"phase": "Bound"},
            meta={"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        )
        if self.chance(0.04):
            return
        driver = self.one(CSI, CSI, DRIVERS[1])
        source = self.disk() if self.chance(0.4) else {"csi": {"driver": driver, "volumeHandle": name}}
        spec = {
            **source,
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "10Gi"},
            "claimRef": {"namespace": namespace, "name": name},
        }
        if self.chance(0.5):
            spec["nodeAffinity"] = {
                "required": {
                    "nodeSelectorTerms": [
                        self.one(
                            term(self.one(ZONE, ZONE, BETA_ZONE), *self.some(ZONES, 1, 2)),
                            term(HOST, *self.some(self.hostnames.values(), 1, 3)),
                        )
                    ]
                }
            }
        labels = {self.one(ZONE, BETA_ZONE): "__".join(self.some(ZONES, 1, 2))} if self.chance(0.3) else {}
        self.add("v1", "PersistentVolume", name, meta={"labels": labels}, spec=spec, status={"phase": "Bound"})
        if self.chance(0.4):
            self.add(
                STORAGE,
                "VolumeAttachment",
                name,
                spec={"attacher": driver, "nodeName": self.one(*self.nodes), "source": {"persistentVolumeName": name}},
            )

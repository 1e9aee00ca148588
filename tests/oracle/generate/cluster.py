"""Random nodes and pods, put together with the other topics into a case."""

from __future__ import annotations

from oracle.objects import HOST, ZONE, Object, resource

from .configs import Configs
from .devices import Devices
from .dice import APPS, GPU, IMAGES, NAMESPACES, PRIORITIES, RACK, TAINTS, ZONES
from .newer import Newer
from .volumes import Volumes


class Generator(Configs, Volumes, Devices, Newer):
    def case(self) -> tuple[list[Object], Object | None]:
        for name in ("team-a", "team-b"):
            self.add("v1", "Namespace", name, meta={"labels": {"env": self.one("prod", "test")}})
        for name, value in PRIORITIES.items():
            self.add(
                "scheduling.k8s.io/v1",
                "PriorityClass",
                name,
                value=value,
                preemptionPolicy="Never" if name == "polite" else "PreemptLowerPriority",
            )
        self.add(
            "node.k8s.io/v1",
            "RuntimeClass",
            "sandbox",
            handler="sandbox",
            overhead={"podFixed": {"cpu": "250m", "memory": "120Mi"}},
        )
        for name in self.nodes:
            self.node(name)
        self.workloads()
        if "volumes" in self.topics:
            self.storage()
        if "devices" in self.topics:
            self.devices()
        for name in self.nodes:
            for _ in range(self.random.randint(3, 6) if self.crowded else self.random.randint(0, 3)):
                self.running_pod(name)
        for _ in range(5):
            self.pending_pod()
        if self.version >= "1.35":
            self.add_newer_fields()
        return self.items, self.config() if "config" in self.topics else None

    def node(self, name: str) -> None:
        labels = {HOST: name, "disk": self.one("ssd", "hdd"), "generation": self.one("3", "5", "12", "new")}
        if self.chance(0.9):
            labels[ZONE] = self.one(*ZONES)
        if self.chance(0.7):
            labels[RACK] = self.one("r1", "r2", "r3", "r4")
        allocatable = {
            "cpu": self.one("2", "3920m", "4", "7.91"),
            "memory": self.one("4Gi", "7291996Ki", "8G", "15.5Gi"),
            "pods": self.one("110", "110", "110", "29", "5"),
            "ephemeral-storage": self.one("18242267924", "100Gi"),
        }
        if self.chance(0.6, "extended"):
            allocatable |= {GPU: self.one("0", "1", "4"), "hugepages-2Mi": self.one("0", "1Gi")}
        spec: Object = {}
        if self.chance(0.5, "taints"):
            taints = {
                (label, self.one("NoSchedule", "NoExecute", *["PreferNoSchedule"] * 4)): value
                for label, value in self.some(TAINTS, 1, 3)
            }
            spec["taints"] = [
                {"key": label, "value": value, "effect": effect} for (label, effect), value in taints.items()
            ]
        if self.chance(0.12, "taints"):
            spec["unschedulable"] = True
        images = self.some(IMAGES, 0, 3) if "images" in self.topics else []
        self.add(
            "v1",
            "Node",
            name,
            meta={"labels": labels},
            spec=spec,
            status={
                "capacity": allocatable,
                "allocatable": allocatable,
                "images": [{"names": [image], "sizeBytes": IMAGES[image]} for image in images],
            },
        )

    def workloads(self) -> None:
        for app in APPS:
            selector = {"matchLabels": {"app": app}}
            for namespace in sorted(set(NAMESPACES)):
                if self.chance(0.3, "spread"):
                    self.add(
                        "v1",
                        "Service",
                        app,
                        namespace,
                        spec={"clusterIP": "None", "selector": self.one({"app": app}, {"app": app, "version": "v1"})},
                    )
                if self.chance(0.7, "spread"):
                    self.add(
                        "apps/v1",
                        "StatefulSet" if app == "db" else "ReplicaSet",
                        app,
                        namespace,
                        spec={
                            "selector": selector,
                            "template": {
                                "metadata": {"labels": {"app": app}},
                                "spec": {"containers": [{"name": "main", "image": "example.com/web:1.2"}]},
                            },
                        },
                    )
                if self.chance(0.35, "priority"):
                    self.add(
                        "policy/v1",
                        "PodDisruptionBudget",
                        app,
                        namespace,
                        spec={"selector": selector, "minAvailable": 1},
                        status={"disruptionsAllowed": self.one(0, 0, 1, 2)},
                    )

    def container(self, name: str, large: bool = False) -> Object:
        requests = {}
        if self.chance(0.85):
            requests["cpu"] = (
                self.one("1", "1500m", "2.5", "3")
                if large
                else self.one("0", "50m", "100m", "0.25", "333m", "500m", "1")
            )
        if self.chance(0.85):
            requests["memory"] = (
                self.one("2Gi", "3e9", "5G") if large else self.one("64Mi", "200M", "512Mi", "0.9Gi", "1Gi", "400m")
            )
        if self.chance(0.15, "extended"):
            requests["ephemeral-storage"] = self.one("1Gi", "9Gi", "40Gi")
        limits = {}
        if self.chance(0.15, "extended"):
            limits[GPU] = self.one("1", "2")
        if self.chance(0.08, "extended") and "cpu" in requests:
            limits["hugepages-2Mi"] = self.one("256Mi", "768Mi")
        image = self.one(*IMAGES)
        container = {
            "name": name,
            "image": image.removesuffix(":latest") if self.chance(0.5) else image,
            "resources": {"requests": requests, "limits": limits}
            if self.chance(0.9)
            else {"limits": requests | limits},
        }
        if name in ("main", "init-0") and self.chance(0.4, "ports"):
            container["ports"] = [
                {
                    "containerPort": 80,
                    "hostPort": self.one(80, 443) + (name != "main") * 363,
                    "protocol": self.one("TCP", "TCP", "UDP"),
                    "hostIP": self.one("", "", "0.0.0.0", "10.0.0.1", "10.0.0.2"),
                }
            ]
        return container

    def pod(self, pending: bool) -> Object:
        app = self.one(*APPS)
        spec: Object = {"containers": [self.container("main", pending and self.chance(0.6 if self.crowded else 0.1))]}
        if self.chance(0.25):
            spec["containers"].append(self.container("helper"))
        if self.chance(0.2):
            spec["initContainers"] = [
                self.container(f"init-{index}") | ({"restartPolicy": "Always"} if self.chance(0.5) else {})
                for index in range(self.one(1, 2, 3))
            ]
        if self.chance(0.08):
            spec["runtimeClassName"] = "sandbox"
        if self.chance(0.06) and self.version >= "1.34":
            spec = {
                "containers": [{"name": "main", "image": "example.com/web:1.2"}],
                "resources": {"requests": self.one({"cpu": "1200m"}, {"cpu": "600m", "memory": "2Gi"})},
            }
        if self.chance(0.8, "priority"):
            spec["priorityClassName"] = (
                self.one("mid", "high", "high", "high", "polite") if pending else self.one("low", "low", "mid", "high")
            )
        if self.chance(0.7 if pending else 0.25, "affinity"):
            spec["affinity"] = self.pod_affinity(pending)
        meta: Object = {"labels": {"app": app, "version": self.one("v1", "v2")}}
        if self.chance(0.7, "spread"):
            meta["ownerReferences"] = [
                {
                    "apiVersion": "apps/v1",
                    "name": app,
                    "uid": app,
                    "controller": True,
                    "kind": "StatefulSet" if app == "db" else "ReplicaSet",
                }
            ]
        pod = resource("v1", "Pod", self.unique(app), self.one(*NAMESPACES), meta=meta, spec=spec)
        if self.chance(0.7 if pending else 0.35, "volumes"):
            spec["volumes"] = [
                {"name": f"volume-{index}", **self.volume(pod["metadata"]["namespace"], pending)}
                for index in range(self.one(1, 1, 2))
            ]
        return pod

    def running_pod(self, node: str) -> None:
        pod = self.pod(pending=False)
        pod["spec"]["nodeName"] = node
        minute = len(self.items)  # Distinct start times leave preemption no random tie.
        pod["status"] = {
            "phase": self.one(*["Running"] * 14, "Pending", "Succeeded", "Failed"),
            "startTime": f"2026-01-{self.random.randint(1, 28):02}T{minute // 60:02}:{minute % 60:02}:00Z",
        }
        if self.chance(0.07) and pod["status"]["phase"] == "Running":
            pod["metadata"]["deletionTimestamp"] = "2026-02-01T00:00:00Z"
        self.items.append(pod)

    def pending_pod(self) -> None:
        pod = self.pod(pending=True)
        spec, metadata = pod["spec"], pod["metadata"]
        if self.chance(0.7, "taints"):
            spec["tolerations"] = self.several(self.toleration, 3)
        if self.chance(0.25, "selectors"):
            spec["nodeSelector"] = self.one({"disk": "ssd"}, {ZONE: self.one(*ZONES)})
        if self.chance(0.8, "selectors"):
            spec.setdefault("affinity", {})["nodeAffinity"] = self.node_affinity()
        if self.chance(0.55, "spread"):
            pairs = [(label, mode) for label in (HOST, ZONE, RACK) for mode in ("DoNotSchedule", "ScheduleAnyway")]
            spec["topologySpreadConstraints"] = [
                self.spread(metadata["labels"]["app"], *pair) for pair in self.some(pairs, 1, 3)
            ]
        if self.chance(0.7, "devices"):
            spec["resourceClaims"] = [{"name": "gpu", "resourceClaimName": self.device_claim(metadata["namespace"])}]
        if self.chance(0.02):
            spec["schedulingGates"] = [{"name": "example.com/quota"}]
        elif self.chance(0.12, "priority"):
            pod["status"] = {"nominatedNodeName": self.one(*self.nodes)}
        self.items.append(pod)

"""The fields that came with 1.35 and later, added to a random cluster."""

from __future__ import annotations

from oracle.objects import Object

from .dice import IMAGES, Dice

# Off by default in 1.35. A cluster turns each on by chance, unless its release does.
NEWER_GATES = {
    "NodeDeclaredFeatures": "1.36",
    "InPlacePodLevelResourcesVerticalScaling": "1.36",
    "VolumeLimitScaling": "1.37",
    "StorageCapacityScoring": "1.37",
    "TaintTolerationComparisonOperators": None,
}
# Without these the API server drops or refuses a field.
API_GATES = ["RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport"]
FEATURES = sorted(API_GATES)
LEVEL = "example.com/level"


class Newer(Dice):
    def add_newer_fields(self) -> None:
        off = [gate for gate, since in NEWER_GATES.items() if since is None or self.version < since]
        self.gates += [gate for gate in off if gate not in self.gates and self.chance(0.3)]
        if "InPlacePodLevelResourcesVerticalScaling" in self.gates and "NodeDeclaredFeatures" not in self.gates:
            self.gates.append("NodeDeclaredFeatures")  # The first depends on the second.
        for item in self.items:
            if item["kind"] == "Node":
                self.newer_node(item)
            elif item["kind"] == "CSIDriver" and self.version >= "1.36":
                item["spec"]["preventPodSchedulingIfMissing"] = self.chance(0.6)
            elif item["kind"] == "Pod" and "nodeName" not in item["spec"]:
                self.newer_pending_pod(item["spec"])
            elif item["kind"] == "Pod" and self.chance(0.3):
                self.resize(item)

    def newer_node(self, node: Object) -> None:
        node["status"]["declaredFeatures"] = sorted(self.some(FEATURES, 0, 2))
        if "TaintTolerationComparisonOperators" in self.gates and self.chance(0.5):
            value, effect = self.one("5", "10", "050", "high"), self.one("NoSchedule", "PreferNoSchedule")
            node.setdefault("spec", {}).setdefault("taints", []).append(
                {"key": LEVEL, "value": value, "effect": effect}
            )

    def newer_pending_pod(self, spec: Object) -> None:
        if self.chance(0.4, "images"):
            volumes = [{"name": f"image-{n}", "image": {"reference": self.one(*IMAGES)}} for n in range(self.one(1, 2))]
            spec["volumes"] = spec.get("volumes", []) + volumes
        if self.chance(0.12):
            rule = {"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [42]}}
            spec["containers"][0] |= {"restartPolicy": "Never", "restartPolicyRules": [rule]}
        containers = spec["containers"] + spec.get("initContainers", [])
        if self.chance(0.12) and not any("ports" in container for container in containers):
            spec |= {"hostNetwork": True, "hostUsers": False}
        if "TaintTolerationComparisonOperators" in self.gates and self.chance(0.8):
            toleration = {"key": LEVEL, "operator": self.one("Gt", "Lt"), "value": self.one("5", "7", "10")}
            spec.setdefault("tolerations", []).append(toleration)

    def resize(self, pod: Object) -> None:
        """Gives a placed pod the status of a resize that is under way, or that its node refused."""
        spec, status = pod["spec"], pod.setdefault("status", {})

        def amounts() -> Object:
            return {"cpu": self.one("100m", "700m", "1500m"), **self.one({}, {"memory": self.one("100Mi", "2Gi")})}

        def held() -> Object:
            return {"resources": {"requests": amounts()}, "allocatedResources": amounts()}

        for field, statuses in (("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")):
            status[statuses] = [
                {
                    "name": each["name"],
                    "image": each["image"],
                    "imageID": "",
                    "ready": True,
                    "restartCount": 0,
                    **held(),
                }
                for each in spec.get(field, [])
                if self.chance(0.8)
            ]
        if self.chance(0.8 if "resources" in spec else 0.3):
            status |= held()
        if self.chance(0.4):
            reason = self.one("Infeasible", "Deferred")
            status["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": reason}]

"""Random tolerations, affinities and spread constraints."""

from __future__ import annotations

from functools import partial

from oracle.objects import HOST, ZONE, Object, term

from .dice import APPS, RACK, TAINTS, ZONES, Dice


class Rules(Dice):
    def toleration(self) -> Object:
        label, value = self.one(*TAINTS, ("node.kubernetes.io/unschedulable", ""))
        effect = self.one("", "", "NoSchedule", "PreferNoSchedule", "NoExecute")
        return self.one(
            {"key": label, "value": value, "effect": effect},
            {"key": label, "operator": "Exists", "effect": effect},
            {"key": label, "operator": "Exists"},
            {"operator": "Exists", "effect": effect},
        )

    def node_requirement(self) -> Object:
        label, operator, values = self.one(
            (ZONE, "In", self.some(ZONES, 1, 2)),
            (ZONE, "NotIn", [self.one(*ZONES)]),
            ("disk", "In", ["ssd"]),
            (RACK, "Exists", []),
            (RACK, "DoesNotExist", []),
            ("generation", "Gt", ["4"]),
            ("generation", "Lt", ["10"]),
        )
        return {"key": label, "operator": operator, "values": values}

    def node_term(self) -> Object:
        if self.chance(0.15):
            return {
                "matchFields": [
                    {
                        "key": "metadata.name",
                        "operator": self.one("In", "In", "NotIn"),
                        "values": [self.one(*self.nodes, "gone")],
                    }
                ]
            }
        return {} if self.chance(0.04) else {"matchExpressions": self.several(self.node_requirement)}

    def node_affinity(self) -> Object:
        affinity: Object = {}
        if self.chance(0.5):
            affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {
                "nodeSelectorTerms": self.several(self.node_term)
            }
        if self.chance(0.7):
            affinity["preferredDuringSchedulingIgnoredDuringExecution"] = self.several(
                lambda: {"weight": self.random.randint(1, 100), "preference": self.node_term()}, 3
            )
        return affinity

    def pod_term(self, *labels: str) -> Object:
        result: Object = {"topologyKey": self.one(*labels)}
        if self.chance(0.95):
            result["labelSelector"] = self.one(
                *[{"matchLabels": {"app": self.one(*APPS)}}] * 5,
                term("app", *self.some(APPS, 1, 2)),
                {},
                {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": self.some(APPS, 2, 3)}]},
            )
            if self.chance(0.15) and self.version >= "1.31":
                result[self.one("matchLabelKeys", "mismatchLabelKeys")] = ["version"]
        if self.chance(0.2):
            result["namespaces"] = self.some(["default", "team-a", "team-b"], 1, 2)
        if self.chance(0.2):
            result["namespaceSelector"] = self.one({}, {"matchLabels": {"env": "prod"}})
        return result

    def weighted_pod_term(self, *labels: str) -> Object:
        return {"weight": self.random.randint(1, 100), "podAffinityTerm": self.pod_term(*labels)}

    def pod_affinity(self, pending: bool) -> Object:
        affinity: Object = {}
        for side, labels in (("podAffinity", (HOST, ZONE, ZONE, RACK)), ("podAntiAffinity", (HOST, HOST, ZONE, RACK))):
            rules: Object = {}
            if self.chance(0.25 if pending else 0.3):
                rules["requiredDuringSchedulingIgnoredDuringExecution"] = self.several(
                    partial(self.pod_term, *labels), self.one(1, 1, 2)
                )
            if self.chance(0.5):
                rules["preferredDuringSchedulingIgnoredDuringExecution"] = self.several(
                    partial(self.weighted_pod_term, *labels)
                )
            affinity[side] = rules
        return affinity

    def spread(self, app: str, label: str, mode: str) -> Object:
        constraint: Object = {"topologyKey": label, "whenUnsatisfiable": mode, "maxSkew": self.one(1, 1, 2, 3)}
        if self.chance(0.95):
            constraint["labelSelector"] = self.one(
                *[{"matchLabels": {"app": app}}] * 3, term("app", *self.some(APPS, 2, 4)), {}
            )
            if self.chance(0.2):
                constraint["matchLabelKeys"] = self.one(["version"], ["version", "absent"])
        if self.chance(0.2) and mode == "DoNotSchedule":
            constraint["minDomains"] = self.one(2, 4, 6)
        for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            if self.chance(0.3):
                constraint[policy] = self.one("Honor", "Ignore")
        return constraint

"""Random scheduler configs."""

from __future__ import annotations

from oracle.objects import HOST, ZONE, Object

from .dice import GPU, RACK
from .rules import Rules

SCORERS = [
    "TaintToleration",
    "NodeAffinity",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
]


class Configs(Rules):
    def config(self) -> Object:
        def weighted(most: int) -> list[Object]:
            return [
                {"name": name, "weight": self.random.randint(1, most)}
                for name in self.some(["cpu", "memory", "ephemeral-storage", GPU], 1, 4)
            ]

        strategy = {
            "type": self.one("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"),
            "resources": weighted(5),
        }
        if strategy["type"] == "RequestedToCapacityRatio":
            strategy["requestedToCapacityRatio"] = {
                "shape": [
                    {"utilization": point, "score": self.random.randint(0, 10)}
                    for point in sorted(self.some(range(0, 101, 5), 2, 4))
                ]
            }
        args = {
            "NodeResourcesFit": {
                "scoringStrategy": strategy,
                **self.one({}, {}, {"ignoredResources": [GPU]}, {"ignoredResourceGroups": ["example.com"]}),
            },
            "NodeResourcesBalancedAllocation": {"resources": weighted(1)},
            "InterPodAffinity": {
                "hardPodAffinityWeight": self.one(0, 1, 35, 100),
                "ignorePreferredTermsOfExistingPods": self.chance(0.4),
            },
            "NodeAffinity": {"addedAffinity": self.node_affinity()},
            "PodTopologySpread": {
                "defaultingType": "List",
                "defaultConstraints": [
                    {
                        "topologyKey": label,
                        "maxSkew": self.one(1, 2),
                        "whenUnsatisfiable": self.one("DoNotSchedule", "ScheduleAnyway"),
                    }
                    for label in self.some([HOST, ZONE, RACK], 0, 2)
                ],
            },
        }
        changed = self.some(SCORERS, 1, 4)
        plugins = {
            self.one("score", "multiPoint"): {
                "disabled": [{"name": changed[0]}],
                "enabled": [{"name": name, "weight": self.random.randint(1, 9)} for name in changed[1:]],
            }
        }
        return {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "profiles": [
                {
                    "schedulerName": "default-scheduler",
                    "plugins": plugins if self.chance(0.6) else {},
                    "pluginConfig": [{"name": name, "args": args[name]} for name in self.some(args, 1, 4)],
                }
            ],
        }

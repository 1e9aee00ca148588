"""The names that random clusters share, and the seeded choices that build one."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import Any

from oracle.objects import Object, resource

RACK = "example.com/rack"
GPU, CSI, DRA = "example.com/gpu", "disk.csi.example.com", "gpu.example.com"
ZONES = ["zone-a", "zone-b", "zone-c"]
APPS = ["web", "db", "cache", "batch"]
NAMESPACES = ["default", "default", "default", "team-a", "team-b"]
PRIORITIES = {"low": -10, "mid": 1000, "high": 100000, "polite": 200000}
IMAGES = {
    "example.com/web:1.2": 180_000_000,
    "example.com/db:latest": 640_000_000,
    "example.com/train:7": 3_400_000_000,
    "example.com:5000/tiny:latest": 9_000_000,
}
TAINTS = [("dedicated", "gpu"), ("dedicated", "infra"), ("spot", "true"), ("maintenance", "")]
TOPICS = [
    "taints",
    "selectors",
    "ports",
    "affinity",
    "spread",
    "images",
    "priority",
    "extended",
    "volumes",
    "devices",
    "config",
]


class Dice:
    def __init__(self, seed: int, version: str, without: list[str]):
        self.random = random.Random(seed)
        self.version = version
        self.topics = {topic for topic in TOPICS if self.chance(0.45)} - set(without)
        if version < "1.34":
            self.topics.discard("devices")
        self.crowded = self.chance(0.7 if "priority" in self.topics else 0.15)
        self.items: list[Object] = []
        self.gates: list[str] = []  # Those that the scheduler must turn on.
        self.nodes = [f"node-{index}" for index in range(self.random.randint(3, 12))]
        self.free_devices: list[tuple[str, str]] = []
        self.exclusive_claims: list[tuple[str, str]] = []

    def chance(self, probability: float, topic: str | None = None) -> bool:
        return self.random.random() < probability and (topic is None or topic in self.topics)

    def one(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def some(self, choices: Iterable[Any], least: int, most: int) -> list[Any]:
        listed = list(choices)
        return self.random.sample(listed, self.random.randint(least, min(most, len(listed))))

    def several(self, make: Callable[[], Any], most: int = 2) -> list[Any]:
        return [make() for _ in range(self.random.randint(1, most))]

    def add(self, *args: Any, **body: Any) -> None:
        self.items.append(resource(*args, **body))

    def unique(self, prefix: str) -> str:
        return f"{prefix}-{len(self.items)}"

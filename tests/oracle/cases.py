"""The clusters that can be put to a scheduler: written ones, and random ones."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

from oracle.generate import DiskGenerator, Generator
from oracle.generate.newer import API_GATES, NEWER_GATES
from oracle.generate.sharing import SharingGenerator, device_gates
from oracle.objects import Object

TESTS = Path(__file__).parents[1]
PUZZLES = sorted(path.parent for path in TESTS.glob("cases/*/input.yaml"))
# Every fifth seed gives a cluster that is about volumes alone. From 1.35, the next is about devices.
DISKS_EVERY = 5


class Case(NamedTuple):
    name: str
    items: list[Object]
    config: Object | None
    # The value of the scheduler's --feature-gates.
    gates: str = ""


def written(folder: Path) -> Case:
    """Reads `input.yaml`, and `config.yaml` if it is there."""
    import yaml  # Only here, so that random cases need nothing but Python.

    def plain(document: Object) -> Object:
        return json.loads(json.dumps(document, default=lambda time: time.strftime("%Y-%m-%dT%H:%M:%SZ")))

    items = [plain(item) for item in yaml.safe_load_all((folder / "input.yaml").read_text()) if item]
    config = folder / "config.yaml"
    return Case(folder.name, items, yaml.safe_load(config.read_text()) if config.exists() else None)


def seeded(seed: int, version: str, without: list[str]) -> Case:
    if seed % DISKS_EVERY == 1 and version >= "1.35" and "devices" not in without:
        return Case(f"devices-{seed}", SharingGenerator(seed, version).items, None, device_gates(version))
    is_disks = seed % DISKS_EVERY == 0 and "volumes" not in without
    cluster = DiskGenerator(seed, version) if is_disks else Generator(seed, version, without)
    name = f"{'disks' if is_disks else 'random'}-{seed}"
    return Case(name, *cluster.case(), ",".join(f"{gate}=true" for gate in cluster.gates))


def every_gate(version: str) -> str:
    """The gates that a random cluster of 1.35 or later may turn on."""
    return ",".join([device_gates(version), *(f"{gate}=true" for gate in [*NEWER_GATES, *API_GATES])])


def seed_range(text: str) -> range:
    """`FIRST-LAST`, with an optional `/STEP`."""
    span, _, step = text.partition("/")
    first, last = map(int, span.split("-"))
    return range(first, last + 1, int(step or 1))

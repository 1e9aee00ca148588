"""Copies of a pending pod, each for one profile of the scheduler to judge."""

from __future__ import annotations

import contextlib
import copy
import itertools
import re
import time
from collections.abc import Iterator

from oracle.objects import Object, key
from oracle.plane import Plane

# How long the scheduler's cache may take to see a claim.
CACHE_LAG = 0.3
serial = itertools.count()


def about(pod: Object, message: str) -> str:
    """A message about a copy, with the names of the pod and of its own claims put back."""
    return re.sub(r"\bprobe-\d+\b", pod["metadata"]["name"], re.sub(r"\bcopy-for-probe-\d+-", "", message))


@contextlib.contextmanager
def probes(
    plane: Plane, pod: Object, stored: list[Object], profiles: list[str], nominated: str | None = None
) -> Iterator[list[str]]:
    """Yields the name of each profile's copy. `stored` is the cluster as it was dumped."""
    found = {(item["kind"], key(item)): item for item in stored}
    made = [Probe(found, found["Pod", key(pod)]["metadata"]["uid"], pod, profile, nominated) for profile in profiles]
    for probe in made:
        probe.create(plane)
    if any(probe.claims for probe in made):
        time.sleep(CACHE_LAG)
    for probe in made:
        probe.release(plane)
    yield [probe.name for probe in made]
    for probe in made:
        for item in (probe.pod, *probe.claims):
            plane.delete(item)


class Probe:
    """The claims that were made for the pod are found by its name and UID, so each copy gets its own."""

    def __init__(
        self, stored: dict[tuple[str, str], Object], uid: str, pod: Object, profile: str, nominated: str | None
    ):
        self.name, self.original_uid = f"probe-{next(serial)}", uid
        self.pod = copy.deepcopy(pod)
        self.pod["metadata"]["name"] = self.name
        spec, namespace = self.pod["spec"], pod["metadata"].get("namespace", "default")
        statuses = self.pod.pop("status", {}).get("resourceClaimStatuses", [])
        renamed = [
            ("PersistentVolumeClaim", *(f"{owner}-{volume['name']}" for owner in (pod["metadata"]["name"], self.name)))
            for volume in spec.get("volumes", [])
            if "ephemeral" in volume
        ]
        for status in statuses:
            if name := status.get("resourceClaimName"):
                status["resourceClaimName"] = f"copy-for-{self.name}-{name}"
                renamed.append(("ResourceClaim", name, status["resourceClaimName"]))
        self.claims = [
            self.copy_of(claim, new)
            for kind, old, new in renamed
            if (claim := stored.get((kind, f"{namespace}/{old}")))
        ]
        status = {"nominatedNodeName": nominated, "resourceClaimStatuses": statuses}
        self.pod["status"] = {field: value for field, value in status.items() if value}
        # A gate holds the pod back until its status and its claims are written.
        self.is_held = bool(self.claims or self.pod["status"])
        spec["schedulingGates"] = [{"name": "example.com/hold"}] if self.is_held else []
        spec["schedulerName"] = profile

    @staticmethod
    def copy_of(claim: Object, name: str) -> Object:
        claim = copy.deepcopy(claim)
        claim["metadata"]["name"] = name
        for field in ("uid", "resourceVersion", "finalizers"):
            claim["metadata"].pop(field, None)
        return claim

    def create(self, plane: Plane) -> None:
        plane.create(self.pod)
        for claim in self.claims:
            for owner in claim["metadata"].get("ownerReferences", []):
                if owner["uid"] == self.original_uid:
                    owner |= {"name": self.name, "uid": plane.read(self.pod)["metadata"]["uid"]}
            plane.create(claim)

    def release(self, plane: Plane) -> None:
        if self.is_held:
            plane.call("PATCH", plane.path(self.pod), {"spec": {"schedulingGates": None}})

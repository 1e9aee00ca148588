"""Runs a fix's steps, and finds the pods and claims that it lost without saying so."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager

from oracle.driver import expect
from oracle.harness import Harness
from oracle.objects import Object, key
from oracle.plane import Plane
from oracle.stage import Stage


def is_daemon(pod: Object) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


def trial(harness: Harness, name: str, fix: Object) -> AbstractContextManager[None]:
    harness.counts[f"{fix['kind']} fixes"] += 1
    return harness.attempt("fixes worked, and lost nothing", f"{name}: {fix['summary']}")


def added_node(fix: Object) -> str | None:
    like = re.search(r"node like ([\w.-]+)", fix["summary"])
    return like[1] if like else None


def is_runnable(fix: Object) -> bool:
    """False for a change that is left to the author of a custom resource or a device claim."""
    by_hand = [step for step in fix["steps"] if not step["command"] and step["patch"]]
    return not by_hand or any(step["summary"].startswith("As a stopgap") for step in fix["steps"])


def add_twin(plane: Plane, like: str) -> None:
    """What a provider does for "one more node like X"."""
    for item in plane.dump():
        kind, name = item["kind"], item["metadata"]["name"]
        on_node = item.get("spec", {}).get("nodeName") == like
        if (kind in ("Node", "CSINode") and name == like) or (on_node and (kind == "ResourceSlice" or is_daemon(item))):
            twin = json.loads(json.dumps(item).replace(f'"{like}"', f'"{like}-new-1"'))
            kept = {
                field: value
                for field, value in twin["metadata"].items()
                if field in ("namespace", "labels", "annotations", "ownerReferences")
            }
            twin["metadata"] = {**kept, "name": f"{name}-new-1"}
            if kind == "Node":
                taints = twin["spec"].get("taints", [])
                twin["spec"] = {"taints": [it for it in taints if not it["key"].startswith("node.kubernetes.io/")]}
            plane.create(twin)


def carry_out(stage: Stage, fix: Object, start: bool) -> None:
    plane = stage.plane
    for step in fix["steps"]:
        if step["command"]:
            stage.shell(f"export TMPDIR={plane.dir}\n{step['command']}", start=start)
        elif not step["patch"] and (like := added_node(fix)):
            add_twin(plane, like)
        elif not step["patch"]:
            raise RuntimeError(f"no command for: {step['summary']}")
        if uncordoned := re.search(r"uncordon node/(\S+)", step["command"] or ""):  # The node controller's part.
            path = f"/api/v1/nodes/{uncordoned[1]}"
            taints = plane.call("GET", path)["spec"].get("taints", [])
            plane.call(
                "PATCH",
                path,
                {"spec": {"taints": [taint for taint in taints if taint["key"] != "node.kubernetes.io/unschedulable"]}},
            )


def holdings(plane: Plane) -> list[Object]:
    kinds = ("Pod", "PersistentVolumeClaim", "PersistentVolume", "ResourceClaim")
    maps = [{**item, "kind": "ConfigMap"} for item in plane.call("GET", "/api/v1/configmaps")["items"]]
    items = [*maps, *(item for kind in kinds for item in plane.listed(kind))]
    return [item for item in items if "deletionTimestamp" not in item["metadata"]]


def losses(before: list[Object], after: list[Object], fix: Object) -> Iterator[str]:
    text = " ".join([fix["summary"], fix["risk"] or "", *(step["summary"] for step in fix["steps"])])
    words = set(re.split(r"[\s,;/]+|\.(?:\s|$)", text))
    uids = {item["metadata"]["uid"] for item in after}
    names = {(item["kind"], key(item)) for item in after}
    for item in (it for it in before if it["metadata"]["uid"] not in uids):
        kind, metadata = item["kind"], item["metadata"]
        owners = [owner["name"] for owner in metadata.get("ownerReferences", [])]
        # A workload that is named stands for its pods.
        family = {metadata["name"], *owners, metadata.get("labels", {}).get("app")}
        if not (family if kind in ("Pod", "ResourceClaim") else {metadata["name"]}) & words:
            yield f"{kind} {key(item)} is gone, and the fix did not name it"
        elif not owners and (kind, key(item)) not in names:
            yield f"{kind} {key(item)} was deleted and not made again"
        elif item.get("spec", {}).get("volumeName") and not owners:
            yield f"{kind} {key(item)} had a volume"


def expect_no_loss(plane: Plane, before: list[Object], fix: Object) -> None:
    lost = list(losses(before, holdings(plane), fix))
    expect(not lost, lost)

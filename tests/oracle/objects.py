"""Builds small Kubernetes objects, and reads their common fields."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

Object = dict[str, Any]

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# Tells the stand-in for kubelets what to make of a pod: Ready, which is the default, NotReady, or a phase.
BECOMES = "example.com/becomes"


def resource(api: str, kind: str, name: str, namespace: str | None = None, **body: Any) -> Object:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **body.pop("meta", {})}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **body}


def as_list(items: Iterable[Object]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(items)})


def term(label: str, *values: str) -> Object:
    return {"matchExpressions": [{"key": label, "operator": "In", "values": list(values)}]}


def container(name: str = "main", **fields: Any) -> Object:
    return {"name": name, "image": "example.com/app:1", **fields}


def pod(name: str, cpu: str = "500m", namespace: str = "default", **spec: object) -> Object:
    main = container(resources={"requests": {"cpu": cpu, "memory": "512Mi"}})
    return resource("v1", "Pod", name, namespace, spec={"containers": [main], **spec})


def parking_profile(name: str) -> Object:
    """A scheduler profile that rejects every node and preempts nothing, so its pods keep their nominations."""
    enabled = [{"name": plugin} for plugin in ("SchedulingGates", "PrioritySort", "NodeAffinity", "DefaultBinder")]
    nowhere = {REQUIRED: {"nodeSelectorTerms": [term("no-such", "label")]}}
    return {
        "schedulerName": name,
        "plugins": {"multiPoint": {"disabled": [{"name": "*"}], "enabled": enabled}},
        "pluginConfig": [{"name": "NodeAffinity", "args": {"addedAffinity": nowhere}}],
    }


def node(
    name: str,
    zone: str = "zone-a",
    cpu: str = "4",
    labels: Object | None = None,
    spec: Object | None = None,
    extra: Object | None = None,
) -> Object:
    room = {"cpu": cpu, "memory": "8Gi", "pods": "12", **(extra or {})}
    return resource(
        "v1",
        "Node",
        name,
        meta={"labels": {HOST: name, ZONE: zone, **(labels or {})}},
        spec=spec or {},
        status={"capacity": room, "allocatable": room},
    )


def workload(kind: str, name: str, pod: Object, **spec: Any) -> Object:
    """An object of any kind that makes pods with this spec."""
    labels = {"app": name}
    if kind == "Pod":
        return resource("v1", kind, name, meta={"labels": labels}, spec=pod)
    if kind in ("Job", "CronJob"):
        job = {"template": {"metadata": {"labels": labels}, "spec": {**pod, "restartPolicy": "Never"}}, **spec}
        return resource(
            "batch/v1",
            kind,
            name,
            spec=job if kind == "Job" else {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job}},
        )
    body = {"template": {"metadata": {"labels": labels}, "spec": pod}, **spec}
    if kind == "ReplicationController":
        return resource("v1", kind, name, spec=body)
    return resource("apps/v1", kind, name, spec={"selector": {"matchLabels": labels}, **body})


def key(item: Object) -> str:
    return f"{item['metadata'].get('namespace', 'default')}/{item['metadata']['name']}"


def condition(pod: Object, kind: str) -> Object:
    return next((entry for entry in pod["status"].get("conditions", []) if entry["type"] == kind), {})


def nomination(pod: Object) -> str | None:
    return pod.get("status", {}).get("nominatedNodeName")


def is_pending(item: Object) -> bool:
    return item["kind"] == "Pod" and not item["spec"].get("nodeName")


def is_refused(pod: Object) -> bool:
    """Whether the scheduler has found the pod no node, or may not look for one."""
    return is_pending(pod) and bool(condition(pod, "PodScheduled"))


def is_settled(pod: Object) -> bool:
    """Whether the pod has started, or has been refused."""
    return pod["status"]["phase"] != "Pending" or is_refused(pod)

"""Large clusters of the shapes that real ones have, and that a uniform one hides. Each has 20 pods a node."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

from oracle.objects import HOST, ZONE, Object

Objects = Iterator[Object]
GPU, DISK = "gpu.example.com", "disk.example.com"
THEN, DRA, STORAGE = "2026-01-01T00:00:00Z", "resource.k8s.io/v1", "storage.k8s.io/v1"
HUGE = "9"  # cpu: a node has 16, and its 20 pods hold 10


def stored(api: str, kind: str, name: str, namespace: str = "", meta: Object | None = None, **body: Any) -> Object:
    own = {"name": name, "uid": f"{kind}-{namespace}-{name}", "resourceVersion": "1", "creationTimestamp": THEN}
    return {
        "apiVersion": api,
        "kind": kind,
        "metadata": own | ({"namespace": namespace} if namespace else {}) | (meta or {}),
        **body,
    }


def owned_by(owner: Object) -> Object:
    own = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [own | {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}]}


def spec(cpu: str = "500m", memory: str = "1Gi", image: str = "example.com/app:1", **more: Any) -> Object:
    main = {"name": "main", "image": image, "resources": {"requests": {"cpu": cpu, "memory": memory}}}
    return {"schedulerName": "default-scheduler", "priority": 0, "containers": [main], **more}


def pod(
    name: str, namespace: str, labels: Object, body: Object, node: int | None, meta: Object | None = None
) -> Object:
    placed = {} if node is None else {"nodeName": f"node-{node}"}
    status = {"phase": "Running", "startTime": THEN} if placed else {"phase": "Pending"}
    return stored("v1", "Pod", name, namespace, {"labels": labels} | (meta or {}), spec=body | placed, status=status)


def nodes(count: int, labels: int = 0, images: int = 0) -> Objects:
    room = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    for n in range(count):
        own = {HOST: f"node-{n}", ZONE: f"zone-{n % 3}"} | {
            f"example.com/feature-{i}": f"v{n % (i + 2)}" for i in range(labels)
        }
        held = [
            {"names": [f"example.com/app@sha256:{i:064x}", f"example.com/app:{i}"], "sizeBytes": (50 + i % 900) << 20}
            for i in ((n * 7 + j * 13) % (count * 2) for j in range(images))
        ]
        yield stored(
            "v1",
            "Node",
            f"node-{n}",
            meta={"labels": own},
            spec={},
            status={"capacity": room, "allocatable": room, "images": held, "nodeInfo": {"kubeletVersion": "v1.34.3"}},
        )
    yield pod("dns", "kube-system", {}, spec("0", "0"), 0)


def team(app: int, teams: int = 20) -> str:
    return f"team-{app % teams}"


def own(app: int) -> Object:
    return {"matchLabels": {"app": f"app-{app}"}}


def deployment(app: int, namespace: str, body: Object, hosts: Iterable[int], waiting: int) -> Objects:
    places, labels = [*hosts, *[None] * waiting], {"app": f"app-{app}", "pod-template-hash": "abc"}
    wanted = {"replicas": len(places), "selector": own(app), "template": {"metadata": {"labels": labels}, "spec": body}}
    yield (top := stored("apps/v1", "Deployment", f"app-{app}", namespace, spec=wanted))
    yield (owner := stored("apps/v1", "ReplicaSet", f"app-{app}-abc", namespace, owned_by(top), spec=wanted))
    for i, host in enumerate(places):
        yield pod(f"app-{app}-abc-{i}", namespace, labels, body, host, owned_by(owner))


def apps(count: int, body: Callable[[int], Object] = lambda _: spec(), teams: int = 20) -> Objects:
    """20 pods on each node, in Deployments of 10."""
    for app in range(count * 2):
        yield from deployment(app, team(app, teams), body(app), ((app * 10 + i) % count for i in range(10)), 0)


def stuck(
    count: int, kinds: int, body: Callable[[int], Object], running: int = 0, waiting: int = 2, teams: int = 20
) -> Objects:
    for app in range(count * 2, count * 2 + kinds):
        yield from deployment(
            app, team(app, teams), body(app), ((app * 3 + i) % count for i in range(running)), waiting
        )


def apart(app: int, key: str, **more: Any) -> Object:
    term = {"labelSelector": own(app), "topologyKey": key, **more}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def claim(name: str, namespace: str, size: int, storage_class: str, volume: str = "") -> Object:
    wanted = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": f"{size}Gi"}},
        "storageClassName": storage_class,
    }
    return stored(
        "v1",
        "PersistentVolumeClaim",
        name,
        namespace,
        {"annotations": {"pv.kubernetes.io/bind-completed": "yes"} if volume else {}},
        spec=wanted | {"volumeName": volume},
        status={"phase": "Bound" if volume else "Pending"},
    )


def volume(name: str, storage_class: str, key: str, value: str, **more: Any) -> Object:
    reach = {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]}
    }
    return stored(
        "v1",
        "PersistentVolume",
        name,
        status={"phase": "Bound" if "claimRef" in more else "Available"},
        spec={
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "100Gi"},
            "storageClassName": storage_class,
            "nodeAffinity": reach,
            **more,
        },
    )


def stateful_set(
    app: int, body: Object, places: list[int | None], size: int, storage_class: str, zones: list[int]
) -> Objects:
    """Each pod has a label and a claim of its own; the claim is bound where `zones` has an entry for it."""
    namespace, labels = team(app), own(app)["matchLabels"]
    yield (
        owner := stored(
            "apps/v1",
            "StatefulSet",
            f"app-{app}",
            namespace,
            spec={
                "replicas": len(places),
                "selector": own(app),
                "template": {"metadata": {"labels": labels}, "spec": body},
                "volumeClaimTemplates": [
                    {"metadata": {"name": "data"}, "spec": claim("", "", size, storage_class)["spec"]}
                ],
            },
        )
    )
    for i, host in enumerate(places):
        name = f"app-{app}-{i}"
        yield (held := claim(f"data-{name}", namespace, size, storage_class, f"pv-{name}" if zones else ""))
        if zones:
            yield volume(
                f"pv-{name}",
                storage_class,
                ZONE,
                f"zone-{zones[i]}",
                csi={"driver": DISK, "volumeHandle": name},
                claimRef={key: held["metadata"][key] for key in ("namespace", "name", "uid")},
            )
        mounts = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": f"data-{name}"}}]}
        yield pod(
            name, namespace, labels | {"statefulset.kubernetes.io/pod-name": name}, body | mounts, host, owned_by(owner)
        )


def uniform(n: int) -> Objects:
    yield from apps(n)
    yield from stuck(n, 20, lambda app: spec(HUGE if app % 2 else "1"))


def distinct(n: int) -> Objects:
    yield from apps(n)
    for i in range(n // 2):
        yield pod(
            f"task-{i}", team(i), {"task": str(i)}, spec(f"{1000 + i % 2 * 8000 + i % 997}m", f"{512 + i}Mi"), None
        )


def anti_affinity(n: int) -> Objects:
    """Every app keeps its replicas on different hosts. Those that wait want a fourth zone."""
    yield from apps(n, lambda app: spec(affinity=apart(app, HOST)))
    yield from stuck(n, n // 10, lambda app: spec("100m", affinity=apart(app, ZONE)), running=3)


def stateful(n: int) -> Objects:
    yield stored(STORAGE, "StorageClass", "zonal", provisioner=DISK, volumeBindingMode="WaitForFirstConsumer")
    for i in range(n):
        yield stored(
            STORAGE,
            "CSINode",
            f"node-{i}",
            spec={"drivers": [{"name": DISK, "nodeID": str(i), "allocatable": {"count": 39}}]},
        )
    for app in range(n * 2 + n // 10):
        hosts = [(app * 10 + i) % n for i in range(10 if app < n * 2 else 2)]
        places: list[int | None] = [*hosts] if app < n * 2 else [None, None]
        yield from stateful_set(
            app, spec(HUGE if app >= n * 2 and app % 2 else "500m"), places, 100, "zonal", [host % 3 for host in hosts]
        )


def local_volumes(n: int) -> Objects:
    yield from apps(n)
    yield stored(
        STORAGE,
        "StorageClass",
        "local",
        provisioner="kubernetes.io/no-provisioner",
        volumeBindingMode="WaitForFirstConsumer",
    )
    for i in range(n * 8):
        yield volume(f"local-{i}", "local", HOST, f"node-{i // 8}", local={"path": f"/disks/{i % 8}"})
    for app in range(n * 2, n * 2 + n // 10):
        yield from stateful_set(app, spec(), [None, None], 500 if app % 2 else 50, "local", [])


def namespaces(n: int) -> Objects:
    """A namespace for each app, and rules that reach half of them."""
    teams = n * 5 // 2
    for i in range(teams):
        yield stored(
            "v1",
            "Namespace",
            f"team-{i}",
            meta={"labels": {"kubernetes.io/metadata.name": f"team-{i}", "tier": f"t{i % 2}"}},
        )

    def rule(app: int, key: str) -> Object:
        return apart(app, key, namespaceSelector={"matchLabels": {"tier": f"t{app % teams % 2}"}})

    yield from apps(n, lambda app: spec(affinity=rule(app, HOST)), teams)
    yield from stuck(n, n // 10, lambda app: spec("100m", affinity=rule(app, ZONE)), running=3, teams=teams)


def spread(n: int) -> Objects:
    def body(app: int, cpu: str) -> Object:
        return spec(
            cpu,
            topologySpreadConstraints=[
                {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own(app)}
                for key in (HOST, ZONE)
            ],
        )

    yield from apps(n, lambda app: body(app, "500m"))
    yield from stuck(n, n // 10, lambda app: body(app, HUGE if app % 2 else "100m"), running=3)


def storm(n: int) -> Objects:
    """Ten Indexed Jobs, whose pods differ in one label, ask for more than there is."""
    yield from apps(n)
    for j in range(10):
        body = spec(HUGE if j % 2 else "4")
        yield (
            job := stored(
                "batch/v1", "Job", f"job-{j}", team(j), spec={"parallelism": n // 4, "template": {"spec": body}}
            )
        )
        for i in range(n // 4):
            yield pod(
                f"job-{j}-{i}",
                team(j),
                {"job-name": f"job-{j}", "batch.kubernetes.io/job-completion-index": str(i)},
                body,
                None,
                owned_by(job),
            )


def budgets(n: int) -> Objects:
    yield from apps(n)
    yield stored("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)
    for app in range(0, n * 2, 3):
        yield stored(
            "policy/v1",
            "PodDisruptionBudget",
            f"app-{app}",
            team(app),
            spec={"selector": own(app), "maxUnavailable": 1},
            status={"disruptionsAllowed": app % 2, "currentHealthy": 10, "desiredHealthy": 9, "expectedPods": 10},
        )
    yield from stuck(n, n // 10, lambda _: spec(HUGE, priority=1000, priorityClassName="urgent"))


def devices(n: int) -> Objects:
    """Eight devices a node, each with a serial of its own. Half of the claims ask for more memory than any has."""
    yield from apps(n)
    yield stored(DRA, "DeviceClass", GPU, spec={"selectors": [{"cel": {"expression": f"device.driver == '{GPU}'"}}]})
    for i in range(n):
        held = [
            {
                "name": f"gpu-{d}",
                "capacity": {"memory": {"value": f"{40 << i % 2}Gi"}},
                "attributes": {"uuid": {"string": f"GPU-{i}-{d}"}, "model": {"string": f"m{i % 4}"}},
            }
            for d in range(8)
        ]
        yield stored(
            DRA,
            "ResourceSlice",
            f"node-{i}",
            spec={
                "driver": GPU,
                "nodeName": f"node-{i}",
                "pool": {"name": f"node-{i}", "generation": 1, "resourceSliceCount": 1},
                "devices": held,
            },
        )
    for i in range(n // 10):
        rule = f"device.capacity['{GPU}'].memory.compareTo(quantity('{41 + i % 2 * 60 + i % 30}Gi')) >= 0"
        rule += f" && device.attributes['{GPU}'].uuid != 'GPU-{i}-0'" if i % 4 < 2 else ""
        request = {
            "deviceClassName": GPU,
            "allocationMode": "ExactCount",
            "count": 2,
            "selectors": [{"cel": {"expression": rule}}],
        }
        yield stored(
            DRA,
            "ResourceClaim",
            f"train-{i}",
            team(i),
            spec={"devices": {"requests": [{"name": "gpu", "exactly": request}]}},
        )
        yield pod(
            f"train-{i}", team(i), {}, spec(resourceClaims=[{"name": "gpu", "resourceClaimName": f"train-{i}"}]), None
        )


def fat_nodes(n: int) -> Objects:
    def body(app: int, cpu: str) -> Object:
        return spec(
            cpu, image=f"example.com/app:{app % (n * 2)}", nodeSelector={"example.com/feature-0": f"v{app % 2}"}
        )

    yield from apps(n, lambda app: spec(image=f"example.com/app:{app}"))
    yield from stuck(n, n // 10, lambda app: body(app, HUGE if app % 2 else "1"))


def events(n: int) -> Objects:
    yield from apps(n)
    yield from stuck(n, n // 10, lambda _: spec(HUGE))
    for i in range(n * 50):
        app = n * 2 + i % (n // 10)
        name = f"app-{app}-abc-{i // (n // 10) % 2}"
        yield stored(
            "v1",
            "Event",
            f"{name}.{i:x}",
            team(app),
            reason="FailedScheduling",
            count=1,
            lastTimestamp=THEN,
            source={"component": "default-scheduler"},
            message=f"0/{n} nodes are available: {n} Insufficient cpu.",
            involvedObject={"kind": "Pod", "namespace": team(app), "name": name, "uid": f"Pod-{team(app)}-{name}"},
        )


SHAPES: dict[str, Callable[[int], Objects]] = {
    shape.__name__.replace("_", "-"): shape
    for shape in (
        uniform,
        distinct,
        anti_affinity,
        stateful,
        local_volumes,
        namespaces,
        spread,
        storm,
        budgets,
        devices,
        fat_nodes,
        events,
    )
}


def objects(shape: str, count: int) -> Objects:
    yield from nodes(count, 100, 50) if shape == "fat-nodes" else nodes(count)
    yield from SHAPES[shape](count)


def dump(shape: str, count: int, out: TextIO) -> None:
    items = list(objects(shape, count))
    print(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, separators=(",", ":")), file=out)

"""Compares `whynode -f` with a real control plane: the pod that is made, and how many are placed.

A Pod is compared with its server-side dry run. A workload is applied, and compared with the pod
that kube-controller-manager creates through the same admission.
"""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from oracle.check import differ
from oracle.driver import expect
from oracle.generate import DRA, GPU
from oracle.harness import Harness
from oracle.objects import HOST, REQUIRED, ZONE, Object, as_list, container, is_settled, node, resource, term, workload
from oracle.plane import wait_for
from oracle.stage import Stage

SHORT = ["--only", "sandboxed", "defaulted", "spread", "db", "agent", "nightly"]
FIELDS = [
    "schedulerName",
    "priorityClassName",
    "priority",
    "preemptionPolicy",
    "schedulingGates",
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "initContainers",
    "containers",
    "resources",
    "runtimeClassName",
    "overhead",
    "hostNetwork",
    "volumes",
    "resourceClaims",
]
# What the API server spells out and whynode leaves out, and what has no bearing on scheduling.
DEFAULTS = {"operator": "Equal", "protocol": "TCP", "volumeMode": "Filesystem", "schedulerName": "default-scheduler"}
IGNORED = {"imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy", "env", "claims"}
# Values that only the controller can work out.
GENERATED = ["pod-template-hash", "controller-revision-hash", "controller-uid"]
SCALES: dict[str, int | Fraction] = {
    "": 1,
    "m": Fraction(1, 1000),
    "k": 10**3,
    "M": 10**6,
    "G": 10**9,
    "Ki": 2**10,
    "Mi": 2**20,
    "Gi": 2**30,
}


def plain(value: Any, name: str = "") -> Any:
    if name in ("requests", "limits", "overhead"):
        parts = {kind: re.split(r"(?<=\d)(?=[a-zA-Z]|$)", text) for kind, text in value.items()}
        return {kind: str(Fraction(number) * Fraction(SCALES[suffix])) for kind, (number, suffix) in parts.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        fields = {
            field: plain(inner, field)
            for field, inner in value.items()
            if field not in IGNORED and inner is not None and DEFAULTS.get(field) != inner
        }
        return {field: inner for field, inner in fields.items() if inner not in ({}, [])}
    return value


def essence(pod: Object) -> Object:
    """The fields that affect scheduling, spelt one way."""
    labels = pod["metadata"]["labels"]
    text = json.dumps({"labels": labels, **{field: pod["spec"].get(field) for field in FIELDS}})
    for label in filter(labels.get, GENERATED):
        text = text.replace(f'"{labels[label]}"', f'"<{label}>"')
    result: Object = plain(json.loads(text))
    return result


def cluster() -> list[Object]:
    storage, devices = "storage.k8s.io/v1", "resource.k8s.io/v1"
    volumes = [
        resource(
            "v1",
            "PersistentVolume",
            f"local-{index}",
            spec={
                "capacity": {"storage": size},
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": "local",
                "local": {"path": "/mnt/disk"},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [term(HOST, host)]}},
            },
            status={"phase": "Available"},
        )
        for index, (host, size) in enumerate([("a", "10Gi"), ("a", "1Gi"), ("b", "20Gi"), ("c", "10Gi"), ("d", "10Gi")])
    ]
    return [
        node("a", "zone-a", labels={"disk": "ssd"}),
        node("b", "zone-a", "3920m", labels={"sandbox": "yes"}),
        node("c", "zone-b", "2", labels={"disk": "ssd"}, extra={"hugepages-2Mi": "1Gi"}),
        node(
            "d",
            "zone-c",
            "8",
            labels={"sandbox": "yes"},
            extra={GPU: "4"},
            spec={"taints": [{"key": "special", "effect": "NoSchedule"}]},
        ),
        resource("scheduling.k8s.io/v1", "PriorityClass", "usual", value=10, globalDefault=True),
        resource("scheduling.k8s.io/v1", "PriorityClass", "polite", value=500, preemptionPolicy="Never"),
        resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000),
        resource(
            "node.k8s.io/v1",
            "RuntimeClass",
            "sandbox",
            handler="sandbox",
            overhead={"podFixed": {"cpu": "250m", "memory": "120Mi"}},
            scheduling={"nodeSelector": {"sandbox": "yes"}, "tolerations": [{"key": "special", "operator": "Exists"}]},
        ),
        resource(
            storage,
            "StorageClass",
            "local",
            provisioner="kubernetes.io/no-provisioner",
            volumeBindingMode="WaitForFirstConsumer",
            meta={"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        ),
        *volumes,
        resource(devices, "DeviceClass", "gpu", spec={}),
        resource(
            devices,
            "ResourceSlice",
            "a",
            spec={
                "driver": DRA,
                "nodeName": "a",
                "pool": {"name": "a", "generation": 1, "resourceSliceCount": 1},
                "devices": [{"name": f"gpu-{index}"} for index in range(3)],
            },
        ),
        resource(
            "v1",
            "Pod",
            "resident",
            "kube-system",
            meta={"labels": {"app": "resident"}},
            spec={"nodeName": "a", "containers": [container(resources={"requests": {"cpu": "1500m"}})]},
        ),
    ]


def manifests() -> Iterator[list[Object]]:
    """Each ends with its workload."""

    def asking(cpu: str, **spec: Any) -> Object:
        return {"containers": [container(resources={"requests": {"cpu": cpu}})], **spec}

    def own(name: str) -> Object:
        return {"labelSelector": {"matchLabels": {"app": name}}}

    def limit_range(**limit: Any) -> Object:
        return resource("v1", "LimitRange", "limits", spec={"limits": [{"type": "Container", **limit}]})

    special = [{"key": "special", "operator": "Exists"}]
    claim = {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}}
    bare = {"containers": [container()]}
    yield [
        workload(
            "Pod", "limits-only", {"containers": [container(resources={"limits": {"cpu": "0.7", "memory": "1.5Gi"}})]}
        )
    ]
    yield [
        workload(
            "Pod", "rounded", {"containers": [container(resources={"requests": {"cpu": "0.6661", "memory": 2e9}})]}
        )
    ]
    yield [
        workload("Pod", "host-network", {"hostNetwork": True, "containers": [container(ports=[{"containerPort": 53}])]})
    ]
    yield [workload("Pod", "pod-level", {**bare, "resources": {"limits": {"cpu": "1200m", "memory": "1Gi"}}})]
    yield [workload("Pod", "sandboxed", asking("1", runtimeClassName="sandbox"))]
    yield [limit_range(max={"cpu": "1"}), workload("Pod", "only-a-maximum", bare)]
    yield [limit_range(default={"cpu": "2"}, defaultRequest={"cpu": "600m"}), workload("Deployment", "defaulted", bare)]
    yield [workload("Deployment", "tiny", asking("10m"))]
    yield [workload("Deployment", "polite", asking("1", priorityClassName="polite"))]
    yield [workload("Deployment", "preempting", asking("2", priorityClassName="high"))]
    yield [
        workload(
            "Deployment",
            "one-a-host",
            asking(
                "100m",
                affinity={
                    "podAntiAffinity": {
                        REQUIRED: [{"topologyKey": HOST, "matchLabelKeys": ["pod-template-hash"], **own("one-a-host")}]
                    }
                },
            ),
        )
    ]
    yield [
        workload(
            "Deployment",
            "spread",
            asking(
                "500m",
                tolerations=special,
                topologySpreadConstraints=[
                    {
                        "topologyKey": ZONE,
                        "maxSkew": 1,
                        "whenUnsatisfiable": "DoNotSchedule",
                        "matchLabelKeys": ["pod-template-hash"],
                        **own("spread"),
                    }
                ],
            ),
        )
    ]
    yield [
        workload(
            "Deployment",
            "sidecars",
            asking(
                "300m",
                initContainers=[
                    container("proxy", restartPolicy="Always", resources={"limits": {"cpu": "200m"}}),
                    container("migrate", resources={"requests": {"cpu": "700m"}}),
                ],
            ),
        )
    ]
    yield [
        workload(
            "Deployment",
            "scratch",
            asking("100m", volumes=[{"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim}}]),
        )
    ]
    yield [
        resource(
            "resource.k8s.io/v1",
            "ResourceClaimTemplate",
            "gpu",
            spec={"spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}},
        ),
        workload(
            "Deployment",
            "devices",
            asking("100m", resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpu"}]),
        ),
    ]
    yield [
        workload("StatefulSet", "db", asking("500m"), volumeClaimTemplates=[{"metadata": {"name": "data"}, **claim}])
    ]
    yield [
        workload(
            "StatefulSet",
            "ordinals",
            asking("1500m", nodeSelector={"disk": "ssd"}),
            ordinals={"start": 5},
            podManagementPolicy="Parallel",
        )
    ]
    yield [
        workload(
            "DaemonSet",
            "agent",
            asking(
                "2200m",
                hostNetwork=True,
                tolerations=[
                    {
                        "key": "node.kubernetes.io/not-ready",
                        "operator": "Exists",
                        "effect": "NoExecute",
                        "tolerationSeconds": 5,
                    }
                ],
            ),
        )
    ]
    yield [
        workload(
            "DaemonSet",
            "ssd-agent",
            asking("100m", affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term("disk", "ssd")]}}}),
        )
    ]
    yield [workload("ReplicaSet", "ports", {"containers": [container(ports=[{"containerPort": 80, "hostPort": 80}])]})]
    yield [
        workload(
            "ReplicationController",
            "pages",
            {"containers": [container(resources={"limits": {"memory": "100Mi", "hugepages-2Mi": "300Mi"}})]},
        )
    ]
    yield [
        workload(
            "Job",
            "train",
            {"tolerations": special, "containers": [container(resources={"limits": {GPU: 1}})]},
            completionMode="Indexed",
            completions=100,
        )
    ]
    yield [workload("CronJob", "nightly", asking("900m", priorityClassName="polite"))]


def create(stage: Stage, items: list[Object], count: int) -> Object | None:
    """Applies the manifest with `count` replicas. For a Pod, gives its dry run."""
    *others, last = items
    if others:
        stage.apply(*others)
    is_limited, bare = (
        any(item["kind"] == "LimitRange" for item in others),
        workload("Pod", "bare", {"containers": [container()]}),
    )
    wait_for(
        lambda: bool(stage.plane.dry_run(bare)["spec"]["containers"][0]["resources"]) == is_limited, "admission's cache"
    )
    kind, name, spec = last["kind"], last["metadata"]["name"], last["spec"]
    if kind == "Pod":
        dry_run = stage.plane.dry_run(last)
        for index in range(count):
            stage.plane.create({**last, "metadata": {**last["metadata"], "name": f"{name}-{index}"}})
        return dry_run
    if kind != "DaemonSet":
        spec.get("jobTemplate", last)["spec"]["parallelism" if "Job" in kind else "replicas"] = count
    stage.apply(last)
    if kind == "CronJob":
        stage.shell(f"kubectl create job {name}-next --from cronjob/{name}")
    return None


def settle(stage: Stage, name: str, expected: int) -> list[Object]:
    """The workload's pods, once `expected` of them are placed and the rest refused, or time is up."""

    def own(pods: list[Object]) -> list[Object]:
        return [pod for pod in pods if pod["metadata"]["labels"]["app"] == name]

    def placed(pods: list[Object]) -> int:
        return sum("nodeName" in pod["spec"] for pod in own(pods))

    stage.until(lambda pods: own(pods) and all(map(is_settled, own(pods))) and placed(pods) >= expected)
    stage.until(lambda pods: placed(pods) > expected, 4)  # Gives one pod too many the time to show.
    return own(stage.tend(start=True))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", help="the workloads to try, by name")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane = harness.plane().start()
    stage = Stage(plane, harness.whynode)
    plane.load(cluster())
    stage.start_controllers()
    plane.start_scheduler("admin", {})
    stage.tend(start=True)
    saved = stage.save()
    for items in manifests():
        kind, name = items[-1]["kind"], items[-1]["metadata"]["name"]
        if args.only and name not in args.only:
            continue
        stage.restore(saved)
        (path := plane.dir / "manifest.json").write_text(as_list(items))
        replicas = [] if kind == "DaemonSet" else ["--replicas", "max"]
        batch = stage.whynode.explain("-f", path, *replicas).report()["whatIf"]["batches"][0]
        dry_run = create(stage, items, batch["placed"] + 2)
        pods = settle(stage, name, batch["placed"])
        with harness.attempt("pods are the API server's", f"{kind} {name}"):
            ours, real = essence(batch["firstPod"]), [essence(pod) for pod in ([dry_run] if dry_run else pods)]
            expect(real, "no pod was made")
            pairs = {field: (ours.get(field), real[0].get(field)) for field in ours | real[0]}
            expect(ours in real, [f"{field}: {a} but really {b}" for field, (a, b) in pairs.items() if a != b])
        placed = sum("nodeName" in pod["spec"] for pod in pods)
        harness.judge("counts are the scheduler's", f"{kind} {name}", differ("placed", placed, batch["placed"]))

"""Gets a pod of each kind of owner stuck under kube-controller-manager, and runs each of its fixes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from oracle.driver import expect
from oracle.harness import Harness
from oracle.objects import (
    HOST,
    REQUIRED,
    ZONE,
    Object,
    container,
    is_pending,
    is_refused,
    is_settled,
    node,
    resource,
    workload,
)
from oracle.stage import Stage
from oracle.verify.fix_losses import carry_out, expect_no_loss, holdings, is_runnable, trial

KEPT = [{"name": "KEPT", "value": "it's"}]
CUSTOM_OWNERS = [("apps.kruise.io", "StatefulSet"), ("batch.volcano.sh", "Job"), ("example.com", "Shop")]


@dataclass
class Stuck:
    """A series of manifests, of which the last leaves a pod of `app` Pending."""

    name: str
    manifests: list[Object]
    shows: str = ""  # What some command of its fixes must hold.
    then: list[str] = field(default_factory=list)  # Commands to run once they are applied.
    has_commands: bool = True
    refused: str = ""  # A command after which the API server refuses the replacement.

    @property
    def replicas(self) -> int:
        spec = self.manifests[-1]["spec"]
        return int(spec.get("replicas", spec.get("parallelism", 1)))


def pod(cpu: str = "100m", **spec: object) -> Object:
    return {"containers": [container(env=KEPT, resources={"limits": {"cpu": cpu}}), container("helper")], **spec}


def with_meta(item: Object, **metadata: object) -> Object:
    return {**item, "metadata": {**item["metadata"], **metadata}}


def adopt(child: str, api: str, kind: str, name: str) -> str:
    """A command that makes an object the controller of another."""
    owner = f"{kind.lower()}.{api.split('/')[0]}" if "/" in api else kind
    uid = f"'$(kubectl get {owner}/{name} -o jsonpath={{.metadata.uid}})'"
    reference = f'{{"apiVersion":"{api}","kind":"{kind}","name":"{name}","uid":"{uid}","controller":true}}'
    return f"""kubectl patch {child} --type merge -p '{{"metadata":{{"ownerReferences":[{reference}]}}}}'"""


TAINTED = pod(nodeSelector={"pool": "team"}, tolerations=[{"key": "own", "operator": "Exists"}])
MISSPELT = pod(nodeSelector={"pool": "genral"})


def built_in_owners() -> Iterator[Stuck]:
    for kind in ("Deployment", "StatefulSet", "Job", "CronJob", "ReplicaSet", "ReplicationController", "Pod"):
        run = ["kubectl create job app-now --from cronjob/app"] if kind == "CronJob" else []
        yield Stuck(f"{kind}, a misspelt selector", [workload(kind, "app", MISSPELT)], then=run)
        yield Stuck(f"{kind}, a taint", [workload(kind, "app", TAINTED)], then=run)
        resize = "--subresource resize" if kind in ("Job", "CronJob", "Pod") else ""
        yield Stuck(f"{kind}, too large", [workload(kind, "app", pod("5"))], resize, run)
    yield Stuck("Job of two, a taint", [workload("Job", "app", TAINTED, parallelism=2)], "replace --force")
    pause = ["kubectl rollout pause deployment/app"]
    yield Stuck("Deployment, paused", [workload("Deployment", "app", TAINTED)], "rollout resume", pause)
    strategies: list[tuple[str, Object, str]] = [
        ("OnDelete", {"type": "OnDelete"}, "delete pod/app-0"),
        ("no rollingUpdate block", {"type": "RollingUpdate"}, '"partition":0'),
        ("below its partition", {"rollingUpdate": {"partition": 1}}, "patch pod/app-0"),
    ]
    for name, strategy, shows in strategies:
        yield Stuck(f"StatefulSet, {name}", [workload("StatefulSet", "app", TAINTED, updateStrategy=strategy)], shows)
    on_a = {"nodeSelector": {HOST: "a"}}
    filler = workload("Deployment", "filler", pod("3200m", **on_a))
    for mode in ("RollingUpdate", "OnDelete"):
        daemons = workload("DaemonSet", "app", pod("1", **on_a), updateStrategy={"type": mode})
        yield Stuck(f"DaemonSet, {mode}", [filler, daemons], "patch daemonset/app")
    helm = with_meta(workload("Deployment", "app", TAINTED), annotations={"meta.helm.sh/release-name": "shop"})
    yield Stuck("Deployment of Helm", [helm], "patch deployment/app")


def bare_pods() -> Iterator[Stuck]:
    debugged = ["kubectl debug app --image example.com/debug:1 --profile general"]
    yield Stuck("Pod, debugged", [workload("Pod", "app", MISSPELT)], "replace --force", debugged)
    settings = resource("v1", "ConfigMap", "settings")
    owning = [adopt("configmap/settings", "v1", "Pod", "app")]
    yield Stuck("Pod that owns a ConfigMap", [settings, workload("Pod", "app", MISSPELT)], "replace --force", owning)
    restricted = "kubectl label namespace default pod-security.kubernetes.io/enforce=restricted"
    yield Stuck("Pod that would be refused", [workload("Pod", "app", MISSPELT)], "replace --force", refused=restricted)


def custom_owners() -> Iterator[Stuck]:
    for group, kind in CUSTOM_OWNERS:
        owner = resource(f"{group}/v1", kind, "namesake")
        if kind == "Shop":
            child, manifests = "deployment/app", [workload("Deployment", "app", pod("5"))]
        else:
            child, manifests = "pod/app", [workload(kind, "namesake", pod()), workload("Pod", "app", pod("5"))]
        then = [adopt(child, f"{group}/v1", kind, "namesake")]
        yield Stuck(f"{kind} of {group}", [owner, *manifests], then=then, has_commands=False)
    driven = [workload("Pod", "driver", pod()), workload("Pod", "app", pod("5"))]
    yield Stuck("Pod of a driver pod", driven, then=[adopt("pod/app", "v1", "Pod", "driver")], has_commands=False)


def rules_and_room() -> Iterator[Stuck]:
    own = {"labelSelector": {"matchLabels": {"app": "app"}}}
    spread = [
        {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": mode, "matchLabelKeys": ["pod-template-hash"], **own}
        for mode in ("DoNotSchedule", "ScheduleAnyway")
    ]
    yield Stuck("a spread", [workload("Deployment", "app", pod(topologySpreadConstraints=spread), replicas=3)])
    apart = {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOST, **own}]}}
    revisions = [workload("Deployment", "app", pod(cpu, affinity=apart), replicas=2) for cpu in ("100m", "200m")]
    yield Stuck("a deadlocked rollout", revisions, "maxUnavailable")
    port = {"containers": [container(env=KEPT, ports=[{"name": "web", "containerPort": 80, "hostPort": 8080}])]}
    yield Stuck("a host port", [workload("DaemonSet", "filler", port), workload("Deployment", "app", port)])
    on_a = workload("StatefulSet", "app", pod("3", nodeSelector={HOST: "a"}))
    # The filler lands on a while b is cordoned, and prefers b from then on.
    to_b = {"matchExpressions": [{"key": HOST, "operator": "In", "values": ["b"]}]}
    likes_b = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 9, "preference": to_b}]}}
    cordon = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "b"}, "spec": {"unschedulable": True}}
    filler = workload("Deployment", "filler", pod("2", affinity=likes_b))
    yield Stuck("a pod in the way", [cordon, filler, on_a], "/eviction", ["kubectl uncordon b"])
    yield Stuck("a cordon", [cordon, workload("Deployment", "app", pod(nodeSelector={HOST: "b"}))], "uncordon")
    yield Stuck("a forgotten label", [workload("Deployment", "app", pod(nodeSelector={"rack": "7"}))], "label node/")
    repair = {**cordon, "spec": {"taints": [{"key": "maintenance", "effect": "NoSchedule"}]}}
    yield Stuck("a repair", [repair, workload("Deployment", "app", pod(nodeSelector={HOST: "b"}))], "taint node b")


def claims() -> Iterator[Stuck]:
    modes = {"accessModes": ["ReadWriteOnce"]}
    spec = {**modes, "storageClassName": "local", "capacity": {"storage": "9Gi"}, "hostPath": {"path": "/data"}}
    volume = resource("v1", "PersistentVolume", "disk", meta={"labels": {ZONE: "zone-a"}}, spec=spec)

    def claim(size: str = "9Gi", **spec: object) -> Object:
        request = {"resources": {"requests": {"storage": size}}}
        return resource("v1", "PersistentVolumeClaim", "data", spec={**modes, **request, **spec})

    user = workload("Deployment", "app", pod(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]))
    in_b = {"matchLabels": {ZONE: "zone-b"}}
    yield Stuck("a misspelt class", [volume, claim(storageClassName="locl"), user], "replace --force")
    yield Stuck("no class", [volume, claim(), user], "patch persistentvolumeclaim/data")
    yield Stuck("a claim too large", [volume, claim("10Gi", storageClassName="local"), user], "replace --force")
    yield Stuck("another zone", [volume, claim(storageClassName="local", selector=in_b), user], "replace --force")
    templated = workload("StatefulSet", "app", pod(), volumeClaimTemplates=[claim(storageClassName="locl")])
    yield Stuck("a StatefulSet's class", [volume, templated], has_commands=False)


def definition(group: str, kind: str) -> Object:
    plural = f"{kind.lower()}s"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]}
    return resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def own(pods: list[Object]) -> list[Object]:
    return [pod for pod in pods if pod["metadata"]["labels"]["app"] == "app"]


def get_stuck(stage: Stage, saved: dict[str, str], stuck: Stuck) -> list[Object]:
    """The fixes, as a user gets them who names a kubeconfig and impersonates an operator."""
    stage.restore(saved)
    stage.shell("kubectl delete configmap settings --ignore-not-found")
    for manifest in stuck.manifests:
        stage.apply(manifest)
        if manifest is not stuck.manifests[-1] and manifest["apiVersion"] == "apps/v1":
            stage.shell(f"kubectl rollout status {manifest['kind']}/{manifest['metadata']['name']}")
    if stuck.manifests[-1]["kind"] != "CronJob":
        expect(stage.until(own), "no pod was made")
    for command in stuck.then:
        stage.shell(command)

    def waiting(pods: list[Object]) -> list[Object]:
        is_at_rest = all(map(is_settled, pods)) and len(own(pods)) >= stuck.replicas
        return [pod for pod in own(pods) if is_at_rest and is_refused(pod)]

    expect(pods := stage.until(waiting), "no pod got stuck")
    flags = ["--kubeconfig", str(stage.whynode.kubeconfig), "--as", "on-call", "--as-group", "system:masters"]
    report = stage.whynode.explain(f"pod/{pods[0]['metadata']['name']}", *flags).report()
    fixes: list[Object] = report["pods"][0]["fixes"]
    return fixes


def attempt(stage: Stage, stuck: Stuck, fix: Object) -> None:
    before = holdings(stage.plane)
    if stuck.refused:
        stage.shell(stuck.refused)
        try:
            carry_out(stage, fix, start=True)
        except RuntimeError:
            kept = {item["metadata"]["uid"] for item in holdings(stage.plane)}
            expect(all(item["metadata"]["uid"] in kept for item in before), "a refused fix deleted something")
            return
        finally:
            stage.shell(stuck.refused.split("=")[0] + "-")
        raise AssertionError("the API server did not refuse the replacement")
    carry_out(stage, fix, start=True)

    def once_placed(pods: list[Object]) -> list[Object]:
        return pods if len(own(pods)) >= stuck.replicas and not any(map(is_pending, own(pods))) else []

    if not (pods := stage.until(once_placed, 10)):
        # The scheduler can retry before its cache has a changed claim, and then waits five minutes.
        stage.shell("kubectl annotate pvc --all retried=yes")
        pods = stage.until(once_placed)
        print(f"{stuck.name}: placed only on a retry: {fix['summary']}")
    expect(pods, [pod["status"].get("conditions") for pod in own(stage.pods())])
    expect(all(pod["spec"]["containers"][0]["env"] == KEPT for pod in own(pods)), "a pod lost its environment")
    expect_no_loss(stage.plane, before, fix)


def verify_owners(harness: Harness, stage: Stage, every: int, only: str) -> None:
    plane = stage.plane
    waits = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    plane.load(
        [
            node("a", "zone-a", labels={"pool": "general"}),
            node("b", "zone-b", labels={"pool": "general"}),
            node("c", "zone-c", labels={"pool": "team"}, spec={"taints": [{"key": "team", "effect": "NoSchedule"}]}),
            resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000),
            resource("storage.k8s.io/v1", "StorageClass", "local", **waits),
        ]
    )
    stage.apply(*(definition(group, kind) for group, kind in CUSTOM_OWNERS))
    stage.shell("kubectl wait --for condition=Established crd --all")
    stage.start_controllers("pvc-protection")
    plane.start_scheduler("admin", {})
    saved = stage.save()
    every_kind = [*built_in_owners(), *bare_pods(), *custom_owners(), *rules_and_room(), *claims()]
    for stuck in [it for it in every_kind if only in it.name][::every]:
        fixes: list[Object] = []
        with harness.attempt("stuck owners got the fixes expected", stuck.name):
            fixes = get_stuck(stage, saved, stuck)
            print(f"{stuck.name}: {'; '.join(fix['summary'] for fix in fixes)}")
            commands = "\n".join(step["command"] or "" for fix in fixes for step in fix["steps"])
            expect(fixes and stuck.shows in commands and ("kubectl" in commands) == stuck.has_commands, fixes)
            expect(not stuck.has_commands or "--as on-call" in commands, commands)
        for index in (index for index, fix in enumerate(fixes) if is_runnable(fix)):
            with trial(harness, stuck.name, fixes[index]):
                attempt(stage, stuck, (get_stuck(stage, saved, stuck) if index else fixes)[index])

"""Compares `whynode explain --drain` with `kubectl drain` on random clusters: it finishes, hangs or refuses.

The clusters share one control plane, and are drained at once. A drain hangs when the controllers and
the scheduler have nothing left to do, and the eviction API still holds back a pod that kubectl must evict.
"""

from __future__ import annotations

import argparse
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from oracle.cases import seed_range
from oracle.driver import expect
from oracle.generate.drains import App, DrainCluster
from oracle.harness import Harness
from oracle.objects import Object, as_list, condition, is_pending, is_refused, key, resource
from oracle.plane import CURRENT, PATIENCE, ApiError
from oracle.stage import Stage

SHORT = ["--seeds", "1-6"]
# A Job waits 10 s before it replaces a pod, and twice as long each further time.
DRAIN_SECONDS = 3 * PATIENCE
# How long a hang must stand unchanged. kubectl tries again every 5 s.
HANG_SECONDS = 6
REFUSALS = ["cannot delete", "more than one PodDisruptionBudget"]
# One pod is under two budgets and another is held back. kubectl names the first only when it times out.
HANGS_THEN_REFUSES = "hangs, then refuses"


def is_ready(pod: Object) -> bool:
    return condition(pod, "Ready").get("status") == "True"


def owner_kind(pod: Object) -> str | None:
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])), None)


def pods_of(app: App, pods: list[Object]) -> list[Object]:
    return [pod for pod in pods if pod["metadata"]["labels"]["app"] == app.item["metadata"]["name"]]


def lacks_pods(app: App, pods: list[Object]) -> bool:
    """Whether its controller is yet to make a pod."""
    spec, own = app.item["spec"], pods_of(app, pods)
    if app.item["kind"] in ("Pod", "DaemonSet") or app.becomes == "Succeeded":
        return bool(app.nodes)
    if spec.get("podManagementPolicy") == "OrderedReady":
        ready = {int(pod["metadata"]["name"].rpartition("-")[2]): is_ready(pod) for pod in own}
        return next((ordinal not in ready for ordinal in range(spec["replicas"]) if not ready.get(ordinal)), False)
    return len(own) < spec.get("replicas", spec.get("parallelism"))


def is_current(budget: Object, pods: list[Object]) -> bool:
    """Whether the disruption controller has seen these pods."""
    selector, status = budget["spec"].get("selector"), budget["status"]
    labels = (selector or {}).get("matchLabels", {}).items()
    covered = [pod for pod in pods if selector is not None and labels <= pod["metadata"]["labels"].items()]
    if condition(budget, "DisruptionAllowed").get("reason") == "SyncFailed":  # An owner has no scale to count from.
        return any(owner_kind(pod) in ("Job", "DaemonSet", "Node") for pod in covered)
    is_counted = "observedGeneration" in status and status["currentHealthy"] == sum(map(is_ready, covered))
    return is_counted and not status.get("disruptedPods")


class Drain:
    """One cluster, with its pods and budgets as they were last seen."""

    def __init__(self, stage: Stage, cluster: DrainCluster):
        self.stage, self.cluster = stage, cluster
        self.pods: list[Object] = []
        self.budgets: list[Object] = []
        self.dealt: set[str] = set()
        self.log = stage.plane.dir / f"{cluster.name}.log"
        self.versions: list[str] = []
        self.unchanged_since = 0.0
        self.result: str | None = None

    def bind_first_pods(self) -> bool:
        """Binds in the scheduler's place, so that a seed gives one cluster. True once all are bound."""
        for app in self.cluster.apps:
            for pod in pods_of(app, self.pods):
                if key(pod) in self.dealt or not app.nodes:
                    continue
                self.dealt.add(key(pod))
                # A DaemonSet's pod names its node, and the scheduler binds it.
                if (name := app.nodes.pop(0)) and app.item["kind"] != "DaemonSet":
                    binding = resource("v1", "Binding", pod["metadata"]["name"], target={"name": name})
                    self.stage.plane.call("POST", self.stage.plane.path(pod) + "/binding", binding)
                return False
        is_starting = any(not is_pending(pod) and "startTime" not in pod["status"] for pod in self.pods)
        return not is_starting and not any(lacks_pods(app, self.pods) for app in self.cluster.apps)

    def is_at_rest(self) -> bool:
        return (
            all("startTime" in pod["status"] or is_refused(pod) for pod in self.pods)
            and not any("deletionTimestamp" in pod["metadata"] for pod in self.pods)
            and not any(lacks_pods(app, self.pods) for app in self.cluster.apps)
            and all(is_current(budget, self.pods) for budget in self.budgets)
        )

    def predict(self) -> str:
        report = self.stage.whynode.explain("--drain", self.cluster.drained, *self.cluster.flags).report()
        return report["whatIf"]["batches"][0]["drain"]

    def start(self) -> None:
        options = ["--ignore-daemonsets", f"--timeout={DRAIN_SECONDS}s", *self.cluster.flags]
        command, log = ["kubectl", "drain", self.cluster.drained, *options], self.log.open("w")
        self.kubectl = subprocess.Popen(command, env=self.stage.env, stdout=log, stderr=log)
        self.stage.plane.processes.append(self.kubectl)

    def eviction_code(self, pod: Object) -> int:
        eviction = resource("policy/v1", "Eviction", pod["metadata"]["name"])
        try:
            self.stage.plane.call("POST", self.stage.plane.path(pod) + "/eviction?dryRun=All", eviction)
        except ApiError as error:
            return error.code
        return 201

    def outcome(self) -> str | None:
        """What has become of kubectl. None while that is open."""
        code, log = self.kubectl.poll(), self.log.read_text()
        if code is not None:
            return "finishes" if code == 0 else "refuses" if any(text in log for text in REFUSALS) else f"fails: {log}"
        versions = [item["metadata"]["resourceVersion"] for item in self.pods + self.budgets]
        if versions != self.versions or "evicting pod" not in log or not self.is_at_rest():
            self.versions, self.unchanged_since = versions, time.monotonic()
        if time.monotonic() < self.unchanged_since + HANG_SECONDS:
            return None
        left = [pod for pod in self.pods if pod["spec"].get("nodeName") == self.cluster.drained]
        codes = {self.eviction_code(pod) for pod in left if owner_kind(pod) not in ("DaemonSet", "Node")}
        return "hangs" if codes == {429} else HANGS_THEN_REFUSES if codes == {429, 500} else None

    def has_ended(self) -> bool:
        self.result = self.result or self.outcome()
        if self.result:
            self.kubectl.kill()
        return bool(self.result)


def until_all(
    stage: Stage, drains: list[Drain], holds: Callable[[Drain], bool], seconds: float = PATIENCE
) -> list[str]:
    """Stands in for kubelets until `holds` is true of every cluster. Gives those of which it never was."""
    late: list[str] = []

    def is_done(_: list[Object]) -> bool:
        pods, budgets = stage.pods(), stage.plane.listed("PodDisruptionBudget")
        # A pod stays until its budget has seen it go. Else a replacement of the same name counts as gone for minutes.
        unseen = {
            f"{it['metadata']['namespace']}/{name}" for it in budgets for name in it["status"].get("disruptedPods", {})
        }
        stage.lingering = unseen | {key(pod) for pod in pods if "deletionTimestamp" not in pod["metadata"]}
        for drain in drains:
            drain.pods, drain.budgets = (
                [item for item in items if item["metadata"]["namespace"] == drain.cluster.name]
                for items in (pods, budgets)
            )
        late[:] = [drain.cluster.name for drain in drains if not holds(drain)]
        return not late

    stage.until(is_done, seconds)
    return late


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--seeds", type=seed_range, default="1-30", help="random clusters, as FIRST-LAST")
    parser.add_argument("--keep", type=Path, help="leave each cluster as it was, and kubectl's output, in this folder")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane = harness.plane(args.version).start()
    stage = Stage(plane, harness.whynode)
    drains = [Drain(stage, DrainCluster(seed)) for seed in args.seeds]
    plane.load([item for drain in drains for item in drain.cluster.items])
    stage.start_controllers()
    expect(not (late := until_all(stage, drains, Drain.bind_first_pods)), f"pods are missing in {late}")
    plane.start_scheduler("admin", {})
    plane.load([budget for drain in drains for budget in drain.cluster.budgets])
    expect(not (late := until_all(stage, drains, Drain.is_at_rest)), f"{late} never came to rest")

    before, predictions = plane.dump(), [drain.predict() for drain in drains]
    for drain in drains:
        drain.start()
    until_all(stage, drains, Drain.has_ended, DRAIN_SECONDS)
    for drain, predicted in zip(drains, predictions, strict=True):
        name, real = drain.cluster.name, drain.result or "neither ends nor comes to rest"
        allowed = ["hangs", "refuses"] if real == HANGS_THEN_REFUSES else [real]
        harness.counts[f"where kubectl {real.partition(':')[0]}"] += 1
        with harness.attempt("drains end as whynode says", " ".join([name, *drain.cluster.flags])):
            expect(predicted in allowed, f"kubectl {real}, whynode says {predicted}")
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            own = [
                it
                for it in before
                if name == it["metadata"].get("namespace") or it["metadata"]["name"] in (name, *drain.cluster.nodes)
            ]
            (args.keep / f"{name}.json").write_text(as_list(own))
            (args.keep / f"{name}.log").write_text(drain.log.read_text())

"""Acts out `whynode audit` on random clusters: each finding must come true, and the rest come through.

Every experiment (an eviction, a drain, a pool's replacement, a restart) has a copy of its cluster. It has
failed once the control plane says why (a pod is unschedulable or refused, an eviction is denied, a volume
is attached elsewhere) and nothing has changed for a while.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import random
import shlex
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from oracle.cases import seed_range
from oracle.driver import expect
from oracle.generate.running import TIER, App, RunningCluster
from oracle.harness import Harness
from oracle.objects import HOST, Object, condition, is_pending, is_refused, is_settled, key, resource
from oracle.plane import CURRENT, PATIENCE, ApiError, Plane
from oracle.stage import Stage, is_new, started

SHORT = ["--seeds", "1-1", "--quiet", "3"]
COPIES_ON_A_PLANE = 45
ACTIONS = {"cannot-return": "evict", "drain-hangs": "drain", "rollout-stalls": "restart"}
REFUSED = "a pod is refused"
REFUSALS = ["cannot delete", "Cannot evict pod"]


@dataclass(frozen=True, order=True)
class Action:
    """`subject` is a workload's name, a node's last letter, or empty for the pool."""

    verb: str
    subject: str


def action_of(finding: Object) -> tuple[str, Action] | None:
    """The name of the finding's cluster, and what would make it come true."""
    verb, parts = ACTIONS.get(finding["check"]), finding["object"].split("/")
    if verb and parts[0] == "Pool":
        return parts[1], Action("replace", "")
    if verb and parts[0] == "Node":
        return parts[1][:-2], Action(verb, parts[1][-1])
    return (parts[0], Action(verb, parts[2])) if verb else None


def is_ready(pod: Object) -> bool:
    return condition(pod, "Ready").get("status") == "True" and "deletionTimestamp" not in pod["metadata"]


class Copy:
    """One cluster on a plane, with its objects as they were last seen."""

    def __init__(self, stage: Stage, seed: int, number: int):
        self.stage, self.plane = stage, stage.plane
        self.cluster = RunningCluster(seed, f"s{seed}-{number}")
        self.name = self.cluster.name
        self.seen: dict[str, list[Object]] = {}
        self.dealt: dict[str, set[str]] = defaultdict(set)
        self.findings: dict[Action, list[Object]] = defaultdict(list)

    def pods_of(self, app: App) -> list[Object]:
        return [pod for pod in self.seen["Pod"] if pod["metadata"]["labels"]["app"] == app.name]

    def bind_first_pods(self) -> bool:
        """Binds in the scheduler's place, so that a seed gives one cluster. True once all run."""
        for app in self.cluster.apps:
            dealt = self.dealt[app.name]
            for pod in filter(is_pending, self.pods_of(app)):
                if key(pod) not in dealt:
                    target = app.nodes[len(dealt)]
                    if app.kind == "DaemonSet":
                        (terms,) = pod["spec"]["affinity"]["nodeAffinity"].values()
                        target = terms["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]
                    binding = resource("v1", "Binding", pod["metadata"]["name"], target={"name": target})
                    self.plane.call("POST", self.plane.path(pod) + "/binding", binding)
                    dealt.add(key(pod))
        is_bound = all(claim["status"]["phase"] == "Bound" for claim in self.seen["PersistentVolumeClaim"])
        return is_bound and all(sum(map(is_ready, self.pods_of(app))) == len(app.nodes) for app in self.cluster.apps)

    def drift(self) -> None:
        """Changes something under the running pods."""
        cluster, plane, pods = self.cluster, self.plane, len(self.seen["Pod"])
        if cluster.drift == "label":
            for name in cluster.tiered:
                plane.call("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"labels": {TIER: None}}})
        elif cluster.drift == "taint":
            for name in cluster.tainted:
                taint = {"key": "dedicated", "value": "other", "effect": "NoSchedule"}
                plane.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": [taint]}})
        elif cluster.drift == "class":
            plane.call("DELETE", f"/apis/scheduling.k8s.io/v1/priorityclasses/{self.name}")
        elif cluster.drift == "claim":
            for claim in self.seen["PersistentVolumeClaim"][:1]:
                plane.delete(claim)
        elif cluster.drift in ("quota", "full quota"):
            spec = {"hard": {"pods": str(pods - (cluster.drift == "quota"))}}
            plane.call("POST", self.quotas(), resource("v1", "ResourceQuota", "pods", spec=spec))

    def quotas(self) -> str:
        return f"/api/v1/namespaces/{self.name}/resourcequotas"

    def is_counted(self) -> bool:
        """Whether the controllers of budgets and quotas have seen the pods."""
        ready = {app.name: len(app.nodes) for app in self.cluster.apps}
        budgets = self.seen["PodDisruptionBudget"]
        return (
            len(budgets) == len(self.cluster.budgets)
            and all(it["status"]["currentHealthy"] == ready[it["metadata"]["name"]] for it in budgets)
            and all("used" in it["status"] for it in self.plane.call("GET", self.quotas())["items"])
        )

    def actions(self) -> list[Action]:
        """Every finding's, and for each verb one without a finding."""
        owned = [app.name for app in self.cluster.apps if app.kind != "Pod"]
        subjects = {
            "evict": owned,
            "restart": owned,
            "drain": [name[-1] for name in self.cluster.nodes],
            "replace": [""],
        }
        dice, chosen = random.Random(self.cluster.seed), sorted(self.findings)
        for verb, names in subjects.items():
            clean = [Action(verb, name) for name in names if Action(verb, name) not in self.findings]
            chosen += dice.sample(clean, min(len(clean), 1))
        return chosen


class Experiment:
    def __init__(self, subject: Copy, action: Action, quiet: float):
        self.copy, self.action, self.quiet = subject, action, quiet
        self.findings = subject.findings.get(action, [])
        self.kubectl: subprocess.Popen[bytes] | None = None
        self.log = subject.plane.dir / f"{subject.name}.log"
        self.must_go: set[str] = set()
        self.wanted = {app.name: len(app.nodes) for app in subject.cluster.apps if app.kind != "DaemonSet"}
        self.unreplaced = list(subject.cluster.nodes) if action.verb == "replace" else []
        self.versions: list[str] = []
        self.unchanged_since = time.monotonic()
        self.prompted_at: list[str] | None = None
        self.result: str | None = None

    def start(self) -> None:
        subject, (verb, name) = self.copy, (self.action.verb, self.action.subject)
        if verb == "drain":
            self.drain(f"{subject.name}-{name}")
        elif verb == "replace":
            self.add_twin_and_drain()
        else:
            app = next(app for app in subject.cluster.apps if app.name == name)
            pods, self.wanted[name] = subject.pods_of(app), len(app.nodes)
            if verb == "restart":
                self.must_go = {pod["metadata"]["uid"] for pod in pods}
                if app.kind == "DaemonSet":  # It makes no pod for a node that it no longer tolerates.
                    self.wanted[name] = subject.plane.read(app.item)["status"]["desiredNumberScheduled"]
                    self.must_go &= {pod["metadata"]["uid"] for pod in pods if not self.is_on_tainted(pod)}
                return self.run("rollout", "restart", f"{app.kind}/{name}")
            named = [pod for pod in pods for it in self.findings if f"/{pod['metadata']['name']} " in it["reproduce"]]
            pod = (named or [random.Random(subject.name).choice(pods)])[0]
            self.must_go = {pod["metadata"]["uid"]}
            # As a kubelet evicts, which asks no budget.
            subject.plane.call("DELETE", subject.plane.path(pod))
        return None

    def is_on_tainted(self, pod: Object) -> bool:
        return self.copy.cluster.drift == "taint" and pod["spec"]["nodeName"] in self.copy.cluster.tainted

    def run(self, *args: str) -> None:
        log = self.log.open("w")
        command = ["kubectl", "-n", self.copy.name, *args]
        self.kubectl = subprocess.Popen(command, env=self.copy.stage.env, stdout=log, stderr=log)
        self.copy.plane.processes.append(self.kubectl)

    def drain(self, node: str) -> None:
        self.run("drain", node, "--ignore-daemonsets", "--delete-emptydir-data")

    def add_twin_and_drain(self) -> None:
        plane, old = self.copy.plane, self.unreplaced[0]
        twin = copy.deepcopy(plane.call("GET", f"/api/v1/nodes/{old}"))
        meta = twin["metadata"]
        labels = {**meta["labels"], HOST: f"{old}-new"}
        twin["metadata"] = {"name": f"{old}-new", "labels": labels, "annotations": meta["annotations"]}
        twin["status"].pop("volumesAttached", None)
        plane.create(twin)
        self.drain(old)

    def delete_drained_node(self) -> None:
        """As a provider does, which waits for no pod. The node's own pods go with it."""
        name, self.unchanged_since = self.unreplaced.pop(0), time.monotonic()
        self.copy.plane.call("DELETE", f"/api/v1/nodes/{name}")
        for pod in self.copy.seen["Pod"]:
            if pod["spec"].get("nodeName") == name:
                with contextlib.suppress(ApiError):
                    self.copy.plane.delete(pod)
        if self.unreplaced:
            self.add_twin_and_drain()

    def prompt_controllers(self) -> None:
        """After refusals a controller backs off for up to minutes, unless its object changes."""
        plane, self.prompted_at, self.unchanged_since = self.copy.plane, self.versions, time.monotonic()
        patch = {"metadata": {"annotations": {"example.com/prompted": str(time.time())}}}
        for item in (item for kind in ("ReplicaSet", "StatefulSet", "DaemonSet") for item in plane.listed(kind)):
            if item["metadata"]["namespace"] == self.copy.name:
                plane.call("PATCH", plane.path(item), patch)

    def has_come_through(self) -> bool:
        subject = self.copy
        apps = [app for app in subject.cluster.apps if app.name in self.wanted]
        return (
            (self.kubectl is None or self.kubectl.poll() == 0)
            and not any(pod["metadata"]["uid"] in self.must_go for pod in subject.seen["Pod"])
            and all(sum(map(is_ready, subject.pods_of(app))) >= self.wanted[app.name] for app in apps)
        )

    def obstacle(self) -> str | None:
        """What the control plane says is in the way."""
        seen, log = self.copy.seen, self.log.read_text() if self.kubectl else ""
        reasons = {event["reason"] for event in seen["Event"]}
        is_daemon = self.action == Action("evict", "agent") and self.copy.cluster.drift == "taint"
        signs = {
            "a pod finds no node": any(map(is_refused, seen["Pod"])),
            "kubectl is held up": any(text in log for text in REFUSALS) and self.kubectl and self.kubectl.poll() != 0,
            REFUSED: "FailedCreate" in reasons,
            "a volume is attached elsewhere": "FailedAttachVolume" in reasons and any(map(is_new, seen["Pod"])),
            "a DaemonSet skips the node": is_daemon,
        }
        return next((sign for sign, holds in signs.items() if holds), None)

    def has_ended(self) -> bool:
        if self.result:
            return True
        versions = [item["metadata"]["resourceVersion"] for item in self.copy.seen["Pod"]]
        if versions != self.versions:
            self.versions, self.unchanged_since = versions, time.monotonic()
        is_drained = self.kubectl and self.kubectl.poll() == 0 and all(map(is_settled, self.copy.seen["Pod"]))
        is_quiet = time.monotonic() > self.unchanged_since + self.quiet
        if self.unreplaced and is_drained and (self.has_come_through() or is_quiet):
            self.delete_drained_node()
        elif self.has_come_through() and not self.unreplaced:
            self.result = "comes through"
        elif is_quiet and self.obstacle() == REFUSED and self.prompted_at != versions:
            self.prompt_controllers()
        elif is_quiet:
            self.result = self.obstacle()
        if self.result and self.kubectl:
            self.kubectl.kill()
        return bool(self.result)


def start_pods(plane: Plane, pods: list[Object]) -> None:
    """Stands in for a CSI driver, and for kubelets that start a pod once its volumes are attached."""
    attached = set()
    for item in plane.listed("VolumeAttachment"):
        attached.add((item["spec"]["source"]["persistentVolumeName"], item["spec"]["nodeName"]))
        if not item["status"]["attached"]:
            with contextlib.suppress(ApiError):
                plane.call("PATCH", plane.path(item) + "/status", {"status": {"attached": True}})
    for pod in pods:
        claims = [it["persistentVolumeClaim"] for it in pod["spec"].get("volumes", []) if "persistentVolumeClaim" in it]
        needed = {(f"{pod['metadata']['namespace']}-{it['claimName']}", pod["spec"].get("nodeName")) for it in claims}
        if not is_pending(pod) and is_new(pod) and needed <= attached:
            with contextlib.suppress(ApiError):
                plane.call("PATCH", plane.path(pod) + "/status", {"status": started(pod)})


def until_all(stage: Stage, copies: list[Copy], holds: Callable[[Copy], bool], seconds: float = PATIENCE) -> list[str]:
    """Tends the plane until `holds` is true of every copy. Gives those of which it never was."""
    plane = stage.plane
    late: list[str] = []

    def is_done(running: list[Object]) -> bool:
        start_pods(plane, running)
        listed = {kind: plane.listed(kind) for kind in ("Pod", "PodDisruptionBudget", "PersistentVolumeClaim")}
        listed["Event"] = plane.call("GET", "/api/v1/events?fieldSelector=type=Warning")["items"]
        # A pod stays until its budget has seen it go. Else a replacement of the same name counts as gone for minutes.
        budgets = listed["PodDisruptionBudget"]
        stage.lingering = {
            f"{it['metadata']['namespace']}/{name}" for it in budgets for name in it["status"].get("disruptedPods", {})
        } | {key(pod) for pod in listed["Pod"] if "deletionTimestamp" not in pod["metadata"]}
        for it in copies:
            it.seen = {
                kind: [x for x in all_ if x["metadata"]["namespace"] == it.name] for kind, all_ in listed.items()
            }
        late[:] = [it.name for it in copies if not holds(it)]
        return not late

    stage.until(is_done, seconds, start=False)
    return late


def new_stage(harness: Harness, plane: Plane) -> Stage:
    stage = Stage(plane.start(), harness.whynode)
    stage.start_controllers("resourcequota", "attachdetach")
    return stage


def prepare(harness: Harness, stage: Stage, copies: list[Copy]) -> None:
    """Brings the copies up, and audits them."""
    stage.plane.load([item for it in copies for item in it.cluster.items])
    expect(not (late := until_all(stage, copies, Copy.bind_first_pods)), f"pods are missing in {late}")
    stage.plane.load([budget for it in copies for budget in it.cluster.budgets])
    for it in copies:
        it.drift()
    expect(not (late := until_all(stage, copies, Copy.is_counted)), f"{late} never came to rest")
    report, by_name = (
        stage.whynode.run("audit", "-o", "json", "--top=0", "--thorough").report(),
        {it.name: it for it in copies},
    )
    harness.judge("audits judge everything", "audit", [str(it) for it in report["unjudged"]])
    for finding in report["findings"]:
        if (found := action_of(finding)) and found[0] in by_name:
            by_name[found[0]].findings[found[1]].append(finding)


def act_out(harness: Harness, stage: Stage, plan: list[tuple[Copy, Action]], quiet: float) -> None:
    copies = [Copy(stage, original.cluster.seed, number) for number, (original, _) in enumerate(plan, 1)]
    prepare(harness, stage, copies)
    experiments = {it.name: Experiment(it, action, quiet) for it, (_, action) in zip(copies, plan, strict=True)}
    for it, (original, _) in zip(copies, plan, strict=True):
        same = sorted(it.findings) == sorted(original.findings)
        harness.judge("copies have their original's findings", it.name, [] if same else [str(it.findings)])
        for finding in experiments[it.name].findings[:1]:
            run = stage.whynode.run(*shlex.split(finding["reproduce"])[1:], "--top=0")
            harness.judge("commands exit with 1", finding["reproduce"], [] if run.code == 1 else [str(run)])
    stage.plane.start_scheduler("admin", {"podMaxBackoffSeconds": 1})
    for experiment in experiments.values():
        experiment.start()
    until_all(stage, copies, lambda it: experiments[it.name].has_ended(), 2 * PATIENCE)
    for name, experiment in experiments.items():
        action, result = experiment.action, experiment.result or "neither ends nor comes to rest"
        subject = f"{name} {action.verb} {action.subject}"
        harness.counts[f"{action.verb}: {result}"] += 1
        for finding in experiment.findings:
            with harness.attempt("findings come true", subject):
                expect(experiment.result and result != "comes through", f"it {result}, against: {finding['summary']}")
        if not experiment.findings:
            with harness.attempt("without a finding come through", subject):
                expect(result == "comes through", result)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--seeds", type=seed_range, default="1-30", help="random clusters, as FIRST-LAST")
    parser.add_argument("--quiet", type=float, default=15, help="seconds for which a failure must stand unchanged")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    with Plane(args.version) as plane:
        stage = new_stage(harness, plane)
        originals = [Copy(stage, seed, 0) for seed in args.seeds]
        prepare(harness, stage, originals)
        plan = [(original, action) for original in originals for action in original.actions()]
        if len(plan) <= COPIES_ON_A_PLANE:
            return act_out(harness, stage, plan, args.quiet)
    for first in range(0, len(plan), COPIES_ON_A_PLANE):
        with Plane(args.version) as plane:
            act_out(harness, new_stage(harness, plane), plan[first : first + COPIES_ON_A_PLANE], args.quiet)
    return None

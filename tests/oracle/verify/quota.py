"""Holds whynode to the real controllers under a ResourceQuota.

Live, a Deployment that the quota refuses must come on screen, and go once the printed fix is run. A
rollout must stall exactly where `-f` said that it would, and finish after either printed fix.
"""

from __future__ import annotations

import argparse
import itertools
import time

from oracle.driver import expect
from oracle.harness import Harness
from oracle.objects import Object, as_list, condition, node, pod, resource, workload
from oracle.plane import PATIENCE, wait_for
from oracle.stage import Stage

SHORT = ["--rollouts", "4"]
# For how many retries, a second apart, a rollout must stand still with its pods refused to count as stalled.
STALL_ROUNDS = 4
COUNTS = ["replicas", "updatedReplicas", "readyReplicas"]
OLD_MILLIS = 500


def deployment(namespace: str, replicas: int, millis: int, **spec: object) -> Object:
    item = workload("Deployment", "web", pod("", f"{millis}m")["spec"], replicas=replicas, **spec)
    item["metadata"]["namespace"] = namespace
    return item


def limit(stage: Stage, namespace: str, millis: int) -> None:
    """Makes a namespace with a quota."""
    stage.plane.create(resource("v1", "Namespace", namespace))
    path = f"/api/v1/namespaces/{namespace}/resourcequotas"
    stage.plane.call("POST", path, {"metadata": {"name": "team"}, "spec": {"hard": {"requests.cpu": f"{millis}m"}}})
    wait_for(lambda: stage.plane.call("GET", f"{path}/team")["status"].get("used"), "the quota's status")


def is_complete(stage: Stage, item: Object) -> bool:
    stored = stage.plane.read(item)
    counts = [stored["status"].get(name) for name in COUNTS]
    is_seen = stored["status"].get("observedGeneration") == stored["metadata"]["generation"]
    return is_seen and counts == [item["spec"]["replicas"]] * 3


def prod(stage: Stage, item: Object) -> None:
    """A new annotation reaches the ReplicaSet, which then tries again without its back-off of minutes."""
    stage.plane.call("PATCH", stage.plane.path(item), {"metadata": {"annotations": {"retry": str(time.time())}}})


def stalls(stage: Stage, item: Object) -> bool:
    seen, rounds = None, 0
    while not stage.until(lambda _: is_complete(stage, item), seconds=1):
        stored = stage.plane.read(item)
        counts = [stored["status"].get(name) for name in COUNTS]
        seen, rounds = counts, rounds + 1 if counts == seen else 0
        if rounds >= (STALL_ROUNDS if condition(stored, "ReplicaFailure") else PATIENCE):
            return True
        prod(stage, item)
    return False


def run_fix(stage: Stage, item: Object, last: bool = False) -> None:
    [entry] = stage.whynode.explain("-n", item["metadata"]["namespace"], "deploy/web").report()["workloads"]
    expect(entry["cause"] == "quota" and entry["fixes"], entry)
    for step in entry["fixes"][-1 if last else 0]["steps"]:
        stage.shell(step["command"])
    expect(not stalls(stage, item), f"it did not finish after {entry['fixes']}")


def live(stage: Stage) -> None:
    limit(stage, "shop", 3 * OLD_MILLIS)
    item = deployment("shop", 5, OLD_MILLIS)
    with stage.whynode.screen("-A") as screen:
        screen.shows("live")
        started = time.monotonic()
        stage.plane.create(item)
        screen.shows("Quota shop/team")
        print(f"a refused Deployment was on screen {time.monotonic() - started:.1f} s after it was created")
        stage.until(lambda _: stage.plane.read(item)["status"].get("readyReplicas") == 3)
        run_fix(stage, item)
        screen.lacks("Quota shop/team|not created")


def rollout(harness: Harness, stage: Stage, index: int, case: tuple[int, int, int, int]) -> None:
    replicas, unavailable, spare, millis = case
    namespace = f"rollout-{index}"
    limit(stage, namespace, replicas * OLD_MILLIS + spare)
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": unavailable}}
    old, new = (deployment(namespace, replicas, size, strategy=strategy) for size in (OLD_MILLIS, millis))
    stage.apply(old)
    stage.until(lambda _: is_complete(stage, old))
    predicted = stage.whynode.run("explain", "-o", "json", "-f", "-", stdin=as_list([new]))
    stage.apply(new)
    is_stalled = stalls(stage, new)
    harness.counts["stalled" if is_stalled else "finished"] += 1
    expect(predicted.code == int(is_stalled), f"stalled: {is_stalled}; whynode: {predicted}")
    if is_stalled:
        [before] = predicted.report()["workloads"]
        [after] = stage.whynode.explain("-n", namespace).report()["workloads"]
        expect(all(before[name] == after[name] for name in ("missing", "message")), (before, after))
        run_fix(stage, new, last=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rollouts", type=int, default=16, help="how many of the 16 rollouts to try")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane = harness.plane().start()
    stage = Stage(plane, harness.whynode)
    plane.create(node("roomy", cpu="64", extra={"memory": "64Gi", "pods": "110"}))
    plane.start_scheduler("admin", {})
    stage.start_controllers("resourcequota")
    with harness.attempt("refused Deployments come and go on screen", "live"):
        live(stage)
    # Replicas, maxUnavailable, the quota's spare millicores, and the new pods' millicores.
    cases = itertools.product((3, 1), (0, 1), (0, 600), (400, 700))
    for index, case in enumerate(itertools.islice(cases, args.rollouts)):
        with harness.attempt("rollouts under a quota end as predicted", str(case)):
            rollout(harness, stage, index, case)

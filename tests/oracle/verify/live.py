"""Connects to a real control plane, watches it, and compares whynode with its kube-scheduler."""

from __future__ import annotations

import argparse
import re
import time
from dataclasses import replace

from oracle import big
from oracle.driver import Screen, expect
from oracle.harness import Harness
from oracle.objects import Object, node, pod
from oracle.plane import CURRENT, Plane, wait_for

SHORT: list[str] = []
PLACEMENTS = 6
# Longer than the time within which whynode takes two binds to overlap.
PAUSE = 1.0


def meter(screen: Screen, at_least: int) -> tuple[int, int]:
    def read(text: str) -> tuple[int, int]:
        found = re.search(r"agrees (\d+)/(\d+)", text)
        return (int(found[1]), int(found[2])) if found else (0, 0)

    return read(screen.until(lambda text: read(text)[1] >= at_least))


def submit(plane: Plane, item: Object) -> None:
    plane.create(item)
    wait_for(lambda: plane.read(item)["status"].get("conditions"), "the scheduler")


def compare(harness: Harness, plane: Plane, is_sampled: bool) -> None:
    whynode = replace(harness.whynode, kubeconfig=plane.kubeconfig("viewer"))
    # Under sampling only feasibility is compared, so only a wrong filter can show there.
    wrong_config = plane.dir / "wrong.yaml"
    wrong_config.write_text("""
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- plugins: {multiPoint: {disabled: [{name: TaintToleration}, {name: NodeResourcesBalancedAllocation}]}}
  pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
""")
    wrong_flags = ["--scheduler-config", str(wrong_config)]
    with whynode.screen() as right, whynode.screen(*wrong_flags) as wrong:
        right.shows("live")
        wrong.shows("live")
        pods = [*(pod(f"fits-{index}") for index in range(PLACEMENTS)), pod("too-large", "100")]
        for count, item in enumerate(pods, 1):
            time.sleep(PAUSE)
            started = time.monotonic()
            submit(plane, item)
            if item is pods[-1]:
                right.shows("too-large")
                print(f"a new pod shows after {time.monotonic() - started:.2f} s")
            (agreeing, compared), (wrongly_agreeing, wrongly_compared) = meter(right, count), meter(wrong, count)
        print(f"the right config agrees {agreeing}/{compared}, the wrong one {wrongly_agreeing}/{wrongly_compared}")
        with harness.attempt("meters tell the configs apart", "the right config"):
            expect(agreeing == compared, right.text())
        with harness.attempt("meters tell the configs apart", "the wrong config"):
            expect(wrongly_compared - wrongly_agreeing >= (1 if is_sampled else 3), wrong.text())

    for flags, result in [([], "agrees"), (wrong_flags, "disagrees")]:
        with harness.attempt("explanations tell the configs apart", f"explain {flags}"):
            agreement = whynode.explain("too-large", *flags).pods()["default/too-large"]["agreement"]
            expect(agreement["result"] == result, agreement)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--big", type=int, metavar="NODES", help="use the large cluster")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane = harness.plane(args.version)
    if args.big:
        big.start(plane, args.big)
    else:
        tainted = node("reserved", spec={"taints": [{"key": "reserved", "effect": "NoSchedule"}]})
        sizes = {"small": 2, "medium": 4, "large": 8}
        nodes = [node(name, cpu=str(cpu), extra={"memory": f"{cpu * 4}Gi"}) for name, cpu in sizes.items()]
        plane.start().load([*nodes, tainted])
    plane.start_scheduler("admin", {}, elect=True)
    submit(plane, pod("first"))
    compare(harness, plane, (args.big or 0) > 100)

"""Connects to a real control plane, watches it, and compares whynode with its kube-scheduler."""

from __future__ import annotations

import argparse
import re
import time
from pathlib import Path

from oracle import big
from oracle.driver import Screen, Whynode, expect, node, pod
from oracle.plane import Object, Plane, wait_for

PLACEMENTS = 6
# Longer than the time within which whynode takes two binds to overlap.
PAUSE = 1.0


def meter(screen: Screen, at_least: int) -> tuple[int, int]:
    def read(text: str) -> tuple[int, int]:
        found = re.search(r"agrees (\d+)/(\d+)", text)
        return (int(found[1]), int(found[2])) if found else (0, 0)

    return read(screen.until(lambda text: read(text)[1] >= at_least))


def is_settled(plane: Plane, item: Object) -> bool:
    return bool(plane.call("GET", plane.path(item))["status"].get("conditions"))


def submit(plane: Plane, item: Object) -> None:
    plane.create(item)
    wait_for(lambda: is_settled(plane, item), "the scheduler")
    time.sleep(PAUSE)


def verify(plane: Plane, whynode: Whynode, is_sampled: bool) -> None:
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
        for index in range(PLACEMENTS):
            submit(plane, pod(f"fits-{index}"))
        plane.create(pod("too-large", "100"))
        started = time.monotonic()
        right.shows("too-large")
        print(f"a new pod shows after {time.monotonic() - started:.2f} s")
        wait_for(lambda: is_settled(plane, pod("too-large")), "the scheduler")
        time.sleep(PAUSE)

        agreeing, compared = meter(right, PLACEMENTS + 1)
        print(f"the right config agrees {agreeing}/{compared}")
        expect(agreeing == compared, right.text())
        agreeing, compared = meter(wrong, PLACEMENTS + 1)
        print(f"the wrong config agrees {agreeing}/{compared}")
        expect(compared - agreeing >= (1 if is_sampled else 3), wrong.text())

    for flags, result in [([], "agrees"), (wrong_flags, "disagrees")]:
        agreement = whynode.explain("too-large", *flags).pods()["default/too-large"]["agreement"]
        print(f"explain {agreement['result']}: {agreement['text']}")
        expect(agreement["result"] == result, agreement)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/whynode"))
    parser.add_argument("--version", default="1.34")
    parser.add_argument("--big", type=int, metavar="NODES", help="use the large cluster")
    args = parser.parse_args()
    with Plane(args.version) as plane:
        if args.big:
            big.start(plane, args.big)
        else:
            tainted = node("reserved") | {"spec": {"taints": [{"key": "reserved", "effect": "NoSchedule"}]}}
            plane.start().load([node("small", 2), node("medium", 4), node("large", 8), tainted])
        plane.start_scheduler("admin", {}, elect=True)
        submit(plane, pod("first"))
        verify(plane, Whynode(args.bin.resolve(), plane.dir, plane.kubeconfig("viewer")), (args.big or 0) > 100)


if __name__ == "__main__":
    main()

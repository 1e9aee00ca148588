"""Adds the nodes that `--add-node pool/NAME:auto` asks for, and kube-scheduler must then place every pod.

The real DaemonSet controller makes the new nodes' pods. Gates hold the pending pods until all nodes are
there. Every smaller answer, by zone, is then tried with `simulate`: none may place every pod, unless
`:auto` said that so few could do by luck.
"""

from __future__ import annotations

import argparse
import itertools
from pathlib import Path

from oracle.cases import seed_range
from oracle.driver import expect
from oracle.generate.pools import POOL, PoolCluster
from oracle.harness import Harness
from oracle.objects import ZONE, Object, as_list, is_pending, is_refused, key
from oracle.plane import CURRENT, RELEASES, Plane, wait_for
from oracle.stage import Stage

SHORT = ["--seeds", "1-2"]
MOST_SEARCHED = 130


class Case:
    def __init__(self, harness: Harness, plane: Plane, seed: int, folder: Path):
        self.plane, self.whynode, self.cluster = plane, harness.whynode, PoolCluster(seed)
        plane.load(self.cluster.items)
        self.await_daemons()
        wait_for(
            lambda: all(it["status"]["phase"] == "Bound" for it in plane.listed("PersistentVolumeClaim")), "the claims"
        )
        for pod in self.cluster.pending:
            plane.create(pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": "example.com/hold"}]}})
        objects = plane.dump()
        for item in objects:
            item.get("spec", {}).pop("schedulingGates", None)
        folder.mkdir(parents=True, exist_ok=True)
        (path := folder / f"{seed}.json").write_text(as_list(objects))
        self.flags = ["--from", str(path), "--kube-version", RELEASES[plane.version], "-o", "json"]
        run = self.whynode.run("explain", *self.flags, "--add-node", f"pool/{POOL}:auto")
        self.growth: Object = run.report()["whatIf"]["growth"]
        expect(run.code == 0, f"exit code {run.code}: {self.growth}")
        self.count: int = sum(kind["count"] for kind in self.growth["nodes"])

    def await_daemons(self) -> None:
        """Until each node has the pods of the DaemonSets that select it."""
        sets = [item["spec"]["template"] for item in self.cluster.items if item["kind"] == "DaemonSet"]
        wanted = {
            (template["metadata"]["labels"]["app"], node["metadata"]["name"])
            for template in sets
            for node in self.plane.listed("Node")
            if template["spec"].get("nodeSelector", {}).items() <= node["metadata"]["labels"].items()
        }

        def are_bound() -> bool:
            pods = self.plane.listed("Pod")
            return wanted <= {(it["metadata"].get("labels", {}).get("app"), it["spec"].get("nodeName")) for it in pods}

        wait_for(are_bound, "the DaemonSets' pods")

    def grow(self) -> list[str]:
        """Gives the pods that the scheduler leaves without a node."""
        for kind in self.growth["nodes"]:
            for name in kind["names"]:
                self.plane.create(self.cluster.member(name, kind["zone"]))
        self.await_daemons()
        for pod in self.cluster.pending:
            self.plane.call("PATCH", self.plane.path(pod), {"spec": {"schedulingGates": None}})

        def left() -> list[list[str]]:
            pods = [pod for pod in self.plane.listed("Pod") if is_pending(pod)]
            is_over = all(is_refused(pod) and "SchedulingGated" not in str(pod["status"]) for pod in pods)
            return [[key(pod) for pod in pods]] if is_over else []

        names: list[str] = wait_for(left, "the scheduler's verdicts")[0]
        return names

    def smaller_answers(self) -> list[tuple[str, ...]]:
        zones = self.cluster.zones
        return [it for size in range(self.count) for it in itertools.combinations_with_replacement(zones, size)]

    def places_all(self, zones: tuple[str, ...]) -> bool:
        added = [f"--add-node=pool={POOL},{ZONE}={zone}:{zones.count(zone)}" for zone in sorted(set(zones))]
        return self.whynode.run("simulate", *self.flags, *added).code == 0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--seeds", type=seed_range, default="1-30", help="random clusters, as FIRST-LAST")
    parser.add_argument("--keep", type=Path, help="leave each cluster's file in this folder")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane = harness.plane(args.version).start()
    stage = Stage(plane, harness.whynode)
    for seed in args.seeds:
        programs = [stage.start_controllers(), plane.start_scheduler("admin", {})]
        case = None
        with harness.attempt("clusters have every pod placed by kube-scheduler", f"seed {seed}"):
            case = Case(harness, plane, seed, args.keep or harness.whynode.home)
            expect(not (left := case.grow()), f"{left} found no node. {case.growth['summary']}")
            harness.counts["new nodes"] += case.count
            harness.counts["pods"] += len(case.cluster.pending)
            harness.counts["answers proved the fewest"] += case.growth["fewest"]
        for program in programs:
            plane.stop(program)
        plane.clear()
        if case and len(smaller := case.smaller_answers()) <= MOST_SEARCHED:
            harness.counts["smaller answers"] += len(smaller)
            found = [zones for zones in smaller if case.places_all(zones)]
            harness.counts["smaller answers that fit by luck"] += len(found)
            unforeseen = [f"{zones} would do" for zones in found if len(zones) < case.growth["tightest"]]
            harness.judge("small clusters have no smaller answer", f"seed {seed}", unforeseen)

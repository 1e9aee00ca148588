"""Checks that kube-scheduler accepts a tuned config that whynode exports, and then scores as whynode does."""

from __future__ import annotations

import argparse
import gzip
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml


from oracle.check import check, unpack
from oracle.generate import Generator
from oracle.plane import RELEASES, Plane
from oracle.record import record
from oracle.verify.configs import FOLDER, ask_scheduler

SCORERS = [
    "TaintToleration",
    "NodeAffinity",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
]
STRATEGY = "--set=NodeResourcesFit.scoringStrategy"
STRATEGIES = [
    [f"{STRATEGY}.type=MostAllocated", f"{STRATEGY}.resources=cpu=3,memory=1"],
    ["--reverse=NodeResourcesFit", "--disable=NodePorts"],
    [f"{STRATEGY}.requestedToCapacityRatio.shape=0=2,60=10,100=4", "--reverse=NodeResourcesFit"],
    [f"{STRATEGY}.type=RequestedToCapacityRatio", "--preset=openshift-high-node-utilization"],
]


def tuning(seed: int) -> list[str]:
    dice = random.Random(seed)
    return [
        *(f"--weight={plugin}={dice.randint(2, 9)}" for plugin in dice.sample(SCORERS, 3)),
        f"--set=InterPodAffinity.hardPodAffinityWeight={dice.choice([0, 20, 100])}",
        *STRATEGIES[seed % len(STRATEGIES)],
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/whynode")
    parser.add_argument("--version", default="1.33", choices=[name for name in RELEASES if name >= "1.30"])
    parser.add_argument("--cases", type=int, default=12)
    parser.add_argument("--save", action="store_true", help="write the recordings that `cargo test` replays")
    args = parser.parse_args()
    agreed = total = scored = 0
    saved = []
    with Plane(args.version) as plane, tempfile.TemporaryDirectory() as scratch:
        plane.start()
        for seed in range(args.cases):
            flags = tuning(seed)
            brief = ["--brief"] if seed % 3 else []
            exported = subprocess.check_output(
                [args.bin, "profiles", "--kube-version", RELEASES[args.version], "-o", "yaml", *brief, *flags],
                text=True,
            )
            if refusal := ask_scheduler(exported, args.version)[0].get("refused"):
                print(f"case {seed}: kube-scheduler refuses the export: {refusal}")
                return 1
            generator = Generator(seed, args.version, ["config", "volumes", "priority"])
            generator.topics |= {"affinity", "images", "spread"}
            generator.crowded = False
            recording = record(plane, generator.case()[0], yaml.safe_load(exported))
            plane.clear()
            # whynode gets the flags, and the scheduler got the export.
            recording |= {"config": None, "flags": flags}
            saved.append(recording)
            command = [args.bin, "explain", *unpack(recording, Path(scratch)), *flags, "--top", "all", "-o", "json"]
            for pod, problems in check(recording, command).items():
                total += 1
                agreed += not problems
                scored += len(recording["expected"][pod].get("totals", ()))
                for problem in problems[:3]:
                    print(f"case {seed} {pod}: {problem}")
    if args.save:
        text = json.dumps(saved[: len(STRATEGIES)], separators=(",", ":"))
        (FOLDER / "exports.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    print(
        f"kube-scheduler {args.version} accepts {args.cases} exports; {agreed} of {total} pods agree, "
        f"with {scored} nodes scored"
    )
    return 0 if scored and agreed == total else 1


if __name__ == "__main__":
    sys.exit(main())

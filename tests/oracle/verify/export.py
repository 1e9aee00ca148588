"""Checks that kube-scheduler accepts a tuned config that whynode exports, and then scores as whynode does."""

from __future__ import annotations

import argparse
import random

import yaml

from oracle.check import check, save, unpack
from oracle.driver import expect
from oracle.generate import Generator
from oracle.generate.configs import SCORERS
from oracle.harness import Harness
from oracle.plane import CURRENT, RELEASES
from oracle.record import record
from oracle.verify.configs import FOLDER, ask_scheduler

SHORT = ["--cases", "2", "--version", "1.34"]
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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.33", choices=CURRENT)
    parser.add_argument("--cases", type=int, default=12)
    parser.add_argument("--save", action="store_true", help="write the recordings that `cargo test` replays")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane, whynode, recordings = harness.plane(args.version).start(), harness.whynode, []
    for seed in range(args.cases):
        flags, brief = tuning(seed), ["--brief"] if seed % 3 else []
        run = whynode.run("profiles", "--kube-version", RELEASES[args.version], "-o", "yaml", *brief, *flags)
        refusal = run.err if run.code else ask_scheduler(run.out, args.version)[0].get("refused")
        harness.judge(f"exports are accepted by kube-scheduler {args.version}", f"case {seed}", filter(None, [refusal]))
        if refusal:
            continue
        generator = Generator(seed, args.version, ["config", "volumes", "devices", "priority"])
        generator.topics |= {"affinity", "images", "spread"}
        generator.crowded = False
        # The scheduler gets the export, and whynode gets the flags.
        recording = record(plane, generator.case()[0], yaml.safe_load(run.out))
        recording |= {"config": None, "flags": flags}
        recordings.append(recording)
        plane.clear()
        for pod, problems in check(recording, whynode, [*unpack(recording, whynode.home), *flags]).items():
            harness.judge("pods agree", f"case {seed} {pod}", problems)
            harness.counts["scored nodes"] += len(recording["expected"][pod].get("totals", ()))
    expect(harness.counts["scored nodes"], "no node was scored")
    if args.save:
        save(FOLDER / "exports.json.gz", recordings[: len(STRATEGIES)])

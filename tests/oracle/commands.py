"""The real kube-scheduler as a source of right answers."""

from __future__ import annotations

import argparse
import gzip
import json
import random
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from oracle import big
from oracle import cases
from oracle.check import check, unpack
from oracle.generate import TOPICS
from oracle.plane import RELEASES, ApiError, Plane, program
from oracle.record import record

BINARY = "target/release/whynode"


def record_all(todo: Iterable[cases.Case], version: str, out: Path) -> tuple[list[Path], int]:
    """The files that were written, and the number of cases that could not be recorded."""
    out.mkdir(parents=True, exist_ok=True)
    written, failures = [], 0
    with Plane(version) as plane:
        plane.start()
        for case in todo:
            try:
                recording = record(plane, case.items, case.config, case.gates)
            except (ApiError, KeyError, RuntimeError, TimeoutError, ValueError) as error:
                failures += 1
                print(f"{case.name}: NOT RECORDED: {error!r}", flush=True)
            else:
                written.append(out / f"{case.name}-{version}.json.gz")
                written[-1].write_bytes(gzip.compress(json.dumps(recording, separators=(",", ":")).encode(), mtime=0))
                print(f"{case.name}: {' '.join(pod['outcome'] for pod in recording['expected'].values())}", flush=True)
            plane.clear()
    return written, failures


def check_all(paths: list[Path], binary: str, keep: Path | None, lines: int) -> bool:
    """Prints what differs, and the figures for each release."""
    clusters: Counter[str] = Counter()
    pods: Counter[str] = Counter()
    agreed: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths:
            recording = json.loads(gzip.decompress(path.read_bytes()))
            release = recording["kubernetes"]
            folder = (keep or Path(scratch)) / path.name.removesuffix(".json.gz")
            command = [binary, "explain", *unpack(recording, folder), "--top", "all", "-o", "json"]
            clusters[release] += 1
            for pod, problems in check(recording, command).items():
                pods[release] += 1
                agreed[release] += not problems
                for problem in problems[:lines]:
                    print(f"{folder.name} {pod}: {problem}")
    for release in sorted(clusters):
        print(f"{release}: {agreed[release]} of {pods[release]} pods in {clusters[release]} clusters")
    print(f"{agreed.total()} of {pods.total()} pods agree with kube-scheduler")
    return 0 < agreed.total() == pods.total()


def run_compare(args: argparse.Namespace) -> int:
    first = random.randrange(10**6) if args.first_seed is None else args.first_seed
    seeds = range(first, first + args.cases)
    print(f"seeds {first}-{seeds.stop - 1}; recordings go to {args.out}", flush=True)
    paths, failures = [], 0
    for version in args.version:
        written, failed = record_all((cases.seeded(seed, version, []) for seed in seeds), version, args.out)
        paths += written
        failures += failed
    return 0 if check_all(paths, args.bin, args.keep, args.lines) and not failures else 1


def run_record(args: argparse.Namespace) -> int:
    todo = [cases.written(folder) for folder in args.cases]
    todo += [cases.seeded(seed, args.version, args.without) for seed in args.seeds]
    return 1 if record_all(todo, args.version, args.out)[1] else 0


def run_check(args: argparse.Namespace) -> int:
    paths = [
        found for path in args.recordings for found in (sorted(path.rglob("*.json.gz")) if path.is_dir() else [path])
    ]
    return 0 if check_all(paths, args.bin, args.keep, args.lines) else 1


def run_serve(args: argparse.Namespace) -> int:
    with Plane(args.version) as plane:
        case = cases.written(args.case) if args.case else cases.seeded(args.seed, args.version, [])
        if args.big:
            big.start(plane, args.big)
        else:
            plane.start().load(case.items)
        if args.schedule:
            plane.start_scheduler("admin", (not args.big and case.config) or {})
        print(f"export KUBECONFIG={plane.kubeconfig('viewer')}  # admin.kubeconfig and nobody.kubeconfig lie beside it")
        print(f"alias kubectl={program('kubectl', args.version)}")
        print("# ready; stop with Ctrl-C or SIGTERM", flush=True)
        signal.pause()
    return 0


def seed_range(text: str) -> range:
    """`FIRST-LAST`, with an optional `/STEP`."""
    span, _, step = text.partition("/")
    first, last = map(int, span.split("-"))
    return range(first, last + 1, int(step or 1))


def executable(text: str) -> str:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} does not exist; build it with `cargo build --release`")
    return text


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(description=__doc__)
    commands = top.add_subparsers(required=True)
    version = argparse.ArgumentParser(add_help=False)
    version.add_argument("--version", default="1.34", help=", ".join(RELEASES))
    checking = argparse.ArgumentParser(add_help=False)
    checking.add_argument("--bin", type=executable, default=BINARY, help="default: %(default)s")
    checking.add_argument("--keep", type=Path, help="leave each recording's cluster and answers in this folder")
    checking.add_argument("--lines", type=int, default=3, help="differences shown per pod")

    command = commands.add_parser("compare", parents=[checking], help="record fresh random cases, and check them")
    command.add_argument("--version", nargs="+", default=list(RELEASES), help="default: all of %(default)s")
    command.add_argument("--cases", type=int, default=20, help="per release; default: %(default)s")
    command.add_argument("--first-seed", type=int, help="default: a random one")
    command.add_argument("--out", type=Path, default=Path("target/oracle"), help="default: %(default)s")
    command.set_defaults(run=run_compare)

    command = commands.add_parser("record", parents=[version], help="record the scheduler's answers")
    command.add_argument("cases", nargs="*", type=Path, help="folders with input.yaml and maybe config.yaml")
    command.add_argument("--seeds", type=seed_range, default=range(0), help="random cases, as FIRST-LAST[/STEP]")
    command.add_argument("--without", nargs="*", default=[], choices=TOPICS, help="topics to leave out of them")
    command.add_argument("--out", type=Path, required=True)
    command.set_defaults(run=run_record)

    command = commands.add_parser("check", parents=[checking], help="compare whynode with recordings")
    command.add_argument("recordings", nargs="+", type=Path, help="files or folders")
    command.set_defaults(run=run_check)

    command = commands.add_parser("serve", parents=[version], help="keep a real cluster up")
    command.add_argument("case", nargs="?", type=Path)
    command.add_argument("--seed", type=int, default=1, help="a random case, where no folder is given")
    command.add_argument("--big", type=int, metavar="NODES", help="a large cluster, 30 pods a node")
    command.add_argument("--schedule", action="store_true", help="let a real scheduler bind and evict")
    command.set_defaults(run=run_serve)

    command = commands.add_parser("dump", help="write the large cluster as `kubectl get -o json` would")
    command.add_argument("nodes", type=int)
    command.set_defaults(run=lambda args: big.dump(args.nodes, sys.stdout))

    command = commands.add_parser("baseline", parents=[version], help="time kube-scheduler on the large cluster")
    command.add_argument("nodes", type=int)
    command.add_argument("--bin", type=executable, help="time this whynode on the same cluster too")
    command.set_defaults(run=lambda args: big.baseline(args.nodes, args.version, args.bin))
    return top


def main() -> int:
    args = parser().parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        return args.run(args) or 0
    except KeyboardInterrupt:
        return 130

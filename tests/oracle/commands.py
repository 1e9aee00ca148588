"""Real Kubernetes programs as a source of right answers."""

from __future__ import annotations

import argparse
import importlib
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from oracle import big, cases, shapes
from oracle.check import check, load, recordings_in, save, unpack
from oracle.generate import TOPICS
from oracle.harness import Harness
from oracle.measure import shapes as shape_costs
from oracle.measure.baseline import baseline, time_shape
from oracle.plane import CURRENT, RELEASES, ApiError, Plane, adopt, program
from oracle.record import record

BINARY = "target/release/whynode"
CHECKS = sorted(path.stem for path in Path(__file__).parent.glob("verify/*.py") if "\ndef verify(" in path.read_text())


def record_all(todo: Iterable[cases.Case], version: str, out: Path) -> tuple[list[Path], int]:
    """The files that were written, and the number of cases that could not be recorded."""
    out.mkdir(parents=True, exist_ok=True)
    written, failures = [], 0
    with Plane(version) as plane:
        if version >= "1.35":
            plane.turn_on(cases.every_gate(version))
        plane.start()
        for case in todo:
            try:
                recording = record(plane, case.items, case.config, case.gates)
            except (ApiError, KeyError, RuntimeError, TimeoutError, ValueError) as error:
                failures += 1
                print(f"{case.name}: NOT RECORDED: {error!r}")
            else:
                written.append(out / f"{case.name}-{version}.json.gz")
                save(written[-1], recording)
                print(f"{case.name}: {' '.join(pod['outcome'] for pod in recording['expected'].values())}")
            plane.clear()
    return written, failures


def check_all(paths: list[Path], args: argparse.Namespace) -> int:
    """Prints what differs, and the figures for each release."""
    with Harness(args.bin) as harness:
        for path in paths:
            recording, name = load(path), path.name.removesuffix(".json.gz")
            claim = f"pods agree with kube-scheduler {recording['kubernetes']}"
            flags = unpack(recording, args.keep / name if args.keep else harness.whynode.home)
            harness.counts[f"clusters of {recording['kubernetes']}"] += 1
            for pod, problems in check(recording, harness.whynode, flags).items():
                harness.judge(claim, f"{name} {pod}", problems, args.lines)
        code = harness.report()
        print(f"{harness.held.total()} of {harness.tried.total()} pods agree with kube-scheduler")
        return code


def run_compare(args: argparse.Namespace) -> int:
    first = random.randrange(10**6) if args.first_seed is None else args.first_seed
    seeds = range(first, first + args.cases)
    print(f"seeds {first}-{seeds.stop - 1}; recordings go to {args.out}")
    paths, failures = [], 0
    for version in args.version:
        written, failed = record_all((cases.seeded(seed, version, []) for seed in seeds), version, args.out)
        paths += written
        failures += failed
    return 1 if check_all(paths, args) or failures else 0


def run_record(args: argparse.Namespace) -> int:
    todo = [cases.written(folder) for folder in args.cases]
    todo += [cases.seeded(seed, args.version, args.without) for seed in args.seeds]
    return 1 if record_all(todo, args.version, args.out)[1] else 0


def run_verify(args: argparse.Namespace) -> int:
    """A check is imported only to be run, so that other commands need nothing but Python."""
    options = argparse.ArgumentParser(prog=f"oracle verify {args.check}", parents=[binary_option()])
    options.add_argument("--short", action="store_true", help="a round of a few seconds; other options still apply")
    if args.check == "all":
        options.add_argument("--jobs", type=int, default=3, help="checks at a time; default: %(default)s")
        return verify_all(options.parse_args(args.options))
    module = importlib.import_module(f"oracle.verify.{args.check}")
    options.description = module.__doc__
    module.add_arguments(options)
    chosen = options.parse_args([*module.SHORT, *args.options] if "--short" in args.options else args.options)
    with Harness(chosen.bin) as harness:
        module.verify(harness, chosen)
        return harness.report()


def verify_all(args: argparse.Namespace) -> int:
    """Checks mostly wait, so several run at once, each in a process of its own."""

    def passes(name: str) -> bool:
        command = [sys.executable, "-B", sys.argv[0], "verify", name, "--bin", args.bin, *["--short"] * args.short]
        started = time.monotonic()
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        print(f"== {name}, {time.monotonic() - started:.0f} s\n{done.stdout}", end="")
        return done.returncode == 0

    with ThreadPoolExecutor(args.jobs) as pool:
        failed = [name for name, passed in zip(CHECKS, pool.map(passes, CHECKS), strict=True) if not passed]
    print(f"oracle: {len(CHECKS) - len(failed)} passed, {len(failed)} failed", *failed)
    return 1 if failed else 0


def run_install(args: argparse.Namespace) -> None:
    for version in args.versions:
        if args.folder:
            adopt(args.folder, version)
        program("etcd", version)
        program("kube-scheduler", version)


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
        print("# ready; stop with Ctrl-C or SIGTERM")
        signal.pause()
    return 0


def run_dump(args: argparse.Namespace) -> None:
    if args.shape:
        shapes.dump(args.shape, args.nodes, sys.stdout)
    else:
        big.dump(args.nodes, sys.stdout)


def run_baseline(args: argparse.Namespace) -> None:
    for shape in args.shape:
        time_shape(shape, args.nodes, args.version, args.bin or executable(BINARY))
    if not args.shape:
        baseline(args.nodes, args.version, args.bin, args.runs)


def executable(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} does not exist; build it with `cargo build --release`")
    return Path(text).resolve()


def binary_option() -> argparse.ArgumentParser:
    option = argparse.ArgumentParser(add_help=False)
    option.add_argument("--bin", type=executable, default=BINARY, help="default: %(default)s")
    return option


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(description=__doc__)
    commands = top.add_subparsers(required=True)
    version = argparse.ArgumentParser(add_help=False)
    version.add_argument("--version", default="1.34", help=", ".join(RELEASES))
    checking = argparse.ArgumentParser(add_help=False, parents=[binary_option()])
    checking.add_argument("--keep", type=Path, help="leave each recording's cluster and answers in this folder")
    checking.add_argument("--lines", type=int, default=3, help="differences shown per pod")

    command = commands.add_parser("compare", parents=[checking], help="record fresh random cases, and check them")
    command.add_argument("--version", nargs="+", default=CURRENT, help="default: all of %(default)s")
    command.add_argument("--cases", type=int, default=20, help="per release; default: %(default)s")
    command.add_argument("--first-seed", type=int, help="default: a random one")
    command.add_argument("--out", type=Path, default=Path("target/oracle"), help="default: %(default)s")
    command.set_defaults(run=run_compare)

    command = commands.add_parser("record", parents=[version], help="record the scheduler's answers")
    command.add_argument("cases", nargs="*", type=Path, help="folders with input.yaml and maybe config.yaml")
    command.add_argument("--seeds", type=cases.seed_range, default=range(0), help="random cases, as FIRST-LAST[/STEP]")
    command.add_argument("--without", nargs="*", default=[], choices=TOPICS, help="topics to leave out of them")
    command.add_argument("--out", type=Path, required=True)
    command.set_defaults(run=run_record)

    command = commands.add_parser("check", parents=[checking], help="compare whynode with recordings")
    command.add_argument("recordings", nargs="+", type=Path, help="files or folders")
    command.set_defaults(run=lambda args: check_all(recordings_in(args.recordings), args))

    command = commands.add_parser("verify", help="check one promise against real programs, or all of them")
    command.add_argument("check", choices=["all", *CHECKS])
    command.add_argument("options", nargs=argparse.REMAINDER, help="see `oracle verify CHECK --help`")
    command.set_defaults(run=run_verify)

    command = commands.add_parser("install", help="fetch the programs of these releases now, not on first use")
    command.add_argument("versions", nargs="+", help=", ".join(RELEASES) + "; or a later one, with --from")
    command.add_argument("--from", dest="folder", type=Path, help="a folder with kube-apiserver and kube-scheduler")
    command.set_defaults(run=run_install)

    command = commands.add_parser("serve", parents=[version], help="keep a real cluster up")
    command.add_argument("case", nargs="?", type=Path)
    command.add_argument("--seed", type=int, default=1, help="a random case, where no folder is given")
    command.add_argument("--big", type=int, metavar="NODES", help="a large cluster, 30 pods a node")
    command.add_argument("--schedule", action="store_true", help="let a real scheduler bind and evict")
    command.set_defaults(run=run_serve)

    command = commands.add_parser("dump", help="write the large cluster as `kubectl get -o json` would")
    command.add_argument("nodes", type=int)
    command.add_argument("--shape", choices=shapes.SHAPES, help="one of the hard shapes instead")
    command.set_defaults(run=run_dump)

    command = commands.add_parser("shapes", parents=[binary_option()], help="time five commands on the hard shapes")
    command.description = shape_costs.__doc__
    shape_costs.add_arguments(command)
    command.set_defaults(run=shape_costs.measure)

    command = commands.add_parser("baseline", parents=[version], help="time kube-scheduler on the large cluster")
    command.add_argument("nodes", type=int)
    command.add_argument("--bin", type=executable, help="time this whynode on the same cluster too")
    command.add_argument("--runs", type=int, default=1, help="on the one control plane; default: %(default)s")
    command.add_argument(
        "--shape", nargs="+", choices=shapes.SHAPES, default=[], help="time cycles on these hard shapes instead"
    )
    command.set_defaults(run=run_baseline)

    command = commands.add_parser("measure", parents=[binary_option()], help="time large files, long queues or the UI")
    command.add_argument("loads", nargs="+", choices=["files", "queues", "live"])
    command.add_argument("--nodes", type=int, default=5000)
    command.set_defaults(run=lambda args: importlib.import_module("oracle.measure.loads").measure(args))
    return top


def main() -> int:
    args = parser().parse_args()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        return args.run(args) or 0
    except KeyboardInterrupt:
        return 130

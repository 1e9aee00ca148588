"""Records a real kube-scheduler that places pods amid node and pod changes, and replays each placement.

Pods come one by one and in bursts, and the changes do not wait for their binds. Some pods must wait for a change that
the check then makes. A second recording is redacted, and killed. The full round also restarts the API server.
"""

from __future__ import annotations

import argparse
import gzip
import random
import signal
import subprocess
import time
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from oracle.driver import Whynode, expect
from oracle.harness import Harness
from oracle.objects import Object, is_refused, key, node, pod
from oracle.plane import CURRENT, PATIENCE, Plane, wait_for

SHORT = ["--pods", "30", "--no-restart"]
# Every name starts with it, so a redacted file must not hold it.
MARK = "acme"
SPECIAL = f"{MARK}-special"


def now() -> str:
    return datetime.now(UTC).isoformat()


class Recorder:
    def __init__(self, harness: Harness, plane: Plane, name: str, *flags: str):
        self.path, self.log = plane.dir / name, plane.dir / f"{name}.log"
        whynode = Whynode(harness.whynode.binary, harness.whynode.home, plane.kubeconfig("viewer"))
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [str(whynode.binary), "record", str(self.path), *flags], env=whynode.environment(), stderr=log
            )
        harness.callback(self.process.wait)
        harness.callback(self.process.kill)

    def says(self, text: str) -> None:
        wait_for(lambda: text in self.log.read_text(), f"the recorder to say {text}")


class Play:
    """What the check does to the cluster, and what it knows of the outcome."""

    def __init__(self, plane: Plane, seed: int):
        self.plane, self.random = plane, random.Random(seed)
        self.is_recorded_as_stuck: Callable[[Object], bool] = lambda _: True
        self.serial = 0
        self.nodes: list[Object] = []
        self.pods: list[Object] = []
        self.placed: dict[str, str] = {}
        self.let_in_by: dict[str, str] = {}

    def name(self, what: str) -> str:
        self.serial += 1
        return f"{MARK}-{what}-{self.serial}"

    def new_node(self, labels: Object | None = None, spec: Object | None = None) -> Object:
        cpu, zone = self.random.choice([16, 24, 32]), f"{MARK}-{self.random.choice('abc')}"
        return node(self.name("node"), zone, str(cpu), labels, spec, {"memory": f"{cpu * 2}Gi", "pods": "110"})

    def add_node(self) -> None:
        self.nodes.append(self.new_node())
        self.plane.create(self.nodes[-1])

    def submit(self, cpu: str = "", **spec: object) -> Object:
        item = pod(self.name("pod"), cpu or f"{self.random.randrange(1, 16) * 100}m", "default", **spec)
        self.plane.create(item)
        self.pods.append(item)
        return item

    def settle(self) -> None:
        def all_placed() -> bool:
            listed = {key(item): item["spec"].get("nodeName") for item in self.plane.listed("Pod")}
            self.placed |= {name: place for name, place in listed.items() if place}
            return all(listed.values())

        wait_for(all_placed, "the scheduler")

    def patch(self, item: Object, body: Object) -> None:
        self.plane.call("PATCH", self.plane.path(item), body)

    def disturb(self) -> None:
        some, done = self.random.choice(self.nodes[3:]), [it for it in self.pods if key(it) in self.placed]
        effect = self.random.choice(["NoSchedule", "PreferNoSchedule", ""])
        match self.random.choice(["add", "cordon", "taint", "delete", "delete"]):
            case "add":
                self.add_node()
            case "cordon":
                self.patch(some, {"spec": {"unschedulable": self.random.random() < 0.5}})
            case "taint":
                self.patch(some, {"spec": {"taints": [{"key": MARK, "effect": effect}] if effect else None}})
            case _ if done:
                self.pods.remove(victim := self.random.choice(done))
                self.plane.delete(victim)

    def hold_and_release(self, how: str) -> None:
        """A pod that fits nowhere until one known change."""
        labels = {SPECIAL: self.name("value")}
        taints = [{"key": SPECIAL, "effect": "NoSchedule"}]
        its_node = self.new_node(labels, {"taints": taints} if how == "taint" else None)
        cause = f"Node/{its_node['metadata']['name']}"
        if how != "node":
            self.plane.create(its_node)
        if how == "room":
            holder = self.submit(its_node["status"]["allocatable"]["cpu"], nodeSelector=labels)
            cause = f"default/Pod/{holder['metadata']['name']}"
            self.settle()
        held = self.submit(nodeSelector=labels)
        wait_for(lambda: is_refused(self.plane.read(held)) and self.is_recorded_as_stuck(held), "the refusal")
        self.disturb()
        if how == "node":
            self.plane.create(its_node)
        elif how == "taint":
            self.patch(its_node, {"spec": {"taints": None}})
        else:
            self.pods.remove(holder)
            self.plane.delete(holder)
        self.let_in_by[key(held)] = cause

    def run(self, count: int) -> None:
        holds = ["node", "taint", "room"]
        while len(self.placed) < count:
            if len(self.placed) >= len(self.let_in_by) * max(count // 12, 8):
                self.hold_and_release(holds[len(self.let_in_by) % len(holds)])
            else:
                for _ in range(min(self.random.choice([1, 1, 3, 10]), count - len(self.placed))):
                    self.submit()
                    if self.random.random() < 0.4:
                        self.disturb()
            self.settle()


def check_histories(harness: Harness, play: Play, source: list[str]) -> None:
    whynode, alive = harness.whynode, [key(item) for item in play.pods]
    reports = whynode.explain(*source, *alive).pods()
    for name in sorted(play.placed.keys() - alive):
        with harness.attempt("pods that are gone are found", name):
            reports |= whynode.explain(*source, name).pods()
    for name, place in play.placed.items():
        history = {entry["what"]: entry for entry in reports.get(name, {}).get("history", [])[::-1]}
        with harness.attempt("pods have their real node among best", name):
            expect("placed" in history and history["placed"]["node"] == place, history)
            expect(place in reports[name]["best"] and place in history["placed"]["best"], history["placed"])
            harness.counts[f"placements judged {history['placed']['view']}"] += 1
        if name in play.let_in_by:
            with harness.attempt("pods that waited name the change that let them in", name):
                expect(history.get("let-in", {}).get("object") == play.let_in_by[name], history)
                then = whynode.explain(*source, name, "--at", history["failed"]["time"])
                expect(then.code == 1 and then.pods()[name]["cause"]["code"] == history["failed"]["cause"], then)
    # The order around a bind is chosen to fit, which must not explain just any choice.
    wrong = whynode.explain(*source, "--preset", "most-allocated", *alive).pods()
    explained = sum(play.placed[name] in report["best"] for name, report in wrong.items())
    print(f"under the wrong config, {explained} of {len(alive)} have their real node among best")
    with harness.attempt("wrong configs show", "most-allocated"):
        expect(explained < len(alive) * 2 / 3, explained)


def check_replays(harness: Harness, play: Play, source: list[str]) -> None:
    def replay(*flags: str) -> Object:
        found: Object = harness.whynode.run("simulate", "-o", "json", *source, *flags).report()["replay"]
        return found

    with harness.attempt("replays hold every pod, and pack them under MostAllocated", "simulate"):
        packed = replay("--preset", "most-allocated")
        print(f"replayed: {packed['unexplained']} of {packed['pods']} are unexplained, and", end=" ")
        print(f"{len(packed['moved'])} move under MostAllocated; nodes used {packed['nodesUsed']}")
        expect(not replay("--preset", "default")["moved"], "a pod moves under the real config")
        expect(packed["pods"] == len(play.placed), packed)
        expect(packed["nodesUsed"]["real"] == len(set(play.placed.values())), packed)
        expect(packed["nodesUsed"]["replayed"] < packed["nodesUsed"]["real"], packed)


def check_redacted(harness: Harness, play: Play, path: Path) -> None:
    with harness.attempt("killed, redacted recordings open and leak no name", path.name):
        run = harness.whynode.run("simulate", "-o", "json", "--from", path)
        expect(run.report()["replay"]["pods"] == len(play.placed), run)
        text = b""
        try:
            with gzip.open(path) as lines:
                for line in lines:
                    text += line
        except (EOFError, zlib.error):
            pass
        expect(text.count(b"\n") > len(play.placed) and MARK.encode() not in text and b"127.0" not in text, text)


def check_restart(harness: Harness, plane: Plane, apiserver: subprocess.Popen) -> None:
    recorder = Recorder(harness, plane, "restart.rec.gz")
    recorder.says("Recording")
    before = now()
    plane.stop(apiserver)
    recorder.says("a gap begins")
    during, plane.connection = now(), None
    plane.start_apiserver()
    plane.create(pod(f"{MARK}-late", "999"))
    recorder.says("the gap ends")
    with harness.attempt("recordings survive a restart of the API server, and mark the gap", "restart"):
        source = ["--from", str(recorder.path)]
        wait_for(lambda: harness.whynode.explain(*source).code == 1, "the late pod")
        runs = [harness.whynode.explain(*source, "--at", at) for at in (before, during)]
        expect([run.code for run in runs] == [0, 4] and "in a gap" in runs[1].err, runs)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--pods", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-restart", action="store_true")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep the recording")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    plane = harness.plane(args.version)
    plane.start_etcd()
    apiserver = plane.start_apiserver()
    plane.start_scheduler("admin", {})
    play = Play(plane, args.seed)
    for _ in range(10):
        play.add_node()
    plain, redacted = Recorder(harness, plane, "plain.rec.gz"), Recorder(harness, plane, "hidden.rec.gz", "--redact")
    plain.says("Recording")
    redacted.says("Recording")
    play.is_recorded_as_stuck = lambda item: harness.whynode.explain("--from", plain.path, key(item)).code == 1
    play.run(args.pods)

    finished = now()
    for recorder in (plain, redacted):
        source = ["--from", str(recorder.path)]
        wait_for(lambda source=source: harness.whynode.run("explain", *source, "--at", finished).code == 0, "the file")
    # The watch may be behind the list that showed the last bind.
    time.sleep(0.5)
    plain.process.send_signal(signal.SIGINT)
    redacted.process.kill()
    with harness.attempt("recorders end cleanly", "Ctrl-C"):
        expect(plain.process.wait(PATIENCE) == 0, plain.log.read_text())
    if args.save:
        args.save.write_bytes(plain.path.read_bytes())
    source = ["--from", str(plain.path)]
    check_histories(harness, play, source)
    check_replays(harness, play, source)
    check_redacted(harness, play, redacted.path)
    if not args.no_restart:
        check_restart(harness, plane, apiserver)

"""Checks that whynode accepts and refuses the same config files as kube-scheduler.

The scheduler builds its profiles and exits. What `whynode profiles` prints for an accepted file must
then give it the same plugins, weights and args.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import yaml

from oracle.cases import TESTS
from oracle.driver import Whynode
from oracle.harness import Harness
from oracle.objects import Object
from oracle.plane import CURRENT, PATIENCE, RELEASES, program

SHORT = ["--every", "7"]
FOLDER = TESTS / "configs"
HEADER = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"


class NoApi(BaseHTTPRequestHandler):
    """The scheduler wants a server's address, but needs no answer to build its profiles."""

    def do_GET(self) -> None:
        self.send_error(404)

    def log_message(self, *_: Any) -> None:
        pass


def ask_scheduler(text: str, version: str) -> tuple[Object, Object | None]:
    """The verdict on a config, and the config as the scheduler completed it."""
    with tempfile.TemporaryDirectory() as scratch, HTTPServer(("127.0.0.1", 0), NoApi) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        given, completed = Path(scratch, "given.yaml"), Path(scratch, "completed.yaml")
        given.write_text(text)
        run = subprocess.run(
            [
                program("kube-scheduler", version),
                f"--config={given}",
                f"--write-config-to={completed}",
                f"--master=http://127.0.0.1:{server.server_port}",
                "--secure-port=0",
                "-v=2",
                "--logging-format=json",
            ],
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            env={},
        )
        server.shutdown()
        lines = [json.loads(line) for line in run.stderr.splitlines() if line.startswith("{")]
        if run.returncode:
            errors = [line["err"] for line in lines if "err" in line]
            return {"refused": errors[-1] if errors else "panic"}, None
        return {"profiles": [points(line["Plugins"]) for line in lines if "Plugins" in line]}, yaml.safe_load(
            completed.read_text()
        )


def points(plugins: Object) -> Object:
    """Each point's plugins as one line, scorers with their weights."""

    def line(point: str) -> str:
        return " ".join(
            entry["Name"] + (f"={entry['Weight']}" if point == "Score" else "") for entry in plugins[point]["Enabled"]
        )

    return {point: line(point) for point in plugins if plugins[point]["Enabled"]}


def args_of(completed: Object | None) -> list[Object]:
    return [
        {entry["name"]: entry["args"] for entry in profile["pluginConfig"]}
        for profile in (completed or {}).get("profiles", [])
    ]


def differences(text: str, verdict: Object, completed: Object | None, whynode: Whynode, version: str) -> Iterator[str]:
    run = whynode.run(
        "profiles", "--scheduler-config", "-", "--kube-version", RELEASES[version], "-o", "yaml", stdin=text
    )
    if run.code != (2 if "refused" in verdict else 0):
        yield f"scheduler: {verdict.get('refused', 'accepted')}; whynode: exit {run.code} {run.err}"
    elif "refused" not in verdict:
        again, completed_again = ask_scheduler(run.out, version)
        if (again, args_of(completed_again)) != (verdict, args_of(completed)):
            yield f"what whynode prints is another config: {again.get('refused', args_of(completed_again))}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--every", type=int, default=1, metavar="N", help="try only every Nth config")
    extent.add_argument("--save", action="store_true", help="write the verdicts that `cargo test` replays")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    bodies = list(yaml.safe_load((FOLDER / "cases.yaml").read_text()).items())
    cases = {name: HEADER + body for name, body in bodies[:: args.every]}
    answers = {name: ask_scheduler(text, args.version) for name, text in cases.items()}
    if args.save:
        # Most configs leave most points alone, so only what differs from the empty config is kept.
        defaults = answers["empty"][0]["profiles"][0]
        verdicts = {
            name: verdict
            if "refused" in verdict or name == "empty"
            else {
                "profiles": [
                    {
                        point: profile.get(point, "")
                        for point in defaults | profile
                        if profile.get(point) != defaults.get(point)
                    }
                    for profile in verdict["profiles"]
                ]
            }
            for name, (verdict, _) in answers.items()
        }
        saved = {"kubernetes": RELEASES[args.version], "verdicts": verdicts}
        (FOLDER / "verdicts.json").write_text(json.dumps(saved, indent=1) + "\n")
    for name, text in cases.items():
        harness.counts["refused" if "refused" in answers[name][0] else "accepted"] += 1
        problems = differences(text, *answers[name], harness.whynode, args.version)
        harness.judge(f"configs agree with kube-scheduler {args.version}", name, problems)

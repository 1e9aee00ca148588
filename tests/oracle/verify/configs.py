"""Checks that whynode accepts and refuses the same config files as kube-scheduler.

The scheduler builds its profiles and exits. What `whynode profiles` prints for an accepted file must
then give it the same plugins, weights and args.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import yaml


from oracle.plane import RELEASES, Object, program

FOLDER = Path(__file__).parents[2] / "configs"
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
            timeout=60,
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


def difference(text: str, verdict: Object, completed: Object | None, binary: str, version: str) -> str | None:
    run = subprocess.run(
        [binary, "profiles", "--scheduler-config", "-", "--kube-version", RELEASES[version], "-o", "yaml"],
        input=text,
        capture_output=True,
        text=True,
    )
    if run.returncode != (2 if "refused" in verdict else 0):
        return f"scheduler: {verdict.get('refused', 'accepted')}; whynode: exit {run.returncode} {run.stderr.strip()}"
    if "refused" in verdict:
        return None
    again, completed_again = ask_scheduler(run.stdout, version)
    if (again, args_of(completed_again)) != (verdict, args_of(completed)):
        return f"what whynode prints is another config: {again.get('refused', args_of(completed_again))}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/whynode")
    parser.add_argument("--version", default="1.34", choices=[name for name in RELEASES if name >= "1.30"])
    parser.add_argument("--save", action="store_true", help="write the verdicts that `cargo test` replays")
    args = parser.parse_args()
    cases = {name: HEADER + body for name, body in yaml.safe_load((FOLDER / "cases.yaml").read_text()).items()}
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
    agreed = 0
    for name, text in cases.items():
        if problem := difference(text, *answers[name], args.bin, args.version):
            print(f"{name}: {problem}")
        else:
            agreed += 1
    refused = sum("refused" in verdict for verdict, _ in answers.values())
    print(f"{agreed} of {len(cases)} configs agree with kube-scheduler {args.version}, which refuses {refused}")
    return 0 if agreed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())

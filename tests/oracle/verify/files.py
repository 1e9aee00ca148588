"""Checks files and snapshots against recordings of the real scheduler.

For each recording: its snapshot gives the same bytes, its redacted snapshot the same verdicts and
scores and none of its names unless it says so,
and the manifests that it was recorded from the scheduler's answers.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oracle.cases import PUZZLES, TESTS
from oracle.check import check, load, recordings_in, unpack
from oracle.driver import Run, expect
from oracle.harness import Harness
from oracle.objects import Object

SHORT = ["--every", "15"]
PUBLIC = re.compile(
    r"system-(node|cluster)-critical|default-scheduler|spot|on-demand|reserved|true|false|\d*|"
    r"ebs\.csi\.aws\.com|pd\.csi\.storage\.gke\.io|disk\.csi\.azure\.com|"
    r"cinder\.csi\.openstack\.org|pxd\.portworx\.com"
)
NAME_FIELDS = {"name", "namespace", "uid", "image", "names", "volumeHandle", "driver"}


def strings(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Every string with the field that holds it. A label's value comes as a name."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list):
        for item in value:
            yield from strings(item, field)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from strings(item, "name" if field == "labels" else key)


def without_names(run: Run) -> list[Object]:
    """The verdicts and scores. Redaction keeps the order of names, so a node's rank stands for it."""
    answers = []
    for pod in run.report()["pods"]:
        nodes = sorted(pod["nodes"], key=lambda node: node["name"])
        rank = {node["name"]: index for index, node in enumerate(nodes)}
        answers.append(
            {
                "outcome": pod["outcome"],
                "best": [rank[name] for name in pod["best"]],
                "candidates": [
                    (rank[entry["node"]], entry["pdbViolations"], [victim["priority"] for victim in entry["victims"]])
                    for entry in pod["candidates"]
                ],
                "nodes": [
                    (
                        {name: (cell["status"], len(cell["reasons"])) for name, cell in node["filters"].items()},
                        node["rejectedBy"],
                        node.get("scores"),
                        node.get("total"),
                    )
                    for node in nodes
                ],
            }
        )
    return answers


def verify_recording(harness: Harness, path: Path, case: Path | None) -> None:
    whynode, recording = harness.whynode, load(path)
    flags = unpack(recording, whynode.home)
    original = whynode.explain(*flags, "--top", "all")

    plain, redacted = whynode.home / f"plain-{path.name}", whynode.home / f"redacted-{path.name}"
    with harness.attempt("snapshots give the same bytes", path.name):
        whynode.run("snapshot", plain, *flags)
        again = whynode.explain("--from", plain, "--top", "all")
        expect(again.out and (again.out, again.code) == (original.out, original.code), again.err or "other output")

    saved = whynode.run("snapshot", "--redact", redacted, *flags)
    hidden = whynode.explain("--from", redacted, "--top", "all")
    is_same = without_names(hidden) == without_names(original)
    outcome = "give the same verdicts and scores" if is_same else "that change an answer say so"
    with harness.attempt(f"redacted ones {outcome}", path.name):
        expect(saved.code == (0 if is_same else 4), saved)

    private = {text for field, text in strings(recording["objects"]) if field in NAME_FIELDS}
    lines = gzip.decompress(redacted.read_bytes()).splitlines()[1:]
    texts = (pair for line in lines for pair in strings(json.loads(line)))
    left = {text for field, text in texts if field not in ("resource", "apiVersion")}
    # The zones of a regional disk are joined by two underscores.
    listed = set(re.findall(r'"([^"]+)"', saved.err))
    leaked = [text for text in private & left if not PUBLIC.fullmatch(text) and not set(text.split("__")) <= listed]
    harness.judge(
        "redacted ones hold no name but those they list", path.name, map("redaction leaves {}".format, leaked)
    )

    if case:
        flags[flags.index("--from") + 1] = str(case / "input.yaml")
        problems = [text for texts in check(recording, whynode, flags).values() for text in texts]
        harness.judge("manifests give the scheduler's answers", path.name, problems)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="*", type=Path, default=[TESTS / "recordings"], help="files or folders")
    parser.add_argument("--cases", nargs="*", type=Path, default=PUZZLES, help="the folders that were recorded")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="try only every Nth recording")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    cases = {folder.name: folder for folder in args.cases}
    for path in recordings_in(args.recordings)[:: args.every]:
        verify_recording(harness, path, cases.get(path.name.rpartition("-")[0]))

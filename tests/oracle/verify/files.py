"""Checks files and snapshots against recordings of the real scheduler.

For each recording: its snapshot gives the same bytes, its redacted snapshot the same verdicts and
scores and none of its names, and the manifests that it was recorded from the scheduler's answers.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oracle.check import check, unpack
from oracle.plane import Object

EXPLAIN = ["explain", "--top", "all", "-o", "json"]
PUBLIC = re.compile(
    r"system-(node|cluster)-critical|default-scheduler|true|false|\d*|"
    r"ebs\.csi\.aws\.com|pd\.csi\.storage\.gke\.io|disk\.csi\.azure\.com|"
    r"cinder\.csi\.openstack\.org|pxd\.portworx\.com"
)
NAME_FIELDS = {"name", "namespace", "uid", "image", "names", "volumeHandle", "driver"}


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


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


def without_names(output: str) -> list[Object]:
    """The verdicts and scores. Redaction keeps the order of names, so a node's rank stands for it."""
    answers = []
    for pod in json.loads(output)["pods"]:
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


def problems(binary: str, recording: Object, folder: Path, case: Path | None) -> Iterator[tuple[str, str | None]]:
    """Each check, with what went wrong."""
    flags = unpack(recording, folder)
    original = run(binary, *EXPLAIN, *flags)
    plain, redacted = str(folder / "plain.json.gz"), str(folder / "redacted.json.gz")
    run(binary, "snapshot", plain, *flags)
    again = run(binary, *EXPLAIN, "--from", plain)
    same = (again.stdout, again.returncode) == (original.stdout, original.returncode)
    yield "snapshots give the same bytes", None if same and again.stdout else again.stderr or "other output"

    saved = run(binary, "snapshot", "--redact", redacted, *flags)
    hidden = run(binary, *EXPLAIN, "--from", redacted)
    same = bool(hidden.stdout) and without_names(hidden.stdout) == without_names(original.stdout)
    yield (
        "redacted ones give the same verdicts and scores",
        None if same and not saved.returncode else saved.stderr + hidden.stderr,
    )

    private = {text for field, text in strings(recording["objects"]) if field in NAME_FIELDS}
    lines = gzip.decompress(Path(redacted).read_bytes()).splitlines()[1:]
    left = {text for line in lines for field, text in strings(json.loads(line)) if field != "resource"}
    leaked = sorted(text for text in private & left if not PUBLIC.fullmatch(text))
    yield "redacted ones hold no original name", ", ".join(leaked) or None

    if case:
        flags[flags.index("--from") + 1] = str(case)
        differences = [text for texts in check(recording, [binary, *EXPLAIN, *flags]).values() for text in texts]
        yield "manifests give the scheduler's answers", differences[0] if differences else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path, help="folders of recordings")
    parser.add_argument("--bin", default="target/release/whynode")
    parser.add_argument("--cases", nargs="*", type=Path, default=[Path(__file__).parents[2] / "cases"])
    args = parser.parse_args()
    cases = {path.parent.name: path for folder in args.cases for path in folder.glob("*/input.yaml")}
    tried: Counter[str] = Counter()
    passed: Counter[str] = Counter()
    for path in sorted(path for folder in args.recordings for path in folder.rglob("*.json.gz")):
        recording = json.loads(gzip.decompress(path.read_bytes()))
        with tempfile.TemporaryDirectory() as scratch:
            for claim, problem in problems(args.bin, recording, Path(scratch), cases.get(path.name.rpartition("-")[0])):
                tried[claim] += 1
                passed[claim] += problem is None
                if problem is not None:
                    print(f"{path.name}: not so that {claim}: {problem.strip()}")
    for claim, count in tried.items():
        print(f"{passed[claim]} of {count} {claim}")
    return 0 if tried and passed == tried else 1


if __name__ == "__main__":
    sys.exit(main())

"""Validates the JSON of every command and case against the schema that whynode prints."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path

import jsonschema

CASES = Path(__file__).parents[2] / "cases"
ON_THE_DEMO = [
    ["explain", "--timings", "--node", "general-1", "--reverse", "TaintToleration"],
    ["explain", "--drain", "general-1", "--add-node", "general-2"],
    ["simulate", "--trace"],
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/whynode")
    binary = parser.parse_args().bin
    validator = jsonschema.Draft202012Validator(json.loads(subprocess.check_output([binary, "schema"])))
    commands = [[*command, "--demo"] for command in ON_THE_DEMO]
    commands += [["explain", "--from", str(case)] for case in sorted(CASES.glob("*/input.yaml"))]
    failed = 0
    for command in commands:
        output = subprocess.run([binary, *command, "-o", "json"], capture_output=True, check=False).stdout
        errors = list(validator.iter_errors(json.loads(output)))
        failed += bool(errors)
        for error in errors[:3]:
            print(f"{' '.join(command)}: {error.json_path}: {error.message[:200]}")
    print(f"schema: {len(commands) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

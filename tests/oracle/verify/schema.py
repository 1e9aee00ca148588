"""Validates the JSON of every command and case against the schema that whynode prints."""

from __future__ import annotations

import argparse
from pathlib import Path

import jsonschema

from oracle.cases import PUZZLES
from oracle.harness import Harness

SHORT: list[str] = []
ON_THE_DEMO = [
    ["explain", "--timings", "--node", "prod-eu-general-7c9d5f8b6-89w41", "--reverse", "TaintToleration"],
    ["explain", "--drain", "prod-eu-general-7c9d5f8b6-89w41", "--add-node", "prod-eu-general-7c9d5f8b6-x8rs2"],
    ["explain", "--remove-node", "ip-10-142-187-201", "--add-node", "pool/general:auto"],
    ["simulate", "--trace"],
    ["audit", "--top=1"],
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cases", nargs="*", type=Path, default=PUZZLES, help="folders with input.yaml")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    validator = jsonschema.Draft202012Validator(harness.whynode.run("schema").report())
    commands = [[*command, "--demo"] for command in ON_THE_DEMO]
    commands += [["explain", "--from", str(case / "input.yaml")] for case in args.cases]
    for command in commands:
        errors = validator.iter_errors(harness.whynode.run(*command, "-o", "json").report())
        problems = (f"{error.json_path}: {error.message[:200]}" for error in errors)
        harness.judge("outputs follow the schema", " ".join(command), problems)

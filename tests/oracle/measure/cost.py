"""The time and memory that a process takes."""

from __future__ import annotations

import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    seconds: float
    mebibytes: int
    output: Path

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes} MiB"


def run(binary: Path, folder: Path, *arguments: str | Path, stdin: Path | None = None) -> Cost:
    """With `stdin` the clock starts at its last byte, since the time to load varies by more than an answer takes."""
    output, started = folder / "output", time.monotonic()
    with output.open("w") as out:
        process = subprocess.Popen([binary, *arguments], stdin=subprocess.PIPE, stdout=out, env={"HOME": str(folder)})
        assert process.stdin
        if stdin:
            subprocess.run(["cat", stdin], stdout=process.stdin, check=True)
            started = time.monotonic()
        process.stdin.close()
        usage = os.wait4(process.pid, 0)[2]
    return Cost(time.monotonic() - started, usage.ru_maxrss // 1024, output)


def peak_mebibytes(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024

"""What every check works with: whynode, control planes, and a tally of what held."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from oracle.driver import Whynode
from oracle.plane import ApiError, Plane

PROBLEMS_SHOWN = 3


class Harness(ExitStack):
    """Leaving it stops every plane that it made, and removes whynode's home."""

    def __init__(self, binary: Path):
        super().__init__()
        home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="whynode-home-")))
        self.whynode = Whynode(binary, home)
        self.tried: Counter[str] = Counter()
        self.held: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()  # What the cases covered. It has no bearing on the result.

    def plane(self, version: str = "1.34") -> Plane:
        """A control plane that is yet to be started."""
        return self.enter_context(Plane(version))

    def judge(self, claim: str, subject: str, problems: Iterable[str], shown: int = PROBLEMS_SHOWN) -> None:
        """Counts one subject towards "N of M `claim`", and prints its first problems."""
        found = list(problems)
        self.tried[claim] += 1
        self.held[claim] += not found
        for problem in found[:shown]:
            print(f"FAILED {subject}: {problem.strip()[:6000]}")

    @contextmanager
    def attempt(self, claim: str, subject: str) -> Iterator[None]:
        """Like `judge`, for a block that raises its problem."""
        try:
            yield
        except (AssertionError, ApiError, RuntimeError, TimeoutError) as error:
            self.judge(claim, subject, [str(error)])
        else:
            self.judge(claim, subject, [])

    def report(self) -> int:
        """Prints the figures, and returns the exit code. To have tried nothing is to fail."""
        if self.counts:
            print("covered:", ", ".join(f"{count} {what}" for what, count in sorted(self.counts.items())))
        for claim, tried in self.tried.items():
            print(f"{self.held[claim]} of {tried} {claim}")
        return 0 if self.tried and self.held == self.tried else 1

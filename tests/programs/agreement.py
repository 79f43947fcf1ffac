"""Samples the invocations of a capture, and counts how the interpreter agrees with the GPU on them.

    agreement.py COUNT CAPTURE...

prints the counts for about COUNT invocations of each capture, and the command for each that does not match.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from programs import GPUWHY

MATCHES = ("equal", "rounding", "precision")


@dataclass(frozen=True)
class Sample:
    stage: str
    flags: list[str]
    agreement: str  # or "refused"
    why: str


class Sampler:
    """Takes draws and dispatches in a seeded order. Of each it takes a vertex and pixels that it covers, or threads."""

    def __init__(self, capture: Path, environment: dict[str, str] | None = None) -> None:
        self.capture = capture
        self.environment = environment
        self.random = random.Random(1)

    def ask(self, verb: str, *words: object) -> Any:
        command = [GPUWHY, verb, self.capture, "--json", *map(str, words)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=300)
        return json.loads(done.stdout) if done.returncode == 0 else {"error": done.stderr.strip()}

    def pixels(self, event: int) -> list[str]:
        """Points of some of its triangles."""
        mesh = self.ask("mesh", "--event", event, "--limit", 3000)
        corners = [vertex["screen"] for vertex in mesh.get("vertices", [])]
        found = []
        for _ in range(6 if mesh.get("topology") == "triangles" else 0):
            first = 3 * self.random.randrange(len(corners) // 3)
            weights = [self.random.random() for _ in range(3)]
            triangle = corners[first : first + 3]
            if all(corner and not any(isinstance(one, str) for one in corner) for corner in triangle):
                x, y = (
                    sum(w * corner[axis] for w, corner in zip(weights, triangle, strict=True)) / sum(weights)
                    for axis in (0, 1)
                )
                found.append(f"{int(x)},{int(y)}")
        return [pixel for pixel in found if "-" not in pixel]

    def choices(self, event: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
        if event["kind"] == "dispatch":
            # The refusal of a thread that no dispatch has names the last one.
            last = self.ask("debug", "--event", event["id"], "--thread", 2**32 - 1)["error"].split()[-1].split(",")
            for _ in range(3 if len(last) == 3 else 0):
                yield "compute", ["--thread", ",".join(str(self.random.randint(0, int(one))) for one in last)]
            return
        if vertices := self.ask("vertices", "--event", event["id"], "--limit", 0).get("total"):
            yield "vertex", ["--vertex", str(self.random.randrange(vertices))]
        for pixel in self.pixels(event["id"]):
            yield "fragment", ["--pixel", pixel]

    def samples(self, count: int) -> Iterator[Sample]:
        """Invocations with nothing to compare, such as a culled fragment's, are passed over."""
        events = [one for kind in ("draw", "dispatch") for one in self.ask("events", "--kind", kind)["events"]]
        self.random.shuffle(events)
        for turn in range(4 * count):
            event = events[turn % len(events)]
            for stage, words in self.choices(event):
                flags = ["--event", str(event["id"]), *words]
                answer = self.ask("debug", *flags, "--steps", 0)
                error = answer.get("error", "")
                absent = ("does not cover", "is outside", "has no fragment shader", "only restarts")
                if any(words in error for words in absent) or not (error or answer["agreement"]):
                    continue
                yield Sample(stage, flags, "refused" if error else answer["agreement"], error or answer["comparison"])
                count -= 1
                if count == 0:
                    return


def main() -> None:
    total: Counter[str] = Counter()
    for capture in map(Path, sys.argv[2:]):
        samples = list(Sampler(capture).samples(int(sys.argv[1])))
        counts = Counter(sample.agreement for sample in samples)
        total += counts
        print(capture.stem, dict(Counter(sample.stage for sample in samples)), dict(counts), flush=True)
        for sample in samples:
            if sample.agreement not in MATCHES:
                print(f"  debug {' '.join(sample.flags)}: {sample.why}", flush=True)
    print(f"{sum(total[kind] for kind in MATCHES)} of {total.total()} match:", dict(total))


if __name__ == "__main__":
    main()

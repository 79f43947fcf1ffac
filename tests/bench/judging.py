"""Times `lint` and `graph` beside one replay of the same frame, and at ten times its size."""

import os
import statistics
import subprocess
import sys
import time

from programs import BUILD
from tables import table

ROUNDS = 5
DRAWS_IN_A_PASS = 1000


def run(*words, status=0):
    """Seconds on the clock, seconds of processor time, and bytes of memory at the peak."""
    start = time.perf_counter()
    process = subprocess.Popen([BUILD / "bin/gpuwhy", *map(str, words)], stdout=subprocess.DEVNULL)
    _, ended, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ended)
    if process.returncode != status:
        sys.exit(f"gpuwhy {words} failed")
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss << 10


def median(*words):
    return [statistics.median(column) for column in zip(*(run(*words) for _ in range(ROUNDS)), strict=True)]


def measure(path, draws):
    sizes = ["--draws", draws, "--passes", max(draws // DRAWS_IN_A_PASS, 1), "--frames", 2]
    run("capture", "-o", path, "--frame", 1, "--", BUILD / "tests/scenes/scenes", "many", *sizes)
    cells = [f"{draws:,}"]
    for verb in ("lint", "graph"):
        seconds, processor, peak = median(verb, path, "--json")
        cells.append(f"{seconds * 1000:,.0f} ms ({processor * 1000:,.0f} ms of CPU), {peak / (1 << 20):.0f} MiB")
    # The first starts the worker and compiles the shaders.
    run("replay", path)
    cells.append(f"{median('replay', path)[0] * 1000:,.0f} ms")
    run("close")
    return cells


def judging(folder):
    rows = [measure(folder / "many.gpuwhy", draws) for draws in (53_000, 530_000)]
    table(["draws", "`lint`", "`graph`", "`replay`, warm"], rows)

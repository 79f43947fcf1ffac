"""The program of tests/paced, whose opening comment says what each frame holds."""

import re
import subprocess
from contextlib import contextmanager

from harness import BUILD

ENDLESS = {"frames": 10**9, "sleep": 2}
GPUWHY = BUILD / "bin/gpuwhy"


def paced(**options):
    return [BUILD / "tests/paced/paced", *(word for name, value in options.items() for word in (f"--{name}", value))]


@contextmanager
def running(*words, **how):
    """A gpuwhy that runs a program until the block ends, and the id that it printed."""
    command = [str(word) for word in (GPUWHY, *words)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **how) as process:
        try:
            yield process, re.search(r"(\d+)`?$", process.stderr.readline())[1]
        finally:
            process.terminate()

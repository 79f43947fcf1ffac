"""Exports a large frame as C++, then builds and runs the project."""

import os
import subprocess
import sys

import numpy as np
from programs import BUILD, BUNDLE, GPUWHY
from projects import TOOLCHAIN, pixels
from tables import mib, table

DRAWS = 53_000
CMAKE = BUNDLE / "bin/cmake"


def cost(*command):
    """Seconds of processor time, and the peak memory of the largest process."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command} failed")
    return [f"{used.ru_utime + used.ru_stime:.1f} s", mib(used.ru_maxrss << 10)]


def building(folder):
    capture, project, build = folder / "many.gpuwhy", folder / "project", folder / "project-build"
    scene = [BUILD / "tests/scenes/scenes", "many", "--draws", DRAWS, "--passes", DRAWS // 1000, "--frames", 2]
    cost(GPUWHY, "capture", "-o", capture, "--frame", 1, "--", *scene)
    rows = [["`export`", *cost(GPUWHY, "export", capture, "-o", project, "--format", "cpp")]]
    cost(CMAKE, "-S", project, "-B", build, *TOOLCHAIN)
    rows.append(["building", *cost(CMAKE, "--build", build, "--parallel", 1)])
    rows.append(["running", *cost(build / "repro", folder / "drawn.png")])
    cost(GPUWHY, "image", capture, "--screenshot", "-o", folder / "original.png")
    cost(GPUWHY, "close")
    assert np.array_equal(pixels(folder / "drawn.png"), pixels(folder / "original.png"))
    table([f"{DRAWS:,} draws", "processor time", "peak memory"], rows)

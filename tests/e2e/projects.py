"""Builds and runs the projects that `export` writes."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from harness import BUNDLE
from PIL import Image

MESSAGE_ID = re.compile(r"^Validation [\w ]+: \[ (\S+) \]", re.MULTILINE)
# The environment's, as a machine need have no other.
TOOLCHAIN = [
    *("-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={BUNDLE / 'bin/ninja'}"),
    f"-DCMAKE_CXX_COMPILER={BUNDLE / 'bin/x86_64-conda-linux-gnu-g++'}",
    f"-DCMAKE_BUILD_RPATH={BUNDLE / 'lib'}",
]


def checked(*command, **how):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", timeout=600, **how)
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done


def pixels(path):
    """With all the channels that the PNG has."""
    with Image.open(path) as image:
        return np.asarray(image)


class Workbench:
    """One folder to export into again and again, so that the runtime is compiled only once."""

    def __init__(self, folder: Path):
        self.project, self.build, self.cache = folder / "my project", folder / "build", folder / "cache"

    def compile(self):
        environment = os.environ | {"CCACHE_DIR": str(self.cache)}
        strict = "-DCMAKE_CXX_FLAGS=-Wall -Wpedantic -Werror -trigraphs"
        cached = f"-DCMAKE_CXX_COMPILER_LAUNCHER={BUNDLE / 'bin/ccache'}"
        cmake = BUNDLE / "bin/cmake"
        checked(cmake, "-S", self.project, "-B", self.build, *TOOLCHAIN, strict, cached, env=environment)
        checked(cmake, "--build", self.build, "--parallel", 2, env=environment)

    def run(self, environment):
        """Gives its picture, if it writes one, and the finished process."""
        picture = self.build / "drawn.png"
        picture.unlink(missing_ok=True)
        done = checked(self.build / "repro", picture, env=environment, cwd="/")
        return pixels(picture) if picture.exists() else None, done

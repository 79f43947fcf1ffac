"""Runs the command line as a user would, and says how each scene is captured."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUWHY_BUILD", ROOT / "build")).resolve()
BUNDLE = Path(os.environ.get("GPUWHY_BUNDLE", ROOT / ".env")).resolve()
SCENES_PROGRAM = BUILD / "tests/scenes/scenes"
SANITIZED = "GPUWHY_SANITIZED" in os.environ

# The frame, or the submit, that is captured. The comment that opens each scene gives its values in terms of it.
F = 5

PRESENTING = ["steps", "history", "textures", "msaa", "subpasses", "dynamic", "reuse", "debug_marker", "many"]
NEVER_PRESENTING = ["compute", "timeline"]
SCENES = PRESENTING + NEVER_PRESENTING
BUGS = ["meshes", "threads", *(f"spread_{kind}" for kind in ("glsl", "non_semantic", "stripped", "hlsl", "sound"))]


def program(name):
    """The command that runs a scene or the demo. Each has 8 frames, of which the last also checks itself."""
    if name == "demo":
        return [BUILD / "bin/gpuwhy-demo", "--frames", "8"]
    if name in BUGS:
        return [BUILD / "tests/bugs/bugs", name]
    sizes = ["--draws", "300", "--passes", "6", "--megabytes", "2"] if name == "many" else []
    return [SCENES_PROGRAM, name, "--frames", "8", *sizes]


def gpuwhy(*args, status=0, **how):
    """Runs gpuwhy and returns the finished process, having checked its exit status unless `status` is None."""
    command = [str(part) for part in (BUILD / "bin/gpuwhy", *args)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, **how)
    assert status is None or done.returncode == status, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    # Where a test has put the validation layer under a replay, it also judges the cuts, copies and checkpoints.
    if args[0] != "capture":
        assert "Validation Error" not in done.stderr, done.stderr
    return done


def refusal(*args, **how):
    """The one line with which gpuwhy refuses: a cause, then a next step."""
    done = gpuwhy(*args, status=2, **how)
    assert done.stdout == ""
    line = done.stderr.splitlines()[-1]
    assert line.startswith("gpuwhy: ")
    assert "; " in line
    return line


def gpuwhy_json(verb, *args, status=0):
    def refuse(constant):
        pytest.fail(f"{constant} is not JSON")

    return json.loads(gpuwhy(verb, "--json", *args, status=status).stdout, parse_constant=refuse)


def wait_until(condition):
    """For what another process will do. The limit only keeps a failure from hanging the tests."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def color(red, green, blue, alpha=255):
    """Equals the value of a pixel that holds these bytes, and of no other."""
    return pytest.approx([byte / 255 for byte in (red, green, blue, alpha)], abs=0.1 / 255)


@dataclass(frozen=True)
class Capture:
    """A capture file. Keywords become flags: `marker="Back", depth=True` is `--marker Back --depth`."""

    path: Path

    def ask(self, verb, *args, **flags):
        words = []
        for name, value in flags.items():
            words += [f"--{name}"] if value is True else [f"--{name}", value]
        return gpuwhy_json(verb, self.path, *args, *words)

    def events(self, **flags):
        return self.ask("events", **flags)["events"]

    def ids(self, name):
        """The events of one call or marker, in order."""
        return [event["id"] for event in self.events() if event["name"] == name]

    def pixel(self, x, y, **flags):
        return self.ask("pixel", f"{x},{y}", **flags)["value"]

    def buffer(self, resource, element="u32", **flags):
        return self.ask("buffer", "--as", element, resource=resource, **flags)["values"]

    def picture(self, **flags):
        """The PNG that `image` writes, as bytes indexed by y, x and RGB."""
        output = self.path.with_suffix(".png")
        output.unlink(missing_ok=True)
        self.ask("image", "-o", output, **flags)
        with Image.open(output) as image:
            assert image.format == "PNG"
            return np.asarray(image.convert("RGB"))

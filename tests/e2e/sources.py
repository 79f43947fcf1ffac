"""Captures of any test program by name, each made once for all the tests that question it."""

import functools
import shutil
import sqlite3
from contextlib import closing

import pytest
import test_features_common as features
from harness import BUILD, Capture, F, gpuwhy

# Of tests/scenes/bindings.cpp. The draws are enough to need several state marks.
DRAWS = 2500
SLOTS = 40


@pytest.fixture(scope="session")
def source(captured, tmp_path_factory):
    """`source(name)` takes a scene's name, "demo", "bindings", "feature NAME" or "trap NAME"."""
    feature = features.capturer(tmp_path_factory)

    @functools.cache
    def capture(name):
        kind, _, scene = name.partition(" ")
        if kind == "feature":
            return feature(scene)
        if kind not in ("trap", "bindings"):
            return captured(name)
        path = tmp_path_factory.mktemp(kind) / "capture.gpuwhy"
        if kind == "trap":
            command = ["--frame", F, "--", BUILD / "tests/traps/traps", scene, "--frames", F + 2]
        else:
            command = ["--submits", 3, "--", BUILD / "tests/scenes/bindings", DRAWS, SLOTS]
        gpuwhy("capture", "-o", path, *command)
        return Capture(path)

    return capture


def altered(capture, folder, script):
    """A copy of the capture on which an SQL script has been run."""
    path = folder / "altered.gpuwhy"
    shutil.copy(capture.path, path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return Capture(path)

"""Runs the programs of tests/crashes under `watch`."""

import os

from harness import BUILD, gpuwhy, gpuwhy_json

CRASHES = BUILD / "tests/crashes/crashes"
HUNG = 124
# A sanitized layer or replay would otherwise turn the signal into a status of its own.
OWN_SIGNALS = {"ASAN_OPTIONS": "detect_leaks=0:handle_segv=0"}


def watch(path, way, *flags, status, env=None, timeout=1):
    """`way` is the program's arguments. Only what hangs is given a short time."""
    limit = ["--hang-timeout", timeout if status == HUNG else 200]
    return gpuwhy(
        "watch",
        "-o",
        path,
        *limit,
        *flags,
        "--",
        CRASHES,
        *way.split(),
        status=status,
        env=os.environ | OWN_SIGNALS | (env or {}),
    )


def report(path, way, *flags, **how):
    path.unlink(missing_ok=True)
    watch(path, way, *flags, **how)
    return gpuwhy_json("crash", path)


def paths(answer):
    return [one["path"] for one in answer["in_progress"]]

"""Times `diff` beside one replay of the same frame, and at ten times its size."""

import statistics

from judging import DRAWS_IN_A_PASS, run
from programs import BUILD
from tables import ms, table

ROUNDS = 3


def capture(path, draws, frame, *more):
    sizes = ["--draws", draws, "--passes", draws // DRAWS_IN_A_PASS, "--frames", 3, *more]
    run("capture", "-o", path, "--frame", frame, "--", BUILD / "tests/scenes/scenes", "many", *sizes)
    return path


def cold(*words, status=0):
    """With no worker, and so with no checkpoints to skip by."""
    run("close")
    return run(*words, status=status)[0]


def measure(folder, draws):
    first, again = (capture(folder / f"{name}.gpuwhy", draws, 1) for name in "ab")
    early = capture(folder / "early.gpuwhy", draws, 2)
    # The worst case: all is the same up to the last of the many passes.
    late = capture(folder / "late.gpuwhy", draws, 1, "--strays", 1)
    rounds = [
        [
            cold("replay", first),
            cold("diff", first, again),
            cold("diff", first, early, status=1),
            cold("diff", first, late, status=1),
        ]
        for _ in range(ROUNDS)
    ]
    replay, *diffs = map(statistics.median, zip(*rounds, strict=True))
    run("close")
    return [f"{draws:,}", ms(replay), *(f"{ms(one)} ({one / replay:.1f} replays)" for one in diffs)]


def comparing(folder):
    rows = [measure(folder, draws) for draws in (53_000, 530_000)]
    table(["draws", "`replay`", "`diff`, the same", "differing at the start", "differing at the end"], rows)

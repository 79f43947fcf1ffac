"""Times the viewer's first screen, scrolling and stepping at two sizes, beside the `image` command."""

import json
import re
import statistics
import subprocess
import time
from pathlib import Path

from harness import BUILD, SCENES_PROGRAM, gpuwhy
from tables import mib, ms, table
from viewing import viewing

DRAWS_IN_A_PASS = 1000
FIRST_SCREENS = 5


def visit(browser, path, **more):
    """With a server and a worker that start cold."""
    gpuwhy("close")
    start = time.perf_counter()
    with viewing(path) as served:
        starting = time.perf_counter() - start
        print(json.dumps({"address": served.url, **more}), file=browser.stdin, flush=True)
        found = json.loads(browser.stdout.readline())
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{served.process.pid}/status").read_text())
    return found | {"starting": starting, "peak": int(peak[1]) * 1024}


def column(browser, path, firsts):
    image = [BUILD / "bin/gpuwhy", "image", path, "-o", path.with_suffix(".png")]
    found = visit(browser, path, image=[str(word) for word in image])
    step, hurried, command = (statistics.median(found[key]) / 1000 for key in ("steps", "hurried", "images"))
    frames = statistics.quantiles(found["frames"], n=20)
    return {
        "first screen: picture, summary and passes": ms(
            statistics.median(one["starting"] + one["first"] / 1000 for one in firsts)
        ),
        "all thumbnails on screen, and lint": ms(found["starting"] + found["whole"] / 1000),
        "then the first rows of the tree": ms(found["rows"] / 1000),
        "a frame while scrolling: median, 95th percentile": f"{frames[9]:.0f} ms, {frames[18]:.0f} ms",
        "the page's CPU time for that frame": ms(found["busy"] / 1000),
        "from an arrow key to the picture / `image`": f"{ms(step)} / {ms(command)} ({step / command:.1f}x)",
        "the same, with no rest between keys": f"{ms(hurried)} / {ms(command)} ({hurried / command:.1f}x)",
        "the server's peak memory": mib(found["peak"]),
    }


def viewer(folder, sizes=(53_000, 530_000)):
    paths = [folder / f"viewed-{draws}.gpuwhy" for draws in sizes]
    for path, draws in zip(paths, sizes, strict=True):
        shape = ["--draws", draws, "--passes", draws // DRAWS_IN_A_PASS, "--frames", 2]
        gpuwhy("capture", "-o", path, "--frame", 1, "--", SCENES_PROGRAM, "many", *shape)
    script = ["node", Path(__file__).with_suffix(".js")]
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as browser:
        browser.stdout.readline()
        rounds = [[visit(browser, path) for path in paths] for _ in range(FIRST_SCREENS)]
        columns = [column(browser, path, [one[index] for one in rounds]) for index, path in enumerate(paths)]
    gpuwhy("close")
    table(
        ["the viewer", *(f"{draws:,} draws" for draws in sizes)],
        [[row, *(one[row] for one in columns)] for row in columns[0]],
    )

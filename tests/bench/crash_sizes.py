"""The size of the flight record over a long run, and the time that `crash` takes for dumps of growing size."""

import statistics
import subprocess
import sys
import time

from programs import BUILD, GPUWHY, ROOT
from tables import mib, ms, table

sys.path.append(str(ROOT / "tests/e2e"))
from dumps import dump


def record_sizes(folder):
    command = [GPUWHY, "watch", "-o", folder / "long", "--", BUILD / "tests/scenes/scenes", "many"]
    command += ["--draws", "2", "--passes", "1", "--megabytes", "0", "--frames", "100000"]
    sizes = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as watching:
        while watching.poll() is None:
            sizes += [path.stat().st_size for path in folder.glob("long.recording-*/*.flight")]
            time.sleep(0.5)
    return [mib(sizes[1]), mib(max(sizes))]


def reading(path, draws):
    path.write_bytes(dump(draws=draws))
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([GPUWHY, "crash", path], stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    seconds, size = statistics.median(times), path.stat().st_size
    return [f"{draws:,}", mib(size), ms(seconds), ms(seconds / size * (1 << 20))]


def crashes(folder):
    table(["the flight record, after a second", "at its largest in 100,000 frames"], [record_sizes(folder)])
    rows = [reading(folder / "dump.rgd", draws) for draws in (5_000, 50_000, 500_000)]
    table(["markers, and images", "dump", "`crash`", "for each MiB"], rows)

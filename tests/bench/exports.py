"""Measures commands on large PIX event lists beside Python's csv.DictReader."""

import csv
import os
import random
import shutil
import statistics
import subprocess
import time

from programs import GPUWHY
from tables import table

TIMES = ["EOP Start Time (ns)", "EOP to EOP Duration (ns)", "Execution Start Time (ns)", "TOP to EOP Duration (ns)"]
ROUNDS = 5
# Rows, and counters besides the times. The real list that is known has 200.
CASES = [(150_000, 0), (150_000, 200), (1_500_000, 0)]
FIRST = [["profile"], ["profile", "--json"]]
LATER = [
    ["profile"],
    ["passes"],
    ["frames"],
    ["event", "--global-id", "40000"],
    ["events", "--children", "3"],
    ["sql", "SELECT * FROM counters WHERE event = 100000"],
]


def write_list(path, rows, counters):
    """Unreal's shape: a third of the rows are draws, each twelve under a marker, in 60 passes."""
    numbers = random.Random(1)
    header = ["Queue ID", "Parent", "Name", "Global ID", *TIMES, *(f"Counter {n}" for n in range(counters))]
    values = ["".join(f", {numbers.choice([0, 0, 87, 313920])}" for _ in range(counters)) for _ in range(100)]
    nothing = ", " * (len(TIMES) + counters)
    count = global_id = now = 0
    with path.open("w", encoding="utf-8-sig", newline="\r\n") as file:

        def add(parent, name, global_id="", cells=nothing):
            nonlocal count
            file.write(f"{count}, {parent}, {name}, {global_id}{cells}\n")
            count += 1
            return count - 1

        file.write(", ".join(header) + "\n")
        scene = -1
        for name in ("Frame 1", "SceneRender - ViewFamilies", "RenderGraphExecute - /ViewFamilies", "Scene"):
            scene = add(scene, name)
        for number in range(1, 61):
            around = add(scene, f"Pass {number}")
            while count < rows * number // 60:
                mesh = add(around, f'"Mesh {count}, LOD 0"' if count % 50 == 0 else f"Material {count}")
                for _ in range(12):
                    add(mesh, "SetGraphicsRootDescriptorTable")
                    add(mesh, "IASetVertexBuffers")
                    ns = numbers.randrange(100, 900)
                    global_id += 1
                    cells = f", {now}, {ns}, {now}, {ns}{numbers.choice(values)}"
                    add(mesh, "DrawIndexedInstanced", global_id, cells)
                    now += ns


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def read_in_python(path):
    """Only reads: the rows are not kept, and Python has already started."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        for _ in csv.DictReader(file, skipinitialspace=True):
            pass


def gpuwhy(path, words, cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    subprocess.run([GPUWHY, words[0], path, *words[1:]], env=environment, stdout=subprocess.DEVNULL, check=True)


def measure(path, cache):
    python, *first = [], *([] for _ in FIRST)
    for _ in range(ROUNDS):
        python.append(seconds(read_in_python, path))
        for times, words in zip(first, FIRST, strict=True):
            shutil.rmtree(cache, ignore_errors=True)
            times.append(seconds(gpuwhy, path, words, cache))
    later = [[seconds(gpuwhy, path, words, cache) for _ in range(ROUNDS)] for words in LATER]
    base, *ours = map(statistics.median, (python, *first, *later))
    return [f"{base * 1000:,.0f} ms", *(f"{one * 1000:,.0f} ms ({one / base:.2g})" for one in ours)]


def exports(folder):
    path, cache = folder / "events.csv", folder / "cache"
    labels = ["csv.DictReader", *(f"first `{' '.join(words)}`" for words in FIRST)]
    columns = [["time (and its ratio to Python's)", *labels, *(f"later `{words[0]}`" for words in LATER)]]
    for rows, counters in CASES:
        write_list(path, rows, counters)
        title = f"{rows:,} rows, {len(TIMES) + counters} counters, {path.stat().st_size >> 20} MiB"
        columns.append([title, *measure(path, cache)])
    header, *rows = zip(*columns, strict=True)
    table(header, rows)

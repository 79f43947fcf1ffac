"""Measures gpuwhy beside plain runs and Debian's RenderDoc, and prints the tables of docs/performance.md.

Its arguments choose among the parts that its last lines name. The machine must be otherwise idle.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import displays
from building import building
from comparing import comparing
from crash_sizes import crashes
from exports import exports
from judging import judging
from positions import EARLY, LATE, draws_near, spread_pixels
from programs import BUILD, GPUWHY, PROGRAMS, Program
from tables import mib, ms, table
from viewer_speed import viewer

from webgpu import idle_pages, imports

HERE = Path(__file__).parent
NEVER = ("--frame", str(10**12))
ROUNDS = 9
# How many frames of each are timed. The rest never present, so their whole run is.
FRAMES = {"vkcube-xcb": 1500, "vkd3d-gears": 1500, "qt-quick-3d": 20, "glmark2": 150, "mpv": 100, "supertuxkart": 25}
TIMED_FRAMES = {"vkcube-xcb": 300, "vkd3d-gears": 500, "qt-quick-3d": 10, "glmark2": 100, "mpv": 40}
# For a run that outlasts those frames, and in which they are alike.
LONG_RUNS = {
    "vkcube-xcb": lambda arguments: arguments[:2],
    "glmark2": lambda arguments: (*arguments[:2], "-b", "shadow"),
    "mpv": lambda arguments: tuple(word for word in arguments if not word.startswith("--frames")),
}
WARM_UP_FRAMES = 5
IDLE = ["vkcube-xcb", "vkd3d-gears", "qt-quick-3d", "pygfx", "glmark2", "mpv", "ffmpeg", "supertuxkart"]
PEER = ["/usr/bin/python3", HERE / "renderdoc_peer.py"]
RENDERDOC_LAYER = {"ENABLE_VULKAN_RENDERDOC_CAPTURE": "1"}


def named(name):
    [program] = [one for one in PROGRAMS if one.name == name]
    return program


def scene(executable, *arguments):
    return Program(executable, BUILD / executable, "", "none", tuple(map(str, arguments)))


def chain(passes, draws, *rest):
    return scene("tests/bench/chain", passes, draws, *rest)


def many(*options):
    return scene("tests/scenes/scenes", "many", "--draws", 2, "--passes", 1, *options)


def run(command, environment, check=True):
    """Seconds and output."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        status = subprocess.call([str(word) for word in command], env=environment, stdout=log, stderr=log)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if check and status != 0:
        sys.exit(f"{command} failed:\n{output[-2000:]}")
    return seconds, output


def plain(program, **variables):
    return run(program.command, program.plain_environment() | DISPLAY | variables)


def under_layer(program, output, when=(), **variables):
    """With no `when`, the layer stays idle until the program ends."""
    gl = ["--gl"] if program.gl else []
    command = [GPUWHY, "capture", "-o", output, *gl, *(when or NEVER), "--", *program.command]
    return run(command, program.base_environment() | DISPLAY | variables, check=bool(when))


def under_watch(program, output, **variables):
    gl = ["--gl"] if program.gl else []
    return run(
        [GPUWHY, "watch", "-o", output, *gl, "--", *program.command],
        program.base_environment() | DISPLAY | variables,
        check=False,
    )


def meter(frames):
    path = str(BUILD / "tests/bench")
    return {"VK_LAYER_PATH": path, "VK_INSTANCE_LAYERS": "VK_LAYER_GPUWHY_meter", "METER_FRAMES": str(frames)}


def readings(output):
    return [(float(at), int(pages)) for at, pages in re.findall(r"meter: (\S+) (\d+)", output)]


def idle(folder, under=under_layer, title="under the idle layer"):
    rows = []
    for program in map(named, IDLE):
        if not program.installed:
            rows.append([program.name, "not installed", "", "", ""])
            continue
        frames = FRAMES.get(program.name)
        variables = meter(WARM_UP_FRAMES + frames) if frames else {}
        program = replace(program, arguments=LONG_RUNS.get(program.name, tuple)(program.arguments))

        def cost(result, frames=frames):
            times = [at for at, _ in readings(result[1])][WARM_UP_FRAMES:]
            return (times[-1] - times[0]) / (len(times) - 1) if frames else result[0]

        pairs = [
            (cost(plain(program, **variables)), cost(under(program, folder / "none", **variables)))
            for _ in range(ROUNDS)
        ]
        alone, layered = (statistics.median(times) for times in zip(*pairs, strict=True))
        low, middle, high = statistics.quantiles([b / a - 1 for a, b in pairs], n=4)
        label = f"{program.name}, a {'frame' if frames else 'run'}"
        rows.append([label, ms(alone), ms(layered), f"{middle:+.1%}", f"{low:+.0%} to {high:+.0%}"])
    table(["program", "plain", title, "cost", "middle half of the rounds"], rows)


def watch(folder):
    idle(folder, under_watch, "under `watch`")


def under_record(program, output, *flags, **variables):
    gl = ["--gl"] if program.gl else []
    return run(
        [GPUWHY, "record", "-o", output, *flags, *gl, "--", *program.command],
        program.base_environment() | DISPLAY | variables,
    )


def timer(folder):
    """In the processor time of the program's process, which on lavapipe holds the GPU's work too."""
    rows = []
    for name, frames in TIMED_FRAMES.items():
        program = named(name)
        if not program.installed:
            rows.append([name, "not installed", "", "", ""])
            continue
        program = replace(program, arguments=LONG_RUNS.get(name, tuple)(program.arguments))
        variables = meter(WARM_UP_FRAMES + frames)

        def cost(result):
            times = [float(at) for at in re.findall(r"meter: \S+ \d+ (\S+)", result[1])][WARM_UP_FRAMES:]
            return (times[-1] - times[0]) / (len(times) - 1)

        alone, ratios = [], {("--no-statistics",): [], (): []}
        for _ in range(2 * ROUNDS):
            alone.append(cost(plain(program, **variables)))
            for flags, seen in ratios.items():
                seen.append(cost(under_record(program, folder / "times", *flags, **variables)) / alone[-1] - 1)
        quartiles = [statistics.quantiles(seen, n=4) for seen in ratios.values()]
        costs = [f"{middle:+.1%} ({low:+.0%} to {high:+.0%})" for low, middle, high in quartiles]
        passes = json.loads(run([GPUWHY, "profile", "--json", folder / "times"], os.environ)[1])["total"]
        rows.append([name, str(passes), ms(statistics.median(alone)), *costs])
    table(["processor time of a frame", "passes", "plain", "`record --no-statistics`", "`record`"], rows)


def timer_memory(folder):
    rows = []
    for frames in (10_000, 100_000):
        # The shell's parent is the keeper, whose parent is gpuwhy. `time` would count the program too.
        peak = 'grep VmHWM /proc/$(cut -d" " -f4 /proc/$PPID/stat)/status'
        endless = many("--megabytes", 0, "--frames", frames + 1)
        program = replace(endless, executable="sh", arguments=("-c", f'"$@"; {peak}', "sh", *endless.command))
        output = under_record(program, folder / "times", **meter(frames))[1]
        resident = readings(output)[-1][1] * os.sysconf("SC_PAGESIZE")
        own = int(re.search(r"VmHWM:\s*(\d+)", output)[1]) * 1024
        rows.append([f"{frames:,}", mib(resident), mib(own), mib((folder / "times").stat().st_size)])
    table(["frames under `record`", "the program's memory", "gpuwhy's peak", "the file"], rows)


def layer(folder):
    draws = 20_000
    program = chain(1, draws, 15)
    outputs = [plain(program), under_layer(program, folder / "none"), plain(program, **RENDERDOC_LAYER)]
    # Each draw also pushes constants.
    alone, ours, theirs = (float(re.search(r"recording: (\S+)", one[1])[1]) / (2 * draws) * 1e9 for one in outputs)

    frames = 100_000
    endless = many("--megabytes", 0, "--frames", frames + 1)
    resident = [
        pages * os.sysconf("SC_PAGESIZE")
        for _, pages in readings(under_layer(endless, folder / "none", **meter(frames))[1])
    ]

    heavy = many("--megabytes", 1024, "--frames", 4)
    capturing = partial(under_layer, output=folder / "heavy.gpuwhy", when=("--frame", 2, "--keep-running"))
    peaks = [peak_of(heavy, folder), peak_of(heavy, folder, capturing)]
    (folder / "heavy.gpuwhy").unlink()
    table(
        ["the layer", "measured", "beside"],
        [
            [
                "added to a recorded command",
                f"{ours - alone:.0f} ns",
                f"RenderDoc's {theirs - alone:.0f} ns: {(ours - alone) / (theirs - alone):.2f} of it",
            ],
            [f"program's memory at frame {frames:,}", mib(resident[-1]), f"{mib(resident[1000])} at frame 1,000"],
            ["peak while capturing 1 GiB of buffers", mib(peaks[1]), f"{mib(peaks[0])} plain"],
        ],
    )


def peak_of(program, folder, start=plain):
    # Through GNU time, since a child of this process would start with our own peak.
    start(replace(program, executable="time", arguments=("-f", "%M", "-o", folder / "peak", *program.command)))
    return int((folder / "peak").read_text().split()[-1]) * 1024


def worker_peak():
    mark = f"TMPDIR={os.environ['TMPDIR']}".encode()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "gpuwhy-worker\n" and mark in (process / "environ").read_bytes():
                return int(re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]) * 1024
        except OSError:
            continue
    sys.exit("no worker is running")


def measure_ours(program, path, when):
    def gpuwhy(verb, *words):
        return run([GPUWHY, verb, path, *words], program.base_environment())

    def picture(draw):
        return gpuwhy("image", "--event", draw, "-o", path.with_suffix(".png"))[0]

    def pixel(draw):
        return gpuwhy("pixel", "--event", draw, "0,0")[0]

    found = {"capture": under_layer(program, path, when)[0], "file": path.stat().st_size}
    found["open"] = statistics.median(gpuwhy("info")[0] for _ in range(9))
    found["info peak"] = peak_of(scene("bin/gpuwhy", "info", path), path.parent)
    found["events"] = json.loads(gpuwhy("info", "--json")[1])["counts"]["events"]
    found["draws"] = draws = [
        row["id"] for row in json.loads(gpuwhy("events", "--kind", "draw", "--json")[1])["events"]
    ]
    gpuwhy("replay")  # fills the driver's shader cache, which both tools then have
    found["replay"] = gpuwhy("replay")[0]
    for name, read in ((" pixel", pixel), ("", picture)):
        gpuwhy("close")  # so that neither finds the other's checkpoints
        found["cold"] = picture(draws[-1])
        pairs = [(read(a), read(b)) for a, b in zip(draws_near(draws, EARLY), draws_near(draws, LATE), strict=True)]
        found["early" + name], found["late" + name] = (statistics.median(times) for times in zip(*pairs, strict=True))
    found["step"] = statistics.median(map(pixel, draws[len(draws) // 2 :][:9]))
    found["peak"] = worker_peak()
    gpuwhy("close")
    return found


def measure_theirs(program, path, frame):
    environment = program.plain_environment() | DISPLAY
    run([*PEER, "capture", path, frame, *program.command], environment)
    if frame >= 0:
        run([*PEER, "measure", path], environment)  # for the shader cache
    return json.loads(run([*PEER, "measure", path], environment)[1].splitlines()[-1]) | {"file": path.stat().st_size}


def replay(folder):
    cases = {
        "Qt Quick 3D": (named("qt-quick-3d"), 10),
        "SuperTuxKart": (named("supertuxkart"), 40),
        "53 passes of 1,000": (chain(53, 53_000, 2, 1), -1),
        "530 passes of 1,000": (chain(530, 530_000, 2, 1), -1),
        "1 pass of 50,000": (chain(1, 50_000, 2, 1), -1),
    }
    results = {}
    for name, (program, frame) in cases.items():
        if program.installed:
            when = ("--frame", frame) if frame >= 0 else ("--programmatic",)
            ours = measure_ours(program, folder / "ours.gpuwhy", when)
            results[name] = ours, measure_theirs(program, folder / "theirs.rdc", frame)

    def alone(label, show):
        return [label, *(show(ours) for ours, _ in results.values())]

    def beside(label, key, show, theirs_key=None):
        pairs = [(ours[key], theirs[theirs_key or key]) for ours, theirs in results.values()]
        return [label, *(f"{show(a)} / {show(b)} ({b / a:.1f}x)" for a, b in pairs)]

    table(
        ["gpuwhy / RenderDoc", *results],
        [
            alone("draws", lambda ours: f"{len(ours['draws']):,}"),
            beside("`image`, late", "late", ms),
            beside("`image`, early", "early", ms),
            beside("`pixel`, late", "late pixel", ms, "late"),
            alone("`pixel`, the next draw", lambda ours: ms(ours["step"])),
            beside("`info` / open", "open", ms),
            alone("`info`'s memory", lambda ours: mib(ours["info peak"])),
            beside("cold start to a picture", "cold", ms),
            beside("peak memory", "peak", mib),
            beside("file", "file", mib),
            alone("file for each event", lambda ours: f"{ours['file'] / ours['events']:,.0f} B"),
            alone("run, capture and import", lambda ours: ms(ours["capture"])),
            alone("`replay`, warm", lambda ours: ms(ours["replay"])),
        ],
    )


def our_histories(program, path, when, verb="history"):
    """At the pixels of the colour pass with the most draws or, for `explain`, of the final image."""

    def ask(verb, *words):
        seconds, output = run([GPUWHY, verb, path, "--json", *words], program.base_environment())
        return seconds, json.loads(output.splitlines()[-1])

    under_layer(program, path, when)
    drawn = [one for one in ask("passes")[1]["passes"] if any(target["slot"] == "color" for target in one["targets"])]
    chosen = max(reversed(drawn), key=lambda one: one["draws"]) if verb == "history" else drawn[-1]
    where = ("--event", chosen["last_draw"]) if verb == "history" else ()
    for _ in ("for the driver's shader cache", "timed"):
        ask("close")
        ask("pixel", "0,0", *where)  # as RenderDoc has the capture open, and is at the event
        times, answers = zip(
            *(ask(verb, f"{x},{y}", *where) for x, y in spread_pixels(chosen["width"], chosen["height"])), strict=True
        )
    found = {"times": times, "answers": answers, "size": [chosen["width"], chosen["height"]], "peak": worker_peak()}
    ask("close")
    return found


def their_histories(program, path, frame):
    environment = program.plain_environment() | DISPLAY
    run([*PEER, "capture", path, frame, *program.command], environment)
    run([*PEER, "histories", path], environment)  # for the shader cache
    return json.loads(run([*PEER, "histories", path], environment)[1].splitlines()[-1])


def history(folder):
    cases = [
        ("`history`, Qt Quick 3D", named("qt-quick-3d"), 10, "history"),
        ("`history`, SuperTuxKart", named("supertuxkart"), 40, "history"),
        ("`explain`, the demo", scene("bin/gpuwhy-demo", "--frames", 1000), 5, "explain"),
    ]
    rows = []
    for label, program, frame, verb in cases:
        if not program.installed:
            rows.append([label, "not installed", "", "", ""])
            continue
        ours = our_histories(program, folder / "ours.gpuwhy", ("--frame", frame), verb)
        theirs = their_histories(program, folder / "theirs.rdc", frame)
        if verb == "history":
            assert ours["size"] == theirs["size"] and all(one["verified"] for one in ours["answers"])
            found = f"{statistics.median(one['total'] for one in ours['answers'])} rows"
        else:
            passes = min(len({step["path"] for step in one["steps"]}) for one in ours["answers"])
            assert passes >= 3
            found = f"{passes} passes or more"

        def beside(pick, show, ours=ours, theirs=theirs):
            return f"{show(pick(ours))} / {show(pick(theirs))} ({pick(theirs) / pick(ours):.1f}x)"

        first = beside(lambda one: one["times"][0], ms)
        later = beside(lambda one: statistics.median(one["times"][1:]), ms)
        rows.append([label, found, first, later, beside(lambda one: one["peak"], mib)])

    large = our_histories(chain(1, 53_000, 2, 1), folder / "ours.gpuwhy", ("--programmatic",))
    found = f"{statistics.median(one['total'] for one in large['answers'])} rows"
    times = [ms(large["times"][0]), ms(statistics.median(large["times"][1:]))]
    rows.append(["`history`, 1 pass of 53,000", found, *times, mib(large["peak"])])
    table(["gpuwhy / RenderDoc's history", "found", "first pixel", "later pixels", "peak memory"], rows)


with tempfile.TemporaryDirectory() as scratch, displays.x11() as DISPLAY:
    os.environ["TMPDIR"] = scratch
    for part in (
        idle,
        layer,
        replay,
        history,
        judging,
        comparing,
        building,
        exports,
        watch,
        timer,
        timer_memory,
        crashes,
        idle_pages,
        imports,
        viewer,
    ):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part(Path(scratch))

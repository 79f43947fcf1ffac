"""Measures gpuwhy beside plain runs and Debian's RenderDoc, and prints the tables of docs/performance.md.

`bench.py [idle] [layer] [replay]` runs only those parts. Run it on a machine that is doing nothing else.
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
from pathlib import Path

import displays
from positions import EARLY, LATE, draws_near
from programs import BUILD, GPUWHY, PROGRAMS, Program

HERE = Path(__file__).parent
NEVER = ("--frame", str(10**12))
MIB = 1 << 20
ROUNDS = 3
# How many frames of each are timed. The rest never present, so their whole run is.
FRAMES = {"vkcube-xcb": 300, "vkd3d-gears": 300, "qt-quick-3d": 15, "glmark2": 5, "mpv": 20, "supertuxkart": 25}
WARM_UP_FRAMES = 5
IDLE = ["vkcube-xcb", "vkd3d-gears", "qt-quick-3d", "pygfx", "glmark2", "mpv", "ffmpeg", "supertuxkart"]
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
    """Seconds, peak bytes of the largest process that was waited for, and output."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        log.seek(0)
        output = log.read()
    if check and status != 0:
        sys.exit(f"{command} failed:\n{output[-2000:]}")
    return seconds, usage.ru_maxrss * 1024, output


def plain(program, **variables):
    return run(program.command, program.plain_environment() | DISPLAY | variables)


def under_layer(program, output, *when, **variables):
    """With no `when`, the layer stays idle until the program ends."""
    gl = ["--gl"] if program.gl else []
    command = [GPUWHY, "capture", "-o", output, *gl, *(when or NEVER), "--", *program.command]
    return run(command, program.base_environment() | DISPLAY | variables, check=bool(when))


def meter(frames):
    path = str(BUILD / "tests/bench")
    return {"VK_LAYER_PATH": path, "VK_INSTANCE_LAYERS": "VK_LAYER_GPUWHY_meter", "METER_FRAMES": str(frames)}


def readings(output):
    return [(float(at), int(pages)) for at, pages in re.findall(r"meter: (\S+) (\d+)", output)]


def table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def ms(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"


def mib(size):
    return f"{size / MIB:,.{1 if size < 10 * MIB else 0}f} MiB"


def idle(folder):
    rows = []
    for program in map(named, IDLE):
        if not program.installed:
            rows.append([program.name, "not installed", "", ""])
            continue
        frames = FRAMES.get(program.name)
        variables = meter(WARM_UP_FRAMES + frames) if frames else {}
        if program.name.startswith("vkcube"):
            program = replace(program, arguments=program.arguments[:2])

        def cost(result, frames=frames):
            times = [at for at, _ in readings(result[2])][WARM_UP_FRAMES:]
            return (times[-1] - times[0]) / (len(times) - 1) if frames else result[0]

        pairs = [
            (cost(plain(program, **variables)), cost(under_layer(program, folder / "none", **variables)))
            for _ in range(ROUNDS)
        ]
        alone, layered = (min(times) for times in zip(*pairs, strict=True))
        label = f"{program.name}, a {'frame' if frames else 'run'}"
        rows.append([label, ms(alone), ms(layered), f"{layered / alone - 1:+.1%}"])
    table(["program", "plain", "under the idle layer", "cost"], rows)


def layer(folder):
    draws = 20_000
    program = chain(1, draws, 15)
    outputs = [plain(program), under_layer(program, folder / "none"), plain(program, **RENDERDOC_LAYER)]
    # Each draw also pushes constants.
    alone, ours, theirs = (float(re.search(r"recording: (\S+)", one[2])[1]) / (2 * draws) * 1e9 for one in outputs)

    frames = 100_000
    endless = many("--megabytes", 0, "--frames", frames + 1)
    resident = [
        pages * os.sysconf("SC_PAGESIZE")
        for _, pages in readings(under_layer(endless, folder / "none", **meter(frames))[2])
    ]

    heavy = many("--megabytes", 1024, "--frames", 4)
    peaks = [plain(heavy, **meter(4))[1], peak_while_capturing(heavy, folder)]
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


def peak_while_capturing(program, folder):
    # The keeper does not pass its children's peak up, so a Python between them reports it.
    report = "import resource, subprocess, sys; subprocess.run(sys.argv[2:]); "
    report += "open(sys.argv[1], 'w').write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))"
    wrapped = replace(program, executable=sys.executable, arguments=("-c", report, folder / "peak", *program.command))
    under_layer(wrapped, folder / "heavy.gpuwhy", "--frame", 2, "--keep-running")
    (folder / "heavy.gpuwhy").unlink()
    return int((folder / "peak").read_text()) * 1024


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

    found = {"capture": under_layer(program, path, *when)[0], "file": path.stat().st_size}
    found["open"], found["info peak"], _ = min(gpuwhy("info") for _ in range(9))
    found["events"] = json.loads(gpuwhy("info", "--json")[2])["counts"]["events"]
    found["draws"] = draws = [
        row["id"] for row in json.loads(gpuwhy("events", "--kind", "draw", "--json")[2])["events"]
    ]
    gpuwhy("replay")  # fills the driver's shader cache, which both tools then have
    found["replay"] = gpuwhy("replay")[0]
    gpuwhy("close")
    found["cold"] = picture(draws[-1])
    for name, read in (("", picture), (" pixel", pixel)):
        pairs = [(read(a), read(b)) for a, b in zip(draws_near(draws, EARLY), draws_near(draws, LATE), strict=True)]
        found["early" + name], found["late" + name] = (statistics.median(times) for times in zip(*pairs, strict=True))
    found["step"] = statistics.median(map(pixel, draws[len(draws) // 2 :][:9]))
    found["peak"] = worker_peak()
    gpuwhy("close")
    return found


def measure_theirs(program, path, frame):
    peer = ["/usr/bin/python3", HERE / "renderdoc_peer.py"]
    environment = program.plain_environment() | DISPLAY
    run([*peer, "capture", path, frame, *program.command], environment)
    if frame >= 0:
        run([*peer, "measure", path], environment)  # for the shader cache
    return json.loads(run([*peer, "measure", path], environment)[2].splitlines()[-1]) | {"file": path.stat().st_size}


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


with tempfile.TemporaryDirectory() as scratch, displays.x11() as DISPLAY:
    os.environ["TMPDIR"] = scratch
    for part in (idle, layer, replay):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part(Path(scratch))

"""RenderDoc's side of the benchmarks. It runs under the system's Python, for which RenderDoc's module is built.

renderdoc_peer.py capture OUTPUT FRAME COMMAND...    FRAME is -1 for a program that brackets its own
renderdoc_peer.py measure CAPTURE                    prints JSON, as do the rest
renderdoc_peer.py histories CAPTURE                  times histories in the colour pass with the most draws
renderdoc_peer.py fragments CAPTURE MARKER X,Y...    lists them in the target of that marker's draw, up to that draw
"""

import itertools
import json
import os
import shlex
import shutil
import signal
import statistics
import sys
import time

import renderdoc as rd
from positions import EARLY, LATE, draws_near, spread_pixels

CAPTURE_SECONDS = 600


def capture(output, frame, command):
    started = rd.ExecuteAndInject(command[0], "", shlex.join(command[1:]), [], output, rd.CaptureOptions(), False)
    target = rd.CreateTargetControl("", started.ident, "bench", True)
    if target is None:
        sys.exit(f"RenderDoc could not start {command[0]}")
    if frame >= 0:
        target.QueueCapture(frame, 1)
    deadline = time.monotonic() + CAPTURE_SECONDS
    try:
        while target.Connected() and time.monotonic() < deadline:
            message = target.ReceiveMessage(None)
            if message.type == rd.TargetControlMessageType.NewCapture:
                return shutil.move(message.newCapture.path, output)
        sys.exit(f"RenderDoc did not capture {command[0]}")
    finally:
        if target.Connected():
            os.kill(target.GetPID(), signal.SIGKILL)


def all_draws(actions):
    for action in actions:
        if action.flags & rd.ActionFlags.Drawcall:
            yield action
        yield from all_draws(action.children)


def open_capture(path):
    rd.InitialiseReplay(rd.GlobalEnvironment(), [])
    file = rd.OpenCaptureFile()
    file.OpenFile(path, "", None)
    result, controller = file.OpenCapture(rd.ReplayOptions(), None)
    if controller is None:
        sys.exit(result.Message())
    return controller


def answer(value):
    print(json.dumps(value), flush=True)
    os._exit(0)


def peak_bytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024


def measure(path):
    start = time.perf_counter()
    controller = open_capture(path)
    opened = time.perf_counter() - start
    draws = list(all_draws(controller.GetRootActions()))

    def read(draw):
        start = time.perf_counter()
        controller.SetFrameEvent(draw.eventId, True)
        state = controller.GetPipelineState()
        targets = [one.resourceId for one in [*state.GetOutputTargets(), state.GetDepthTarget()]]
        target = next(one for one in targets if one != rd.ResourceId.Null())
        assert len(controller.GetTextureData(target, rd.Subresource())) > 0
        return time.perf_counter() - start

    first = read(draws[-1])
    pairs = [(read(a), read(b)) for a, b in zip(draws_near(draws, EARLY), draws_near(draws, LATE), strict=True)]
    early, late = (statistics.median(times) for times in zip(*pairs, strict=True))
    answer({"open": opened, "cold": opened + first, "early": early, "late": late, "peak": peak_bytes()})


def history(controller, draw, x, y):
    return controller.PixelHistory(draw.outputs[0], x, y, rd.Subresource(), rd.CompType.Typeless)


def histories(path):
    controller = open_capture(path)
    runs = itertools.groupby(all_draws(controller.GetRootActions()), lambda draw: draw.outputs[0])
    last = max(reversed([list(draws) for target, draws in runs if target != rd.ResourceId.Null()]), key=len)[-1]
    [target] = [one for one in controller.GetTextures() if one.resourceId == last.outputs[0]]
    controller.SetFrameEvent(last.eventId, True)
    times = []
    for x, y in spread_pixels(target.width, target.height):
        start = time.perf_counter()
        assert len(history(controller, last, x, y)) > 0
        times.append(time.perf_counter() - start)
    answer({"times": times, "size": [target.width, target.height], "peak": peak_bytes()})


# In the order in which RenderDoc tests them.
FAILURES = {
    "backfaceCulled": "culled",
    "scissorClipped": "scissored",
    "sampleMasked": "sample-masked",
    "depthBoundsFailed": "depth-bounds-failed",
    "stencilTestFailed": "stencil-failed",
    "depthTestFailed": "depth-failed",
    "shaderDiscarded": "discarded",
}


def fragments(path, questions):
    controller = open_capture(path)
    draws = {draw.eventId: draw for draw in all_draws(controller.GetRootActions())}
    found = []
    for marker, pixel in zip(questions[::2], questions[1::2], strict=True):
        draw = [one for one in draws.values() if one.parent and one.parent.customName == marker][-1]
        x, y = map(int, pixel.split(","))
        controller.SetFrameEvent(draw.eventId, True)
        rows = [
            {
                "marker": draws[one.eventId].parent.customName,
                "primitive": one.primitiveID,
                "result": next((result for flag, result in FAILURES.items() if getattr(one, flag)), "passed"),
                "output": list(one.shaderOut.col.floatValue),
                "after": list(one.postMod.col.floatValue),
            }
            for one in history(controller, draw, x, y)
            if one.eventId in draws
        ]
        value = controller.PickPixel(draw.outputs[0], x, y, rd.Subresource(), rd.CompType.Typeless)
        found.append({"rows": rows, "value": list(value.floatValue)})
    answer(found)


if sys.argv[1] == "capture":
    capture(sys.argv[2], int(sys.argv[3]), sys.argv[4:])
elif sys.argv[1] == "histories":
    histories(sys.argv[2])
elif sys.argv[1] == "fragments":
    fragments(sys.argv[2], sys.argv[3:])
else:
    measure(sys.argv[2])

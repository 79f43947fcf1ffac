"""RenderDoc's side of the benchmarks. It runs under the system's Python, for which RenderDoc's module is built.

renderdoc_peer.py capture OUTPUT FRAME COMMAND...    FRAME is -1 for a program that brackets its own
renderdoc_peer.py measure CAPTURE                    prints JSON
"""

import json
import os
import shlex
import shutil
import signal
import statistics
import sys
import time

import renderdoc as rd
from positions import EARLY, LATE, draws_near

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


def measure(path):
    start = time.perf_counter()
    rd.InitialiseReplay(rd.GlobalEnvironment(), [])
    file = rd.OpenCaptureFile()
    file.OpenFile(path, "", None)
    result, controller = file.OpenCapture(rd.ReplayOptions(), None)
    if controller is None:
        sys.exit(result.Message())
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
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024
    print(json.dumps({"open": opened, "cold": opened + first, "early": early, "late": late, "peak": peak}), flush=True)
    os._exit(0)


if sys.argv[1] == "capture":
    capture(sys.argv[2], int(sys.argv[3]), sys.argv[4:])
else:
    measure(sys.argv[2])

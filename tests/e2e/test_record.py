"""Timing captures. Planted costs are far above the rest, so that a busy machine gives the same answers."""

import json
import os
import signal

import pytest
from disguise import disguised
from harness import BUILD, Capture, color, gpuwhy, gpuwhy_json, program, refusal
from paced import ENDLESS, paced, running
from test_features_common import program as feature
from test_scenes_alone import VALIDATION

HITCHES = {"pipeline": 10, "allocation": 20, "upload": 30, "wait": 40, "gpu": 50, "cpu": 60}


def record(path, *flags, command):
    return gpuwhy_json("record", "-o", path, *flags, "--", *command), Capture(path)


def rows(timing, query):
    return timing.ask("sql", query)["rows"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "times.gpuwhy"


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    return record(tmp_path_factory.mktemp("heavy") / "times.gpuwhy", command=paced(frames=12, rounds=400, leak=1))


def test_the_slow_pass_is_named_and_binds(heavy):
    told, timing = heavy
    assert (told["frames"], told["status"]) == (12, 0)
    profile = timing.ask("profile", tree=True)
    slowest = profile["passes"][0]
    assert (slowest["path"], slowest["frames"], slowest["draws"]) == ("Scene/Heavy", 11, 1)
    assert slowest["statistics"]["input_vertices"] == 3
    assert slowest["statistics"]["fragment_invocations"] >= 128 * 128
    assert profile["bound"]["verdict"] == "GPU"
    tree = [(one["depth"], one["name"]) for one in profile["tree"]]
    assert tree[:6] == [(0, "Scene"), (1, "Before"), (1, "Heavy"), (1, "After"), (1, "Count"), (1, "Empty")]
    assert profile["tree"][4]["statistics"] == {"compute_invocations": 4}
    query = "SELECT gpu_ms FROM spans WHERE type = 'render' AND name = 'Heavy' AND frame > 0 ORDER BY 1"
    times = [row["gpu_ms"] for row in rows(timing, query)]
    assert [slowest[key] for key in ("min_ms", "p50_ms", "p99_ms")] == pytest.approx(times[::5], rel=1e-4)
    assert [one["name"] for one in timing.ask("profile", marker="Hea*")["passes"]] == ["Heavy"]
    assert "Scene/Heavy" in gpuwhy("profile", timing.path).stdout


def test_the_cpu_and_the_gpu_share_a_clock(heavy):
    """The program waits for each frame's work before it begins the next."""
    timing = heavy[1]
    submits = rows(timing, "SELECT min(start_ms) AS at FROM calls WHERE type = 'submit' GROUP BY frame ORDER BY frame")
    passes = rows(timing, "SELECT start_ms, gpu_ms FROM spans WHERE type = 'render' AND name = 'Heavy' ORDER BY frame")
    assert len(submits) == len(passes) == 12
    for submit, work, following in zip(submits, passes, submits[1:], strict=False):
        assert submit["at"] <= work["start_ms"] < work["start_ms"] + work["gpu_ms"] <= following["at"]


def test_leaks_are_listed_by_name(heavy):
    told, timing = heavy
    leaks = [(one["type"], one["name"], one["count"], one["bytes"]) for one in told["leaks"]]
    assert leaks == [("buffer", "Forgotten", 2, 8192), ("buffer", "Lost", 1, 4096)]
    assert "Never destroyed: 3 objects" in gpuwhy("info", timing.path).stdout


def test_perfetto_slices_nest_and_agree(heavy, tmp_path):
    timing = heavy[1]
    trace = tmp_path / "trace.json"
    told = timing.ask("export", "-o", trace, format="perfetto")
    events = json.loads(trace.read_text())["traceEvents"]
    slices = [one for one in events if one["ph"] == "X"]
    assert told["slices"] == len(slices)
    tracks = {one["tid"]: one["args"]["name"] for one in events if one["name"] == "thread_name"}
    assert set(tracks.values()) == {"Frames", "CPU thread", "GPU graphics 0.0"}
    for track in tracks:
        ends = []
        own = [(round(one["ts"] * 1e3), -round(one["dur"] * 1e3)) for one in slices if one["tid"] == track]
        for start, length in sorted(own):
            ends = [end for end in ends if end > start]
            assert all(start - length <= end for end in ends)
            ends.append(start - length)
    [total] = rows(timing, "SELECT sum(gpu_ms) AS ms FROM spans WHERE type = 'render' AND name = 'Heavy'")
    drawn = sum(one["dur"] for one in slices if (one["cat"], one["name"]) == ("render", "Heavy"))
    assert drawn / 1e3 == pytest.approx(total["ms"], rel=1e-3)
    assert "is the input" in refusal("export", timing.path, "--format", "perfetto", "-o", timing.path)


def test_a_frame_capture_has_a_timeline_too(captured, tmp_path):
    capture = captured("steps")
    capture.ask("export", "-o", tmp_path / "trace.json", format="perfetto")
    names = {one["name"] for one in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]}
    assert {one["name"] for one in capture.events(kind="marker") if one["path"] == ""} <= names


def test_a_timing_capture_says_what_it_lacks(heavy):
    timing = heavy[1]
    assert "is a timing capture" in refusal("pixel", timing.path, "1,1")
    assert "is a timing capture" in refusal("diff", timing.path, timing.path)
    assert "no frame 99" in refusal("profile", timing.path, "--frame", 99)


def test_a_cpu_bound_program(path):
    told, timing = record(path, command=paced(frames=8, spin=100))
    profile = timing.ask("profile")
    assert profile["bound"]["verdict"] == "CPU"
    assert profile["percentiles"]["cpu"]["min_ms"] >= 100
    assert profile["dropped_frames"] >= 7 * 5
    assert told["leaks"] == []


def test_each_hitch_gets_its_cause(path):
    # With this the driver fills each allocation, which makes the call a long one.
    timing = record(path, "--env", "LVP_POISON_MEMORY=1", command=paced(frames=70, **HITCHES))[1]
    worst = {one["frame"]: one for one in timing.ask("profile")["worst_frames"] if one["hitch"]}
    for cause, frame in HITCHES.items():
        # The GPU's time is felt when the program next waits for it.
        frames = [frame, frame + 1] if cause in ("upload", "gpu") else [frame]
        found = max((worst[one] for one in frames if one in worst), key=lambda one: one["frame_ms"])
        assert found["cause"] == cause, found
        named = {"pipeline": "Late", "upload": "Terrain", "gpu": "Scene/Heavy", "wait": "vkWaitForFences"}
        assert named.get(cause, "") in found["why"]
    assert timing.ask("profile", frame=HITCHES["wait"])["frame_ms"] >= 400


def test_a_hitch_is_captured(path):
    told, timing = record(path, "--capture-hitch", 390, "--hitch-from", 20, command=paced(frames=30, cpu=20))
    [capture] = told["captures"]
    assert (capture["hitch_frame"], capture["frame"]) == (20, 21)
    assert capture["hitch_ms"] >= 400
    frame = Capture(path.with_name("times.frame-21.gpuwhy"))
    assert frame.buffer("Counter") == [22, 44, 66, 88]
    assert frame.ask("replay", verify=True)["verified"]
    assert not any("Query" in one["name"] or "Timestamp" in one["name"] for one in frame.events())
    assert 21 not in [one["frame"] for one in timing.ask("profile")["worst_frames"]]
    assert told["leaks"] == []


def test_commands_recorded_once_are_timed_in_each_run(path):
    timing = record(path, command=paced(frames=10, once=1, rounds=300, window=0))[1]
    profile = timing.ask("profile")
    # By medians, as the driver compiles shaders in the first run.
    slowest = max(profile["passes"], key=lambda one: one["p50_ms"])
    assert (profile["unit"], slowest["name"], slowest["frames"]) == ("submit", "Heavy", 10)
    assert len({row["gpu_ms"] for row in rows(timing, "SELECT gpu_ms FROM spans WHERE name = 'Heavy'")}) >= 10


def test_a_crash_keeps_the_recording(path):
    told, timing = record(path, command=paced(crash=9))
    assert (told["frames"], told["status"], told["leaks"]) == (9, 128 + signal.SIGSEGV, None)
    assert timing.ask("profile")["frames"] == 8
    assert os.listdir(path.parent) == [path.name]


def test_an_interrupt_keeps_the_recording(path):
    with running("record", "--json", "--on-demand", "-o", path, "--", *paced(**ENDLESS)) as (process, pid):
        seen = gpuwhy_json("frame-stats", "--pid", pid, "--duration-ms", 50)["total_frames"]
        process.send_signal(signal.SIGINT)
        told = json.loads(process.communicate()[0])
    assert told["frames"] >= seen
    assert (told["status"], told["leaks"]) == (None, None)
    assert Capture(path).ask("info")["frames"] == told["frames"]


@pytest.mark.parametrize("length", [40, 10**9])
def test_the_limit_holds_for_submits_that_might_have_led_to_a_frame(path, length):
    told, timing = record(path, "--frames", 5, command=paced(frames=length, window=2))
    assert (told["unit"], told["frames"]) == ("submit", 5)
    for table in ("frames", "spans", "calls"):
        assert [one["frame"] for one in rows(timing, f"SELECT DISTINCT frame FROM {table} ORDER BY 1")] == [*range(5)]


def test_unbalanced_markers_and_control_characters(path):
    told, timing = record(path, "--frames", 100, command=paced(frames=10**9, odd=1))
    assert told["frames"] == 100
    assert "unbalanced" in told["notes"][0]
    assert max(one["depth"] for one in timing.ask("profile", tree=True)["tree"]) == 1
    text = gpuwhy("profile", path, errors="replace").stdout
    assert "Heavy\\x1b[2J\\x0a" in text
    assert "\x1b" not in text


def test_a_marker_around_each_of_many_draws(path):
    """All of their names would not fit the ring. The one slow draw is told from those beside it."""
    told, timing = record(path, command=paced(frames=4, once=1, rounds=300, markers=40_000))
    assert told["notes"] == ["of the very many markers inside passes, only the first are listed"]
    tree = timing.ask("profile", tree=True)["tree"]
    assert [(one["name"], one["draws"]) for one in tree if one["depth"] == 1][1:3] == [("Heavy", 40_001), ("After", 1)]
    inside = [one for one in tree if one["depth"] == 2]
    assert len(inside) == 500
    assert max(inside, key=lambda one: one["min_ms"])["name"] == "Real"


def test_a_queue_without_timestamps(path):
    device = [f"--env={name}={value}" for name, value in disguised("cobalt").items()]
    told, timing = record(path, *device, command=[BUILD / "tests/traps/traps", "families"])
    assert told["status"] == 0
    assert any("transfer" in note and "no timestamps" in note for note in told["notes"])
    assert rows(timing, "SELECT 1 FROM spans WHERE gpu_ms IS NULL")
    assert rows(timing, "SELECT 1 FROM spans WHERE gpu_ms > 0")


def test_no_frames_leave_the_old_file(path):
    path.write_text("old")
    assert "created no Vulkan device" in refusal("record", "-o", path, "--", "true")
    assert "was not found" in refusal("record", "-o", path, "--", "no-such-program")
    assert [one.read_text() for one in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "command",
    [
        *map(program, ["subpasses", "dynamic", "reuse", "timeline", "history"]),
        feature("multiview", 6),
        # Its work waits for a signal that it gives after the submit, so a timer that waited for the GPU would hang.
        [BUILD / "tests/traps/traps", "late_signal"],
    ],
    ids=lambda command: command[1],
)
def test_scenes_draw_the_same_and_stay_valid_vulkan(path, command):
    quiet = {"VK_LOADER_DEBUG": "", "VK_LAYER_REPORT_FLAGS": "error"}
    environment = os.environ | disguised("cobalt") | VALIDATION | quiet
    done = gpuwhy("record", "--json", "--hud", "-o", path, "--", *command, env=environment)
    assert (json.loads(done.stdout)["status"], "Validation" in done.stderr) == (0, False), done.stderr


def test_the_hud_is_never_in_a_capture(tmp_path):
    command = paced(frames=10**9, sleep=10)
    gpuwhy("capture", "--hud", "--frame", 60, "-o", tmp_path / "hud.gpuwhy", "--", *command)
    capture = Capture(tmp_path / "hud.gpuwhy")
    assert (capture.picture(screenshot=True) == [51, 102, 153]).all()
    first = capture.events()[0]["id"]
    for image in capture.ask("objects", type="image", name="Swapchain*")["objects"]:
        assert capture.pixel(2, 2, resource=image["id"], event=first) in (color(51, 102, 153), [0, 0, 0, 0])

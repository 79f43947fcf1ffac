"""Real faults and hangs on lavapipe, planted in tests/crashes, and lost devices on the disguised one."""

import json
import os
import re
import signal
import subprocess

import pytest
import test_features_common as features
from crashes import CRASHES, HUNG, OWN_SIGNALS, paths, report, watch
from disguise import disguised
from harness import BUILD, SANITIZED, SCENES, Capture, gpuwhy, gpuwhy_json, program, refusal, wait_until
from test_scenes_alone import VALIDATION

RUNS = int(os.environ.get("GPUWHY_CRASH_RUNS", "1"))
SEGV = 128 + signal.SIGSEGV
DRAWS = ["Frame/Pass/Sky", "Frame/Pass/Rock", "Frame/Pass/Water"]
STYLES = ["", "dynamic", "secondary"]


@pytest.fixture(autouse=True)
def own_signals(monkeypatch):
    for name, value in OWN_SIGNALS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "crash.gpuwhy"


@pytest.mark.parametrize("run", range(RUNS))
class TestFaultsOnLavapipe:
    def test_use_after_free(self, path, run):
        told = watch(path, "use-after-free", status=SEGV).stdout
        answer = gpuwhy_json("crash", path)
        assert (answer["cause"], answer["certainty"], paths(answer)) == ("page-fault", "confirmed", ["Frame/Compute"])
        fault = answer["page_fault"]
        assert f"address {fault['address']}\n" in told
        assert (
            int(re.fullmatch(r'buffer "Particles" was used (\d+) ms after it was destroyed', fault["verdict"])[1]) >= 20
        )
        blamed = fault["resources"][0]
        assert (blamed["name"], blamed["destroyed"], blamed["size"]) == ("Particles", True, 40 << 20)
        assert int(fault["address"], 16) - int(blamed["address"], 16) == 20 << 20
        assert (blamed["allocation"]["address"], fault["access"]) == (blamed["address"], "write")
        assert [one["event"] for one in blamed["timeline"]] == ["create", "bind", "destroy", "free"]

    def test_write_past_the_end(self, path, run):
        answer = report(path, "past-the-end After", status=SEGV)
        assert paths(answer) == ["Frame/After"]
        assert answer["page_fault"]["verdict"].startswith('the access is 128 bytes past the end of buffer "Histogram"')
        assert answer["page_fault"]["resources"][0]["destroyed"] is False

    def test_endless_compute_loop(self, path, run):
        answer = report(path, "loop", status=HUNG)
        assert (answer["cause"], answer["hang"]["kind"], paths(answer)) == ("hang", "shader", ["Frame/Compute"])
        pipeline = answer["in_progress"][0]["pipeline"]
        assert pipeline["name"] == "Poke"
        assert [(one["stage"], one["name"], one["file"]) for one in pipeline["shaders"]] == [
            ("compute", "Poke shader", "shaders/poke.comp")
        ]

    @pytest.mark.parametrize("style", STYLES)
    def test_endless_fragment_loop(self, path, style, run):
        answer = report(path, f"loop Rock {style}", "--precise", status=HUNG)
        assert (answer["breadcrumbs"], answer["certainty"], paths(answer)) == ("precise", "confirmed", [DRAWS[1]])

    def test_event_never_set(self, path, run):
        answer = report(path, "event After", status=HUNG)
        assert (answer["cause"], answer["hang"]["kind"], paths(answer)) == ("hang", "wait", ["Frame/After"])
        assert 'event "Ready", which nobody has set' in answer["verdict"]


@pytest.mark.parametrize("style", STYLES)
def test_by_default_a_whole_pass_is_suspect(path, style):
    answer = report(path, f"use-after-free Rock {style}", status=SEGV)
    assert (answer["breadcrumbs"], paths(answer)) == ("edges", DRAWS)
    assert any("--precise" in note for note in answer["notes"])


def test_every_occupant_of_the_address_is_listed(path):
    resources = report(path, "reused", status=SEGV)["page_fault"]["resources"]
    assert [one["name"] for one in resources[:2]] == ["Particles", "Earlier"]


def test_a_fill_of_freed_memory(path):
    answer = report(path, "fill-freed", "--precise", status=SEGV)
    assert [one["name"] for one in answer["in_progress"]] == ["vkCmdFillBuffer"]
    assert answer["page_fault"]["verdict"].count("after its memory was freed") == 1


@pytest.mark.parametrize(
    ("way", "words"),
    [
        ("semaphore", 'semaphore "Uploads" to reach 5, but it is at 3 and nothing has been submitted'),
        ("fence", 'waits for fence "Forgotten", but nothing has been submitted'),
    ],
)
def test_a_wait_that_nobody_signals_blames_no_command(path, way, words):
    answer = report(path, way, status=HUNG)
    assert (answer["hang"]["kind"], paths(answer)) == ("wait", [])
    assert words in answer["verdict"]


@pytest.mark.parametrize(
    ("way", "status", "cause", "words", "busy"),
    [
        ("cpu", SEGV, "cpu-crash", "at address 0x10, in crashes+0x", []),
        ("cpu-amid-loop", SEGV, "cpu-crash", "on the CPU", ["Frame/Compute"]),
        ("abort", 128 + signal.SIGABRT, "cpu-crash", "SIGABRT", []),
        ("killed", 128 + signal.SIGKILL, "killed", "SIGKILL", ["Frame/Compute"]),
    ],
)
def test_what_is_not_the_gpus_fault(path, way, status, cause, words, busy):
    answer = report(path, way, status=status)
    assert (answer["cause"], answer["page_fault"], paths(answer)) == (cause, None, busy)
    assert words in answer["verdict"]


@pytest.mark.parametrize(("way", "status"), [("own-handler", 42), ("chaining-handler", SEGV)])
def test_the_programs_own_handler_runs_once(path, way, status):
    assert watch(path, way, status=status).stdout.count("handled") == 1
    assert gpuwhy_json("crash", path)["page_fault"]["resources"][0]["name"] == "Particles"


@pytest.mark.parametrize(
    ("way", "status"), [("sound", 0), ("fails", 3), ("page-guards", 0), ("sleeps", 0), ("paused", 0), ("timed-wait", 0)]
)
def test_nothing_is_left_if_nothing_goes_wrong(path, way, status):
    assert gpuwhy("watch", "-o", path, "--hang-timeout", 1.5, "--", CRASHES, way, status=status).stdout == ""
    assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize(("way", "cause"), [("use-after-free", "page-fault"), ("killed", "killed")])
def test_through_a_script_that_runs_other_programs_first(path, way, cause):
    script = f'"$0" fails; "$0" page-guards; "$0" {way}; exit $?'
    answer = json.loads(gpuwhy("watch", "--json", "-o", path, "--", "sh", "-c", script, CRASHES, status=None).stdout)
    assert answer["cause"] == cause
    assert paths(gpuwhy_json("crash", path)) == ["Frame/Compute"]


def test_a_program_with_no_device(path):
    gpuwhy("watch", "-o", path, "--", "sh", "-c", "kill -9 $$", status=128 + signal.SIGKILL)
    assert "No Vulkan device" in gpuwhy("crash", path).stdout


def test_an_interrupted_program_is_given_time_to_quit(path):
    script = "trap 'sleep 1.5; echo saved; exit' TERM; echo ready; while :; do sleep 0.1; done"
    with subprocess.Popen(
        [BUILD / "bin/gpuwhy", "watch", "-o", path, "--", "sh", "-c", script], stdout=subprocess.PIPE, text=True
    ) as watching:
        assert watching.stdout.readline() == "ready\n"
        watching.terminate()
        assert (watching.stdout.read(), watching.wait()) == ("saved\n", 128 + signal.SIGTERM)
    assert list(path.parent.iterdir()) == []


def test_the_record_outlives_the_watch_and_comes_before_an_older_file(path):
    watch(path, "cpu", status=SEGV)

    def is_in_loop():
        done = gpuwhy("crash", path, "--json", status=None)
        return (
            done.returncode == 0
            and json.loads(done.stdout)["frame"] >= 3
            and paths(json.loads(done.stdout)) == ["Frame/Compute"]
        )

    with subprocess.Popen(
        [BUILD / "bin/gpuwhy", "watch", "-o", path, "--hang-timeout", "200", "--", CRASHES, "loop"]
    ) as watching:
        try:
            wait_until(is_in_loop)
        finally:
            watching.kill()
    assert is_in_loop()


def test_the_record_stops_growing_and_keeps_the_recent_dead(path):
    sizes = [int(size) for size in re.findall(r"^(\d+)\t", watch(path, "churn", status=SEGV).stdout, re.MULTILINE)]
    assert len(sizes) == 3
    assert sizes[2] <= sizes[0] + (1 << 20) < 32 << 20
    answer = gpuwhy_json("crash", path)
    assert answer["page_fault"]["resources"][0]["name"] == "Particles"
    assert any("forgotten" in note for note in answer["notes"])


def losing(mode):
    return {"status": 2, "env": disguised("amber", "plain") | {"GPUWHY_DISGUISE_LOSSES": mode}}


@pytest.mark.parametrize(
    ("mode", "flags", "tier", "suspects"),
    [
        # The front of the GPU has passed the next draw too.
        ("markers", [], "buffer-markers", DRAWS[1:]),
        ("checkpoints", [], "checkpoints", DRAWS[1:]),
        ("plain", [], "edges", DRAWS),
        ("plain", ["--precise"], "precise", DRAWS[1:2]),
        ("markers", ["--precise"], "precise", DRAWS[1:2]),
    ],
)
def test_a_lost_disguised_device(path, mode, flags, tier, suspects):
    answer = report(path, "lose Rock", *flags, **losing(mode))
    assert (answer["cause"], answer["breadcrumbs"], paths(answer)) == ("device-lost", tier, suspects)
    assert answer["device_lost"]["description"] == ("" if mode == "plain" else "Timeout")


@pytest.mark.parametrize(
    ("mode", "way", "name"), [("markers", "lose-in-image", "Bloom"), ("checkpoints", "lose-in-buffer", "Particles")]
)
def test_a_page_fault_on_the_disguised_device(path, mode, way, name):
    answer = report(path, way, **losing(mode))
    fault = answer["page_fault"]
    assert (answer["cause"], fault["access"], fault["precision"]) == ("page-fault", "read", 256)
    blamed = fault["resources"][0]
    assert (blamed["name"], blamed["destroyed"]) == (name, True)
    assert 0 <= int(blamed["address"], 16) + 0x1234 - int(fault["address"], 16) < 256
    assert paths(answer)[0] == "Frame/Compute"


def test_an_image_has_no_known_place_without_binding_reports(path):
    answer = report(path, "lose-in-image", **losing("checkpoints"))
    assert "Bloom" not in [one["name"] for one in answer["page_fault"]["resources"]]
    assert answer["certainty"] == "heuristic"


@pytest.mark.parametrize(("trap", "is_valid"), [("misuse", False), ("families", True), ("devices", True)])
def test_the_validation_layer_says_what_it_would_without_us(path, trap, is_valid):
    environment = os.environ | losing("markers" if trap != "families" else "plain")["env"] | VALIDATION
    done = gpuwhy("watch", "-o", path, "--", BUILD / "tests/traps/traps", trap, "--frames", 3, env=environment)
    assert ("Validation Error" not in done.stdout) == is_valid, done.stdout


@pytest.mark.parametrize("flags", [[], ["--precise"]], ids=["edges", "precise"])
@pytest.mark.parametrize("name", [*SCENES, "demo", *features.SCENES])
def test_scenes_draw_the_same_and_stay_valid_vulkan(path, name, flags):
    """Each checks its own last frame. The disguise poisons what a cut would fail to store."""
    command = features.program(name) if name in features.SCENES else program(name)
    environment = (
        os.environ | disguised("cobalt") | VALIDATION | {"VK_LOADER_DEBUG": "", "VK_LAYER_REPORT_FLAGS": "error"}
    )
    done = gpuwhy("watch", "-o", path, *flags, "--", *command, env=environment, status=None)
    if done.returncode == features.LACKS_FEATURE:
        pytest.skip(done.stdout + done.stderr)
    assert (done.returncode, "Validation" in done.stdout + done.stderr) == (0, False), done.stdout + done.stderr


class TestTheFailingFrame:
    @pytest.mark.parametrize("way", ["use-after-free", "freed-within-frame", "past-the-end"])
    def test_a_fault_is_inspected_and_reproduced(self, path, way):
        answer = report(path, way, "--capture", status=SEGV)
        assert (answer["capture"], answer["cause"]) == (True, "page-fault")
        event = answer["in_progress"][0]["event"]
        capture = Capture(path)
        assert [one["id"] for one in capture.events(kind="dispatch", marker="Compute")] == [event]
        assert capture.ask("info")["first_frame"] == 3
        assert "Poke" in gpuwhy("state", path, "--event", event).stdout
        assert "poke()" in gpuwhy("shader", path, "--event", event).stdout
        run = capture.ask("debug", event=event, thread="0,0,0")
        assert run["matches_gpu"] is None
        assert answer["page_fault"]["address"] in json.dumps(run)
        told = refusal("replay", path)
        if not SANITIZED:  # there the worker leaves this signal to the sanitizer
            assert f"(Segmentation fault), which repeats the failure that was recorded at event {event}" in told

    def test_a_hang_is_inspected_and_reproduced(self, path):
        event = report(path, "loop Rock", "--capture-from", 2, "--precise", status=HUNG, timeout=3)["in_progress"][0][
            "event"
        ]
        assert Capture(path).ask("event", event)["path"] == DRAWS[1]
        assert "Paint" in gpuwhy("state", path, "--event", event).stdout
        assert "loop at line 15" in refusal(
            "debug", path, "--event", event, "--pixel", "5,5", "--max-instructions", 5000
        )
        assert "no progress" in refusal("replay", path, "--hang-timeout", 1)

    def test_a_guilty_fill_has_its_event(self, path):
        event = report(path, "fill-freed", "--capture", "--precise", status=SEGV)["in_progress"][0]["event"]
        assert Capture(path).ask("event", event)["name"] == "vkCmdFillBuffer"

    def test_a_lost_device(self, path):
        answer = report(path, "lose Rock", "--capture", "--precise", **losing("plain"))
        assert Capture(path).ask("event", answer["in_progress"][0]["event"])["path"] == DRAWS[1]

    def test_a_crash_between_frames_gives_only_the_record(self, path):
        answer = report(path, "cpu", "--capture-from", 99, status=SEGV)
        assert (answer["cause"], answer["capture"]) == ("cpu-crash", False)
        assert any("not captured" in note for note in answer["notes"])

    @pytest.mark.parametrize("name", ["steps", "compute", "timeline", "demo"])
    def test_a_sound_run_leaves_nothing(self, path, name):
        gpuwhy("watch", "-o", path, "--capture", "--", *program(name))
        assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "/nowhere/crash", "--", "true"], "/nowhere/crash"),
        (["-o", "crash", "--", "no-such-program"], "not found"),
        (["-o", "crash", "--hang-timeout", 0, "--", "true"], "--hang-timeout"),
    ],
)
def test_bad_input(tmp_path, words, cause):
    assert cause in refusal("watch", *words, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []

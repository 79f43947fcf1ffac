"""The scenes of tests/traps under gpuwhy. The comment above each scene gives the values that are expected here."""

import functools
import struct

import pytest
from disguise import PROFILES, disguised
from harness import Capture, F, color, gpuwhy, gpuwhy_json
from test_scenes_alone import VALIDATION
from test_traps_alone import MESSAGE_ID, MISTAKES, TRAPS, TRAPS_PROGRAM

INVALID = ("misuse", "undefined")  # whose mistakes replay repeats
BLACK = (0, 0, 0)
TRIANGULAR = F * (F + 1) // 2


# The scenes whose course depends on the device's queues, memory or treatment of discarded contents.
DEVICE_BOUND = [
    *("alias_buffer", "alias_linear", "alias_successor", "alias_twins", "aliases", "families", "foreign", "layouts"),
    *("mapped_linear", "mapped_tiled", "noncoherent", "order", "polling", "read_only", "resolve", "transient"),
    *("owners", "undefined"),
]

# What each scene leaves undefined or unstable. Verifying must find fault with nothing else.
LEFT_TO_CHANCE = {
    "resolve": {"Color 4x"},
    "timestamp": {"Time"},
    "transient": {"Transient color", "Transient depth"},
    "undefined": {"Forgotten"},
}

RESOLVE = "a pass that is cut still runs its resolves, so the question is refused"


def known_fault(reason):
    return pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason)


def capture_while_running(folder, name, *when):
    """Lets the scene run on to the frame after F, and returns the capture with all that was printed."""
    capture = Capture(folder / f"{name}.gpuwhy")
    # The shell records the scene's own verdict, whatever gpuwhy makes of it.
    verdict = folder / "verdict"
    command = ["sh", "-c", '"$@"; echo $? > "$0"', verdict, TRAPS_PROGRAM, name, "--frames", F + 2]
    done = gpuwhy("capture", "-o", capture.path, *when, "--keep-running", "--", *command)
    assert verdict.read_text() == "0\n", done.stderr
    return capture, done.stdout + done.stderr


def assert_verified(capture):
    answer = capture.ask("replay", verify=True, loop=2)
    assert answer["verified"] is True
    assert {one["resource"]["name"] for one in answer["mismatches"]} <= LEFT_TO_CHANCE.get(capture.path.stem, set())


@pytest.fixture(scope="module")
def trapped(tmp_path_factory):
    """`trapped(name)` is frame F of a scene, captured once and shared."""
    return functools.cache(lambda name: capture_while_running(tmp_path_factory.mktemp(name), name, "--frame", F)[0])


@pytest.mark.parametrize("name", TRAPS)
def test_verifies(trapped, name):
    assert_verified(trapped(name))


@pytest.mark.parametrize("name", TRAPS)
def test_verifies_from_the_start(tmp_path, name):
    assert_verified(capture_while_running(tmp_path, name, "--frame", 0, "--frames", 3)[0])


@pytest.mark.parametrize("name", [name for name in TRAPS if name not in INVALID])
def test_replay_is_valid_vulkan(trapped, name):
    assert trapped(name).ask("replay", validate=True)["validation"] == []


# scene, marker, and the first columns of the draw's own target just after it
AFTER_DRAW = [
    ("child", "Drawn", [(110, F, 0), BLACK]),
    ("descriptors", "Slots", [(50, F, 150)]),
    ("devices", "Drawn", [(60 + F, 70 + F, 0)]),
    ("fragments", "Early", [(100, 0, 0), (0, 100 + F, 0), BLACK]),
    ("fragments", "Bounded", [(100, 0, 100), (0, 100 + F, 0), BLACK]),
    ("garbage", "Drawn", [(70, F, 0), BLACK]),
    ("garbage", "Discarded", [(70, F, 0), BLACK]),
    ("garbage_parts", "Drawn", [(75, F, 0), BLACK]),
    ("handles", "Life 1", [(50, F, 0), (100, F, 0), BLACK]),
    ("handles", "Twin", [(50, F, 0), (100, F, 0), (150, F, 0), (0, 40, F)]),
    ("indirect", "Fixed", [(10, F, 0), (20, F, 0), BLACK]),
    ("indirect", "Counted", [(10, F, 0), (20, F, 0), (10, 0, F), (20, 0, F), (30, 0, F), BLACK]),
    ("mapped_linear", "Add", [(2 * (F + 1), TRIANGULAR, 0)]),
    ("mapped_tiled", "Add", [(2 * (F + 1), TRIANGULAR, 0)]),
    ("misuse", "Drawn", [(130, F, 0), BLACK]),
    ("pools", "Freed", [(60, F, 0), (120, F, 0), BLACK]),
    ("pools", "Destroyed", [(60, F, 0), (120, F, 0), (180, F, 0)]),
    ("queries", "Second", [(90, F, 0), (90, F, 0), BLACK]),
    ("read_only", "Far", [(51, F, 0), (0, 0, 7), (0, 0, 7), (0, 0, 7), BLACK]),
    ("read_only", "Stencilled", [(51, F, 90), (0, 0, 7), (0, 0, 7), (0, 0, 7), BLACK]),
    ("rebind", "Static", [(30, F, 0), (0, 20 + F, 0), BLACK]),
    ("rebind", "Static again", [(30, F, 0), (0, 40 + 2 * F, 0), BLACK]),
    ("rebind", "Offset", [(30, F, 0), (0, 40 + 2 * F, 0), (0, 0, 40 + F)]),
    ("rebind", "Offset again", [(30, F, 0), (0, 40 + 2 * F, 0), (0, 0, 80 + 2 * F)]),
    ("rerecord", "Take 1", [(40, F, 0), (80, F, 0), BLACK]),
    ("resolve", "Before", [(1, 2, F), BLACK]),
    ("resolve", "Read", [(1, 2, F), (0, 3 * F, 0)]),
    ("resolve", "Add", [(1, 2, F), (0, 3 * F + 3, 0)]),
    ("secondaries", "New", [(20, 0, 0), (0, 50 + F, 0), BLACK]),
    ("secondaries", "Old", [(40, 0, 0), (0, 50 + F, 0), BLACK]),
    ("secondaries", "Inline", [(40, 0, 70), (0, 50 + F, 70), (0, 0, 70), BLACK]),
    ("stride", "Overlapping", [(10 * n + 10 + F, 10 * n + 20 + F, 10 * n + 30 + F) for n in range(4)]),
    ("threads", "Thread 1", [(70, F, 0), (140, F, 0), BLACK]),
    ("transient", "Near", [(200, F, 0), (10, 20, F)]),
    ("transient", "Far", [(200, F, 0), (0, F, 200), (10, 20, F)]),
    ("undefined", "Drawn", [(F, 0, 200)]),
]


def columns(capture, number, **where):
    return [tuple(pixel) for pixel in capture.picture(**where)[0, 4::8].tolist()[:number]]


@pytest.mark.parametrize(("name", "marker", "expected"), AFTER_DRAW, ids=[f"{row[0]}-{row[1]}" for row in AFTER_DRAW])
def test_columns_after_draw(trapped, name, marker, expected):
    assert columns(trapped(name), len(expected), marker=marker) == expected


RESULTS = {
    "alias_buffer": [700 + F, 100 + F],
    "alias_linear": [200 + F, 50 + F],
    "alias_successor": [30 + F, 30 + F, 130 + F],
    "alias_twins": [F, F + 1],
    "aliases": [F, 100 + F, 150 + F, 500 + F, 501 + F],
    "families": [100 + F],
    "flush_once": [10 + F, 20 + F, 30 + F],
    "foreign": [F],
    "fragments": [512 * (F + 1)],
    "late_event": [40 + F, 40 + F],
    "late_signal": [40 + F, 40 + F],
    "layouts": [k + 256 * F for k in range(4)] + [F, *struct.unpack("I", struct.pack("f", F / 256))],
    "misuse": [800 + F],
    "noncoherent": [1299 + F, 1300 + F],
    "order": [600 + F],
    "owners": [F - 1, F],
    "polling": [110 + F, 120 + F],
    "queries": [1024 + 8 * (F + 2), 18, 1024 + 8 * (F + 1), 1024 + 8 * (F + 1)],
    "secondaries": [3 * (F + 1)],
    "threads": [900 + F],
    "timestamp": [F],
}


@pytest.mark.parametrize("name", RESULTS)
def test_result_at_the_end(trapped, name):
    assert trapped(name).buffer("Result", count=len(RESULTS[name])) == RESULTS[name]


@pytest.mark.parametrize(("captured_on", "replayed_on"), [PROFILES, PROFILES[::-1]])
@pytest.mark.parametrize("name", DEVICE_BOUND)
def test_from_one_disguise_to_the_other(tmp_path, monkeypatch, name, captured_on, replayed_on):
    if (name, captured_on) == ("alias_buffer", "amber"):
        pytest.skip("amber has no device memory that holds both buffers and tiled images")

    # The validation layer lies under ours, so it judges the snapshot's own calls. Later it judges the cut passes: its
    # messages would go to standard output, and spoil the JSON.
    def wear(profile):
        for variable, value in (VALIDATION | disguised(profile)).items():
            monkeypatch.setenv(variable, value)

    wear(captured_on)
    capture, printed = capture_while_running(tmp_path, name, "--frame", F)
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in printed
    assert "disguise: " not in printed
    assert set(MESSAGE_ID.findall(printed)) == MISTAKES.get(name, set())

    wear(replayed_on)
    if name in INVALID:
        monkeypatch.delenv("VK_INSTANCE_LAYERS")
    if name in RESULTS:
        assert capture.buffer("Result", count=len(RESULTS[name])) == RESULTS[name]
    for _, marker, expected in (row for row in AFTER_DRAW if row[0] == name):
        assert columns(capture, len(expected), marker=marker) == expected
    assert_verified(capture)


@pytest.mark.parametrize(
    ("name", "marker", "expected"),
    [("descriptors", "Slots", [(50, F, 100), (50, F, 150)]), ("rerecord", "Again", [(40, F, 30), (40, F, 60)])],
)
def test_each_run_of_one_recording(trapped, name, marker, expected):
    draws = [draw["id"] for draw in trapped(name).events(kind="draw") if draw["path"] == marker]
    assert [trapped(name).pixel(4, 4, event=draw) for draw in draws] == [color(*one) for one in expected]


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("misuse", ["Drawn"]),
        ("rerecord", ["Take 0", "Take 1", "Take 2", "Again", "Again"]),
        ("secondaries", ["Old", "New", "Old", "Inline"]),
        ("threads", ["Thread 0", "Thread 1", "Thread 2"]),
    ],
)
def test_draws_in_order(trapped, name, paths):
    assert [draw["path"] for draw in trapped(name).events(kind="draw")] == paths


def test_pass_counts_the_draws_of_its_secondaries(trapped):
    passes = [one for one in trapped("secondaries").ask("passes")["passes"] if one["type"] == "render"]
    assert sum(one["draws"] for one in passes) == 4
    assert all("Target" in str(one["targets"]) for one in passes)


def test_each_life_of_a_handle_is_an_object(trapped):
    capture = trapped("handles")
    reds = [capture.buffer(f"Colors {n}", "f32", marker=f"Life {n}", count=4) for n in range(3)]
    assert reds == [color(50 * (n + 1), F, 0) for n in range(3)]


HIDDEN = ["descriptor buffers", "sparse binding", "sparse queue", "sparse format"]


@pytest.mark.parametrize("what", HIDDEN)
def test_program_sees_nothing_of_what_is_hidden(trapped, what):
    assert trapped("hidden").buffer("Result", offset=HIDDEN.index(what), count=1) == [0]


@pytest.mark.parametrize("name", ["late_signal", "late_event"])
@pytest.mark.parametrize("submit", [2, 3])
def test_capture_that_falls_due_at_or_behind_a_waiting_submit(tmp_path, name, submit):
    capture, _ = capture_while_running(tmp_path, name, "--submit", 4 * F + submit, "--submits", 2)
    assert_verified(capture)
    assert capture.buffer("Result", count=2) == [40 + F, 40 + F]


def test_each_part_of_an_image_before_and_after(trapped):
    capture = trapped("layouts")
    first = capture.ids("vkCmdCopyImageToBuffer")[0]
    for k in range(4):
        part = {"resource": "Tiles", "mip": k % 2, "layer": k // 2}
        assert capture.pixel(5, 5, event=first, **part) == color(k, F, 0, 0)
        assert capture.pixel(5, 5, **part) == color(k, F + 1, 0, 0)
    assert capture.pixel(5, 5, resource="Aspects", stencil=True)[0] == F + 1
    assert capture.pixel(5, 5, resource="Aspects", depth=True)[0] == (F + 1) / 256


def test_what_the_other_queue_owns(trapped):
    capture = trapped("families")
    assert capture.buffer("Ledger", event=capture.ids("vkCmdCopyImageToBuffer")[0]) == [101 + F]
    assert capture.buffer("Ledger") == [102 + F]
    assert capture.pixel(0, 0, resource="Parcel")[0] == 101 + F


def test_live_alias(trapped):
    capture = trapped("aliases")
    during = capture.ask("pixel", "0,0", resource="Older", event=capture.ids("vkCmdCopyImageToBuffer")[1])
    assert (during["value"], during["undefined"]) == (color(100 + F, 0, 0, 0), False)
    assert capture.ask("pixel", "0,0", resource="Live")["undefined"] is False


def test_dead_alias_is_not_passed_off_as_defined(trapped):
    assert trapped("aliases").ask("pixel", "0,0", resource="Older")["undefined"] is True


def test_gpu_write_to_a_mapping_comes_before_the_hosts(trapped):
    capture = trapped("polling")
    fills = capture.ids("vkCmdFillBuffer")
    assert [capture.buffer("Mailbox", event=fill) for fill in fills] == [[10 + F, 119 + F], [110 + F, 20 + F]]


def test_indirect_arguments_as_they_were_at_the_draw(trapped):
    capture = trapped("indirect")
    assert capture.buffer("Count", marker="Counted") == [F % 3 + 1]
    assert capture.buffer("Arguments", marker="Counted", count=2) == [6, 1]
    assert capture.buffer("Count") == [0]


def test_storage_writes_of_a_draw_happen_once(trapped):
    counts = [trapped("fragments").buffer("Result", marker=at, count=1) for at in ("Early", "Occluder", "Early")]
    assert counts == [[512 * (F + 1)], [512 * F], [512 * (F + 1)]]


@known_fault(RESOLVE)
def test_cut_does_not_run_a_later_resolve(trapped):
    assert columns(trapped("resolve"), 2, marker="Before", resource="Resolved") == [(1, 2, F - 1), (0, 3 * F, 0)]


def test_resolve_at_the_real_end(trapped):
    assert columns(trapped("resolve"), 2, resource="Resolved") == [(1, 2, F), (0, 3 * F + 3, 0)]


def test_read_only_depth_beside_written_stencil(trapped):
    capture = trapped("read_only")
    assert capture.pixel(4, 4, marker="Near", depth=True)[0] == pytest.approx(0.2, abs=1e-6)
    assert [capture.pixel(x, 4, marker="Far", stencil=True)[0] for x in (4, 12)] == [F + 1, 0]


def test_transient_depth_within_its_pass(trapped):
    depths = [trapped("transient").pixel(12, 4, marker=at, depth=True)[0] for at in ("Near", "Far")]
    assert depths == pytest.approx([1, 0.5], abs=1e-4)


def test_remapped_attachments(trapped):
    capture = trapped("remap")
    assert columns(capture, 2, marker="First", resource="Target") == [(80, F, 0), BLACK]
    assert columns(capture, 2, marker="Second", resource="Target") == [(80, F, 0), (0, F, 80)]
    assert columns(capture, 1, marker="Second", resource="Bystander") == [(9, 9, 9)]


def test_timestamp_is_reported_as_unstable(trapped):
    [mismatch] = trapped("timestamp").ask("replay", verify=True)["mismatches"]
    assert (mismatch["resource"]["name"], mismatch["unstable"], mismatch["different"]) == ("Time", 1, 0)


def test_load_from_undefined_is_named_by_validation(trapped):
    messages = gpuwhy_json("replay", trapped("undefined").path, "--validate", status=1)["validation"]
    assert {message["id"] for message in messages} == MISTAKES["undefined"]


def test_load_from_undefined_does_not_show_the_old_color(trapped):
    answer = trapped("undefined").ask("pixel", "40,4", marker="Drawn")
    assert answer["undefined"] or answer["value"] != color(77, 88, 99)

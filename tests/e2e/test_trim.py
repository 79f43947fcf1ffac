"""`trim`: what is kept gives the values that the scenes' comments give, and the rest is gone."""

import contextlib
import functools
import os
import random
import shutil
import sqlite3

import crashes
import exports
import numpy as np
import pytest
import test_features_common as features
import wgpuc
from disguise import disguised
from faults import write
from harness import SCENES_PROGRAM, Capture, F, color, gpuwhy, refusal
from test_replace import BLUE, GLSL

CLEAR, BACK, MIDDLE, FRONT = (10, 20, 30 + F), (100 + F, 0, 0), (0, 100 + F, 0), (188, 0, 100 + F)


def trim(capture, folder, **flags):
    """The new capture and the answer. A retry leaves a note, so a fault cannot hide behind one."""
    small = Capture(folder / "small.gpuwhy")
    answer = capture.ask("trim", output=small.path, **flags)
    assert (answer["verified"], [note for note in answer["notes"] if "draws remain" not in note]) == (True, [])
    return small, answer


def last_names(events):
    return [one["path"].split("/")[-1] for one in events]


def draws(capture):
    return last_names(capture.events(kind="draw"))


def draw_under(capture, marker):
    return capture.events(kind="draw", marker=marker)[-1]["id"]


def names(capture, type):
    return {one["name"] for one in capture.ask("objects")["objects"] if one["type"] == type}


def diagonal(picture):
    """Of `steps`: the background, and where each of its squares shows."""
    return [tuple(picture[at, at].tolist()) for at in (4, 12, 20, 36, 60)]


def assert_sound(capture):
    answer = capture.ask("replay", verify=True, validate=True)
    assert (answer["verified"], answer["validation"]) == (True, [])


@pytest.fixture(scope="module")
def featured(tmp_path_factory):
    return features.capturer(tmp_path_factory)


@pytest.fixture(scope="module")
def trimmed(captured, tmp_path_factory):
    steps = captured("steps")
    start, end = draw_under(steps, "Middle"), draw_under(steps, "Front")
    return trim(steps, tmp_path_factory.mktemp("range"), start=start, end=end)


class TestARangeInsideAPass:
    def test_it_starts_from_what_was_drawn_before(self, trimmed):
        small, _ = trimmed
        paths = [one["path"] for one in small.events(kind="draw")]
        assert paths == ["Queue/Frame/Opaque/Middle", "Queue/Frame/Opaque/Near/Front"]
        assert diagonal(small.picture()) == [CLEAR, BACK, MIDDLE, FRONT, CLEAR]
        assert small.pixel(12, 12, marker="Front", depth=True)[0] == pytest.approx(0.75)
        assert small.pixel(20, 20, marker="Front", stencil=True)[0] == 20 + F
        assert_sound(small)

    def test_what_it_does_not_use_is_gone(self, trimmed, captured):
        small, _ = trimmed
        assert names(small, "buffer") == {"Palette"} < names(captured("steps"), "buffer")
        assert len(small.ask("objects", type="image")["objects"]) == 2
        assert small.events(marker="Frame", kind="clear") == []

    def test_the_map_pairs_each_event_with_its_original(self, trimmed, captured):
        small, answer = trimmed
        # A submit lies under the markers that earlier submits have left open, and those are gone.
        old, new = (
            {one["id"]: (one["name"], one["kind"] == "submit" or one["path"]) for one in capture.events()}
            for capture in (captured("steps"), small)
        )
        runs = answer["event_map"]
        pairs = {run["event"] + n: run["trimmed_event"] + n for run in runs for n in range(run["count"])}
        assert pairs.keys() >= set(range(answer["start"], answer["end"] + 1))
        assert [old[event] for event in pairs] == [new[event] for event in pairs.values()]

    def test_other_commands_take_it(self, trimmed, tmp_path):
        small, _ = trimmed
        assert any("trimmed to events" in note for note in small.ask("info")["notes"])
        assert "Palette" in gpuwhy("state", small.path, "--marker", "Middle").stdout
        for question in ("history", "explain"):
            assert "Front" in gpuwhy(question, small.path, "36,36").stdout
        assert small.ask("profile", repeat=1)["passes"]
        again, _ = trim(small, tmp_path, marker="Front")
        assert (draws(again), diagonal(again.picture())) == (["Front"], [CLEAR, BACK, MIDDLE, FRONT, CLEAR])

    def test_it_replays_on_a_device_that_minds_layouts(self, trimmed, monkeypatch):
        for name, value in disguised("cobalt").items():
            monkeypatch.setenv(name, value)
        assert diagonal(trimmed[0].picture()) == [CLEAR, BACK, MIDDLE, FRONT, CLEAR]


def test_a_marker_leaves_out_the_other_passes_and_their_data(captured, tmp_path):
    many = captured("many")
    small, answer = trim(many, tmp_path, marker="Pass 3")
    assert draws(small) == ["Pass 3"] * 50
    assert names(small, "buffer") == set()
    assert answer["bytes"] == small.path.stat().st_size < (2 << 20) / 8 < many.path.stat().st_size
    expected = np.full((64 * 64, 3), (F, 4, 0))
    expected[: 4 * 49, 2] = 1
    np.testing.assert_array_equal(small.picture(), expected.reshape(64, 64, 3))


def test_only_the_bytes_that_are_read_are_stored(captured, tmp_path):
    many = captured("many")
    small, answer = trim(many, tmp_path, end=many.ids("vkCmdCopyBuffer")[-1])
    assert names(small, "buffer") == {"Data 0", "Data 1", "Digest"}
    assert answer["bytes"] < (2 << 20) / 8
    assert small.buffer("Digest") == [F, many.buffer("Digest")[1]]


def test_one_frame_of_several_keeps_its_number_and_its_past(captured, tmp_path):
    three = captured("history", F - 1, 3)
    small, _ = trim(three, tmp_path, frame=F)
    assert (small.ask("info")["first_frame"], draws(small)) == (F, draws(captured("history")))
    assert small.pixel(0, 0, resource="Accumulator") == color(2 * (F + 1), F * (F + 1) // 2, 0)
    np.testing.assert_array_equal(small.picture(), three.picture(frame=F, screenshot=True))


def test_a_range_over_several_frames_keeps_each(captured, tmp_path):
    three = captured("steps", 0, 3)
    middles = [one["id"] for one in three.events(kind="draw") if one["path"].endswith("Middle")]
    small, _ = trim(three, tmp_path, start=middles[0])
    assert draws(small) == draws(three)[1:]
    for frame in range(3):
        np.testing.assert_array_equal(small.picture(frame=frame), three.picture(frame=frame, screenshot=True))


def test_a_dispatch_of_a_program_that_never_presents(captured, tmp_path):
    small, answer = trim(captured("compute"), tmp_path, marker="Indirect")
    assert (answer["counts"]["dispatches"], names(small, "image")) == (1, set())
    gained = F + F * (F + 1) // 2
    assert small.buffer("Counters") == [i + gained + (100 * F if i < 16 else 0) for i in range(64)]


@pytest.mark.parametrize("name", ["addresses", "bindless", "conditional", "push_descriptors", "ray_query"])
def test_any_steps_of_a_feature(featured, tmp_path, name):
    capture, steps = featured(name), [marker for marker, *_ in features.columns(F)[name]]
    first, last = sorted(random.Random(name).sample(range(1, len(steps)), 2))
    small, _ = trim(capture, tmp_path, start=capture.ids(steps[first])[-1], end=capture.ids(steps[last])[-1])
    assert small.ids(steps[first - 1]) == []
    np.testing.assert_array_equal(small.picture(resource="Target"), features.target_after(name, F, last + 1))


@pytest.mark.parametrize(
    ("name", "pixel", "flags", "kept", "value"),
    [
        ("steps", "4,4", {}, [], CLEAR),
        # Hidden covers it too, but fails the depth test. Those before Front wrote the depth that it passed.
        ("steps", "36,36", {}, ["Back", "Middle", "Front"], FRONT),
        ("steps", "44,44", {"marker": "Middle"}, ["Middle"], MIDDLE),
        ("subpasses", "20,4", {"resource": "Lit"}, ["First", "Swap"], (0, 50, 100 + F)),
        ("subpasses", "4,60", {"resource": "Lit"}, ["Overlay"], (200, 200, F)),
        # Each pass copies the one before, and Pass 2 draws this dot.
        ("many", "40,1", {"resource": "Ping"}, [f"Pass {n}" for n in (0, 1, 2, 2, 3, 4, 5)], (F, 6, 1)),
    ],
)
def test_a_pixel_keeps_the_draws_that_it_depends_on(captured, tmp_path, name, pixel, flags, kept, value):
    small, answer = trim(captured(name), tmp_path, pixel=pixel, **flags)
    assert answer["precision"] == "texels"
    assert draws(small) == last_names(one for one in answer["kept"] if one["kind"] == "draw") == kept
    spot = answer["pixel"]
    assert small.pixel(*spot["at"], event=spot["trimmed_event"], resource=spot["resource"]["id"]) == color(*value)
    assert small.pixel(*spot["at"]) == spot["value"] == color(*value)
    is_half = len(kept) > 1 and 2 * len(kept) >= answer["original"]["counts"]["draws"]
    assert any("draws remain" in note for note in answer["notes"]) == is_half


def test_a_pixel_is_followed_through_samples_and_says_why(captured, tmp_path):
    small = Capture(tmp_path / "small.gpuwhy")
    said = gpuwhy("trim", captured("msaa").path, "-o", small.path, "--pixel", "8,8", "--resource", "Resolved").stdout
    assert "Pixel 8,8 is the same in both" in said
    assert "it resolves to" in said
    assert draws(small) == [f"Sample {s}" for s in range(4)]
    assert small.pixel(8, 8, resource="Resolved") == color(10 * (F + 1), 0, 0)
    assert_sound(small)


def test_a_replaced_shader_is_kept(faulty, tmp_path):
    source = write(tmp_path, "new.frag", GLSL)
    small, _ = trim(faulty("prints"), tmp_path, marker="Silent", replace=f"flat.frag={source}")
    assert small.pixel(5, 5) == BLUE


def test_call_stacks_follow_their_events(tmp_path):
    whole = Capture(tmp_path / "stacks.gpuwhy")
    gpuwhy("capture", "-o", whole.path, "--callstacks", "--submit", 2, "--submits", 2, "--", SCENES_PROGRAM, "stacks")
    fill = whole.ids("vkCmdFillBuffer")[-1]
    small, _ = trim(whole, tmp_path, event=fill)
    [kept] = small.ids("vkCmdFillBuffer")
    assert small.ask("event", kept)["callstack"] == whole.ask("event", fill)["callstack"] != []


def test_the_draw_that_hung_is_cut_out_without_being_run(tmp_path):
    whole, small = Capture(tmp_path / "hang.gpuwhy"), Capture(tmp_path / "small.gpuwhy")
    crashes.watch(whole.path, "loop Rock", "--capture-from", 2, status=crashes.HUNG, timeout=3)
    answer = whole.ask("trim", output=small.path, marker="Rock")
    assert answer["verified"] is None
    assert any("not replayed" in note for note in answer["notes"])
    assert draws(small) == ["Rock"]


def test_names_stay_text_and_choose_no_path(captured, tmp_path):
    folder = tmp_path / "a/b"
    folder.mkdir(parents=True)
    path = shutil.copy(captured("steps").path, folder / "in.gpuwhy")
    name = "../../x'); DROP TABLE objects; -- {} %s\x1b[2J"
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE objects SET name = ?", (name,))
    said = gpuwhy("trim", path, "-o", "out.gpuwhy", "--pixel", "12,12", cwd=folder).stdout
    assert "DROP TABLE" in said
    assert "\x1b" not in said
    assert sorted(one.name for one in tmp_path.rglob("*")) == ["a", "b", "in.gpuwhy", "out.gpuwhy"]
    assert names(Capture(folder / "out.gpuwhy"), "image") == {name}


class TestNothingIsOverwritten:
    @pytest.fixture
    def refused(self, tmp_path):
        output = write(tmp_path, "mine.gpuwhy", "mine")
        yield lambda path, *flags: refusal("trim", path, "-o", output, *flags)
        assert (os.listdir(tmp_path), output.read_text()) == (["mine.gpuwhy"], "mine")

    def test_by_a_bad_choice(self, refused, captured):
        steps = captured("steps")
        line = functools.partial(refused, steps.path)
        back, front = draw_under(steps, "Back"), draw_under(steps, "Front")
        assert "nothing says what to keep" in line()
        assert "reversed" in line("--start", front, "--end", back)
        assert "reversed" in line("--pixel", "1,1", "--start", front, "--marker", "Back")
        assert "is empty" in line("--start", back - 1, "--end", back - 1)
        assert "is empty" in line("--marker", "Finish")
        assert "9999" in line("--end", 9999)
        assert "Nothing" in line("--marker", "Nothing")
        assert "77" in line("--frame", 77)
        assert "--marker" in line("--start", back, "--marker", "Front")
        assert "add --pixel" in line("--marker", "Front", "--depth")
        assert "outside" in line("--pixel", "64,0")
        assert "writes that pixel" in line("--pixel", "4,4", "--start", back)

    def test_by_another_kind_of_file(self, refused, monkeypatch, tmp_path_factory):
        page = tmp_path_factory.mktemp("page") / "frame.wgpuc"
        monkeypatch.setenv("XDG_CACHE_HOME", str(page.parent))
        page.write_bytes(wgpuc.as_wgpuc(wgpuc.frame()))
        assert "WebGPU" in refused(page, "--start", 1)
        listed = write(
            page.parent, "events.csv", exports.pixtool_text(exports.table_of(exports.rows_of(exports.unreal())))
        )
        assert "PIX event list" in refused(listed, "--start", 1)

    def test_when_the_output_is_the_input_or_a_folder(self, captured, tmp_path):
        path = shutil.copy(captured("steps").path, tmp_path / "in.gpuwhy")
        (tmp_path / "link").symlink_to(path)
        assert "is an input" in refusal("trim", path, "-o", tmp_path / "link", "--frame", F)
        assert "folder" in refusal("trim", path, "-o", tmp_path, "--frame", F)
        assert "cannot write" in refusal("trim", path, "-o", tmp_path / "missing/out.gpuwhy", "--frame", F)
        assert sorted(os.listdir(tmp_path)) == ["in.gpuwhy", "link"]
        assert path.read_bytes() == captured("steps").path.read_bytes()

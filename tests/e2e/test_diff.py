"""`diff`. The comment that opens tests/changes/main.cpp gives the scene, to which each word makes one change."""

import functools
import os
import shutil
from pathlib import Path

import exports
import numpy as np
import pytest
import sources
import wgpuc
from harness import BUILD, ROOT, Capture, F, color, gpuwhy, gpuwhy_json, refusal
from PIL import Image
from test_mcp import ask, converse

cache = exports.cache

SAMPLES = Path(os.environ.get("GPUWHY_SHARED", ROOT.parent / "shared")) / "samples/wgpuc"
SIGN_PIXELS = 32 * 32


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    @functools.cache
    def capture(*words, frame=2):
        path = tmp_path_factory.mktemp("changes") / "changes.gpuwhy"
        gpuwhy("capture", "-o", path, "--frame", frame, "--", BUILD / "tests/changes/changes", *words)
        return Capture(path)

    return capture


def diff(a, b, *flags, status=1):
    return gpuwhy_json("diff", a.path, b.path, "--no-timing", *flags, status=status)


def named(causes):
    return [(cause["kind"], cause["name"]) for cause in causes]


def test_other_handles_garbage_swapchain_images_and_order_are_no_difference(changed):
    answer = diff(changed(), changed("shuffled", frame=3), status=0)
    assert (answer["same"], answer["first_divergence"], answer["pixels"]["changed"]) == (True, None, 0)
    assert answer["added_passes"] + answer["removed_passes"] + answer["changed_passes"] + answer["notes"] == []


def test_a_uniform_is_named_with_its_values_and_garbage_is_set_aside(changed, tmp_path):
    picture = tmp_path / "changes.png"
    answer = diff(changed(), changed("uniform", "shuffled"), "-o", picture)
    assert answer["pixels"]["changed"] == SIGN_PIXELS
    assert answer["pixels"]["box"] == {"x": 16, "y": 32, "width": 32, "height": 32}
    found = answer["first_divergence"]
    assert (found["path"], found["name"]) == ("Scene/Sign", "vkCmdDraw")
    assert found["event"] == changed().ask("state", marker="Sign")["event"]
    assert [(one["name"], one["a"], one["b"]) for one in found["causes"]] == [("tint", [1] * 4, [1, 0.25, 1, 1])]
    assert {"spare", "levels"} == {one["name"] for one in found["other_differences"]}
    assert found["output"]["count"] == SIGN_PIXELS
    assert found["output"]["a"]["value"] == changed().pixel(*found["output"]["pixel"], marker="Sign")

    shown = np.asarray(Image.open(picture).convert("RGB"))
    expected = np.zeros((64, 64), bool)
    expected[32:, 16:48] = True
    assert ((shown[..., 0] != shown[..., 2]) == expected).all()


@pytest.mark.parametrize(
    ("word", "path", "cause", "values"),
    [
        ("push", "Scene/Tiles", ("push_constant", "color"), [color(165, 100, 0), color(165, 100, 255)]),
        ("post", "Post", ("push_constant", "color"), [[0, 0, 0, 0], color(51, 0, 0, 0)]),
        ("level", "Levels", ("push_constant", "level"), [1, 0.5]),
        ("clear", "Scene", ("clear", "clear value"), [color(10, 10, 10), color(10, 10, 51)]),
        ("load", "Scene", ("clear", "load operation"), ["cleared", "not cleared"]),
        ("blend", "Scene/Sign", ("state", "blend"), [[False], [True]]),
        ("count", "Scene/Sign", ("argument", "vertexCount"), [6, 3]),
        ("vertex", "Scene/Sign", ("vertices", "position"), [[0.5, 1, 0], [0.25, 1, 0]]),
        ("sampler", "Scene/Sign", ("sampler", "paint.magFilter"), ["VK_FILTER_NEAREST", "VK_FILTER_LINEAR"]),
        (
            "shader",
            "Scene/Sign",
            ("shader", "fragment shader"),
            [f"result = texture(paint, uv) * material.tint * levels[3]{end};" for end in ("", " * 0.5")],
        ),
    ],
)
def test_the_first_event_and_its_cause(changed, word, path, cause, values):
    found = diff(changed("tidy"), changed("tidy", word))["first_divergence"]
    assert (found["path"], named(found["causes"])[0]) == (path, cause)
    assert [found["causes"][0][side] for side in "ab"] == values
    if word not in ("blend", "sampler", "level"):
        assert (len(found["causes"]), found["certainty"]) == (1, "confirmed")


def test_a_texture_is_named_with_the_texel(changed):
    [cause] = diff(changed(), changed("texture"))["first_divergence"]["causes"]
    assert (cause["kind"], cause["name"], cause["count"], cause["pixel"]) == ("texture", "paint", 1, [0, 1])
    assert (cause["a"]["resource"]["name"], cause["b"]["value"]) == ("Paint", [0, 0, 0, 1])


def tile(capture, number):
    return capture.events(kind="draw", marker="Tiles")[number]["id"]


def test_a_missing_draw_is_told_from_its_like_neighbours(changed):
    for first, second, kind in ((), ("missing",), "removed"), (("missing",), (), "added"):
        answer = diff(changed(*first), changed(*second))
        found = answer["first_divergence"]
        assert (found["event"], named(found["causes"])) == (tile(changed(), 5), [(kind, "draw")])
        assert found["b" if kind == "removed" else "a"] is None
        assert [(one["b"]["name"], one[kind]) for one in answer["changed_passes"]] == [("Scene", 1)]


def test_a_culled_draw_neither_fails_nor_takes_the_blame(changed):
    assert diff(changed(), changed("culled"), status=0)["changed_passes"][0]["removed"] == 1
    found = diff(changed(), changed("culled", "push"))["first_divergence"]
    assert (found["a"]["event"], found["b"]["event"]) == (tile(changed(), 11), tile(changed("culled", "push"), 10))
    assert named(found["causes"]) == [("push_constant", "color")]


def test_a_change_is_found_among_draws_in_another_order(changed):
    other = changed("push", "shuffled")
    found = diff(changed(), other)["first_divergence"]
    assert (found["a"]["event"], found["b"]["event"]) == (tile(changed(), 11), tile(other, 13))
    assert (named(found["causes"]), found["output"]["count"]) == ([("push_constant", "color")], 64)


def test_draws_that_changed_places(changed):
    pair = changed("tidy", "over"), changed("tidy", "under")
    answer = diff(*pair)
    found = answer["first_divergence"]
    assert (answer["pixels"]["changed"], found["a"]["path"], found["b"]["path"]) == (16, "Scene/Badge", "Scene/Badge")
    signs = [one.ask("state", marker="Sign")["event"] for one in pair]
    assert [(one["kind"], one["a"], one["b"]) for one in found["causes"]] == [
        ("order", f"after event {signs[0]}", f"before event {signs[1]}")
    ]


def test_passes_in_another_order_are_no_difference(changed):
    answer = diff(changed(), changed("early"), status=0)
    assert (answer["complete"], answer["notes"]) == (True, ["some passes run in another order"])


def test_a_missing_pass_is_told_from_its_look_alikes(changed):
    answer = diff(changed(), changed("unlit"))
    first = changed().events(kind="draw", marker="Shadow")[0]["id"]
    [removed] = answer["removed_passes"]
    assert (answer["first_divergence"], removed["name"], removed["event"] < first) == (None, "Shadow", True)


def test_a_target_that_one_discards_is_not_called_compared(changed):
    answer = diff(changed(), changed("discard"), status=0)
    assert not answer["complete"]
    assert "discards a target in B alone" in answer["notes"][0]


@pytest.mark.parametrize(("name", "pixels"), [("Glow", 6), ("Overlay", 4)])
def test_a_pass_that_only_one_has(changed, name, pixels):
    more = changed(name.lower())
    for pair, kind in ((changed(), more), "added"), ((more, changed()), "removed"):
        answer = diff(*pair)
        assert ([one["name"] for one in answer[f"{kind}_passes"]], answer["pixels"]["changed"]) == ([name], pixels)
        found = answer["first_divergence"]
        assert (found["event"], named(found["causes"])) == (more.ask("state", marker=name)["event"], [(kind, "pass")])


def test_work_on_what_differed_before_the_frame(captured):
    answer = diff(captured("compute"), captured("compute", first=F + 1))
    found = answer["first_divergence"]
    assert (answer["pixels"], found["path"], found["causes"][0]["kind"]) == (None, "Add one", "contents")
    assert (found["causes"][0]["count"], found["causes"][0]["a"]["resource"]["name"]) == (64, "Counters")


@pytest.mark.parametrize("name", ["msaa", "subpasses", "dynamic", "textures"])
def test_a_scene_equals_itself_and_not_its_next_frame(captured, name):
    both = captured(name, count=2)
    assert gpuwhy_json("diff", both.path, captured(name).path, "--frames", f"{F},{F}", "--no-timing")["same"]
    answer = gpuwhy_json("diff", both.path, "--frames", f"{F},{F + 1}", "--no-timing", status=1)
    assert answer["pixels"]["changed"] == (both.picture(frame=F) != both.picture(frame=F + 1)).any(axis=2).sum()
    assert answer["first_divergence"]["causes"]


def test_comparing_leaves_later_answers_as_they_were(changed):
    capture = changed("post")
    before = capture.pixel(0, 0, event=capture.ask("state", marker="Post")["event"] - 1)
    diff(changed(), capture)
    assert capture.pixel(0, 0, event=capture.ask("state", marker="Post")["event"] - 1) == before


def test_a_working_draw_beside_a_broken_one(changed):
    capture = changed()
    answer = gpuwhy_json("diff", capture.path, "--events", f"{tile(capture, 0)},{tile(capture, 1)}", status=1)
    assert named(answer["differences"]) == [("push_constant", "area"), ("push_constant", "color")]
    assert answer["differences"][0]["b"] == [8, 0, 8, 8]
    assert gpuwhy_json("diff", capture.path, "--events", f"{tile(capture, 0)},{tile(capture, 0)}")["same"]

    sign = capture.ask("state", marker="Sign")["event"]
    answer = gpuwhy_json("diff", capture.path, "--events", f"{tile(capture, 0)},{sign}", status=1)
    assert {("shader", "vertex shader"), ("state", "pipeline"), ("binding", "paint")} <= {*named(answer["differences"])}


def test_text_names_the_draw_and_both_values(changed):
    text = gpuwhy("diff", changed().path, changed("uniform").path, status=1).stdout
    for part in ("1024 of 4096 pixels differ", "vkCmdDraw in Scene/Sign", "uniform: tint", "B  [1, 0.25, 1, 1]"):
        assert part in text


def test_without_a_device_the_programs_pictures_are_compared(changed, monkeypatch):
    pair = changed(), changed("overlay")
    monkeypatch.setenv("VK_DRIVER_FILES", "/nowhere.json")
    answer = diff(*pair, "--no-replay")
    assert (answer["replayed"], answer["pixels"]["changed"], len(answer["added_passes"])) == (False, 4, 1)


def test_replays_that_agree_do_not_hide_programs_that_did_not(changed, tmp_path):
    other = tmp_path / "other.gpuwhy"
    shutil.copy(changed("uniform").path, other)
    script = f"""ATTACH '{other}' AS other;
        UPDATE chunks SET data = (SELECT data FROM other.chunks JOIN other.replay_data r ON bulk = chunks.id
            WHERE role = 'produced') WHERE id = (SELECT bulk FROM replay_data WHERE role = 'produced')"""
    answer = diff(changed(), sources.altered(changed(), tmp_path, script))
    assert answer["first_divergence"] is None
    assert f"own pictures differ in {SIGN_PIXELS} pixels" in answer["notes"][0]


def test_unrelated_captures(changed, captured, tmp_path):
    pix = tmp_path / "events.csv"
    pix.write_text(exports.pixtool_text(exports.table_of(exports.rows_of(exports.unreal()))))
    for other in captured("demo"), captured("steps"), Capture(pix):
        answer = diff(changed(), other)
        assert (answer["related"], answer["first_divergence"], answer["added_passes"]) == (False, None, [])
    assert "unrelated" in gpuwhy("diff", changed().path, pix, status=1).stdout
    assert diff(changed(), captured("steps"), "--anyway")["removed_passes"]


def test_pix_exports_differ_in_passes_and_in_times_beyond_noise(tmp_path):
    def export(name, **times):
        passes = [exports.marker(one, exports.draw(ns)) for one, ns in times.items()]
        path = tmp_path / f"{name}.csv"
        path.write_text(exports.pixtool_text(exports.table_of(exports.rows_of([exports.scene(*passes)]))))
        return path

    before = export("before", Shadows=2_000_000, Base=5_000_000, Fog=1_000_000, Tiny=1_000)
    assert gpuwhy_json("diff", before, export("noisy", Shadows=2_050_000, Base=4_900_000, Fog=990_000, Tiny=3_000))[
        "same"
    ]
    after = export("after", Shadows=3_500_000, Base=5_100_000, Bloom=700_000, Tiny=3_000)
    answer = gpuwhy_json("diff", before, after, status=1)
    assert [[one["name"] for one in answer[f"{how}_passes"]] for how in ("added", "removed")] == [["Bloom"], ["Fog"]]
    assert [(one["b"]["name"], one["change_ms"]) for one in answer["timing"]["changes"]] == [("Shadows", 1.5)]
    assert (answer["replayed"], answer["pixels"]) == (False, None)


def test_o3de_exports_differ_in_times(tmp_path):
    for name, ns in ("a", 1_000_000), ("b", 4_000_000):
        (tmp_path / f"{name}.json").write_text(exports.timestamps_text([("Depth", 500_000), ("Forward", ns)]))
    [change] = gpuwhy_json("diff", tmp_path / "a.json", tmp_path / "b.json", status=1)["timing"]["changes"]
    assert (change["a"]["name"], change["change_ms"]) == ("Forward", 3)


def test_webgpu_files(tmp_path):
    files = [tmp_path / f"{name}.wgpuc" for name in "ab"]
    document = wgpuc.frame()
    files[0].write_bytes(wgpuc.as_wgpuc(document))
    document["commands"][5]["bufferData"][0]["bytes"] = wgpuc.floats(255, 128, 255, 255)
    files[1].write_bytes(wgpuc.as_wgpuc(document))
    assert diff(Capture(files[0]), Capture(files[0]), status=0)["pixels"]["changed"] == 0
    answer = diff(*map(Capture, files))
    found = answer["first_divergence"]
    assert (answer["pixels"]["changed"], found["event"], found["name"]) == (128, wgpuc.DRAW, "draw")
    assert [(one["name"], one["b"]) for one in found["causes"]] == [("color", [255, 128, 255, 255])]


def test_replays_of_zeros_do_not_make_two_pages_the_same():
    if not SAMPLES.is_dir():
        pytest.skip(f"{SAMPLES} is missing; name the folder that holds samples/ in GPUWHY_SHARED")
    pair = [Capture(SAMPLES / f"three_{name}.wgpuc") for name in ("2000_draws", "shadow_msaa")]
    answer = diff(*pair)
    assert not answer["complete"]
    assert "own pictures differ" in answer["notes"][0]


def test_over_mcp(changed):
    async def talk(session):
        second = await ask(session, "load_capture_file", path=str(changed("uniform").path))
        arguments = {"captureId": "cap-1", "other": second["captureId"], "no_timing": True}
        result = await session.call_tool("compare_captures", arguments)
        assert [part.type for part in result.content] == ["text", "image"]
        assert result.structuredContent["first_divergence"]["causes"][0]["name"] == "tint"
        draws = await ask(session, "diff_draws", captureId="cap-1", cmdA=tile(changed(), 0), cmdB=tile(changed(), 1))
        assert draws["differences"][0]["name"] == "area"

    converse(talk, changed())


def test_a_side_that_cannot_be_replayed_says_why(changed, tmp_path):
    damaged = sources.altered(changed("uniform"), tmp_path, "UPDATE replay_data SET payload = x'ff'")
    for pair in [(changed(), damaged), (damaged, changed())]:
        assert "damaged record" in refusal("diff", *(one.path for one in pair), "--no-timing")


def test_bad_input(changed, tmp_path):
    path = changed().path
    assert "second file" in refusal("diff", path)
    assert "two numbers" in refusal("diff", path, "--events", "4")
    assert "no event 9999" in refusal("diff", path, "--events", "4,9999")
    assert "frame 9 is not in B" in refusal("diff", path, "--frames", "2,9")
    assert "absent.gpuwhy" in refusal("diff", path, tmp_path / "absent.gpuwhy")
    kept = path.read_bytes()
    assert ".png" in refusal("diff", path, path, "-o", path)
    assert path.read_bytes() == kept

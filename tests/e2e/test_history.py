"""`history` lists what the opening comments of the scenes say that each pixel goes through."""

import functools
import hashlib
import subprocess

import pytest
import test_features_common as features
from disguise import disguised
from harness import BUILD, Capture, F, color, gpuwhy, refusal
from test_scenes_alone import VALIDATION

BACKGROUND = (5, 5, 5)


def red(value):
    return (value, 0, 0)


# For each marker of the scene `fates`: its pixel, then each fragment's result and the colour after it.
FATES = {
    "Overlap": ((1, 1), [("passed", red(10)), ("depth-failed", red(10)), ("passed", red(30))]),
    "Culled": ((9, 1), [("culled", BACKGROUND), ("passed", red(20))]),
    "Scissored": ((17, 1), [("scissored", BACKGROUND)]),
    "Late": ((25, 1), [("discarded", BACKGROUND), ("passed", red(20)), ("discarded", red(20))]),
    "Early": ((33, 1), [("discarded", BACKGROUND), ("depth-failed", BACKGROUND), ("depth-failed", BACKGROUND)]),
    "Written": ((41, 1), [("passed", red(10)), ("depth-failed", red(10))]),
    "Stencil": ((49, 1), [("passed", red(10)), ("stencil-failed", red(10)), ("stencil-failed", red(10))]),
    "Masked": ((57, 1), [("masked", BACKGROUND)]),
    "Counted": ((16, 8), [("passed", red(10)), ("passed", red(20))]),
}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    @functools.cache
    def capture(name):
        path = tmp_path_factory.mktemp(name) / f"{name}.gpuwhy"
        program = [BUILD / "tests/pixels/pixels", name, "--frames", "2"]
        done = gpuwhy("capture", "-o", path, "--frame", 1, "--", *program, status=None)
        if done.returncode != 0:
            alone = subprocess.run(program, capture_output=True, text=True, timeout=300)
            if alone.returncode == features.LACKS_FEATURE:
                pytest.skip(alone.stderr)
            pytest.fail(done.stderr)
        return Capture(path)

    return capture


@pytest.fixture(scope="module")
def feature(tmp_path_factory):
    return features.capturer(tmp_path_factory)


def history(capture, x, y, **flags):
    """The rows, which must have been verified and lead to the value."""
    answer = capture.ask("history", f"{x},{y}", **flags)
    assert (answer["verified"], answer["notes"]) == (True, [])
    rows = answer["fragments"]
    assert answer["value"] == (rows[-1]["after"] if rows else answer["initial"])
    return rows


def column(rows, *keys):
    return [row.get(keys[0]) if len(keys) == 1 else tuple(row.get(key) for key in keys) for row in rows]


def assert_fates(capture, marker):
    pixel, expected = FATES[marker]
    clear, *rows = history(capture, *pixel, resource="Target")
    assert (clear["kind"], clear["after"]) == ("clear", color(*BACKGROUND))
    assert column(rows, "path", "result", "after") == [(marker, result, color(*after)) for result, after in expected]
    assert [row["primitive"] // 2 for row in rows] == list(range(len(expected)))


@pytest.mark.parametrize("marker", FATES)
def test_the_first_test_that_fails_is_named(scene, marker):
    assert_fates(scene("fates"), marker)


def test_a_fragment_has_its_own_output_and_depth(scene):
    rows = history(scene("fates"), 1, 1, marker="Overlap")[1:]
    assert column(rows, "output") == [color(10, 0, 0), color(20, 0, 0), color(30, 0, 0)]
    assert column(rows, "depth") == pytest.approx([0.4, 0.45, 0.2])
    assert column(rows, "after_is", "wrote") == [("derived", True), ("derived", False), ("read", True)]
    assert column(history(scene("fates"), 41, 1, marker="Written")[1:], "depth") == pytest.approx([0.1, 0.8])
    assert column(history(scene("fates"), 9, 1, marker="Culled")[1:], "front_facing") == [False, True]


def test_a_scissor_drops_only_what_is_outside_it(scene):
    assert column(history(scene("fates"), 17, 5, marker="Scissored"), "result") == ["passed", "passed"]


@pytest.mark.parametrize(
    ("x", "aspect", "expected"),
    [
        (1, "depth", [(True, 0.5), (True, 0.4), (False, 0.4), (True, 0.2)]),
        (25, "depth", [(True, 0.5), (False, 0.5), (True, 0.3), (False, 0.3)]),
        (33, "depth", [(True, 0.5), (True, 0.1), (False, 0.1), (False, 0.1)]),
        (57, "depth", [(True, 0.5), (True, 0.25)]),
        (49, "stencil", [(True, 3), (True, 4), (False, 4), (False, 4)]),
    ],
)
def test_depth_and_stencil_have_histories(scene, x, aspect, expected):
    rows = history(scene("fates"), x, 1, **{aspect: True})
    assert [(row["wrote"], row["after"][0]) for row in rows] == [(w, pytest.approx(v, abs=1e-6)) for w, v in expected]


def test_depth_bounds(scene):
    capture = scene("bounds")
    assert column(history(capture, 1, 1, resource="Target")[1:], "path", "result") == [
        ("Outside", "depth-bounds-failed")
    ]
    assert column(history(capture, 9, 1, resource="Target")[1:], "result") == ["passed", "passed"]


def test_output_is_apart_from_the_blended_result(scene):
    rows = history(scene("fates"), 1, 9, resource="Target")[1:]
    assert column(rows, "output", "blended") == [(pytest.approx([200 / 255, 100 / 255, 0, 0.5]), True)] * 3
    assert [255 * row["after"][0] for row in rows] == pytest.approx([102.5, 151.25, 175.6], abs=1)


def test_more_fragments_than_a_stencil_could_count(scene):
    rows = history(scene("fates"), 9, 9, resource="Target")[1:]
    assert column(rows, "instance", "primitive") == [(i, 2 * sheet) for i in range(2) for sheet in range(800)]
    assert column(rows, "after") == [color(min(6 + n, 255), 5, 5) for n in range(1600)]
    page = scene("fates").ask("history", "9,9", resource="Target", offset=299, limit=1)
    assert (page["total"], column(page["fragments"], "fragment")) == (1601, [298])


def test_running_a_draw_again_leaves_its_atomics_and_query_as_they_were(scene):
    capture = scene("fates")
    for _ in range(2):
        rows = history(capture, 16, 8, marker="Counted")[1:]
        assert column(rows, "output") == [color(10, 0, 0), color(20, 0, 0)]
        assert capture.buffer("Counter", marker="Counted") == [2]
    history(capture, 16, 8, resource="Target")
    assert capture.buffer("Samples") == [2]


def test_a_clear_inside_a_pass(scene):
    rows = history(scene("fates"), 25, 9, resource="Target")
    assert column(rows, "kind") == ["clear", "fragment", "clear"]
    assert column(rows, "after") == [color(*BACKGROUND), color(10, 0, 0), color(0, 90, 0)]


def test_by_default_it_is_of_the_final_image(scene):
    capture = scene("fates")
    last = history(capture, 1, 1)[-1]
    assert (last["kind"], last["after"]) == ("blit", capture.pixel(1, 1))
    assert (last["source"]["resource"]["name"], last["source"]["pixel"]) == ("Target", [1, 1])


ALL = [0, 1, 2, 3]
SAMPLES = {
    1: [("No samples", "sample-masked", []), ("Two samples", "passed", [0, 2])],
    9: [("Shader mask", "sample-masked", []), ("Shader mask", "passed", [1, 2])],
    17: [("Clear", "alpha-to-coverage", []), ("Opaque", "passed", ALL)],
    25: [("Slope", "passed", [0, 2])],
    33: [("Prepass", "masked", ALL), ("Equal", "passed", ALL)],
    41: [("Each", "passed", [sample]) for sample in ALL],
}


@pytest.mark.parametrize("x", SAMPLES)
def test_samples(scene, x):
    rows = history(scene("samples"), x, 1, resource="Samples")
    assert column(rows[1:], "path", "result", "passed_samples") == SAMPLES[x]
    assert rows[-1]["after"] == scene("samples").pixel(x, 1, resource="Samples")


def test_one_sample(scene):
    capture = scene("samples")
    assert history(capture, 25, 1, resource="Samples", sample=1)[-1]["result"] == "depth-failed"
    assert history(capture, 25, 1, resource="Samples", sample=2)[-1]["after"] == color(10, 0, 0)
    rows = history(capture, 41, 1, resource="Samples", sample=2)[1:]
    assert column(rows, "fragment", "output") == [(2, color(10, 80, 0))]


def test_a_resolve_names_its_source(scene):
    last = history(scene("samples"), 41, 1, resource="Target")[-1]
    assert (last["kind"], last["source"]["resource"]["name"]) == ("resolve", "Samples")
    assert last["after"] == color(10, 60, 0)


@pytest.mark.parametrize(
    ("mip", "layer", "expected"),
    [(1, 1, [(0, color(231, 0, 0))]), (1, 2, [(1, color(231, 124, 0))]), (1, 0, []), (0, 1, [])],
)
def test_a_view_maps_mip_layer_and_format(scene, mip, layer, expected):
    clear, *rows = history(scene("writes"), 9, 9, resource="Array", mip=mip, layer=layer)
    assert clear["name"] == "vkCmdClearColorImage"
    assert column(rows, "instance", "after") == expected


@pytest.mark.parametrize(("x", "expected"), [(0, ["Store", "Again", "Corner"]), (1, ["Store", "Again"]), (5, [])])
def test_stores_are_listed_even_where_they_change_nothing(scene, x, expected):
    rows = [row for row in history(scene("writes"), x, 0, resource="Target") if row["kind"] == "storage"]
    assert column(rows, "path", "after") == [(marker, color(51, 102, 153)) for marker in expected]


@pytest.mark.parametrize(("x", "y", "kind", "source"), [(17, 3, "copy", [9, 11]), (33, 2, "blit", [11, 9])])
def test_copies_and_blits_name_their_texel(scene, x, y, kind, source):
    rows = history(scene("writes"), x, y, resource="Target")
    assert column(rows, "kind") == ["clear", kind]
    assert column([rows[1]["source"]], "pixel", "mip", "layer") == [(source, 1, 2)]


def test_subpasses(captured):
    rows = history(captured("subpasses"), 8, 60, resource="Lit")
    assert column(rows, "name")[0].startswith("vkCmdNextSubpass")
    assert column(rows[1:], "path", "output") == [
        ("Deferred/Light/Swap", color(3 + F, 2, 1)),
        ("Deferred/Light/Overlay", color(200, 200, F)),
    ]
    rows = history(captured("subpasses"), 8, 4, resource="Albedo")
    assert column(rows, "after") == [color(1, 2, 3 + F), color(100 + F, 50, 0), color(0, 60, 110 + F)]


def test_a_command_buffer_that_is_submitted_twice(captured):
    rows = history(captured("reuse"), 20, 9, resource="Total")
    total = F * (F + 1) // 2
    assert column(rows, "path", "after") == [("Add", color(total, 3 * F, 0)), ("Add", color(total, 3 * F + 3, 0))]
    assert [row["output"][:3] for row in rows] == [pytest.approx([F / 255, 0, 0]), pytest.approx([0, 3 / 255, 0])]


@pytest.mark.parametrize(
    ("x", "path", "expected"),
    [(1, "Split/Pieces", (60 + F, 70, 80)), (17, "Split/Pushed", (140 + F,) * 3), (49, "Inherited", (90, F, 0))],
)
def test_suspended_renderings_and_secondaries(captured, x, path, expected):
    rows = history(captured("dynamic"), x, 1, resource="Target")
    assert column(rows, "kind") == ["clear", "fragment"]
    assert (rows[1]["path"], rows[1]["output"]) == (path, color(*expected))


def test_the_host_writes_too(captured):
    assert column(history(captured("textures"), 1, 2, resource="Linear"), "kind", "after") == [
        ("host", color(150 + F, 0, 0))
    ]


def test_a_pass_of_many_draws(tmp_path):
    path = tmp_path / "many.gpuwhy"
    scene = [BUILD / "tests/scenes/scenes", "many", "--draws", "9000", "--passes", "1", "--megabytes", "2"]
    gpuwhy("capture", "-o", path, "--frame", 0, "--", *scene)
    capture = Capture(path)
    draws = [event["id"] for event in capture.events(kind="draw")]
    rows = [row for row in history(capture, 3, 2, event=draws[-1]) if row["kind"] == "fragment"]
    assert column(rows, "event") == [draws[0], *draws[1 + 2 * 64 + 3 :: 64 * 64]]


DRAWN = [
    "addresses",
    "conditional",
    "dynamic_state",
    "feedback",
    "libraries",
    "local_read",
    "mesh",
    "multi_draw",
    "shader_objects",
    "stages",
    "vertex_input",
]


def assert_columns(capture, name):
    """Each column's last write is by its own step, and leaves the colour that the scene gives."""
    steps = [(marker, filled) for marker, *colors in features.columns(F)[name] for filled in colors]
    for index, (marker, filled) in enumerate(steps):
        writes = [row for row in history(capture, 8 * index + 2, 9, resource="Target") if row["wrote"]]
        assert writes[-1]["after"] == color(*filled), marker
        if filled != (5, 5, 5 + F):
            assert writes[-1]["path"].split("/")[0] == marker


@pytest.mark.parametrize("name", [*DRAWN, "copies"])
def test_features(feature, name):
    assert_columns(feature(name), name)


def test_dynamic_state_decides(feature):
    capture = feature("dynamic_state")
    for index, (marker, result) in enumerate(
        [("Culled", "culled"), ("Depth", "depth-failed"), ("Stencil", "stencil-failed")], 1
    ):
        rows = history(capture, 8 * index + 2, 9, resource="Target")[1:]
        assert column(rows, "path", "result") == [("Scissored", "scissored"), (marker, "passed"), (marker, result)]


@pytest.mark.parametrize("kind", ["Dynamic", "Pass"])
def test_multiview(feature, kind):
    capture = feature("multiview")
    for view in (0, 2):
        assert history(capture, 40, 8, marker=f"{kind}/Top", layer=view)[-1]["output"] == color(100 + F, 0, 50 * view)
    assert "fragment" not in column(history(capture, 40, 8, marker=f"{kind}/Top", layer=1), "kind")


def test_an_engine_like_frame(captured):
    capture = captured("demo")
    results = set()
    for one in capture.ask("passes")["passes"]:
        width, height = one["width"], one["height"]
        for x, y in [(width // 2, height // 2), (width // 3, 2 * height // 3)]:
            results |= set(column(history(capture, x, y, event=one["last_draw"]), "result"))
    assert {"passed", "culled", "depth-failed"} <= results


def test_results_that_the_readback_contradicts_are_in_doubt(scene):
    # One of Racing's two pixels gets another number from the counter when it is drawn alone.
    answers = [scene("fates").ask("history", f"{x},8", marker="Racing") for x in (32, 33)]
    doubted = [answer for answer in answers if not answer["verified"]]
    assert doubted
    assert "in doubt" in doubted[0]["notes"][0]
    assert doubted[0]["fragments"][-1]["checked"] is False
    assert doubted[0]["fragments"][-1]["after"] == doubted[0]["value"]


@pytest.mark.parametrize("profile", [None, "cobalt"])
def test_our_own_calls_are_valid(scene, feature, monkeypatch, profile):
    fates, samples, writes = scene("fates"), scene("samples"), scene("writes")
    others = {name: feature(name) for name in ["libraries", "shader_objects", "stages", "multiview"] if not profile}
    for variable, value in (VALIDATION | (disguised(profile) if profile else {})).items():
        monkeypatch.setenv(variable, value)
    first = gpuwhy("history", fates.path, "1,1", "--resource", "Target")
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in first.stderr
    for marker in ["Overlap", "Early", "Stencil", "Counted"]:
        assert_fates(fates, marker)
    assert column(history(samples, 25, 1, resource="Samples")[1:], "passed_samples") == [[0, 2]]
    assert history(writes, 9, 9, resource="Array", mip=1, layer=2)[-1]["after"] == color(231, 124, 0)
    assert history(writes, 1, 1, resource="Target")[-1]["path"] == "Again"
    for name, capture in others.items():
        where = {"marker": "Pass/Top"} if name == "multiview" else {"resource": "Target"}
        assert history(capture, 18, 9, **where)[-1]["kind"] == "fragment"


def test_text(scene):
    lines = gpuwhy("history", scene("fates").path, "1,1", "--marker", "Overlap").stdout.splitlines()
    (failed,) = [line.split() for line in lines if "depth-failed" in line]
    assert failed[1:] == ["primitive", "2", "depth-failed", "0.45", "0.07843", "0", "0", "1", "Overlap"]
    assert lines[-1].startswith("Verified")


def test_bad_input(scene):
    path = scene("fates").path
    digest = hashlib.sha256(path.read_bytes()).digest()
    assert "outside" in refusal("history", path, "64,0")
    assert "not a pixel" in refusal("history", path, "3")
    assert "no marker" in refusal("history", path, "1,1", "--marker", "Nothing")
    assert "no sample" in refusal("history", path, "1,1", "--sample", 1)
    assert column(history(scene("fates"), 60, 60, marker="Overlap"), "kind") == ["clear"]
    assert hashlib.sha256(path.read_bytes()).digest() == digest


@pytest.mark.parametrize(
    ("name", "marker", "verdict"),
    [
        ("fates", "Masked", "masked"),
        ("bounds", "Outside", "depth-bounds-rejected"),
        ("samples", "No samples", "sample-masked"),
    ],
)
def test_explain_gives_a_whole_draw_the_fate_of_its_fragments(scene, name, marker, verdict):
    assert scene(name).ask("explain", marker=marker)["verdict"] == verdict

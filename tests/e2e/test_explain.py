"""`explain` and `nan` find each bug that is planted in tests/bugs."""

import pytest
from bugs import line, work
from disguise import disguised
from harness import gpuwhy, refusal
from test_scenes_alone import VALIDATION


def trail(answer):
    return [(step["path"], step["pixel"]) for step in answer["steps"] if step["path"]]


@pytest.mark.parametrize(
    ("variant", "shader"), [("glsl", "normals.frag"), ("non_semantic", "normals.frag"), ("hlsl", "normals.hlsl")]
)
def test_a_nan_three_passes_upstream(captured, variant, shader):
    capture = captured(f"spread_{variant}")
    # Of the nine texels that are blurred, only the last is a NaN.
    answer = capture.ask("explain", "47,15")
    assert trail(answer) == [
        ("Tonemap/Map", [47, 15]),
        ("Blur", [47, 15]),
        ("Light", [48, 16]),
        ("Normals/Dent", [15, 16]),
    ]
    expected = {"event": work(capture, "Dent"), "path": "Normals/Dent", "line": line(shader, "the division")}
    assert answer["origin"].items() >= (expected | {"kind": "not-finite", "certainty": "confirmed"}).items()
    assert all(step["matches_gpu"] for step in answer["steps"] if "stage" in step)

    first = capture.ask("nan")["first"]
    assert first.items() >= (expected | {"kind": "nan"}).items()
    assert first["pixel"][0] in range(8, 16)
    assert first["pixel"][1] in range(16, 24)


def test_a_stripped_shader_is_blamed_by_its_instruction(captured):
    first = captured("spread_stripped").ask("nan")["first"]
    assert (first["path"], first["line"]) == ("Normals/Dent", None)
    assert "OpFDiv" in first["instruction"]


def test_a_nan_that_fails_the_depth_test_is_not_written(captured):
    assert captured("spread_sound").ask("nan") == {"first": None, "left_over": [], "notes": []}


def test_nan_goes_on_after_an_event(captured):
    capture = captured("spread_glsl")
    # The frame before left the same NaNs in this image.
    answer = capture.ask("nan", after=work(capture, "Rock"))
    assert (answer["first"]["path"], answer["first"]["resource"]["name"]) == ("Light", "Lit")
    assert answer["origin"]["path"] == "Normals/Dent"
    assert capture.ask("nan", only="inf")["first"] is None


def test_a_nan_from_the_vertex_shader_in_a_target_of_8_bits(captured):
    capture = captured("meshes")
    expected = {"path": "Pointless", "stage": "vertex", "vertex": 1, "line": line("mesh.vert", "the division")}
    assert capture.ask("nan")["first"].items() >= expected.items()
    assert capture.ask("explain", "49,17")["origin"].items() >= expected.items()


def test_an_infinity_in_a_buffer(captured):
    capture = captured("threads")
    expected = {
        "path": "Forces",
        "thread": [37, 0, 0],
        "offset": 37 * 8 + 4,
        "line": line("forces.comp", "the division"),
    }
    assert capture.ask("nan")["first"].items() >= (expected | {"kind": "inf"}).items()
    assert capture.ask("explain", "37,9")["origin"].items() >= expected.items()
    # Each particle's integer has the bits of a NaN.
    assert capture.ask("nan", only="nan")["first"] is None


def test_a_plain_value_is_followed_through_a_buffer(captured):
    answer = captured("threads").ask("explain", "35,9")
    assert [step["path"] for step in answer["steps"] if step["path"]] == ["Glow", "Forces"]
    assert (answer["origin"]["thread"], answer["origin"]["kind"]) == ([35, 0, 0], "computed")


def test_inputs_are_ranked_by_their_effect(captured):
    answer = captured("spread_sound").ask("explain", "35,30")
    assert trail(answer) == [
        ("Tonemap/Map", [35, 30]),
        ("Blur", [35, 30]),
        ("Light", [35, 30]),
        ("Normals/Rock", [28, 30]),
    ]
    assert answer["origin"].items() >= {"line": line("normals.frag", "the output"), "certainty": "heuristic"}.items()
    inputs = {one["name"]: one for one in next(step for step in answer["steps"] if step["path"])["inputs"]}
    # Blurred is 0.3, 0, 0.4; haze gives 0.04; the tint is white.
    assert {name: one["effect"] for name, one in inputs.items()} == pytest.approx(
        {"blurred": 0.4 + 1 / 16, "tint": 0.44, "haze": 0.04}, abs=1e-3
    )
    assert [name for name, one in inputs.items() if one["followed"]] == ["blurred"]


def test_blending_follows_the_larger_part(captured):
    capture = captured("spread_sound")
    assert [path for path, _ in trail(capture.ask("explain", "28,30"))][:2] == ["Tonemap/Glint", "Tonemap/Map"]
    assert trail(capture.ask("explain", "3,3")) == [("Tonemap/Badge", [3, 3])]


def test_any_image_at_any_event(captured):
    capture = captured("spread_sound")
    assert trail(capture.ask("explain", "5,5", marker="Blur"))[-1] == ("Normals/Floor", [58, 5])
    assert capture.ask("explain", "5,5", resource="Haze")["origin"]["kind"] == "clear"
    assert capture.ask("explain", "30,30", marker="Rock", depth=True)["origin"]["kind"] == "geometry"
    untouched = capture.ask("explain", "5,5", resource="Tint")
    assert (untouched["steps"], untouched["origin"]["kind"]) == ([], "initial")


def test_an_unbound_texture(captured):
    origin = captured("meshes").ask("explain", "33,17")["origin"]
    assert origin.items() >= {"path": "Untextured", "kind": "unbound", "line": line("mesh.frag", "the sample")}.items()
    assert "set 0, binding 0" in origin["why"]


@pytest.mark.parametrize(
    ("marker", "verdict", "words", "by", "place"),
    [
        ("Fine", "visible", "changes 28 pixels", None, None),
        ("Reversed", "culled", "wind clockwise", None, None),
        ("Away", "off-screen", "from 100,0 to 108,8", None, ("mesh.vert", "the position")),
        ("Behind", "depth-rejected", "holds 0.25 and this draw has 0.5", "Wall", None),
        ("Faint", "discarded", "drops all 28", None, ("mesh.frag", "the discard")),
        ("Covered", "overwritten", "28 pixels", "Cover", None),
        ("Stride", "degenerate", "no area", None, ("mesh.vert", "the position")),
        ("Dim", "unchanged", "blending", None, None),
        ("Cut", "scissored", "4x4 at 0,0", None, None),
        ("None", "empty", "no primitive", None, None),
    ],
)
def test_why_a_mesh_is_missing(captured, marker, verdict, words, by, place):
    capture = captured("meshes")
    answer = capture.ask("explain", event=work(capture, marker))
    assert (answer["verdict"], answer["path"]) == (verdict, marker)
    assert words in answer["why"]
    assert (answer["by"] or {}).get("path") == by
    assert answer["line"] == (place and line(*place))


def test_a_draw_is_visible_over_the_same_picture_that_the_last_frame_left(captured):
    capture = captured("spread_sound")
    assert [capture.ask("explain", event=work(capture, name))["verdict"] for name in ("Floor", "Blur")] == [
        "visible"
    ] * 2


def test_text(captured):
    path = captured("spread_glsl").path
    division = f"in Normals/Dent, normals.frag:{line('normals.frag', 'the division')}: the shader makes a NaN"
    assert division in gpuwhy("explain", path, "50,20").stdout
    assert division in gpuwhy("nan", path).stdout
    assert gpuwhy("explain", path, "--marker", "Hidden").stdout.startswith("depth-rejected: all 64 samples")


@pytest.mark.parametrize(
    ("words", "cause"),
    [("64,3", "is outside"), ("3", "is not a pixel"), ("", "nothing to explain"), ("--marker Light", "is no draw")],
)
def test_bad_input(captured, words, cause):
    assert cause in refusal("explain", captured("spread_glsl").path, *words.split())


@pytest.mark.parametrize("validated", [False, True], ids=["disguise", "valid_vulkan"])
def test_on_a_strict_device(captured, monkeypatch, validated):
    """The disguise poisons what is undefined, and the harness fails at any message of the validation layer."""
    spread, meshes = captured("spread_glsl"), captured("meshes")
    for name, value in (VALIDATION if validated else disguised("amber")).items():
        monkeypatch.setenv(name, value)
    assert spread.ask("nan")["first"]["path"] == "Normals/Dent"
    assert spread.ask("explain", "50,20")["origin"]["path"] == "Normals/Dent"
    assert meshes.ask("explain", marker="Behind")["verdict"] == "depth-rejected"
    assert meshes.ask("mesh", marker="Fine")["total"] == 3
    assert meshes.ask("debug", marker="Fine", vertex=1)["matches_gpu"] is True


def with_tonemap(captured, tmp_path, body):
    source = tmp_path / "new.frag"
    source.write_text(
        """#version 450
        layout(binding = 1) uniform sampler2D blurred;
        layout(binding = 2) uniform sampler2D tint;
        layout(location = 0) out vec4 shown;
        float sum(sampler2D image) { return dot(texture(image, gl_FragCoord.xy / 64.0).rgb, vec3(1)); }
        void main() {"""
        + body
        + "}"
    )
    return captured("spread_sound").ask("explain", "47,15", replace=f"tonemap.frag={source}")


def test_inputs_that_each_saturate_a_pixel_are_followed(captured, tmp_path):
    answer = with_tonemap(captured, tmp_path, "shown = vec4(min(100 * sum(blurred) + 100 * sum(tint), 1));")
    assert trail(answer)[:2] == [("Tonemap/Map", [47, 15]), ("Blur", [47, 15])]


def test_a_pixel_that_nothing_wrote_names_the_fragment_that_was_dropped(captured, tmp_path):
    origin = with_tonemap(captured, tmp_path, "if (sum(tint) > 0) discard; shown = vec4(1);")["origin"]
    assert origin["kind"] == "undefined"
    assert [(one["path"], one["fate"]) for one in origin["dropped"]] == [("Tonemap/Map", "discarded")]


def test_a_variable_that_is_never_set_is_named(captured, tmp_path):
    steps = with_tonemap(captured, tmp_path, "float unset; shown = vec4(unset);")["steps"]
    (step,) = [one for one in steps if one["path"] == "Tonemap/Map"]
    assert [one["text"] for one in step["caveats"]] == ["`unset` is read before it is written"]

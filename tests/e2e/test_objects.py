"""Objects, their names, and the shaders that they hold."""

import json

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("scene", "kind", "names"),
    [
        ("steps", "image", {"Depth"}),
        ("steps", "image_view", {"Depth view"}),
        ("steps", "buffer", {"Palette", "Frame number"}),
        ("steps", "shader_module", {"rect.vert", "palette.frag"}),
        ("steps", "pipeline", {"Rectangles"}),
        ("textures", "image", {"Mips", "Layers", "Cube", "Volume", "Half", "Integers", "Special", "Blocks", "Linear"}),
        ("reuse", "image", {"Total", "Transient image"}),
        ("reuse", "shader_module", {"rect.vert", "palette.frag"}),
        ("debug_marker", "image", {"Marked target"}),
        ("demo", "image", {"Shadow map", "HDR color", "Bloom 5"}),
    ],
)
def test_named_objects(captured, scene, kind, names):
    objects = captured(scene).ask("objects", type=kind)["objects"]
    assert {one["type"] for one in objects} == {kind}
    assert names <= {one["name"] for one in objects}


def test_object_by_name_or_id(captured):
    capture = captured("textures")
    [half] = [one for one in capture.ask("objects")["objects"] if one["name"] == "Half"]
    description = capture.ask("object", "Half")["description"]
    assert "R16G16B16A16_SFLOAT" in json.dumps(description).upper()
    assert capture.ask("object", half["id"])["description"] == description
    assert capture.pixel(3, 0, resource=half["id"]) == [1.75, -2, 1024, 0.5]


def assert_made_from(shader, source):
    path = ROOT / source
    assert shader["entry_point"] == "main"
    assert "OpEntryPoint" in shader["disassembly"]
    # The compiler puts a few lines of its own before the text.
    assert any(one["name"].endswith(path.name) and path.read_text() in one["text"] for one in shader["sources"])


@pytest.mark.parametrize(
    ("scene", "marker", "stage", "source"),
    [
        ("steps", "Back", "vertex", "tests/scenes/shaders/rect.vert"),
        ("steps", "Back", "fragment", "tests/scenes/shaders/palette.frag"),
        ("subpasses", "Swap", "fragment", "tests/scenes/shaders/swap.frag"),
        ("subpasses", "Overlay", "fragment", "tests/scenes/shaders/flat.frag"),
        ("dynamic", "Inherited", "fragment", "tests/scenes/shaders/flat.frag"),
        ("reuse", "Add", "fragment", "tests/scenes/shaders/palette.frag"),
        ("compute", "Paint", "compute", "tests/scenes/shaders/paint.comp"),
        ("demo", "Lighting/Floor", "fragment", "demo/shaders/lighting.frag"),
        ("demo", "Lighting/Floor", "fragment", "demo/shaders/scene.glsl"),
    ],
)
def test_shader_of_a_marker(captured, scene, marker, stage, source):
    [shader] = captured(scene).ask("shader", marker=marker, stage=stage)["shaders"]
    assert shader["stage"] == stage
    assert_made_from(shader, source)


def test_shaders_of_an_event(captured):
    capture = captured("steps")
    shaders = capture.ask("shader", event=capture.ids("vkCmdDraw")[0])["shaders"]
    assert [shader["stage"] for shader in shaders] == ["vertex", "fragment"]


def test_shader_by_name(captured):
    [shader] = captured("steps").ask("shader", "palette.frag")["shaders"]
    assert_made_from(shader, "tests/scenes/shaders/palette.frag")

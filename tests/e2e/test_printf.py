"""What shaders print, and buffers by their shaders' types, in the program `prints`."""

import subprocess

import pytest
from faults import work_in, write
from harness import BUNDLE, color, gpuwhy, gpuwhy_json, refusal
from test_scenes_alone import VALIDATION

FRAGMENT = """#version 450
#extension GL_EXT_debug_printf : require
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 result;
void main() {{
  {}
  result = color;
}}
"""


@pytest.fixture
def capture(faulty):
    return faulty("prints")


def said(answer, *keys):
    return [(*(one[key] for key in keys), one["text"]) for one in answer["messages"]]


def test_threads_by_event_in_the_order_of_their_calls(capture):
    first, second = work_in(capture, "First"), work_in(capture, "Second")
    answer = capture.ask("printf", marker="Simulate")
    assert said(answer, "event", "thread", "line") == [
        (event, [i, 0, 0], 23, f"particle {i}, round {n}, age {age}")
        for event, rounds, age in ((first, 1, -1), (second, 2, -3))
        for i in (3, 53)
        for n in range(rounds)
    ]
    assert (answer["dropped"], answer["findings"]) == (0, [])
    assert said(capture.ask("printf", thread="53,0,0", event=first), "values") == [
        ([53, 0, -1], "particle 53, round 0, age -1")
    ]


def test_vertices_then_pixels(capture):
    messages = capture.ask("printf", marker="Small")["messages"]
    corners = [(10, 20), (12, 20), (10, 22), (10, 22), (12, 20), (12, 22)]
    assert [(one["vertex"], one["text"]) for one in messages[:6]] == [
        (index, f"corner {x}, {y}") for index, (x, y) in enumerate(corners)
    ]
    assert [(one["stage"], one["pixel"], one["values"]) for one in messages[6:]] == [
        ("fragment", [x, y], [[0.25, 0.5, 0.75]]) for y in (20, 21) for x in (10, 11)
    ]
    assert said(capture.ask("printf", vertex=5), "path") == [
        ("Draw/Small", "corner 12, 22"),
        ("Draw/Large", "corner 64, 64"),
    ]


def test_one_pixel(capture):
    assert said(capture.ask("printf", pixel="11,21"), "path") == [
        ("Draw/Small", "colour 0.25, 0.50, 0.75\n"),
        ("Draw/Large", "colour 0.00, 1.00, 0.00\n"),
    ]
    assert "pixel 10,20  colour 0.25" in gpuwhy("printf", capture.path, "--pixel", "10,20").stdout
    assert "Nothing was printed" in gpuwhy("printf", capture.path, "--pixel", "0,0").stdout
    assert "No shader here" in gpuwhy("printf", capture.path, "--marker", "Silent").stdout
    assert capture.pixel(11, 21) == color(0, 255, 0)


def test_the_changed_shaders_are_valid(capture, monkeypatch):
    for variable, value in VALIDATION.items():
        monkeypatch.setenv(variable, value)
    done = gpuwhy("printf", capture.path, "--limit", 0)
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    assert "Validation" not in done.stdout
    assert f"0 of {6 + 12 + 4 + 53 * 64} shown" in done.stdout


def test_formats_in_a_replaced_shader(capture, tmp_path):
    calls = [
        ('"%5.1f|%-3d|%03u|%x|100%%", 2.25 + color.r, -4, 7u, 255', "  3.2|-4 |007|ff|100%"),
        ('"%v2i %u %e", ivec2(gl_FragCoord.xy) - 6, color.r > 0.5, 1500.0', "-1, -1 1 1.500000e+03"),
        ('"%d", color.r / 2', "0.5"),
        ('"%n and %u and %u", 1u', "%n and 1 and %u"),
    ]
    source = write(tmp_path, "new.frag", FRAGMENT.format(" ".join(f"debugPrintfEXT({call});" for call, _ in calls)))
    answer = capture.ask("printf", pixel="5,5", replace=f"flat.frag={source}")
    assert said(answer, "line") == [(6, text) for _, text in calls]
    assert [one["rule"] for one in answer["findings"]] == ["printf-format"] * 2


@pytest.mark.parametrize("flags", [["--target-env", "vulkan1.0"], ["-gVS", "--target-env", "vulkan1.2"]])
def test_other_forms_of_spirv(capture, tmp_path, flags):
    source = write(tmp_path, "new.frag", FRAGMENT.format('debugPrintfEXT("%f", color.r);'))
    subprocess.run([BUNDLE / "bin/glslang", "-V", *flags, "-o", tmp_path / "new.spv", source], check=True)
    answer = capture.ask("printf", pixel="5,5", replace=f"flat.frag={tmp_path / 'new.spv'}")
    assert said(answer, "line") == [(6 if "-gVS" in flags else None, "1.000000")]


def test_the_limit_is_reported_and_does_not_touch_one_pixel(capture, tmp_path):
    source = write(tmp_path, "new.frag", FRAGMENT.format('for (int n = 0; n < 100; ++n) debugPrintfEXT("%d", n);'))
    how = {"marker": "Silent", "replace": f"flat.frag={source}"}
    answer = capture.ask("printf", limit=1, **how)
    assert (answer["total"], answer["dropped"]) == (100_000, 32 * 32 * 100 - 100_000)
    assert [(one["rule"], one["path"]) for one in answer["findings"]] == [("printf-limit", "Draw/Silent")]
    assert said(capture.ask("printf", pixel="31,31", **how)) == [(str(n),) for n in range(100)]


def test_bad_input(capture):
    assert "not a pixel" in refusal("printf", capture.path, "--pixel", "-1,2")
    assert "not a thread" in refusal("printf", capture.path, "--thread", "1,2")
    assert "no marker" in refusal("printf", capture.path, "--marker", "Nowhere")
    refusal("printf", capture.path, "--pixel", "1,2", "--vertex", "0")


def particle(i, step, age):
    return {"position": [i, 0.5, step], "age": age, "tag": [i, 7]}


def test_a_buffer_by_the_types_of_its_dispatch(capture):
    answer = capture.ask("buffer", resource="Particles", marker="First")
    (block,) = answer["blocks"]
    assert (answer["typed_by"]["path"], block["offset"]) == ("Simulate/First", 256)
    assert block["values"] == {"time": 0.25, "all": [particle(i, 1, -1) for i in range(16)]}
    assert block["array"] == {"name": "all", "first": 0, "total": 100, "stride": 32}
    assert answer["values"] == capture.buffer("Particles", marker="First")


def test_a_buffer_in_pages_by_the_last_that_bound_it(capture):
    answer = gpuwhy_json("buffer", capture.path, "--resource", "Particles", "--first-element", 98, "--elements", 5)
    assert answer["typed_by"]["path"] == "Simulate/Second"
    assert answer["blocks"][0]["values"] == {"time": 0.5, "all": [particle(98, 2, -3), particle(99, 2, -3)]}
    text = gpuwhy("buffer", capture.path, "--resource", "Particles", "--first-element", 98).stdout
    assert "[99]" in text
    assert "2 of 100 elements" in text


def test_a_buffer_that_no_shader_binds(faulty):
    meshes = faulty("meshes")
    assert meshes.ask("buffer", resource="Mesh")["blocks"] == []
    assert "no shader binds" in refusal("buffer", meshes.path, "--resource", "Mesh", "--elements", 1)

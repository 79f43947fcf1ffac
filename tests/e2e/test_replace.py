"""Other shaders in a capture. "Draw/Silent" of the program `prints` fills pixel 5,5 with red, by flat.frag."""

import subprocess

import pytest
from faults import write
from harness import BUNDLE, Capture, color, gpuwhy, refusal

GLSL = """#version 450
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 result;
void main() {
  vec4 swapped = color.gbra;
  result = swapped;
}
"""
HLSL = """float4 shade([[vk::location(0)]] nointerpolation float4 color : COLOR) : SV_Target {
  float4 swapped = color.gbra;
  return swapped;
}
"""
RED, BLUE, GREEN = color(255, 0, 0), color(0, 0, 255), color(0, 255, 0)


@pytest.fixture
def capture(faulty):
    capture = faulty("prints")
    before = capture.path.read_bytes()
    yield capture
    assert capture.path.read_bytes() == before


def replaced(capture, shader, source, *flags):
    output = source.with_name("replaced.gpuwhy")
    capture.ask("replace", shader, source, "-o", output, *flags)
    return Capture(output)


@pytest.mark.parametrize(
    ("name", "text", "flags"), [("new.frag", GLSL, []), ("new.hlsl", HLSL, ["--entry", "shade"])], ids=["glsl", "hlsl"]
)
def test_source_keeps_its_lines_and_variables(capture, tmp_path, name, text, flags):
    copy = replaced(capture, "flat.frag", write(tmp_path, name, text), *flags)
    assert [copy.pixel(5, 5), copy.pixel(40, 5)] == [BLUE, GREEN]
    shader = copy.ask("shader", marker="Silent")["shaders"][1]
    assert text in shader["sources"][0]["text"]
    assembly = gpuwhy("shader", copy.path, "--marker", "Silent", "--disassembly").stdout
    assert '"swapped"' in assembly
    assert "OpLine" in assembly.split('"swapped"')[1]


def test_spirv_for_one_command(capture, tmp_path):
    code = tmp_path / "new.spv"
    subprocess.run([BUNDLE / "bin/glslang", "-V", "-o", code, write(tmp_path, "new.frag", GLSL)], check=True)
    assert capture.pixel(5, 5, replace=f"Silent={code}") == BLUE
    assert capture.pixel(5, 5) == RED


def test_an_edited_source_is_compiled_again(capture, tmp_path):
    source = write(tmp_path, "new.frag", GLSL)
    assert capture.pixel(5, 5, replace=f"flat.frag={source}") == BLUE
    source.write_text(GLSL.replace("gbra", "brga"))
    assert capture.pixel(5, 5, replace=f"flat.frag={source}") == GREEN


def test_a_compute_shader(capture, tmp_path):
    text = """#version 450
layout(set = 0, binding = 0) buffer Words { uint words[]; };
void main() { words[gl_WorkGroupID.x] += 21; }
"""
    source = write(tmp_path, "new.comp", text)
    assert capture.buffer("Particles", offset=64 + 24, count=2, replace=f"Simulate={source}") == [42, 0]


def test_an_input_that_is_not_given_is_told(capture, tmp_path):
    source = write(tmp_path, "new.frag", GLSL.replace("location = 0) flat", "location = 5) flat"))
    (problem,) = capture.ask("replace", "flat.frag", source, "-o", tmp_path / "out.gpuwhy")["problems"]
    assert "location 5, which the vertex shader does not write" in problem


@pytest.mark.parametrize(
    ("shader", "name", "text", "words"),
    [
        (
            "flat.frag",
            "new.frag",
            GLSL.replace("= swapped", "= swaped"),
            "new.frag:6: 'swaped' : undeclared identifier",
        ),
        ("flat.frag", "new.hlsl", HLSL, "has no function main"),
        ("flat.frag", "new.spv", "not SPIR-V at all, whatever its name", "not valid SPIR-V"),
        ("flat.frag", "new.vert", GLSL, "is a vertex shader"),
        ("nothing", "new.frag", GLSL, "no shader or pipeline"),
        (
            "flat.frag",
            "new.frag",
            GLSL.replace("color.gbra", "tint").replace("void", "layout(binding = 0) uniform U { vec4 tint; };\nvoid"),
            "has no such set",
        ),
    ],
    ids=["mistake", "entry", "damaged", "stage", "name", "layout"],
)
def test_refusals(capture, tmp_path, shader, name, text, words):
    source, output = write(tmp_path, name, text), tmp_path / "out.gpuwhy"
    assert words in refusal("replace", capture.path, shader, source, "-o", output)
    assert words in refusal("pixel", capture.path, "5,5", "--replace", f"{shader}={source}")
    assert not output.exists()


def test_the_original_is_no_output(capture, tmp_path):
    source = write(tmp_path, "new.frag", GLSL)
    assert "never changes" in refusal("replace", capture.path, "flat.frag", source, "-o", capture.path)

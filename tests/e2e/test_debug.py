"""`debug`: one invocation on the CPU. The scenes are those of tests/bugs."""

import subprocess

import pytest
from bugs import line, work
from harness import BUILD, gpuwhy, refusal

VARIANTS = {"glsl": "normals.frag", "non_semantic": "normals.frag", "hlsl": "normals.hlsl"}


def values_at(answer, number):
    """All that the steps of one line changed."""
    return {name: value for step in answer["trace"] if step["line"] == number for name, value in step["values"].items()}


@pytest.mark.parametrize(("variant", "shader"), VARIANTS.items())
def test_lines_and_variables(captured, variant, shader):
    answer = captured(f"spread_{variant}").ask("debug", pixel="30,30", marker="Rock")
    assert values_at(answer, line(shader, "the doubling"))["bent"] == [3, 0, 4]
    assert values_at(answer, line(shader, "the call"))["scaled"] == pytest.approx([0.6, 0, 0.8])
    assert answer["variables"]["size"] == 5
    assert list(answer["outputs"].values()) == [pytest.approx([0.6, 0, 0.8, 1])]
    assert answer["matches_gpu"] is True
    inside = next(step for step in answer["trace"] if step["line"] == line(shader, "the division"))
    assert "unit" in inside["function"]
    assert inside["source"].startswith("return direction / size;")


def test_without_lines_it_gives_instructions(captured):
    answer = captured("spread_stripped").ask("debug", pixel="10,20", marker="Dent")
    assert answer["has_lines"] is False
    assert {step["line"] for step in answer["trace"]} == {None}
    assert "OpFDiv" in answer["not_finite"]["instruction"]
    assert answer["matches_gpu"] is True


def test_a_nan_is_traced_to_its_operands(captured):
    answer = captured("spread_glsl").ask("debug", pixel="10,20", marker="Dent")
    assert answer["outputs"] == {"normal": ["nan", "nan", "nan", 1]}
    assert answer["not_finite"]["line"] == line("normals.frag", "the division")
    assert answer["not_finite"]["operands"][0] == [0, 0, 0]


def test_a_fragment_that_fails_the_depth_test_can_be_run(captured):
    answer = captured("spread_glsl").ask("debug", pixel="10,44", marker="Hidden")
    assert (answer["result"], answer["outputs"]["normal"][0]) == ("depth-failed", "nan")


def test_by_default_it_is_the_last_shader_to_write_the_final_image(captured):
    answer = captured("spread_glsl").ask("debug", pixel="40,5")
    assert answer["path"] == "Tonemap/Map"
    assert answer["outputs"]["shown"] == pytest.approx([0.04, 0.54, 0.04, 1], abs=1e-3)
    read = {one["name"]: one for one in answer["reads"]}["blurred"]
    assert (read["resource"]["name"], read["texels"][0]["pixel"]) == ("Blurred", [40, 5])


def test_watch_keeps_one_variable(captured):
    answer = captured("spread_glsl").ask("debug", pixel="40,5", marker="Blur", watch="sum")
    assert [step["values"]["sum"][1] for step in answer["trace"]] == [count / 2 for count in range(10)]
    assert "watch one of" in refusal("debug", captured("spread_glsl").path, "--pixel", "40,5", "--watch", "sums")


def test_a_long_trace_keeps_its_ends(captured):
    capture = captured("spread_glsl")
    whole = capture.ask("debug", pixel="40,5", marker="Blur")["trace"]
    cut = capture.ask("debug", pixel="40,5", marker="Blur", steps=8)
    assert len(cut["trace"]) + cut["omitted_steps"] == len(whole) > 20
    assert (cut["trace"][0], cut["trace"][-1]) == (whole[0], whole[-1])


def test_derivatives_use_uncovered_and_demoted_lanes(captured):
    capture = captured("meshes")
    # Column 40 is demoted, and row 43 is not covered.
    answer = capture.ask("debug", pixel="41,42", marker="Slopes")
    assert answer["outputs"]["slopes"] == pytest.approx([42 / 255, 41 / 255, 0, 1])
    assert answer["matches_gpu"] is True
    demoted = capture.ask("debug", pixel="40,42", marker="Slopes")
    assert demoted["discarded"]["source"].endswith("demote;")
    assert demoted["matches_gpu"] is True


def test_a_vertex(captured):
    answer = captured("meshes").ask("debug", vertex=2, marker="Reversed")
    assert values_at(answer, line("mesh.vert", "the shift")) == {"pixel": [16, 8]}
    assert answer["outputs"] == {"color": [0, 1, 0, 1], "gl_Position": [-0.5, -0.75, 0.5, 1]}
    assert answer["matches_gpu"] is True


def test_an_unbound_texture_is_named(captured):
    answer = captured("meshes").ask("debug", pixel="33,17")
    assert answer["path"] == "Untextured"
    assert ["set 0, binding 0 holds a null descriptor" in problem for problem in answer["missing"]] == [True]


def test_shared_memory_needs_the_whole_workgroup(captured):
    answer = captured("threads").ask("debug", thread="32,0,0", marker="Sums")
    (store,) = answer["stores"]
    assert (store["value"], store["line"], store["offset"]) == (632, line("sums.comp", "the sum"), 4 * (1 + 64 + 2))
    assert answer["matches_gpu"] is True


def test_buffers_are_read_as_they_were_before_the_event(captured):
    capture = captured("threads")
    assert capture.buffer("Numbers", marker="Sums")[1 + 18] == 1018
    assert [store["value"] for store in capture.ask("debug", thread="18", marker="Sums")["stores"]] == [1018]


def test_the_order_of_atomics_is_a_caveat(captured):
    capture = captured("threads")
    tickets = capture.buffer("Numbers", marker="Sums")[1 + 64 + 4 :][:4]
    answer = capture.ask("debug", thread=16 * tickets.index(3) + 1, marker="Sums")
    assert (answer["matches_gpu"], answer["agreement"]) == (False, "scheduled")
    assert answer["gpu"][-1]["gpu"] == [3]
    assert answer["caveats"]


def test_subgroups_diverge_and_meet_again(captured):
    capture = captured("threads")
    lanes = min(capture.buffer("Votes", marker="Lanes")[0], 16)
    for thread, share in [(4, 100), (11, 1)]:
        answer = capture.ask("debug", thread=thread, marker="Lanes")
        assert answer["stores"][0]["value"][1:] == [share * lanes // 2, lanes, thread ^ 1]
        assert answer["agreement"] == "equal"


def test_wide_and_narrow_types_and_addresses(captured):
    answer = captured("threads").ask("debug", thread="0,0,0", marker="Wide")
    assert [(store["resource"]["name"], store["offset"], store["value"]) for store in answer["stores"]] == [
        ("Mixed", 0, 44),
        ("Mixed", 2, 40000 - 65536),
        ("Mixed", 4, 200),
        ("Mixed", 32, (200 << 48) + 1),
        ("Mixed", 40, 200 / 3),
    ]
    assert answer["matches_gpu"] is True


def test_a_pixel_of_a_dispatch_finds_its_thread(captured):
    answer = captured("spread_glsl").ask("debug", pixel="50,20", marker="Light", resource="Lit")
    assert answer["thread"] == [6, 20, 0]
    assert answer["matches_gpu"] is True


@pytest.mark.parametrize(
    ("scene", "words", "cause"),
    [
        ("meshes", "--pixel 64,0", "is outside"),
        ("meshes", "--pixel 1", "is not a pixel"),
        ("meshes", "--pixel 60,60 --marker Fine", "does not cover pixel 60,60"),
        ("meshes", "--pixel 60,60", "no shader wrote pixel 60,60 after the clear"),
        ("meshes", "--pixel 1,1 --fragment 5", "give --fragment 0"),
        ("meshes", "--vertex 3 --marker Fine", "0 to 2"),
        ("meshes", "--thread 0,0,0", "has no compute shader"),
        ("meshes", "--marker Fine", "no invocation is chosen"),
        ("meshes", "--vertex 0 --pixel 1,1", "--vertex"),
        ("threads", "--thread 64,0,0 --marker Sums", "to 63,0,0"),
        ("threads", "--thread 0 --marker Endless --max-instructions 100000", "the loop at line 8"),
    ],
)
def test_bad_input(captured, scene, words, cause):
    path = captured(scene).path
    before = path.read_bytes()
    assert cause in refusal("debug", path, *words.split())
    assert path.read_bytes() == before


def test_an_endless_fragment_shader_never_reaches_the_device(captured, tmp_path):
    source = tmp_path / "endless.frag"
    source.write_text(
        "#version 450\nlayout(location = 0) out vec4 shown;\n"
        "void main() {\n  float x = gl_FragCoord.x;\n  while (x > 0.0) x = x * 0.5 + 1.0;\n  shown = vec4(x);\n}\n"
    )
    words = ["--pixel", "41,41", "--marker", "Slopes", "--max-instructions", "100000"]
    message = refusal("debug", captured("meshes").path, *words, "--replace", f"slopes.frag={source}")
    assert "100000 instructions" in message


def test_text(captured):
    text = gpuwhy("debug", captured("spread_glsl").path, "--pixel", "10,20", "--marker", "Dent").stdout
    assert "scaled = (nan, nan, nan)" in text
    assert f"A NaN is made at normals.frag:{line('normals.frag', 'the division')}" in text
    assert "Matches the GPU" in text


def stepped(capture, marker, pixel, *commands):
    """What the prompt answers to each command."""
    command = [BUILD / "bin/gpuwhy", "debug", capture.path, "--event", str(work(capture, marker)), "--pixel", pixel]
    typed = "".join(f"{one}\n" for one in commands)
    done = subprocess.run([*command, "--step"], input=typed, capture_output=True, text=True, check=True, timeout=300)
    return done.stdout.split("(gpuwhy) ")[1:-1]


def test_stepping_into_over_and_back(captured):
    call, division = line("normals.frag", "the call"), line("normals.frag", "the division")
    commands = [f"break {division}", "c", "p size", "where", "finish", "p bent.z", "reverse", "delete", "back 99"]
    said = stepped(captured("spread_glsl"), "Rock", "30,30", *commands, "p bent", f"b {call}", "c", "next", "list", "c")
    assert f"normals.frag:{division}" in said[1]
    assert said[2] == "size = 5\n"
    assert [row.split(",")[0] for row in said[3].splitlines()] == ["unit", "main"]
    assert said[4].startswith("main")
    assert said[5] == "bent.z = 4\n"
    assert f"normals.frag:{division}" in said[6]
    assert "has no value yet" in said[9]
    assert "scaled = (0.6, 0, 0.8)" in said[12]
    assert f"=> {line('normals.frag', 'the output'):4}" in said[13]
    assert "normal = (0.6, 0, 0.8, 1)" in said[14]


def test_breakpoints_in_a_loop_and_at_a_nan(captured):
    adds = line("blur.frag", "the sum")
    commands = [f"b blur.frag:{adds}", "c", "", "p x", "d 1", "b nan", "c", "p y", "b 999", "jump"]
    # Only the last of the nine texels is a NaN.
    said = stepped(captured("spread_glsl"), "Blur", "47,15", *commands)
    assert "reaches 9 times" in said[0]
    assert (said[3], said[7]) == ("x = 0\n", "y = 1\n")
    assert "never stops at `999`" in said[8]
    assert "no command `jump`" in said[9]

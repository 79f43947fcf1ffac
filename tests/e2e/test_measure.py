"""Where the time goes, on the frames of tests/slow. What is planted costs many times the rest."""

import functools
import os
from xml.etree import ElementTree

import numpy as np
import pytest
from disguise import disguised
from harness import BUILD, ROOT, SANITIZED, Capture, gpuwhy, refusal
from PIL import Image
from test_scenes_alone import VALIDATION
from test_traps_alone import MESSAGE_ID

SQUARE = 64 * 64
VERDICTS = ["fill-rate", "fragment-arithmetic", "geometry", "tiny-triangles", "overdraw", "heavy-targets"]


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    @functools.cache
    def capture(name):
        path = tmp_path_factory.mktemp(name) / f"{name}.gpuwhy"
        gpuwhy("capture", "-o", path, "--submit", 0, "--", BUILD / "tests/slow/slow", name)
        return Capture(path)

    return capture


def line(shader, remark):
    lines = (ROOT / "tests/slow/shaders" / shader).read_text().splitlines()
    (number,) = [number for number, text in enumerate(lines, 1) if text.endswith(f"// {remark}")]
    return number


def by_name(items):
    return {item["name"]: item for item in items}


def test_the_heavy_draw_among_forty_is_first_every_time(slow):
    for _ in range(2 if SANITIZED else 20):
        events = slow("forty").ask("profile")["events"]
        assert events[0]["path"] == "Forty/Draw 23"
        assert len(events) == 41


def test_profile_times_the_frame_its_passes_and_its_copies(slow):
    answer = slow("forty").ask("profile", repeat=3)
    assert answer["spread"]["samples"] == 3
    assert 0 < answer["spread"]["least_ms"] <= answer["frame_ms"] <= answer["spread"]["most_ms"]
    forty, unmarked = answer["passes"]
    assert (forty["name"], forty["draws"]) == ("Forty", 40)
    assert "Unmarked colour" in unmarked["name"]
    assert [one["path"] for one in answer["copies"]] == ["Copy"]
    assert any("need not add up" in note for note in answer["notes"])


def test_one_run_adds_up_exactly(slow):
    answer = slow("forty").ask("profile", repeat=1)
    parts = sum(one["gpu_ms"] for one in answer["passes"] + answer["copies"])
    assert parts == pytest.approx(answer["frame_ms"])


def test_profile_as_a_tree_and_in_part(slow):
    capture = slow("forty")
    tree = capture.ask("profile", tree=True, top=1)["tree"]
    assert [(one["depth"], one["kind"]) for one in tree] == [(0, "marker"), (1, "pass"), (2, "marker"), (3, "draw")]
    assert tree[2]["name"] == "Draw 23"
    assert [one["path"] for one in capture.ask("profile", marker="Draw 7")["events"]] == ["Forty/Draw 7"]
    assert capture.ask("profile", "--min-ms", 1e6)["events"] == []
    assert "Draw 23" in gpuwhy("profile", capture.path, "--top", 1).stdout


def test_profile_of_several_frames(captured):
    capture = captured("steps", count=3)
    assert [one["frame"] for one in capture.ask("profile")["frames"]] == [5, 6, 7]
    assert 3 * capture.ask("profile", frame=6)["total"] == capture.ask("profile")["total"]


def test_counters_of_draws_passes_and_dispatches(slow):
    answer = slow("layers").ask("profile", counters="input_*,samples_passed")
    passes = by_name(answer["passes"])
    assert passes["Back to front"]["counters"] == {
        "input_vertices": 36,
        "input_primitives": 12,
        "samples_passed": 5 * SQUARE + SQUARE // 4,
    }
    assert passes["Front to back"]["counters"]["samples_passed"] == SQUARE
    assert sorted(one["counters"]["samples_passed"] for one in answer["events"] if one["path"] == "Cut out") == [
        0,
        SQUARE // 2,
    ]
    listed = slow("shaders").ask("counters", marker="Churn")
    assert by_name(listed["counters"])["compute_invocations"]["sum"] == 8192
    assert any("VK_KHR_performance_query" in note for note in listed["notes"])


def test_hardware_counters_and_shader_statistics_of_the_disguised_device(slow, monkeypatch):
    capture = slow("layers")
    for name, value in disguised("amber").items():
        monkeypatch.setenv(name, value)
    done = gpuwhy("counters", capture.path)
    assert "disguise: " not in done.stderr
    assert "in one run: Board Power" in done.stdout
    listed = by_name(capture.ask("counters")["counters"])
    assert (listed["Setup Bytes"]["unit"], listed["Setup Bytes"]["source"]) == ("bytes", "hardware")

    answer = capture.ask("profile", counters="vertices fetched,setup*,*busy,FS:*")
    two_draws, one_draw = (by_name(answer["passes"])[name]["counters"] for name in ("Back to front", "Quarter"))
    assert two_draws == {"Vertices Fetched": 36, "Geometry Busy": None, "Setup Bytes": 16 * 12, "FS: Code words": None}
    assert one_draw["Geometry Busy"] == 100
    code = (BUILD / "tests/slow/slow_shaders/plain_frag.spv.h").read_text()
    assert one_draw["FS: Code words"] == code.count("0x")


@pytest.mark.parametrize(
    ("name", "covered", "rasterized", "shaded", "rejected", "most"),
    [
        ("Back to front", 1, 5.25, 5.25, 0, 6),
        ("Front to back", 1, 5, 1, 0, 1),
        ("Writes depth", 1, 5, 5, 4, 5),
        # The second draw is behind the half that the first one keeps.
        ("Cut out", 1, 2, 1.5, 1, 2),
        ("Quarter", 0.25, 0.25, 0.25, 0, 1),
    ],
)
def test_overdraw_figures(slow, name, covered, rasterized, shaded, rejected, most):
    (found,) = slow("layers").ask("overdraw", marker=name)["passes"]
    counts = [found[key] / SQUARE for key in ("covered", "rasterized", "shaded", "rejected_after_shading")]
    assert counts == [covered, rasterized, shaded, rejected]
    assert (found["most"], found["overdraw"]) == (most, shaded / covered)


def test_the_heat_map_is_of_the_heaviest_pass(slow, tmp_path):
    answer = slow("layers").ask("overdraw", "-o", tmp_path / "heat.png")
    assert answer["pass"] == by_name(answer["passes"])["Back to front"]["id"]
    colors = {step["from"]: step["color"] for step in answer["legend"]}
    expected = np.full((64, 64, 3), colors[4])
    expected[:32, :32] = colors[6]
    with Image.open(tmp_path / "heat.png") as image:
        assert np.array_equal(np.asarray(image), expected)


@pytest.fixture(scope="module")
def verdicts(slow):
    return by_name(slow("verdicts").ask("bottlenecks", repeat=9)["passes"])


@pytest.mark.parametrize("planted", VERDICTS)
def test_each_planted_bottleneck_is_named(verdicts, planted):
    found = verdicts[planted]
    assert found["verdict"] == planted, found
    assert [one["name"] for one in found["experiments"]] == [
        "trivial-shader",
        "one-pixel",
        "no-rasterizing",
        "no-draws",
    ]
    assert sum(found["parts_ms"].values()) == pytest.approx(found["spread"]["least_ms"])


def test_the_clean_twins_have_no_bottleneck(slow):
    passes = slow("twins").ask("bottlenecks", repeat=9)["passes"]
    assert {one["name"]: one["verdict"] for one in passes} == dict.fromkeys(VERDICTS, "none")


def test_a_dispatch_gets_no_verdict_of_a_draw(verdicts):
    assert (verdicts["Churn"]["verdict"], verdicts["Churn"]["experiments"]) == ("compute", [])


@pytest.mark.parametrize(
    ("marker", "flags", "shader"),
    [
        ("Lines", {}, "waves.frag"),
        ("Non-semantic", {}, "waves.frag"),
        ("Vertices", {"stage": "vertex"}, "grid.vert"),
        ("Churn", {}, "churn.comp"),
    ],
)
def test_the_heavy_line_costs_most(slow, marker, flags, shader):
    first = slow("shaders").ask("shader-cost", marker=marker, repeat=9, **flags)["statements"][0]
    assert first["line"] == line(shader, "heavy")
    assert first["source"].endswith("// heavy")


def test_what_decides_a_loop_or_an_index_is_kept(slow):
    def saving(marker, number):
        statements = slow("shaders").ask("shader-cost", marker=marker, repeat=1)["statements"]
        return {one["line"]: one["saved_ms"] for one in statements}[number]

    assert saving("Lines", line("waves.frag", "decides the loop")) is None
    assert saving("Churn", line("churn.comp", "decides an index")) is None
    assert saving("Lines", line("waves.frag", "light")) is not None


def test_code_with_no_lines_is_measured_by_instructions(slow):
    statements = slow("shaders").ask("shader-cost", marker="Stripped", repeat=1)["statements"]
    assert len(statements) > 5
    assert all(one["line"] is None and one["source"].startswith("%") for one in statements)


def test_shader_cost_takes_the_slowest_draw(slow):
    assert slow("forty").ask("shader-cost")["path"] == "Forty/Draw 23"


def test_the_flame_graph_goes_down_to_the_heavy_line(slow, tmp_path):
    answer = slow("forty").ask("flamegraph", "-o", tmp_path / "forty.folded", shaders=1, repeat=9)
    stacks = dict(text.rsplit(" ", 1) for text in (tmp_path / "forty.folded").read_text().splitlines())
    assert sum(map(int, stacks.values())) == pytest.approx(1000 * answer["total_ms"], abs=len(answer["nodes"]))
    deepest = [stack for stack in stacks if stack.count(";") == 3]
    name, pipeline, stage, statement = max(deepest, key=lambda stack: int(stacks[stack])).split(";")
    assert (name, stage) == ("Forty", "fragment")
    assert pipeline.startswith("Forty pipeline")
    assert statement.startswith(f"waves.frag:{line('waves.frag', 'heavy')} ")


def test_names_stay_text_in_a_flame_graph(slow, tmp_path):
    answer = slow("shaders").ask("flamegraph", "-o", tmp_path / "f.svg", folded=True, shaders=0, repeat=1)
    drawing = ElementTree.parse(tmp_path / "f.svg")
    assert {one.tag.split("}")[1] for one in drawing.iter()} == {"svg", "g", "rect", "text", "title"}
    assert any((one.text or "").startswith('<b>&"a;b" \ufffd</b>: ') for one in drawing.iter())
    assert any(text.startswith('<b>&"a,b" \ufffd</b>;') for text in answer["folded"].splitlines())


MEASURING = [
    ["profile", "--repeat", 1, "--counters", "*"],
    ["overdraw"],
    ["bottlenecks", "--repeat", 1],
    ["flamegraph", "--repeat", 1, "--shaders", 2],
]


@pytest.mark.parametrize("scene", ["history", "msaa", "subpasses", "dynamic", "reuse", "compute", "demo"])
def test_measuring_is_valid_vulkan_and_leaves_the_replay_as_it_was(captured, scene):
    capture = captured(scene)
    # No performance hints: a trivial fragment shader leaves outputs unread on purpose.
    validating = os.environ | VALIDATION | {"VK_LAYER_REPORT_FLAGS": "error,warn"}
    said = ""
    for verb, *flags in MEASURING:
        done = gpuwhy(
            verb, capture.path, *flags, env=validating, status=2 if (scene, verb) == ("compute", "overdraw") else 0
        )
        said += done.stdout + done.stderr
    # The loader goes on without a layer that it cannot find.
    assert 'Insert instance layer "VK_LAYER_KHRONOS_validation"' in said
    assert MESSAGE_ID.findall(said) == []
    gpuwhy("replay", capture.path, "--verify", env=validating)


def test_a_picture_after_an_experiment_is_the_programs(captured):
    capture = captured("history")
    before = capture.picture()
    capture.ask("bottlenecks", repeat=1)
    assert np.array_equal(capture.picture(), before)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["profile", "--marker", "Nothing"], "Nothing"),
        (["profile", "--repeat", 0], "--repeat"),
        (["profile", "--counters", "cache*"], "no counter of"),
        (["profile", "--frame", 9], "frame"),
        (["overdraw", "-o", "heat.jpg"], ".png"),
        (["overdraw", "--marker", "Copy"], "no pass"),
        (["flamegraph", "-o", "flame.png"], ".svg"),
        (["shader-cost", "--marker", "Forty", "--stage", "compute"], "vertex, fragment"),
    ],
)
def test_bad_input(slow, words, cause):
    assert cause in refusal(words[0], slow("forty").path, *words[1:])

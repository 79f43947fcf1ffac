"""WebGPU Inspector's files: ones that wgpuc.py writes, and its own samples."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import wgpuc
from harness import ROOT, Capture, color, gpuwhy, gpuwhy_json, refusal
from wgpuc import BLUE, DRAW, GREEN, ORANGE, as_json, as_ndjson, as_wgpuc, frame

SAMPLES = Path(os.environ.get("GPUWHY_SHARED", ROOT.parent / "shared")) / "samples/wgpuc"
INCOMPLETE = ["three_2000_draws", "three_compute_particles", "three_shadow_msaa", "wi_profile_passes"]


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def saved(tmp_path):
    def save(data, name="frame.wgpuc"):
        (tmp_path / name).write_bytes(data)
        return Capture(tmp_path / name)

    return save


@pytest.fixture
def painted(saved):
    return saved(as_wgpuc(frame()))


@pytest.fixture
def sample(tmp_path):
    def copy(name):
        if not SAMPLES.exists():
            pytest.skip(f"{SAMPLES} is missing; name the folder that holds samples/ in GPUWHY_SHARED")
        return Capture(Path(shutil.copy(SAMPLES / f"{name}.wgpuc", tmp_path)))

    return copy


@pytest.mark.parametrize("form", [as_wgpuc, as_json, as_ndjson])
def test_each_form_is_read_with_no_device(form, saved, monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", "/nonexistent.json")
    capture = saved(form(frame()), "saved.dat")
    info = capture.ask("info")
    assert (info["api"], info["first_frame"], info["counts"]["commands"]) == ("WebGPU", 7, 16)
    assert [(one["id"], one["name"]) for one in capture.events(kind="draw")] == [(DRAW, "draw"), (19, "draw")]
    assert [(one["name"], one["draws"]) for one in capture.ask("passes")["passes"]] == [("Paint", 2), ("Nothing", 0)]
    assert [capture.pixel(*at) for at in [(7, 15), (8, 7), (8, 8)]] == [color(*one) for one in (ORANGE, GREEN, BLUE)]
    assert [one["values"]["corner"] for one in capture.ask("vertices", event=DRAW)["vertices"]] == wgpuc.CORNERS
    assert capture.buffer("Orange", "f32") == list(ORANGE)
    assert capture.ask("shader", event=DRAW)["shaders"][1]["sources"][0]["text"] == wgpuc.WGSL
    assert capture.ask("sql", "SELECT name FROM objects WHERE type = 'buffer' AND id > 4")["rows"] == [
        {"name": "Green"}
    ]


def test_a_bundle_is_expanded_in_its_place_with_its_own_state(painted):
    names = [one["name"] for one in painted.events()]
    assert names[10:16] == ["executeBundles", "setPipeline", "setBindGroup", "setVertexBuffer", "draw", "end"]
    for event, wanted in [(DRAW, ORANGE), (19, GREEN)]:
        [binding] = painted.ask("state", event=event)["descriptors"]
        assert (binding["name"], binding["slots"][0]["values"]) == ("paint", {"color": list(wanted)})


def test_the_ids_of_a_canvas_and_its_view_are_found(painted):
    assert painted.ask("object", "--", "-10")["type"] == "texture"
    assert painted.ask("object", "--", "-10.5")["properties"]["texture"] == -10


def test_replay_gives_the_stored_picture_and_wgsl_lines(painted):
    assert painted.ask("replay", verify=True)["mismatches"] == []
    assert painted.pixel(8, 7, event=DRAW) == color(*BLUE)
    history = painted.ask("history", "8,7")
    assert (history["verified"], history["exact"]) == (True, True)
    assert [row["event"] for row in history["fragments"]] == [2, DRAW, 19]
    debugged = painted.ask("debug", event=DRAW, pixel="1,1", watch="scaled")
    assert "let scaled = paint.color / 255;" in json.dumps(debugged)


def test_features_that_a_browser_offers_only_on_hardware(saved):
    document = frame()
    code = wgpuc.WGSL[: wgpuc.WGSL.index("@fragment")]
    document["objects"]["2"]["descriptor"]["code"] = f"""enable primitive_index, f16, dual_source_blending; {code}
        struct Both {{ @location(0) @blend_src(0) first: vec4f, @location(0) @blend_src(1) second: vec4f }}
        @fragment fn both(@builtin(primitive_index) index: u32) -> Both {{
          let half = vec4h(paint.color) / 255;
          return Both(vec4f(f32(index + 1)), vec4f(half));
        }}"""
    blend = {"color": {"srcFactor": "src1"}, "alpha": {}}
    document["objects"]["5"]["descriptor"]["fragment"]["targets"][0]["blend"] = blend
    assert saved(as_wgpuc(document)).ask("replay", verify=True)["mismatches"] == []


def test_verify_fails_where_the_stored_picture_differs(saved):
    document = frame()
    document["commands"][7]["args"] = [0, 0, 7, 16]
    answer = gpuwhy_json("replay", saved(as_wgpuc(document)).path, "--verify", status=1)
    assert [(one["different"], one["first_pixel"]) for one in answer["mismatches"]] == [(16, [7, 0])]


def test_bytes_stored_for_the_wrong_buffer_are_not_taken_as_exact(painted, saved):
    document = frame()
    document["commands"][5]["bufferData"] = document["commands"][4]["bufferData"]
    capture = saved(as_wgpuc(document), "mixed.wgpuc")
    state, history = capture.ask("state", event=DRAW), capture.ask("history", "1,1")
    assert (state["exact"], history["exact"]) == (False, False)
    assert "the same bytes for buffers 4 and 7" in state["capture_lacks"][0]
    assert "in 50.0% of its pixels" in history["capture_lacks"][0]
    assert "capture_lacks" not in painted.ask("state", event=DRAW)


def test_missing_data_is_named_and_never_guessed(saved):
    capture = saved(as_wgpuc(frame(uniforms=False)))
    for question in (["history", "1,1"], ["debug", "--event", DRAW, "--pixel", "1,1"], ["replay"]):
        assert "buffer 4 (Orange), read by command 8" in refusal(question[0], capture.path, *question[1:])
    assert "Orange" in capture.ask("state", event=DRAW)["missing"][0]
    assert "capture lacks" in refusal("buffer", capture.path, "--resource", "Orange")
    partial = capture.ask("pixel", "1,1", event=DRAW, partial=True)
    assert (partial["value"], partial["exact"]) == ([0, 0, 0, 0], False)
    assert capture.pixel(1, 1) == color(*ORANGE)


def test_shifted_times_are_flagged(painted, saved):
    profile = painted.ask("profile")
    assert "shifted" in profile["notes"][0]
    assert {one["name"]: one["likely_ms"] for one in profile["passes"]} == {"Paint": None, "Nothing": 1.5}
    document = frame()
    document["commands"][12]["duration"] = 0.25
    assert saved(as_wgpuc(document), "sound.wgpuc").ask("info")["notes"] == []


@pytest.mark.parametrize(("cpu_ms", "gpu_ms", "verdict"), [(15, 1, "CPU"), (1, 15, "GPU"), (1, 1, "vsync")])
def test_the_verdict_on_stored_times(cpu_ms, gpu_ms, verdict, saved):
    document = frame() | {"frameStats": {"avgFrameMs": 17, "refreshMs": 16.7, "cpuSubmitMs": cpu_ms}}
    document["commands"][2]["duration"] = gpu_ms
    assert saved(as_wgpuc(document)).ask("profile")["frame_stats"]["bound"]["verdict"] == verdict


def test_validation_errors_are_merged_and_lead_the_findings(saved):
    errors = [{"id": number, "objectId": 5, "message": "It is invalid."} for number in range(3)]
    path = saved(as_wgpuc(frame() | {"validationErrors": errors})).path
    [finding] = gpuwhy_json("validate", path, status=1)["findings"]
    assert (finding["why"], finding["count"], finding["objects"][0]["name"]) == ("It is invalid.", 3, "Painter")
    assert "It is invalid." in gpuwhy_json("lint", path)["findings"][0]["why"]


def test_labels_stay_text(saved):
    label = '#3/[2 "\x1b[31m'
    capture = saved(as_wgpuc(frame(label=label)))
    assert capture.ask("history", "1,1")["fragments"][1]["path"] == label
    assert "\x1b" not in gpuwhy("passes", capture.path).stdout


def test_replace_takes_wgsl(painted, tmp_path):
    source = tmp_path / "swapped.wgsl"
    source.write_text(wgpuc.WGSL.replace("return scaled", "return scaled.bgra"))
    assert painted.pixel(1, 1, replace=f"paint.wgsl={source}") == color(0, 128, 255)
    source.write_text(wgpuc.WGSL.replace("return scaled", "return missing"))
    assert "missing" in refusal("replace", painted.path, "paint.wgsl", source, "-o", tmp_path / "new.gpuwhy")
    assert not (tmp_path / "new.gpuwhy").exists()


def nested(depth):
    return {"inner": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (as_wgpuc(frame())[:12], "cut off"),
        (as_wgpuc(frame())[:900], "cut off"),
        (as_wgpuc(frame())[:-9], "cut off"),
        (as_json(frame())[:-40], "cut off"),
        (as_ndjson(frame())[:-9], "cut off"),
        (as_wgpuc(frame() | {"payloadTable": [[1 << 40, 8]]}), "outside the file"),
        (as_wgpuc(frame() | {"payloadTable": [[-8, 8]]}), "outside the file"),
        (as_wgpuc(frame() | {"statistics": nested(70)}), "more than 64 deep"),
        (as_wgpuc(frame()).replace(b"WGPUCAP 1", b"WGPUCAP 2"), "version 2"),
        (wgpuc.container({}), "no commands"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused(data, cause, saved):
    assert cause in refusal("info", saved(data).path)


def test_no_browser(tmp_path):
    line = refusal(
        "capture", "--url", "localhost", "-o", tmp_path / "a.gpuwhy", env=os.environ | {"PATH": str(tmp_path)}
    )
    assert "no Chromium" in line
    assert "no browser is open" in refusal("frame-stats")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", [*INCOMPLETE, "babylon_shadow", "wi_render_bundle", "wi_shader_error"])
def test_counts_equal_the_inspectors_summary(name, sample):
    capture = sample(name)
    theirs = json.loads((SAMPLES / f"{name}.summary.json").read_text())["summary"]
    ours = capture.ask("info")
    counts, stats = ours["counts"], theirs["stats"]
    assert (counts["commands"], counts["objects"]) == (theirs["totalCommands"], theirs["totalObjects"])
    assert (counts["draws"] - counts["bundled_draws"], counts["dispatches"]) == (
        stats["drawCalls"],
        stats["dispatches"],
    )
    assert (counts["render_passes"], counts["compute_passes"]) == (stats["renderPasses"], stats["computePasses"])
    assert (ours["method_counts"], ours["validation_messages"]) == (
        theirs["methodCounts"],
        theirs["validationErrorCount"],
    )
    by_type = {kind.replace("_", ""): count for kind, count in ours["object_counts"].items()}
    assert by_type == {kind.lower(): count for kind, count in theirs["objectCounts"].items()}
    passes = sorted([one["first_event"], one["last_event"]] for one in capture.ask("passes")["passes"])
    ranges = [one["commandRange"] for one in theirs["passes"]]
    # The Inspector loses the end of a pass when another encoder begins one meanwhile.
    assert passes == [[first, last or own] for (first, last), (_, own) in zip(ranges, passes, strict=True)]
    for verb in ("lint", "graph", "profile", "state", "shader", "objects"):
        gpuwhy(verb, capture.path)


def test_a_sample_replays_to_its_stored_picture(sample):
    capture = sample("wi_render_bundle")
    assert capture.ask("replay", verify=True)["exact"]
    assert np.ptp(capture.picture()) > 0


def test_a_sample_whose_meshes_all_have_one_matrix_says_so(sample):
    assert "the same bytes" in sample("babylon_shadow").ask("history", "160,120")["capture_lacks"][0]


@pytest.mark.parametrize("name", INCOMPLETE)
def test_samples_that_lack_data_say_so(name, sample):
    assert "data that the capture lacks: " in refusal("replay", sample(name).path)

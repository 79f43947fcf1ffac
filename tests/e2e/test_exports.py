"""PIX's and O3DE's exports, in files whose answers are known by construction, and in real ones."""

import csv
import os
from pathlib import Path

import exports
import pytest
from exports import EOP, PRESENT, STATE, TOP, Node, dispatch, draw, marker, pixtool_text, rows_of, table_of, unreal
from harness import ROOT, Capture, gpuwhy, refusal
from pytest import approx
from test_mcp import ask, complaint, converse

cache = exports.cache

SAMPLES = Path(os.environ.get("GPUWHY_SHARED", ROOT.parent / "shared")) / "samples/pix"
SCENE = "Frame 42/SceneRender - ViewFamilies/RenderGraphExecute - /ViewFamilies/Scene"
# Of unreal(), in order: name, milliseconds and the last draw's Global ID.
PASSES = [
    ('SlateUI Title = "Editor, Main"', 0.34, 1),
    ("BasePass", 4.0, 4),
    ("ShadowDepths", 1.0, 7),
    ("LumenSceneUpdate", 7.0, 8),
    ("EnqueueCopy(Readback)", 0.41, None),
    ("Unused", 0.0, 10),
    ("PostProcessing", 1.6, 14),
    ("Debug", 0.4, 15),
]


@pytest.fixture
def written(tmp_path):
    def write(text, name="events.csv"):
        (tmp_path / name).write_text(text, newline="")
        return Capture(tmp_path / name)

    return write


@pytest.fixture
def listed(written):
    return lambda nodes, **how: written(pixtool_text(table_of(rows_of(nodes, **how))))


def columns(items, *keys):
    return [tuple(item[key] for key in keys) for item in items]


@pytest.mark.parametrize("form", ["timed markers", "empty markers", "window", "window by Global ID"])
def test_unreal_passes_frames_and_times(written, form):
    rows = rows_of(unreal(), timed_markers=form != "empty markers")
    if form == "window by Global ID":
        rows.sort(key=lambda row: row.get("Global ID", 0))
    export = written(exports.window_text(rows) if "window" in form else pixtool_text(table_of(rows)))

    assert columns(export.ask("passes")["passes"], "name", "gpu_ms", "last_draw_global_id") == PASSES
    slate, scene = export.ask("frames")["frames"]
    assert columns([slate, scene], "frame", "gpu_ms", "has_scene") == [(41, 0.34, False), (42, 15.66, True)]
    assert columns(slate["presents"], "global_id", "shows_older_frame") == [(2, True)]
    assert (slate["final_draw"], scene["presents"]) == (None, [])
    assert columns([scene["final_draw"]], "global_id", "path") == [(13, f"{SCENE}/PostProcessing/Tonemap 1920x1080")]

    profile = export.ask("profile")
    assert profile["frame_ms"] == 16
    assert columns(profile["passes"], "name", "gpu_ms") == sorted((p[:2] for p in PASSES), key=lambda p: -p[1])
    assert [event["global_id"] for event in profile["events"]] == [8, 3, 4, 7, 13, 11, 15, 1, 14, 10]
    slowest = profile["events"][0]
    assert (slowest["share"], slowest["path"]) == (7 / 16, f"{SCENE}/LumenSceneUpdate/LumenCards 64x64, 3 lights")
    assert columns(profile["waits"] + profile["copies"], "name", "gpu_ms") == [
        ("Wait", 1.25),
        ("CopyBufferRegion", 0.41),
    ]
    assert sum(kind["gpu_ms"] for kind in profile["by_kind"].values()) == approx(16)


def test_text_for_people(listed):
    path = listed(unreal()).path
    frames = gpuwhy("frames", path).stdout
    for part in ("Frame 42 holds the scene", "--global-id=13", "Global ID 2 (event 5) shows an older frame"):
        assert part in frames
    assert ["42", "26", "1.600", "3", "14", "PostProcessing"] in map(
        str.split, gpuwhy("passes", path).stdout.splitlines()
    )
    assert gpuwhy("profile", path).stdout.startswith("Frame: 16.000 ms")
    assert "      Tonemap 1920x1080" in gpuwhy("profile", path, "--tree").stdout
    assert "pixtool CSV" in gpuwhy("info", path).stdout
    assert "Global ID 13" in gpuwhy("event", path, "--global-id", 13).stdout
    assert "      SetPipelineState" in gpuwhy("events", path).stdout
    assert "PS Invocations" in gpuwhy("counters", path).stdout


def test_a_present_after_the_scene_shows_it(listed):
    def frame(number, ns):
        return marker(f"Frame {number}", exports.scene(marker("PostProcessing", draw(ns))), PRESENT)

    export = listed([frame(1, 1_000_000), frame(2, 3_000_000), marker("Frame 3", draw(2_000_000), PRESENT)])
    presents = [one["presents"][0] for one in export.ask("frames")["frames"]]
    assert columns(presents, "shows_older_frame", "shows_frame") == [(False, 1), (False, 2), (True, 2)]
    profile = export.ask("profile")
    assert (profile["frame_ms"], profile["total_ms"]) == (2, 6)
    assert profile["spread"] == {"least_ms": 1, "most_ms": 3, "samples": 3}
    assert columns(export.ask("profile", frame=2)["events"], "gpu_ms", "share") == [(3, 1)]


def test_both_kinds_of_id_lead_to_their_own_rows(listed):
    export = listed(unreal())
    rows = rows_of(unreal())
    expected = [(row["Queue ID"], row["Name"], row.get("Global ID"), max(row["Parent"], -1)) for row in rows]
    found = columns(export.events(), "id", "name", "global_id", "parent")
    assert [(*row[:3], -1 if row[3] is None else row[3]) for row in found] == expected
    assert [event["depth"] for event in export.events()[:7]] == [0, 1, 2, 3, 3, 1, 0]
    event = export.ask("event", "--global-id", 3)
    assert (event["id"], event["gpu_ms"], event["counters"]["PS Invocations"]) == (13, 2.51849, 1000)
    assert [parent["id"] for parent in event["parents"]] == [6, 7, 8, 9, 10, 11]
    assert export.ask("event", 3)["name"] == "SetPipelineState"
    assert [event["name"] for event in export.events(children=0)] == ["RenderGraphExecute - Slate", "Present"]
    assert [event["global_id"] for event in export.events(marker="Post*", kind="draw")] == [11, 13]
    assert "Global ID 99" in refusal("event", export.path, "--global-id", 99)
    many = listed([draw(1), STATE] * 100).ask("events", "--around-global-id", 50, kind="draw")["events"]
    assert [event["global_id"] for event in many] == list(range(30, 71))


def test_choosing_what_the_profile_shows(listed):
    export = listed(unreal())

    def names(*words):
        return [one["name"] for one in export.ask("profile", *words)["passes"]]

    assert names("--top", 2) == ["LumenSceneUpdate", "BasePass"]
    assert names("--limit", 1, "--offset", 1) == ["BasePass"]
    assert names("--min-ms", 1.5) == ["LumenSceneUpdate", "BasePass", "PostProcessing"]
    assert set(names("--min-ms", 0)) - set(names("--hide-zero")) == {"Unused"}
    lumen = export.ask("profile", marker="Lumen*")
    assert (lumen["marker_ms"], lumen["frame_ms"], lumen["total"]) == (7, 16, 1)
    tree = export.ask("profile", "--tree", top=1, marker="Scene")["tree"]
    assert columns(tree, "depth", "gpu_ms", "self_ms") == [(0, 15.66, 0), (1, 7, 0), (2, 7, 0), (3, 7, 7)]
    assert tree[0]["children_left_out"] == 7


def test_a_marker_takes_its_own_time_and_is_not_added_to_its_children(written):
    rows = rows_of([marker("Outer", marker("Inner", dispatch(1000))), draw(500)])
    rows[0][EOP] = 1200
    profile = written(pixtool_text(table_of(rows))).ask("profile", "--tree")
    assert profile["frame_ms"] == 0.0017
    assert columns(profile["tree"], "name", "self_ms")[:2] == [("Outer", 0.0002), ("Inner", 0)]


def test_counters(listed):
    export = listed(unreal(), timed_markers=False)
    assert export.ask("counters", counters="ps*,busy(%)")["counters"] == [
        {"name": "PS Invocations", "unit": "", "events": 10, "least": 0, "most": 1000},
        {"name": "Busy(%)", "unit": "%", "events": 10, "least": 50, "most": 90},
    ]
    profile = export.ask("profile", counters="PS*,Busy*")
    assert profile["events"][1]["counters"] == {"PS Invocations": 1000, "Busy(%)": 50}
    # Counts are added up for a marker that has none of its own, and shares are not.
    assert profile["passes"][1]["counters"] == {"PS Invocations": 1234, "Busy(%)": None}
    assert "gpuwhy counters" in refusal("profile", export.path, "--counters", "Nothing")


def test_sql_has_every_cell(listed):
    nodes = [marker(f"Pass {n}", STATE, draw(n, 3 * n), dispatch(2 * n)) for n in range(2000)]
    export = listed(nodes)

    def values(query):
        return [tuple(row.values()) for row in export.ask("sql", query)["rows"]]

    ids = ("Queue ID", "Parent", "Name", "Global ID", "range")
    cells = {(row["Queue ID"], key, value) for row in rows_of(nodes) for key, value in row.items() if key not in ids}
    assert set(values("SELECT event, name, value FROM counters")) == cells
    for search, wanted in [
        ("event = 4002", lambda event, name: event == 4002),
        ("event = '4002' AND name = 'Busy(%)'", lambda event, name: (event, name) == (4002, "Busy(%)")),
        ("event > 10.5 AND event < 20 OR name = 'Nothing'", lambda event, name: 10 < event < 20),
        ("event IN (7999, 2, 1) AND name = 'busy(%)' COLLATE NOCASE", lambda e, name: e in (2, 7999) and "%" in name),
    ]:
        assert sorted(values(f"SELECT event, name, value FROM counters WHERE {search}")) == sorted(
            cell for cell in cells if wanted(*cell[:2])
        )
    assert values(
        """SELECT e.global_id, e.gpu_ms, c.value, c.unit FROM events e JOIN counters c ON c.event = e.id
           WHERE c.name = 'PS Invocations' ORDER BY c.value DESC LIMIT 1"""
    ) == [(3999, 0.001999, 5997, "")]
    assert values("SELECT name, gpu_ms FROM passes ORDER BY gpu_ms DESC LIMIT 1") == [("Pass 1999", 0.005997)]
    assert values("SELECT count(*) FROM uses") == [(0,)]


def test_passes_of_other_engines(listed):
    wrapped = marker("Render", marker("World", marker("Shadows", draw(1), draw(2)), marker("Light", dispatch(4))))
    loose = [dispatch(8), Node("ResourceBarrier", 16), dispatch(32), draw(64), Node("OMSetRenderTargets"), draw(128)]
    build = Node("BuildRaytracingAccelerationStructure", 256)
    export = listed([wrapped, PRESENT, *loose, build, draw(512), marker("DrawNothing"), PRESENT, Node("Signal", 0)])
    passes = [(one["frame"], one["name"], round(one["gpu_ms"] * 1e6)) for one in export.ask("passes")["passes"]]
    assert passes == [
        (0, "Shadows", 3),
        (0, "Light", 4),
        (1, "unmarked dispatches", 56),
        (1, "unmarked draws", 64),
        (1, "unmarked draws", 128),
        (1, "unmarked draws", 512),
    ]
    assert "DrawNothing" in [event["name"] for event in export.events(kind="marker")]


def test_indirect_calls_count_once(listed):
    expanded = Node("ExecuteIndirect", 0, [draw(100), draw(200)])
    timed_whole = Node("ExecuteIndirect", 400, [Node("Dispatch")])
    export = listed([expanded, timed_whole, Node("SetComputeRootSignature"), Node("ExecuteIndirect", 800)])
    profile = export.ask("profile")
    assert [round(event["gpu_ms"] * 1e6) for event in profile["events"]] == [800, 400, 200, 100]
    assert (profile["events"][0]["kind"], profile["frame_ms"]) == ("dispatch", 0.0015)
    assert "guessed" in profile["notes"][0]


def test_work_on_another_queue_is_noted(written):
    rows = rows_of([draw(1), draw(1), draw(1)])
    rows[2]["Global ID"] = 93
    assert "90 of the Global IDs" in written(pixtool_text(table_of(rows))).ask("profile")["notes"][0]


@pytest.mark.parametrize(
    ("column", "value", "note"),
    [(TOP, 2_500_000, "overlap"), ("GPU Duration (ms)", 2.5, "overlap"), ("gpu__time_duration.sum", 2.5e6, "inflated")],
)
def test_other_columns_of_time(written, column, value, note):
    rows = [{"Queue ID": 0, "Parent": -1, "Name": "Dispatch", "Global ID": 1, column: value}]
    profile = written(pixtool_text(table_of(rows, [EOP, column]))).ask("profile")
    assert (profile["frame_ms"], note in " ".join(profile["notes"])) == (2.5, True)


def test_the_window_gives_arguments_and_hides_collapsed_markers(written):
    rows = rows_of([marker("Open", STATE, draw(10)), marker("Shut", draw(20), draw(30)), STATE, draw(40)])
    export = written(exports.window_text([row for row in rows if row["Parent"] != 3]))
    assert columns(export.events(), "id", "parent") == [(0, None), (1, 0), (2, 0), (3, None), (6, None), (7, None)]
    assert export.ask("profile")["frame_ms"] == 0.0001
    assert export.ask("event", 2)["arguments"] == {"Count": 3, "View": {"Heap": "obj#7", "Color": [0, 0.5]}}
    assert export.ask("sql", "SELECT json ->> 'Count' AS n FROM arguments WHERE event = 7")["rows"] == [{"n": 3}]
    assert "no row for event 4" in refusal("event", export.path, 4)


def o3de_passes(forward):
    return [("Root", 0), ("Depth", 1_600_000), ("Forward", forward), ("Off", 0), ("Forward", 100_000), ("0", 40_000)]


def test_o3de_timestamps(written):
    export = written(exports.timestamps_text(o3de_passes(1_300_000)), "capture.json")
    profile = export.ask("profile", "--hide-zero")
    assert profile["frame_ms"] == 3.04
    expected = [("Depth", 1, 1.6), ("Forward", 1, 1.3), ("Forward", 2, 0.1), ("0", 1, 0.04)]
    assert columns(profile["passes"], "name", "occurrence", "gpu_ms") == expected
    assert [event["name"] for event in export.events()] == [name for name, _ in o3de_passes(0)]
    assert "Forward #2" in gpuwhy("passes", export.path).stdout


@pytest.mark.parametrize("root", [7000, 7777])
def test_o3de_parents_that_hold_sums_are_not_counted_twice(written, root):
    passes = [("Root", root), ("Main", 6000), ("Depth", 2000), ("Off", 0), ("Forward", 4000), ("UI", 1000)]
    profile = written(exports.timestamps_text(passes), "old.json").ask("profile")
    assert profile["frame_ms"] == root / 1e6
    if root == 7000:
        assert [one["path"] for one in profile["passes"]][:3] == ["Root/Main/Forward", "Root/Main/Depth", "Root/UI"]
    else:
        assert "beside their children" in profile["notes"][0]


def test_o3de_statistics_alone_have_no_times(written):
    export = written(exports.statistics_text([("Root", 900), ("Depth", 300)]), "statistics.json")
    profile = export.ask("profile")
    assert (profile["frame_ms"], "no times" in profile["notes"][0]) == (None, True)
    assert columns(profile["passes"], "name", "gpu_ms", "counters")[1] == (
        "Depth",
        None,
        {"vertexCount": 300, "primitiveCount": 100},
    )
    assert "vertexCount" in gpuwhy("profile", export.path).stdout


def test_a_pass_that_only_one_frame_has_costs_the_others_nothing(written, tmp_path):
    for frame, more in enumerate([[], [("Rare", 9_000_000)], []], 1):
        written(exports.timestamps_text([("Forward", 4_000_000), *more]), f"frame{frame}_timestamps.json")
    profile = Capture(tmp_path).ask("profile")
    assert profile["frame_ms"] == approx(7)
    assert columns(profile["passes"], "name", "gpu_ms", "share") == [
        ("Forward", approx(4), approx(4 / 7)),
        ("Rare", approx(3), approx(3 / 7)),
    ]


def test_o3de_benchmark_folder(written, tmp_path):
    for frame in (1, 2, 10):
        written(exports.timestamps_text(o3de_passes(frame * 1_000_000)), f"frame{frame}_timestamps.json")
        written(exports.statistics_text([("Forward", 30 * frame), ("Forward", 3)]), f"frame{frame}_statistics.json")
        written(exports.o3de_text("CpuFrameTimeSerializer", frameTime=frame + 0.5), f"cpu_frame{frame}_time.json")
    gpu = {"description": "A GPU", "driverVersion": 7}
    written(exports.o3de_text("BenchmarkMetadataSerializer", benchmarkName="Walk", gpuInfo=gpu), "metadata.json")
    export = Capture(tmp_path)
    assert columns([export.ask("info")], "program", "device") == [("Walk", {"name": "A GPU", "driver": "7"})]
    frames = [(1, 2.74, 1.5), (2, 3.74, 2.5), (10, 11.74, 10.5)]
    assert columns(export.ask("frames")["frames"], "frame", "gpu_ms", "cpu_ms") == frames
    profile = export.ask("profile", counters="vertexCount")
    assert (profile["frame_ms"], len(profile["passes"])) == (approx(1.74 + 13 / 3), 6)
    assert columns(profile["passes"][:1], "name", "gpu_ms", "spread", "counters") == [
        ("Forward", approx(13 / 3), {"least_ms": 1, "most_ms": 10, "samples": 3}, {"vertexCount": 130})
    ]
    assert export.ask("profile", frame=2)["passes"][0]["gpu_ms"] == 2
    assert "1.000 to 10.000" in gpuwhy("profile", tmp_path).stdout

    written(exports.timestamps_text(o3de_passes(0)), "frame11_timestamps.json")
    assert export.ask("frames")["total"] == 4
    written("", "frame12_timestamps.json")
    assert "frame12_timestamps.json is cut short" in refusal("frames", tmp_path)


def test_over_mcp(listed):
    export = listed([marker(f"Pass {n}", draw(n)) for n in range(200)])

    async def talk(session):
        assert (await ask(session, "list_captures"))["captures"][0]["path"] == str(export.path)
        profile = await ask(session, "profile")
        assert (profile["events"][0]["path"], profile["total"], profile["next_offset"]) == ("Pass 199", 200, 50)
        assert (await ask(session, "event", global_id=5))["path"] == "Pass 4"
        assert (await ask(session, "sql", query="SELECT max(global_id) AS n FROM events"))["rows"] == [{"n": 200}]
        assert "PIX event list" in await complaint(session, "get_draw_state")

    converse(talk, export)


def test_a_vulkan_capture_has_no_global_ids(captured):
    assert "no Global IDs" in refusal("event", captured("steps").path, "--global-id", 1)


def sample(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"{SAMPLES / name} is missing; name the folder that holds samples/ in GPUWHY_SHARED")
    return Capture(SAMPLES / name)


def test_real_pixtool_list():
    export = sample("pixtool_2507.csv")
    profile = export.ask("profile")
    assert profile["frame_ms"] == 29.796048
    assert columns(profile["events"][:1], "gpu_ms", "global_id", "path") == [
        (26.299645, 4, "RayMarcher::March/Dispatch RayMarch")
    ]
    # This barrier waits for the draw before it, for which TOP to EOP would charge it 0.968 ms.
    assert export.ask("event", 35)["gpu_ms"] == 0.001334
    with export.path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, skipinitialspace=True))
    cells = {(int(row["Queue ID"]), key, int(row[key])) for row in rows for key in list(row)[4:] if row[key]}
    assert set(columns(export.ask("sql", "SELECT * FROM counters")["rows"], "event", "name", "value")) == cells


def test_real_window_copies():
    timed = sample("gui_copy_counters.tsv").ask("profile", counters="PS Invocations")
    assert columns(timed["events"][:1], "name", "gpu_ms", "counters") == [
        ("DrawInstanced", 78.687232, {"PS Invocations": 810_000_000})
    ]
    by_global_id = sample("gui_copy_gpu2.tsv")
    assert by_global_id.ask("event", "--global-id", 4)["path"] == "RayMarcher::March/Dispatch RayMarch"
    for export in (by_global_id, sample("gui_copy_gpu6.tsv")):
        assert export.ask("frames")["total"] == export.path.read_text().count(" Present(")
        assert "no times" in refusal("profile", export.path)

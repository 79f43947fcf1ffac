"""`crash` and `rgd`, on a record of our own, on dumps that are made here, and on AMD's sample."""

import json
import os
import struct
from collections import Counter
from pathlib import Path

import pytest
from crashes import paths, watch
from dumps import USER_MODE, container, dump, events, zstd_frame
from harness import ROOT, Capture, gpuwhy, gpuwhy_json, refusal

SAMPLE = Path(os.environ.get("GPUWHY_SHARED", ROOT.parent / "shared")) / "samples/rgd/sample_v1.3.rgd"
SECTIONS = [
    "CRASH ANALYSIS FILE",
    "SYSTEM INFO",
    "MARKERS IN PROGRESS",
    "EXECUTION MARKER TREE",
    "PAGE FAULT SUMMARY",
    "SHADER INFO",
]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    path = tmp_path_factory.mktemp("record") / "crash.gpuwhy"
    watch(path, "reused Rock", "--precise", status=139)
    return path


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "dump.rgd").write_bytes(data)
        return tmp_path / "dump.rgd"

    return save


@pytest.fixture
def sample():
    if not SAMPLE.exists():
        pytest.skip(f"{SAMPLE} is missing; name the folder that holds samples/ in GPUWHY_SHARED")
    return SAMPLE


def test_the_tree_is_collapsed_where_nothing_is_in_progress(record):
    text = gpuwhy("crash", record).stdout
    tree = [
        '[>] "Frame"',
        ' ├─ [X] "Before"  (+2)',
        ' ├─ [X] "Compute"  (+2)',
        ' ├─ [>] "Pass"',
        " │  └─ [>] vkCmdBeginRenderPass",
        ' │     ├─ [X] "Sky"  (+1)',
        ' │     ├─ [>] "Rock"',
        " │     │  └─ [>] vkCmdDraw(vertices: 3, instances: 1)",
        ' │     └─ [ ] "Water"  (+1)',
    ]
    assert "\n".join(tree) in text
    assert "vkCmdDispatch" not in text
    assert "[ ] vkCmdDispatch(1, 1, 1)  [api]" in gpuwhy("crash", record, "--expand-markers", "--marker-src").stdout


def test_the_timeline_of_the_address_and_all_resources(record):
    answer = gpuwhy_json("crash", record, "--va-timeline", "--all-resources")
    lives = [
        (one["name"], one["event"])
        for one in answer["page_fault"]["timeline"]
        if one["name"] in ("Earlier", "Particles")
    ]
    assert lives == [(name, event) for name in ("Earlier", "Particles") for event in ("create", "bind", "destroy")]
    target = next(one for one in answer["resources"] if one["name"] == "Target")
    assert (target["destroyed"], target["details"]["format"]) == (False, "VK_FORMAT_R8G8B8A8_UNORM")
    assert "color_attachment" in target["usage"]
    assert os.uname().nodename not in json.dumps(answer["system"])


def test_a_cut_off_record_gives_what_it_holds(record, saved):
    whole = record.read_bytes()
    answer = gpuwhy_json("crash", saved(whole[: len(whole) // 2]))
    assert (answer["complete"], answer["cause"], paths(answer)) == (False, "page-fault", ["Frame/Pass/Rock"])
    for size in range(whole.index(b"\n"), len(whole) - 1, len(whole) // 12):
        assert "cut off" in gpuwhy("crash", saved(whole[:size])).stdout
        assert "cut off" in gpuwhy("rgd", "-p", saved(whole[:size])).stdout


def test_other_commands_read_a_record(record):
    capture = Capture(record)
    assert [one["path"] for one in capture.events(kind="draw")] == [
        f"Frame/Pass/{name}" for name in ("Sky", "Rock", "Water")
    ]
    assert "Particles" in gpuwhy("info", record).stdout
    assert "watch --capture" in refusal("state", record)


@pytest.mark.parametrize("old", [False, True])
def test_a_dump(saved, old):
    answer = gpuwhy_json("crash", saved(dump(old=old)))
    assert (answer["cause"], [one["id"] for one in answer["command_buffers"]]) == ("page-fault", ["0x20"])
    assert (answer["in_progress"][-1]["path"], answer["in_progress"][-1]["groups"]) == (
        "Frame/Blur/Dispatch",
        [8, 4, 1],
    )
    fault = answer["page_fault"]
    assert fault["verdict"] == 'image "Second" was used 9 ms after it was destroyed'
    sizes = [
        (one["name"], one["details"]["width"], one["details"]["height"], one["details"]["format"])
        for one in fault["resources"]
    ]
    assert sizes == [("Second", 640, 360, "X16Y16Z16W16Float"), ("First", 512, 512, "X16Y16Z16W16Float")]


def test_a_finished_marker_finishes_its_children(saved):
    answer = gpuwhy_json("crash", saved(dump(fault=False, draws=3, bottom_is_parent=True)))
    assert (answer["cause"], answer["page_fault"], paths(answer)) == ("hang", None, ["Frame/Blur/Dispatch"])


def test_the_host_is_named_only_if_asked(saved, tmp_path):
    path = saved(dump())
    gpuwhy("rgd", "--parse", path, "--json", tmp_path / "r.json")
    told = [
        gpuwhy(*words).stdout
        for words in (["crash", path], ["crash", path, "--json"], ["rgd", "-p", path], ["info", path])
    ]
    assert [text for text in [*told, (tmp_path / "r.json").read_text()] if "secret" in text.lower()] == []
    for words in (["crash", path, "--host"], ["rgd", "-p", path, "--extended-sysinfo"]):
        assert gpuwhy(*words).stdout.lower().count("secret") == 2


def test_rgd_writes_that_tools_sections_and_keys(saved, tmp_path):
    text, keys = tmp_path / "report.txt", tmp_path / "report.json"
    assert (
        gpuwhy("rgd", "--parse", saved(dump(bottom_is_parent=True)), "-o", text, "--json", keys, "--verbose").stdout
        == ""
    )
    assert [title for title in text.read_text().splitlines() if title in SECTIONS] == SECTIONS
    assert "Offending VA: 0x400001000" in text.read_text()
    report = json.loads(keys.read_text())
    assert report["markers_in_progress"] == [{"cmd_buffer_id": 0x20, "markers": ["Frame/Blur/Dispatch"]}]
    (frame,) = report["execution_marker_tree"][0]["events"]
    children = [(one["name"], one["execution_status"], "events" in one) for one in frame["events"]]
    assert children == [("Shadows", "finished", False), ("Blur", "in_progress", True), ("Sky", "not_started", False)]
    (fault,) = report["page_fault_summary"]
    second = fault["resource_information"][0]
    assert (fault["offending_va"], second["name"], second["x_dimension"]) == (0x400001000, "Second", 640)
    assert second["bound_virtual_address_ranges"][0]["parent_allocation_base_address"] == 0x400000000
    assert ["00:00:00.041000", "destroy"] in second["resource_timeline"]


def test_amds_sample(sample):
    answer = gpuwhy_json("crash", sample, "--expand-markers", "--internal-barriers")
    assert (answer["gpu"]["name"], answer["driver"]["version"]) == ("AMD Radeon RX6500 XT", "24.9.1")
    (buffer,) = answer["command_buffers"]
    assert buffer["id"] == "0x14e4"
    assert Counter(one["status"] for one in buffer["tree"]) == {"finished": 5686, "in-progress": 12, "not-started": 52}
    assert paths(answer)[0] == "Frame 1322 CL0/DownSamplePS/Draw"
    assert [one["stage"] for one in answer["in_progress"][0]["pipeline"]["shaders"]] == ["vertex", "pixel"]
    assert answer["page_fault"]["address"] == "0x337470000"
    last, earlier = answer["page_fault"]["resources"]
    assert (last["name"], last["address"], last["size"]) == (
        "Temporary texture released before use",
        "0x336480000",
        16793968,
    )
    assert [last["details"][key] for key in ("format_number", "width", "height")] == [71, 1920, 1055]
    assert (earlier["name"], earlier["size"]) == ("StaticBufferPoolDX12::m_pSysMemBuffer", 671088640)
    assert (
        len(gpuwhy_json("crash", sample, "--expand-markers")["command_buffers"][0]["tree"]) == len(buffer["tree"]) - 6
    )


def with_false_length(data):
    return data[:-16] + struct.pack("<q", 1 << 40) + data[-8:]


ZEROS = zstd_frame([(b"\0", 1 << 17)] * (1 << 15))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (dump()[:-1], "cut off"),
        (dump()[:5], "cut off"),
        (with_false_length(dump()), "false length"),
        (dump(extra=[("SystemInfo", b"", ZEROS, 1 << 32)]), "times its size"),
        (dump(extra=[("SystemInfo", b"", ZEROS, 100)]), "does not unpack"),
        (dump(extra=[("SystemInfo", b"", b"[" * 100_000)]), "not JSON"),
        (dump(extra=[(*events(USER_MODE, [])[:2], bytes(36) + b"\x10\0\xff\xff")]), "past the end"),
        (container([("RmtData", bytes(24), b"")]), "no crash events"),
        (b"", "empty"),
        (b"Dear diary", "neither"),
    ],
    ids=range(10),
)
def test_bad_input(saved, data, cause):
    assert cause in refusal("crash", saved(data))
    assert cause in refusal("rgd", "--parse", saved(data))


def test_bad_commands(saved, captured):
    assert "--parse" in refusal("rgd")
    assert "--help" in refusal("rgd", "--wrong")
    assert "the dump itself" in refusal("rgd", "-p", saved(dump()), "-o", saved(dump()))
    assert "no crash in it" in refusal("crash", captured("steps").path)

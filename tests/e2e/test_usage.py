"""Which events use a resource, and how."""

import pytest
import sources
from harness import F, gpuwhy, refusal
from sources import DRAWS, altered

source = sources.source


def uses(capture, name, **flags):
    """Each as "marker: how access", with "?" if it is only possible. Barriers are left out."""
    return [
        f"{use['path'].split('/')[-1]}: {use['how']} {use['access']}{'?' * (use['certainty'] == 'possible')}"
        for use in capture.ask("usage", name, **flags)["uses"]
        if use["how"] != "barrier"
    ]


def each(markers, use):
    return [f"{marker}: {use}" for marker in markers.split(", ")]


BINDLESS = "Early, Last, Late, Copied, Fresh, Buffer"


@pytest.mark.parametrize(
    ("scene", "name", "expected"),
    [
        (
            "compute",
            "Counters",
            [
                *each("Add one, Add step, Indirect", "storage read_write"),
                "Transfers: copy_source read",
                "Paint: storage read",
            ],
        ),
        # It is in every set that is bound, but only one shader uses that binding.
        ("compute", "Canvas", ["Paint: storage write"]),
        (
            "compute",
            "Arguments",
            ["Indirect: copy_destination write", "Indirect: indirect read", "Indirect: clear write"],
        ),
        ("reuse", "Addend", [": host_write write", "Add: uniform read"] * 2),
        (
            "subpasses",
            "Albedo",
            ["Deferred: clear write", *each("First, Second", "target write"), "Swap: input_attachment read"],
        ),
        ("feature vertex_input", "Indices", ["Restarted: index read"]),
        ("feature vertex_input", "Corners", each("Beyond, Zero, Restarted", "vertex read")),
        ("feature push_descriptors", "Dim", each("Whole, Partial, Push 2", "sampled read")),
        ("feature bindless", "Fresh", [": clear write", *each(BINDLESS, "sampled read?")]),
        (
            "feature feedback",
            "Fed back",
            [": clear write", *each("First, Second, Third, Resumed", "feedback write"), "Replayed: vertex read"],
        ),
        (
            "feature host_image_copy",
            "Changing",
            ["Stale: sampled read", ": host_write write", "Rewritten: sampled read"],
        ),
        ("trap descriptors", "Blue 150", ["Slots: storage read"]),
    ],
)
def test_all_uses(source, scene, name, expected):
    assert uses(source(scene), name) == expected


@pytest.mark.parametrize(
    ("scene", "name", "how", "expected"),
    [
        ("trap secondaries", "Target", "target", each("Old, New, Old, Inline", "target read_write")),
        ("trap indirect", "Count", "count", ["Counted: count read"]),
        ("trap indirect", "Arguments", "indirect", each("Fixed, Counted", "indirect read")),
        ("trap remap", "Bystander", "target", []),
        ("trap read_only", "Depth", "depth", each("Near, Far", "depth read")),
        ("feature conditional", "Predicates", "Even too", ["Even too: predicate read"]),
        ("feature feedback", "Counter", "Replayed", ["Replayed: count read"]),
        ("feature dynamic_state", "Target", "Discarded", []),
        (
            "feature dynamic_state",
            "Depth",
            "Depth:",
            each("Depth, Depth", "depth read_write") + each("Depth, Depth", "stencil read_write"),
        ),
        ("feature addresses", "Second", "Pushed", ["Pushed: address read?"]),
        ("feature copies", "Samples", "resolve", ["Resolve: resolve_source read"]),
        ("textures", "Linear", "host", [": host_write write"]),
        # One clear, though the rendering is suspended and resumed.
        ("dynamic", "Target", "Split: ", ["Split: clear write"]),
    ],
)
def test_some_uses(source, scene, name, how, expected):
    assert sorted(use for use in uses(source(scene), name) if how in use) == sorted(expected)


def test_loads_and_resolves_happen_where_their_subpass_begins_and_ends(source):
    capture = source("subpasses")
    [clear] = [use for use in capture.ask("usage", "Lit")["uses"] if use["how"] == "clear"]
    assert [clear["event"]] == capture.ids("vkCmdNextSubpass")
    capture = source("msaa")
    [resolve] = capture.ask("usage", "Resolved", access="write")["uses"]
    assert (resolve["how"], resolve["name"]) == ("resolve", "vkCmdEndRenderPass")


def test_the_presented_image(source):
    capture = source("steps")
    image = capture.ask("frames")["frames"][0]["image"]["id"]
    assert uses(capture, image) == [
        "Opaque: clear write",
        *each("Back, Middle, Front, Hidden", "target write"),
        ": present read",
    ]


def test_views_memory_sets_pipelines_and_shaders(source):
    capture = source("compute")
    [paint] = capture.ask("usage", "Canvas", access="write")["uses"]
    assert (paint["set"], paint["binding"]) == (0, 1)
    assert capture.ask("usage", paint["via"])["uses"] == [paint]
    assert uses(capture, capture.ask("object", "Shared")["properties"]["memory"]) == uses(capture, "Shared")
    assert uses(capture, "Shared set") == ["Share: descriptor_set read"]
    assert uses(capture, "Add") == each("Add one, Add step, Indirect, Share", "pipeline read")
    assert uses(capture, "paint.comp") == ["Paint: shader read"]


def test_a_bindless_slot_that_changes_between_submits(source):
    capture = source("bindings")
    draws = capture.ids("vkCmdDraw")

    def readers(name):
        return [use["event"] for use in capture.ask("usage", name, access="read")["uses"]]

    assert readers("Material 2") == draws[:DRAWS]
    # The last draw is in a command buffer that binds no set.
    assert readers("Spare") == draws[DRAWS:-1]
    assert readers("Material 3") == draws[:-1]


def test_a_set_that_is_undefined_is_only_possibly_used(source):
    assert uses(source("bindings"), "Camera", offset=2 * DRAWS) == [
        *each("Overwritten, Disturbed", "uniform read"),
        "Incompatible: uniform read?",
    ]


def test_paging(source):
    capture = source("many")
    whole = capture.ask("usage", "Ping")
    page = capture.ask("usage", "Ping", offset=100, limit=7)
    assert (page["uses"], page["total"]) == (whole["uses"][100:107], len(whole["uses"]))
    assert capture.ask("usage", "Ping", offset=10**6)["uses"] == []
    assert sum(use["how"] == "target" for use in whole["uses"]) == 150


def test_text_needs_no_driver(source, monkeypatch, tmp_path):
    path = source("steps").path
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "no-driver.json"))
    assert gpuwhy("usage", path, "Palette").stdout.count("uniform") == 4
    assert "no object has" in refusal("usage", path, f"Palette {F}")


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE objects SET payload = (SELECT payload FROM objects o WHERE o.id = objects.id + 1)",
        "UPDATE objects SET payload = NULL WHERE id % 2",
        "UPDATE event_rows SET payload = (SELECT payload FROM event_rows e WHERE e.id = event_rows.id * 7 % 41)",
        "UPDATE state_marks SET reason = 99, setters = x'01ffffffffffffffffff01ff'",
        "DELETE FROM state_marks",
        "UPDATE changes SET data = 1",
    ],
)
def test_damage_gives_an_answer_or_an_error(source, tmp_path, damage):
    path = altered(source("dynamic"), tmp_path, damage).path
    for question in (["usage", path, "Slots"], ["state", path, "--no-replay", "--marker", "Copied"]):
        done = gpuwhy(*question, status=None)
        assert done.returncode == 0 or (done.returncode == 2 and "capture again" in done.stderr), done.stderr


def test_ray_tracing(source):
    capture = source("feature ray_pipeline")
    traces = "Triangles, Compacted, Boxes, Miss, Callable, Indirect"
    assert uses(capture, "Hit table", access="read")[-6:] == each(traces, "address read?")
    assert [use for use in uses(capture, "Target") if "storage" in use] == each(traces, "storage write")
    [world] = [one["id"] for one in capture.ask("objects", type="acceleration_structure", name="World")["objects"]]
    build, *reads = (use for use in uses(capture, world) if "?" not in use)
    assert build.endswith("acceleration_structure write")
    assert reads == each(traces, "acceleration_structure read")

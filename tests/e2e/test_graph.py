"""`graph`: which pass reads what from which."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from harness import SCENES, gpuwhy, refusal
from wasteful import capture_waste


def arrows(graph):
    names = {one["id"]: one["name"] for one in graph["passes"]}
    return {(names[edge["from"]], edge["name"], names[edge["to"]]) for edge in graph["edges"]}


@pytest.fixture(scope="module")
def odd_names(tmp_path_factory):
    return capture_waste(tmp_path_factory.mktemp("names"), "names")


def test_demo_is_shadow_lighting_bloom_and_tonemap(captured):
    graph = captured("demo").ask("graph")
    down = {(f"Downsample {level}", f"Bloom {level}", f"Downsample {level + 1}") for level in range(1, 5)}
    added_to = {(f"Downsample {level}", f"Bloom {level}", f"Upsample {level}") for level in range(1, 5)}
    up = {(f"Upsample {level + 1}", f"Bloom {level + 1}", f"Upsample {level}") for level in range(1, 4)}
    [shown] = graph["passes"][-1]["reads"]
    assert arrows(graph) == down | added_to | up | {
        ("Shadow", "Shadow map", "Lighting"),
        ("Lighting", "HDR color", "Downsample 1"),
        ("Downsample 5", "Bloom 5", "Upsample 4"),
        ("Lighting", "HDR color", "Tonemap"),
        ("Upsample 1", "Bloom 1", "Tonemap"),
        ("Tonemap", shown["name"], "Present"),
    }
    assert {one["needed"] for one in graph["passes"]} == {"yes"}
    fates = {one["name"]: one["fate"] for one in graph["passes"][1]["writes"]}
    assert (fates["HDR color 4x"], fates["Depth 4x"], fates["HDR color"]) == ("not-stored", "not-stored", "read")


@pytest.mark.parametrize("name", SCENES)
def test_every_read_and_write_is_also_a_use(captured, name):
    """`usage` finds these another way, by whole resources. It has no stencil, store or carried contents of its own."""
    capture = captured(name)
    rows = capture.ask("sql", "SELECT DISTINCT event, resource FROM uses WHERE access <> 'none'")["rows"]
    passes = capture.ask("graph")["passes"]
    assert any(one["writes"] for one in passes)
    for one in passes:
        used = {row["resource"] for row in rows if one["first_event"] <= row["event"] <= one["last_event"]}
        assert {use["resource"] for use in one["reads"] + one["writes"]} <= used


def test_reads_go_by_mip_level(tmp_path):
    graph = capture_waste(tmp_path, "mip").ask("graph")
    assert ("Copy to Pyramid", "Pyramid", "Copy to Picture") in arrows(graph)
    [unread] = [one for one in graph["passes"] if one["needed"] != "yes"]
    assert (unread["name"], unread["writes"][0]["fate"]) == ("Copy to Pyramid mip 1", "unread")


def test_dispatch_feeds_an_indirect_draw(tmp_path):
    graph = capture_waste(tmp_path, "dispatch", clean=True).ask("graph")
    assert [one["type"] for one in graph["passes"]] == ["compute", "render", "copy", "present"]
    assert [graph["edges"][0][key] for key in ("from", "to", "name", "how")] == [1, 2, "Arguments", "indirect"]


def test_history_is_kept_for_the_next_frame(tmp_path):
    capture = capture_waste(tmp_path, "history")
    main, history, _, readback, *_ = capture.ask("graph")["passes"]
    assert [(one["name"], one["from"]) for one in main["reads"]] == [("Even", None)]
    assert (history["writes"][0]["fate"], readback["writes"][0]["fate"]) == ("next-frame", "kept")
    assert "writes Even (target, 64x64 R8G8B8A8_UNORM): next-frame" in gpuwhy("graph", capture.path).stdout


def test_passes_with_no_marker_are_named_after_their_targets(odd_names):
    assert odd_names.ask("graph")["passes"][1]["name"] == "Colour pass to Picture"


def test_names_stay_text_in_dot(odd_names, tmp_path):
    dot = gpuwhy("graph", odd_names.path, "--dot").stdout
    assert 'a\\"];evil[label=\\"\\\\N &amp;amp; <b> \ufffd\\\\' in dot
    assert "evil" not in re.sub(r'"(\\.|[^"\\])*"', "", dot)
    odd_names.ask("graph", "-o", tmp_path / "frame.dot")
    assert (tmp_path / "frame.dot").read_text() == dot


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_the_names_as_they_are(odd_names):
    dot = gpuwhy("graph", odd_names.path, "--dot").stdout
    svg = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, text=True, check=True).stdout
    nodes = ElementTree.fromstring(svg).findall(".//*[@class='node']")
    assert [node.findtext("{*}title") for node in nodes] == ["p1", "p2", "p3", "p4"]
    assert nodes[0].findtext("{*}text") == 'Colour pass to a"];evil[label="\\N &amp; <b> \ufffd\\'


def test_pages_keep_their_numbers(captured):
    whole, page = captured("demo").ask("graph"), captured("demo").ask("graph", offset=2, limit=3)
    assert (page["passes"], page["total"]) == (whole["passes"][2:5], whole["total"])
    assert page["edges"] == [edge for edge in whole["edges"] if edge["to"] in (3, 4, 5)]


def test_refusals(odd_names, tmp_path):
    assert "the capture itself" in refusal("graph", odd_names.path, "-o", odd_names.path)
    assert "dot -Tsvg" in refusal("graph", odd_names.path, "-o", tmp_path / "frame.svg")

"""`lint`, on scenes with one planted fault each and on their clean twins."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import ROOT, gpuwhy, gpuwhy_json, refusal
from wasteful import capture_waste

# Each scene, and all that it must raise: rule, severity, certainty, a name among its objects, and words of its reason.
PLANTED = {
    "unread": [("unread-result", "warning", "heuristic", "Extra", "a later frame may")],
    "overwritten": [("unread-result", "warning", "confirmed", "Picture", "overwrites it")],
    "cleared_over": [("unread-result", "warning", "confirmed", "Picture", "overwrites it")],
    "mip": [("unread-result", "info", "heuristic", "Pyramid", "Pyramid mip 1")],
    "dispatch": [("unread-result", "info", "heuristic", "Arguments", "or the host may")],
    "not_stored": [("read-discarded", "error", "confirmed", "Shadow", "store operation DONT_CARE")],
    "from_undefined": [("read-discarded", "error", "confirmed", "Shadow", "layout UNDEFINED")],
    "depth_not_cleared": [("read-discarded", "error", "confirmed", "Depth", "load operation DONT_CARE")],
    "depth_stored": [("needless-store", "info", "heuristic", "Depth", "stores Depth (8 KiB)")],
    "depth_reversed": [("depth-setup", "error", "confirmed", "First", "GREATER where it has just been cleared to 1")],
    "depth_both_ways": [("depth-setup", "warning", "heuristic", "Second", "under GREATER after others did under LESS")],
    "depth_unused": [("depth-setup", "info", "confirmed", "Depth", "none of its draws tests or writes")],
    "depth_never_written": [("depth-setup", "info", "heuristic", "Depth", "none of its draws writes depth")],
    "load_then_clear": [("needless-load", "warning", "confirmed", "Picture", "then clears all of it")],
    "clear_then_load": [("needless-load", "warning", "confirmed", "Picture", "nothing but the clear")],
    "load_then_cover": [("needless-load", "info", "heuristic", "Picture", "as an earlier frame left it")],
    "split": [("mergeable-passes", "warning", "confirmed", "Picture", "attachments of `Opaque`")],
    "rebind": [
        ("redundant-bind", "info", "confirmed", "One", "vkCmdBindPipeline binds what is already bound, 4 times"),
        ("redundant-bind", "info", "confirmed", "Even set", "vkCmdBindDescriptorSets binds what is already bound, 4"),
    ],
    "reset_state": [("redundant-state", "info", "confirmed", None, "vkCmdSetScissor sets the value")],
    "churn": [("state-churn", "info", "heuristic", "One", "38 times, among only 2 pipelines")],
    "repeats": [("instanceable-draws", "info", "heuristic", "Textured", "50 draws")],
    "compiles": [("created-in-frame", "warning", "confirmed", "Late", "1 pipeline and 1 shader")],
    "large_upload": [("large-upload", "warning", "heuristic", "Mesh", "sends 8.0 MiB")],
    "many_uploads": [("many-uploads", "info", "heuristic", "Mesh", "100 small uploads")],
    "wide_barrier": [("wide-barrier", "info", "heuristic", "Shadow", "`Main` cannot begin until `Shadow`")],
    "blur": [("sampling-in-loop", "info", "heuristic", "Effect", "up to 49 times")],
    "blur_optimised": [("sampling-in-loop", "info", "heuristic", "Effect", "up to 49 times")],
    "inverse": [("uniform-work", "info", "heuristic", "Effect", "nothing but uniforms")],
}
# These also run with dynamic rendering and synchronization2.
IN_BOTH_FORMS = ["unread", "cleared_over", "not_stored", "from_undefined", "load_then_clear", "split", "wide_barrier"]
CASES = [(name, False) for name in PLANTED] + [(name, True) for name in IN_BOTH_FORMS]


@pytest.fixture(scope="module")
def rebinds(tmp_path_factory):
    return capture_waste(tmp_path_factory.mktemp("rebind"), "rebind")


@pytest.mark.parametrize(("name", "modern"), CASES)
def test_planted_fault_is_the_only_finding(tmp_path, name, modern):
    capture = capture_waste(tmp_path, name, modern=modern)
    findings = capture.ask("lint")["findings"]
    assert [(one["rule"], one["severity"], one["certainty"]) for one in findings] == [one[:3] for one in PLANTED[name]]
    for finding, (*_, blamed, words) in zip(findings, PLANTED[name], strict=True):
        assert words in finding["why"]
        assert finding["fix"]
        assert blamed is None or blamed in [one["name"] for one in finding["objects"]]
        # Pipelines are created outside any marker.
        path = "" if name == "compiles" else "Planted"
        assert finding["path"] == capture.ask("event", finding["event"])["path"] == path


@pytest.mark.parametrize(("name", "modern"), [*CASES, ("chain", False)])
def test_clean_twin_raises_nothing(tmp_path, name, modern):
    assert capture_waste(tmp_path, name, clean=True, modern=modern).ask("lint")["findings"] == []


def test_every_rule_has_a_scene(rebinds):
    planted = {finding[0] for findings in PLANTED.values() for finding in findings}
    assert set(rebinds.ask("lint")["rules"]) == planted | {"validation"}


@pytest.mark.parametrize("by_turns", [False, True])
@pytest.mark.parametrize("frames", [1, 2])
def test_what_the_next_frame_or_the_host_reads_is_not_unread(tmp_path, by_turns, frames):
    capture = capture_waste(tmp_path, "history", clean=by_turns, when=("--frame", 1, "--frames", frames))
    assert capture.ask("lint")["findings"] == []


def test_second_frame_confirms_an_unread_result(tmp_path):
    capture = capture_waste(tmp_path, "unread", when=("--frame", 1, "--frames", 2))
    first, second = (one["first_event"] for one in capture.ask("passes")["passes"] if one["name"] == "Planted")
    found = [(one["event"], one["certainty"]) for one in capture.ask("lint")["findings"]]
    assert found == [(first, "confirmed"), (second, "heuristic")]


def test_work_that_feeds_only_unread_work_is_unread_too(tmp_path):
    findings = {one["path"]: one for one in capture_waste(tmp_path, "chain").ask("lint")["findings"]}
    assert {path: one["rule"] for path, one in findings.items()} == dict.fromkeys(
        ["Feeder", "Planted"], "unread-result"
    )
    assert "`Planted`" in findings["Feeder"]["why"]


def test_redundant_binds_are_named_one_by_one(rebinds):
    pipelines, sets = rebinds.ask("lint")["findings"]
    assert pipelines["events"] == rebinds.ids("vkCmdBindPipeline")[1:]
    assert sets["events"] == rebinds.ids("vkCmdBindDescriptorSets")[1:]


@pytest.mark.parametrize(
    ("name", "source", "text"), [("blur", "blur.frag", "texture("), ("inverse", "invert.frag", "inverse(")]
)
def test_shader_findings_give_the_line(tmp_path, name, source, text):
    [finding] = capture_waste(tmp_path, name).ask("lint")["findings"]
    assert finding["file"] == f"shaders/{source}"
    assert text in (ROOT / "tests/waste" / finding["file"]).read_text().splitlines()[finding["line"] - 1]


def test_wide_barrier_is_told_its_stages(tmp_path):
    [finding] = capture_waste(tmp_path, "wide_barrier").ask("lint")["findings"]
    assert "from COLOR_ATTACHMENT_OUTPUT (`Shadow`)" in finding["fix"]


def test_like_findings_are_grouped(tmp_path):
    capture = capture_waste(tmp_path, "wasted_often")
    [finding] = capture.ask("lint")["findings"]
    assert (finding["path"], finding["places"]) == ("Shadow 0", 20)
    assert finding["events"] == capture.ids("vkCmdBeginRenderPass")[:10]
    assert "Found in 20 places" in gpuwhy("lint", capture.path).stdout


def test_gravest_comes_first(tmp_path):
    capture = capture_waste(tmp_path, "several")
    findings = capture.ask("lint")["findings"]
    assert [one["rule"] for one in findings] == ["read-discarded", "unread-result", "redundant-bind"]
    assert gpuwhy_json("lint", capture.path, "--fail-on", "warning", "--rule", "read-discarded", status=1)["total"] == 1


def test_hundreds_of_draws_in_numbered_passes_are_one_finding(captured):
    [finding] = captured("many").ask("lint", rule="instanceable-draws")["findings"]
    # The first draw of each of the six passes is another.
    assert (finding["places"], finding["count"]) == (6, 294)


def test_demo_raises_nothing(captured):
    assert captured("demo").ask("lint")["findings"] == []


def test_fail_on_looks_past_the_page(rebinds):
    assert gpuwhy_json("lint", rebinds.path, "--fail-on", "warning")["counts"] == {"error": 0, "warning": 0, "info": 2}
    assert gpuwhy_json("lint", rebinds.path, "--fail-on", "info", "--limit", 0, status=1)["findings"] == []
    assert gpuwhy_json("lint", rebinds.path, "--fail-on", "info", "--skip", "redundant-bind")["total"] == 0


def test_choosing_rules_and_pages(rebinds):
    both = rebinds.ask("lint")["findings"]
    assert rebinds.ask("lint", rule="uniform-work, redundant-bind")["findings"] == both
    assert rebinds.ask("lint", rule="unread-result")["total"] == 0
    page = rebinds.ask("lint", offset=1, limit=5)
    assert (page["findings"], page["total"]) == (both[1:], 2)
    assert "unread-result" in refusal("lint", rebinds.path, "--rule", "unread")
    assert "warning" in refusal("lint", rebinds.path, "--fail-on", "grave")


def test_text(rebinds):
    text = gpuwhy("lint", rebinds.path).stdout
    assert text.startswith(
        f"info: redundant-bind (confirmed) at event {rebinds.ids('vkCmdBindPipeline')[1]} in Planted"
    )
    assert text.endswith("2 findings: 0 errors, 0 warnings, 2 info\n")


def test_rules_are_documented(rebinds):
    page = (ROOT / "docs/lint.md").read_text()
    assert [rule for rule in rebinds.ask("lint")["rules"] if f"| `{rule}` |" not in page] == []


@pytest.mark.parametrize("seed", range(10))
def test_scrambled_capture_gives_an_answer_or_an_error(captured, tmp_path, seed):
    chance = random.Random(seed)
    path = tmp_path / "f.gpuwhy"
    shutil.copy(captured(chance.choice(["subpasses", "dynamic", "textures", "compute", "msaa"])).path, path)
    with closing(sqlite3.connect(path)) as database, database:
        for table in ("event_rows", "objects") * 3:
            rows = database.execute(f"SELECT id, payload FROM {table} WHERE length(payload) > 6").fetchall()
            row, payload = chance.choice(rows)
            # Past the call's id, and with the length kept, it most often still decodes.
            at = chance.randrange(5, len(payload))
            changed = payload[:at] + bytes([chance.randrange(128)]) + payload[at + 1 :]
            database.execute(f"UPDATE {table} SET payload = ? WHERE id = ?", (changed, row))
    for verb in ("lint", "graph"):
        done = gpuwhy(verb, path, status=None)
        assert done.returncode == 0 or (done.returncode == 2 and done.stderr.startswith("gpuwhy: ")), done.stderr

"""`gpuwhy pixtool`, whose lists are read here as users' scripts read the real tool's."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from exports import EOP, TIMES, cache  # noqa: F401
from exr import read_exr
from harness import BUILD, SCENES_PROGRAM, Capture, F, gpuwhy, refusal, wait_until
from PIL import Image
from sources import altered
from test_exports import SAMPLES


def read_list(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, skipinitialspace=True))


def listed(capture, folder, *flags):
    gpuwhy("pixtool", "open-capture", capture.path, "save-event-list", folder / "events.csv", *flags)
    return read_list(folder / "events.csv")


def draws_in(rows):
    """By the name of the marker around each."""
    return {rows[int(row["Parent"])]["Name"]: row for row in rows if row["Name"] == "DrawInstanced"}


def pixel(path, x, y):
    return tuple(np.asarray(Image.open(path).convert("RGB"))[y, x])


def test_a_script_s_whole_chain(tmp_path):
    launch = ["launch", SCENES_PROGRAM, '--command-line="steps" --frames 8']
    saves = ["save-capture", "frame.wpix", "save-screenshot", "shot.png", "save-event-list", "events.csv"]
    done = gpuwhy(
        "pixtool", "--output=quiet", "--log-file=log", *launch, "take-capture", "--open", *saves, cwd=tmp_path
    )
    assert done.stdout == ""
    assert "Wrote events.csv" in (tmp_path / "log").read_text()
    assert pixel(tmp_path / "shot.png", 1, 1) == (10, 20, 30)
    assert len(draws_in(read_list(tmp_path / "events.csv"))) == 4
    gpuwhy("pixtool", "open-capture", "frame.wpix", "save-capture", "copy.gpuwhy", cwd=tmp_path)
    assert Capture(tmp_path / "copy.gpuwhy").ask("replay", verify=True)["verified"]


def test_launch_hands_on_arguments_variables_and_the_folder(tmp_path):
    script = tmp_path / "wrapper"
    script.write_text(
        f"#!{sys.executable}\nimport json, os, sys\n"
        "with open('seen', 'w') as file: json.dump([sys.argv[1:], os.environ['A'], os.environ['B']], file)\n"
        f"os.execv('{SCENES_PROGRAM}', ['scenes', 'steps', '--frames', '8'])\n"
    )
    script.chmod(0o700)
    (tmp_path / "work").mkdir()
    line = r'--command-line=one  "two words" "" a\b \"q\" "end\\" $HOME;x'
    launch = ["launch", "wrapper", line, "--working-directory", "work", "--setenv=A=1=2", "--setenv=B="]
    chain = ["set-gpu-capture-parameters", "--frames=2", *launch, "take-capture", f"--frame={F}"]
    gpuwhy("pixtool", *chain, "save-all-captures", "all", cwd=tmp_path)
    arguments = ["one", "two words", "", "a\\b", '"q"', "end\\", "$HOME;x"]
    assert json.loads((tmp_path / "work/seen").read_text()) == [arguments, "1=2", ""]
    assert [one["frame"] for one in Capture(tmp_path / "all/capture-1.gpuwhy").ask("frames")["frames"]] == [F, F + 1]


def test_a_programmatic_capture(tmp_path):
    launch = ["launch", SCENES_PROGRAM, "--command-line=marks"]
    gpuwhy("pixtool", *launch, "programmatic-capture", "save-resource", tmp_path / "ours.png")
    gpuwhy("capture", "-o", tmp_path / "same.gpuwhy", "--programmatic", "--", SCENES_PROGRAM, "marks")
    expected = tuple(Capture(tmp_path / "same.gpuwhy").picture()[0, 0])
    assert pixel(tmp_path / "ours.png", 0, 0) == expected
    assert expected[1:] == (50, 0)


def test_attach(tmp_path):
    program = [SCENES_PROGRAM, "steps", "--frames", "99999999"]
    words = [BUILD / "bin/gpuwhy", "capture", "-o", tmp_path / "own.gpuwhy", "--on-demand", "--", *program]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as waiting:
        try:
            waiting.stderr.readline()
            gpuwhy("pixtool", "attach", waiting.pid, "take-capture", "save-capture", tmp_path / "saved.wpix")
            wait_until(lambda: waiting.poll() is not None)
        finally:
            waiting.terminate()
    assert Capture(tmp_path / "saved.wpix").ask("info")["counts"]["draws"] == 4


def test_the_list_has_pixtool_s_form(captured, tmp_path):
    rows = listed(captured("steps"), tmp_path)
    text = (tmp_path / "events.csv").read_bytes()
    assert text.startswith(b"\xef\xbb\xbfQueue ID, Parent, Name, Global ID\r\n0, -1, Queue, \r\n")
    assert text.count(b"\n") == text.count(b"\r\n") == len(rows) + 1
    assert [int(row["Queue ID"]) for row in rows] == list(range(len(rows)))
    work = [row for row in rows if row["Global ID"]]
    assert [int(row["Global ID"]) for row in work] == list(range(1, len(work) + 1))
    names = ["ClearUnorderedAccessViewUint", "BeginRenderPass", *4 * ["DrawInstanced"], "ResourceBarrier", "Present"]
    assert [row["Name"] for row in work] == names
    path, row = [], draws_in(rows)["Front"]
    while row["Parent"] != "-1":
        row = rows[int(row["Parent"])]
        path.insert(0, row["Name"])
    assert path == ["Queue", "Frame", "Opaque", "Near", "Front"]


def test_the_columns_are_those_of_a_real_list(captured, tmp_path):
    real = SAMPLES / "pixtool_2507.csv"
    if not real.exists():
        pytest.skip(f"{real} is missing; name the folder that holds samples/ in GPUWHY_SHARED")
    groups = [f"--counter-groups={name}" for name in ("Timing", "Pipeline Statistics", "Occlusion")]
    ours, theirs = list(listed(captured("steps"), tmp_path, *groups)[0]), list(read_list(real)[0])
    assert len(ours) == 20 and set(ours) <= set(theirs)
    start = real.read_bytes().partition(b"TOP to EOP Duration (ns), ")
    assert (tmp_path / "events.csv").read_bytes().startswith(start[0] + start[1])


def test_times_add_up_and_counters_are_the_draws_own(captured, tmp_path):
    rows = listed(captured("steps"), tmp_path, "--counter-groups=Timing", "--counters=IA V*", "--counters=*Rendered")
    assert list(rows[0])[4:] == [*TIMES, "IA Vertices", "Samples Rendered"]
    now = 0
    for row in rows:
        if row["Global ID"] and row[EOP]:
            assert int(row[TIMES[0]]) == now
            now += int(row[EOP])
    assert now == sum(int(row[EOP] or 0) for row in rows if row["Parent"] == "-1") > 0
    samples = {name: int(row["Samples Rendered"]) for name, row in draws_in(rows).items()}
    assert samples == {"Back": 32 * 32, "Middle": 32 * 32, "Front": 32 * 32, "Hidden": 32 * 32 - 24 * 24}
    assert Capture(tmp_path / "events.csv").ask("profile")["frame_ms"] == pytest.approx(now / 1e6)
    assert "PS Invocations" in gpuwhy("pixtool", "open-capture", captured("steps").path, "list-counters").stdout


@pytest.mark.parametrize("name", ["steps", "compute", "dynamic", "subpasses", "reuse"])
def test_our_importer_reads_the_list_back(captured, tmp_path, name):
    listed(captured(name), tmp_path)

    def outline(capture):
        kinds = ("marker", "draw", "dispatch", "copy", "clear", "barrier", "present")
        return [(one["kind"], one["path"]) for one in capture.events() if one["kind"] in kinds]

    assert outline(Capture(tmp_path / "events.csv")) == outline(captured(name))


def test_names_stay_text(captured, tmp_path):
    names = {
        "Back": (b'Blur 2, "wide"', 'Blur 2, "wide"'),
        "Middle": (b" =1+1", "'=1+1"),
        "Front": (b"a,=cmd();@x", "a, =cmd(); @x"),
        "Hidden": (b"a\r\n9, -1, Forged\xff", "a\\x0d\\x0a9, -1, Forged\ufffd"),
    }
    script = "".join(
        f"UPDATE strings SET text = CAST(x'{name.hex()}' AS TEXT) WHERE text = '{old}';"
        for old, (name, _) in names.items()
    )
    rows = listed(altered(captured("steps"), tmp_path, script), tmp_path)
    expected = [cell for _, cell in names.values()]
    assert list(draws_in(rows)) == expected
    assert ', "Blur 2, ""wide""", \r\n' in (tmp_path / "events.csv").read_bytes().decode()
    assert [one["path"].split("/")[-1] for one in Capture(tmp_path / "events.csv").events(kind="draw")] == expected


def test_global_ids_choose_resources_and_regions(captured, tmp_path):
    ids = {name: row["Global ID"] for name, row in draws_in(listed(captured("steps"), tmp_path)).items()}
    chain = ["open-capture", captured("steps").path, "save-resource", "back.png", f"--global-id={ids['Back']}"]
    chain += ["save-resource", "depth.exr", "--depth", "--marker=Middle", "save-resource", "last.png", "--rtv=0"]
    chain += ["recapture-region", "part.wpix", f"--start={ids['Middle']}", f"--end={ids['Front']}"]
    gpuwhy("pixtool", *chain, cwd=tmp_path)
    assert pixel(tmp_path / "back.png", 30, 30) == (100 + F, 0, 0)
    assert pixel(tmp_path / "last.png", 30, 30) == (188, 0, 100 + F)
    assert read_exr(tmp_path / "depth.exr")["R"][30, 30] == pytest.approx(0.5)
    part = Capture(tmp_path / "part.wpix")
    assert [one["path"].split("/")[-1] for one in part.events(kind="draw")] == ["Middle", "Front"]


def test_playback_the_debug_layer_and_the_project(captured, faulty, tmp_path):
    steps = ["pixtool", "open-capture", captured("steps").path]
    assert "3 times" in gpuwhy(*steps, "perform-single-playback", "--loop-count=3", "run-debug-layer").stdout
    done = gpuwhy("pixtool", "--output=quiet", "open-capture", faulty("invalid").path, "run-debug-layer", status=1)
    assert "VUID-" in done.stdout
    assert gpuwhy(*steps, "export-to-cpp", tmp_path / "project", "--use-agilitySdk").stderr == ""
    assert (tmp_path / "project/CMakeLists.txt").exists()
    assert "--force" in refusal(*steps, "export-to-cpp", tmp_path / "project")
    gpuwhy(*steps, "export-to-cpp", tmp_path / "project", "--force")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("launch-app Package App", "launch-app cannot be served, as UWP"),
        ("collect-occupancy", "collect-occupancy cannot be served"),
        ("save-high-frequency-counters a.csv", "save-high-frequency-counters cannot be served"),
        ("open-capture a --remote=b", "--remote cannot be served"),
        ("save-events a.csv", "no verb `save-events`"),
        ("save-event-list list-counters", "save-event-list has no CSV"),
        ("save-resource a.png --rtv=x", "whole number"),
        ("save-resource a.png --rtv=0 --depth", "contradict"),
        ("save-resource a.dds", ".png or .exr"),
        ("save-screenshot a.png --force", "has no option --force"),
        ("recapture-region a --start=5 --end=4", "after its --end"),
        ("take-capture", "one run gives one capture"),
        ("launch other", "not followed by a capture"),
    ],
)
def test_a_chain_is_refused_before_anything_runs(tmp_path, rest, cause):
    first = ["launch", "touch", "--command-line=ran", "take-capture"]
    assert cause in refusal("pixtool", *first, *rest.split(), cwd=tmp_path)
    assert not (tmp_path / "ran").exists()


def test_refusals_that_need_the_capture(captured, tmp_path):
    steps = ["pixtool", "open-capture", captured("steps").path]
    output = tmp_path / "out.png"
    assert "has no capture" in refusal("pixtool", "save-screenshot", output)
    assert "choose one up to 8" in refusal(*steps, "save-resource", output, "--global-id=9")
    assert "no counter matches" in refusal(*steps, "save-event-list", output, "--counters=EuActive")
    assert "no queue" in refusal(*steps, "save-event-list", output, "--queue-name=Absent")
    assert "the open capture itself" in refusal(*steps, "save-event-list", steps[-1])
    assert not output.exists()
    [queue] = captured("steps").ask("objects", type="queue")["objects"]
    assert len(draws_in(listed(captured("steps"), tmp_path, f"--queue-name={queue['id']}"))) == 4
    assert "--counters=GLOB" in gpuwhy("pixtool", "--help", "save-event-list").stdout

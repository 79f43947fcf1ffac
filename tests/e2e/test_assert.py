"""`assert`, on the scene `steps`, whose opening comment gives every pixel."""

import json
import shutil
import struct
import zlib
from xml.etree import ElementTree

import dumps
import exports
import numpy as np
import pytest
import wgpuc
from exports import cache  # noqa: F401
from harness import Capture, F, gpuwhy, gpuwhy_json, refusal
from paced import paced
from PIL import Image
from sources import altered

STATUSES = {"passed": 0, "failed": 1, "error": 2}


def results(*words):
    """Each check's result, having seen that the exit status is the worst one's."""
    done = gpuwhy("assert", "--json", *words, status=None)
    answer = json.loads(done.stdout)
    checks = [check for file in answer["files"] for check in file["checks"]]
    assert done.returncode == max(STATUSES[check["result"]] for check in checks)
    assert answer["passed"] == (done.returncode == 0)
    return [check["result"] for check in checks]


def each(flag, *values):
    return [word for value in values for word in (flag, value)]


def only(*words, status):
    [file] = gpuwhy_json("assert", *words, status=status)["files"]
    [check] = file["checks"]
    return check


def picture_of_steps(f=F):
    picture = np.full((64, 64, 3), (10, 20, 30 + f), np.uint8)
    picture[8:40, 8:40] = (100 + f, 0, 0)
    picture[32:64, 32:64] = (255, 255, f)
    picture[16:48, 16:48] = (0, 100 + f, 0)
    picture[24:56, 24:56] = (188, 0, 100 + f)
    return picture


def png(width, height, depth, color_type, rows, interlaced=False):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">2I5B", width, height, depth, color_type, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    # A gamma curve, which must not be applied.
    chunks = [(b"IHDR", header), (b"gAMA", struct.pack(">I", 100_000)), (b"IDAT", data), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*one) for one in chunks)


def exr(channels, left=0, top=0):
    """Uncompressed, from arrays of 16-bit or 32-bit floats by name."""

    def attribute(name, kind, body):
        return f"{name}\0{kind}\0".encode() + struct.pack("<i", len(body)) + body

    names = sorted(channels)
    height, width = channels[names[0]].shape
    window = struct.pack("<4i", left, top, left + width - 1, top + height - 1)
    listed = [name.encode() + struct.pack("<xi4x2i", channels[name].itemsize // 2, 1, 1) for name in names]
    head = b"\x76\x2f\x31\x01\2\0\0\0" + attribute("channels", "chlist", b"".join(listed) + b"\0")
    head += attribute("compression", "compression", b"\0") + attribute("lineOrder", "lineOrder", b"\0")
    head += attribute("dataWindow", "box2i", window) + attribute("displayWindow", "box2i", window) + b"\0"
    rows = [b"".join(channels[name][y].tobytes() for name in names) for y in range(height)]
    lines = [struct.pack("<2i", top + y, len(row)) + row for y, row in enumerate(rows)]
    places = [len(head) + 8 * height + y * len(lines[0]) for y in range(height)]
    return head + struct.pack(f"<{height}Q", *places) + b"".join(lines)


@pytest.fixture
def steps(captured):
    return captured("steps").path


def test_pixels(steps):
    right = ["1,1=10/255,20/255,35/255,1", "1,1=#0a1423", "10,10=0.412,0,0", "10,10=0.412"]
    wrong = ["1,1=10/255,20/255,36/255", "1,1=#0a1423fe", "10,10=0.415,0,0", "1,1=nan"]
    assert results(steps, *each("--pixel", *right, *wrong, "64,0=0")) == 4 * ["passed"] + 4 * ["failed"] + ["error"]
    near = each("--pixel", "1,1=#0c1423", "1,1=#0d1423")
    assert results(steps, *near, "--tolerance", "2/255") == ["passed", "failed"]
    assert "give 2/255" in only(steps, "--pixel", "1,1=1", "--tolerance", 2, status=2)["message"]
    check = only(steps, "--pixel", "1,1=10,20,35", status=1)
    assert "from 0 to 1" in check["message"]
    assert check["found"]["value"] == pytest.approx([10 / 255, 20 / 255, 35 / 255, 1])


def test_a_pixel_is_as_exact_as_its_format(steps, captured):
    depths = each("--pixel", "30,30=0.75", "30,30=0.7501")
    assert results(steps, "--marker", "Back", "--depth", *depths) == ["passed", "failed"]
    textures = captured("textures").path
    for name, right, wrong in [
        ("Half", "1,0=1.2502,-2,1024.4", "1,0=1.251"),
        ("Integers", f"1,0={0xF0000001}", f"1,0={0xF0000002}"),
        ("Special", "1,1=nan,inf,-inf,1.5", "1,1=nan,inf,inf"),
    ]:
        assert results(textures, "--resource", name, *each("--pixel", right, wrong)) == ["passed", "failed"]


def test_undefined_contents_never_pass(steps, tmp_path):
    last = gpuwhy_json("frames", steps)["frames"][0]["last_event"]
    where = ["--event", last, "--depth"]
    gpuwhy("image", steps, "-o", tmp_path / "depth.exr", *where)
    value = gpuwhy_json("pixel", steps, "1,1", *where)["value"][0]
    assert results(steps, *where, "--pixel", f"1,1={value}", "--image", tmp_path / "depth.exr") == ["failed", "failed"]


def test_what_a_png_would_hide(captured, tmp_path):
    def against_own_picture(name, *flags):
        choice = [captured("textures").path, "--resource", name, *flags]
        gpuwhy("image", *choice, "-o", tmp_path / "own.png")
        return results(*choice, "--image", tmp_path / "own.png")

    assert against_own_picture("Half") == ["passed"]
    assert against_own_picture("Special") == ["failed"]
    assert against_own_picture("Integers") == ["error"]
    assert against_own_picture("Integers", "--range", f"{0xF0000000},{0xF00000FF}") == ["passed"]


def test_references_of_every_kind(steps, tmp_path):
    picture = picture_of_steps()
    other = picture.copy()
    other[3, 60, 1] += 1
    adam7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)]
    for name, rgb in [("same", picture), ("other", other)]:
        folder = tmp_path / name
        folder.mkdir()
        Image.fromarray(rgb).save(folder / "rgb.png")
        Image.fromarray(rgb).convert("RGBA").save(folder / "rgba.png")
        Image.fromarray(rgb).convert("P", palette=Image.Palette.ADAPTIVE).save(folder / "palette.png", bits=4)
        wide = (rgb.astype(int) * 257).astype(">u2")
        (folder / "wide.png").write_bytes(png(64, 64, 16, 2, [row.tobytes() for row in wide]))
        rows = [row.tobytes() for y, down, x, across in adam7 for row in rgb[y::down, x::across]]
        (folder / "interlaced.png").write_bytes(png(64, 64, 8, 2, rows, interlaced=True))
        channels = {letter: (rgb[:, :, slot] / 255).astype("<f4") for slot, letter in enumerate("RGB")}
        (folder / "moved.exr").write_bytes(exr(channels, left=-5, top=7))
    assert results(steps, *each("--image", *(tmp_path / "same").iterdir())) == 6 * ["passed"]
    [file] = gpuwhy_json("assert", steps, *each("--image", *(tmp_path / "other").iterdir()), status=1)["files"]
    for check in file["checks"]:
        assert (check["result"], check["found"]["pixels"], check["found"]["largest_at"]) == ("failed", 1, [60, 3])
        assert check["found"]["largest"] == pytest.approx(1 / 255, rel=1e-4)


def test_grey_references(steps, tmp_path):
    depth = np.ones((64, 64))
    depth[8:40, 8:40] = 0.75
    Image.fromarray(np.round(depth * 255).astype(np.uint8)).save(tmp_path / "grey.png")
    Image.fromarray(np.round(depth * 65535).astype(np.uint16)).save(tmp_path / "wide.png")
    (tmp_path / "half.exr").write_bytes(exr({"Z": depth.astype("<f2")}))
    references = [*each("--image", *tmp_path.iterdir()), "--depth", "--tolerance", "1e-6"]
    assert results(steps, "--marker", "Back", *references) == 3 * ["passed"]
    assert results(steps, "--marker", "Middle", *references) == 3 * ["failed"]
    Image.fromarray(depth == 1).save(tmp_path / "bit.png")
    assert results(steps, "--marker", "Back", "--depth", "--image", tmp_path / "bit.png", "--range", "0.8,0.9") == [
        "passed"
    ]


def test_alpha_counts_where_both_have_it(captured, tmp_path):
    capture = [captured("msaa").path, "--resource", "Resolved"]
    gpuwhy("image", *capture, "-o", tmp_path / "own.png")
    rgba = np.array(Image.open(tmp_path / "own.png"))
    rgba[0, 0, 3] ^= 128
    Image.fromarray(rgba).save(tmp_path / "alpha.png")
    Image.fromarray(rgba[:, :, :3]).save(tmp_path / "rgb.png")
    references = each("--image", *(tmp_path / f"{name}.png" for name in ("own", "alpha", "rgb")))
    assert results(*capture, *references) == ["passed", "failed", "passed"]


@pytest.mark.parametrize(
    ("flags", "result"),
    [
        ("--tolerance 3/255", "passed"),
        ("--tolerance 2/255", "failed"),
        ("--max-pixels 64", "passed"),
        ("--max-pixels 63", "failed"),
        ("--max-pixels 1.6%", "passed"),
        ("--max-pixels 1.5%", "failed"),
        ("--screenshot --max-pixels 64", "passed"),
        ("--screenshot --max-pixels 63", "failed"),
        ("--tolerance 3", "error"),
        ("--max-pixels 4096", "error"),
    ],
)
def test_tolerances(steps, tmp_path, flags, result):
    picture = picture_of_steps()
    picture[0, :, 2] += 3
    Image.fromarray(picture).save(tmp_path / "reference.png")
    assert results(steps, "--image", tmp_path / "reference.png", *flags.split()) == [result]


def test_bad_references(steps, tmp_path):
    Image.fromarray(picture_of_steps()).save(tmp_path / "whole.png")
    files = {
        "small.png": png(1, 1, 8, 0, [b"\0"]),
        "huge.png": png(900_000, 900_000, 16, 6, []),
        "cut.png": (tmp_path / "whole.png").read_bytes()[:-30],
        "cut.exr": exr({"Y": np.zeros((64, 64), "<f4")})[:-30],
        "text.png": b"no picture",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    references = each("--image", *(tmp_path / name for name in [*files, "missing.png"]))
    assert results(steps, *references) == 2 * ["failed"] + 4 * ["error"]


def test_counts(steps, captured):
    right = ["draws<=4", "draws = 4", "draws==4", "draws>3", "dispatches<1", "passes!=2", "frames>=1"]
    wrong = ["draws<4", "draws>=5", "draws!=4", "dispatches>0"]
    assert results(steps, *each("--count", *right, *wrong)) == 7 * ["passed"] + 4 * ["failed"]
    assert results(steps, "--marker", "Near", *each("--count", "draws=2", "draws=4")) == ["passed", "failed"]
    assert results(steps, "--marker", "Absent", "--count", "draws<9") == ["error"]
    two = captured("steps", F, 2).path
    assert results(two, "--count", "draws=8") == results(two, "--frame", F, "--count", "draws=4") == ["passed"]
    assert results(two, "--frame", 99, "--count", "draws<9") == ["error"]


def test_budgets(steps, tmp_path):
    assert results(steps, "--budget-ms", 1e6, "--repeat", 1) == ["passed"]
    assert "the slowest pass is Opaque" in only(steps, "--budget-ms", 1e-9, "--repeat", 1, status=1)["message"]
    rows = exports.rows_of(exports.unreal())
    timed, untimed = tmp_path / "timed.csv", tmp_path / "untimed.csv"
    timed.write_text(exports.pixtool_text(exports.table_of(rows)))
    untimed.write_text(exports.pixtool_text(exports.table_of(rows, ["PS Invocations"])))
    assert results(timed, untimed, "--budget-ms", 16.01) == ["passed", "error"]
    assert results(timed, "--budget-ms", 15.99) == ["failed"]
    assert only(timed, "--marker", "BasePass", "--budget-ms", 3.9, status=1)["found"]["gpu_ms"] == pytest.approx(4)
    assert results(timed, "--pixel", "0,0=0", "--count", "dispatches=2", "--no-validation-errors") == [
        "error",
        "passed",
        "error",
    ]


def test_one_slow_frame_breaks_a_budget(tmp_path):
    frames = [exports.marker(f"Frame {ms}", exports.marker("Sky", exports.draw(ms * 10**6))) for ms in (1, 9, 2)]
    path = tmp_path / "frames.csv"
    path.write_text(exports.pixtool_text(exports.table_of(exports.rows_of(frames))))
    for scope in ([], ["--marker", "Sky"]):
        assert "frame 9, the slowest, takes 9 ms" in only(path, *scope, "--budget-ms", 8, status=1)["message"]
    assert results(path, "--frame", 2, "--budget-ms", 3) == ["passed"]


def test_a_timing_capture_s_budget_is_for_its_worst_frame(tmp_path):
    timing = Capture(tmp_path / "times.gpuwhy")
    gpuwhy("record", "-o", timing.path, "--", *paced(frames=6))
    for scope, rows in [([], "frames WHERE"), (["--marker", "Heavy"], "spans WHERE path = 'Scene/Heavy' AND")]:
        [row] = timing.ask("sql", f"SELECT max(gpu_ms) AS ms FROM {rows} frame BETWEEN 1 AND 5")["rows"]
        assert results(timing.path, *scope, "--budget-ms", row["ms"] + 0.001) == ["passed"]
        assert results(timing.path, *scope, "--budget-ms", row["ms"] * 0.98) == ["failed"]
    checks = ["--pixel", "0,0=0", "--count", "draws<99", "--sql", "SELECT gpu_ms < 1e6 FROM frames WHERE frame < 6"]
    assert results(timing.path, *checks) == ["error", "error", "passed"]
    assert "several markers" in only(timing.path, "--marker", "Scene/*e*", "--budget-ms", 1e6, status=2)["message"]
    script = "UPDATE meta SET value = json_set(value, '$.has_all_times', json('false')) WHERE key = 'summary'"
    assert results(altered(timing, tmp_path, script).path, "--budget-ms", 1e6) == ["error"]


def test_markers_that_were_left_out_pass_no_budget_of_a_marker(tmp_path):
    path = tmp_path / "times.gpuwhy"
    gpuwhy("record", "-o", path, "--", *paced(frames=3, markers=2000))
    assert results(path, "--budget-ms", 1e6) == ["passed"]
    assert "only the first are listed" in only(path, "--marker", "Scene/After", "--budget-ms", 1e6, status=2)["message"]


def test_what_a_file_does_not_hold_passes_no_limit(steps, tmp_path):
    slow = "SELECT count(*) = 0 FROM passes WHERE gpu_ms > 99"
    named = "SELECT count(*) = 0 FROM objects WHERE name = 'gpu_ms' -- counters"
    counted = "NOT EXISTS (SELECT 1 FROM counters WHERE value > 1e9)"
    queries = each("--sql", slow, named, counted)
    assert results(steps, *queries) == ["error", "passed", "error"]

    rows = exports.rows_of([exports.marker("Sky", *(exports.draw(10) for _ in range(5)))])
    whole, gaps, passes, crash = (tmp_path / name for name in ("whole.csv", "gaps.csv", "passes.json", "crash.rgd"))
    whole.write_text(exports.pixtool_text(exports.table_of(rows)))
    gaps.write_text(exports.pixtool_text(exports.table_of(rows[:2] + rows[4:])))
    passes.write_text(exports.timestamps_text([("Forward", 10)]))
    crash.write_bytes(dumps.dump())
    assert results(whole, *queries) == ["passed", "error", "passed"]
    assert results(whole, *each("--count", "objects<9", "submits<9", "draws=5")) == ["error", "error", "passed"]
    limits = each("--count", "draws<=5", "draws>=3", "draws<=4", "draws!=4", "draws<3")
    assert results(gaps, *limits) == ["passed", "passed", "error", "error", "failed"]
    assert results(passes, *each("--count", "draws<9", "passes=1")) == ["error", "passed"]
    assert results(crash, "--count", "draws<99", "--sql", "SELECT count(*) < 99 FROM events") == ["error", "error"]


def test_validation(steps, faulty):
    clean, invalid = gpuwhy_json("assert", steps, faulty("invalid").path, "--no-validation-errors", status=1)["files"]
    assert (clean["result"], invalid["result"]) == ("passed", "failed")
    assert "VUID-" in invalid["checks"][0]["message"]
    assert only(steps, "--no-validation-errors", "--checks", "sync", status=0)["found"]["checks"] == ["sync"]


def test_validation_that_leaves_something_out_does_not_pass(captured, tmp_path):
    capture = altered(captured("steps"), tmp_path, "DELETE FROM meta WHERE key = 'host_waits'").path
    assert "races between" in only(capture, "--no-validation-errors", "--checks", "sync", status=2)["message"]


def test_more_warnings_than_are_kept_are_still_no_error(faulty):
    capture = faulty("wasteful")
    report = capture.ask("validate", checks="best-practices", limit=1)
    assert (report["capped_rules"], len(report["missing"])) == (["BestPractices-ImageBarrierAccessLayout"], 1)
    assert results(capture.path, "--no-validation-errors", "--checks", "best-practices") == ["passed"]


def test_sql(steps):
    cases = {
        "SELECT count(*) = 4 FROM events WHERE kind = 'draw'": "passed",
        "(SELECT max(draws) FROM passes) < 5": "passed",
        "SELECT name != '' FROM events": "passed",
        "SELECT kind = 'draw' FROM events": "failed",
        "SELECT 1 FROM events WHERE name = 'Absent'": "failed",
        "SELECT NULL": "failed",
        "SELECT id FROM events WHERE kind = 'draw'": "error",
        "SELECT 'false'": "error",
        "SELECT 1, 0": "error",
        "SELECT 1 FROM nothing": "error",
        "DELETE FROM events": "error",
    }
    assert results(steps, *each("--sql", *cases)) == list(cases.values())


def test_a_capture_that_was_cut_short_passes_no_limit(captured, tmp_path):
    script = "UPDATE meta SET value = json_set(value, '$.complete', json('false')) WHERE key = 'summary'"
    cut = altered(captured("steps"), tmp_path, script).path
    assert results(cut, "--pixel", "1,1=#0a1423", "--count", "draws<9", "--budget-ms", 1e6, "--sql", 1) == 4 * ["error"]
    assert results(cut, "--marker", "Back", "--pixel", "1,1=#0a1423") == ["passed"]


def test_a_webgpu_capture(tmp_path):
    path = tmp_path / "frame.wgpuc"
    path.write_bytes(wgpuc.as_wgpuc(wgpuc.frame()))
    checks = [*each("--pixel", "1,1=1,0.501,0", "1,1=1,0.51,0"), "--count", "draws=2", "--no-validation-errors"]
    assert results(path, *checks) == ["passed", "failed", "passed", "passed"]


def test_many_captures_and_their_report(steps, captured, tmp_path):
    for name, source in [("a", steps), ("c", captured("steps", F, 2).path)]:
        shutil.copy(source, tmp_path / f"{name}.gpuwhy")
        Image.fromarray(picture_of_steps()).save(tmp_path / f"{name}.png")
    (tmp_path / "b.gpuwhy").write_bytes(steps.read_bytes()[:5000])
    files = [f"{name}.gpuwhy" for name in "abcd"]
    checks = ["--image", "{}.png", "--count", "dispatches=0"]
    done = gpuwhy("assert", *checks, *files, "--junit", "report.xml", status=2, cwd=tmp_path)
    assert done.stdout.endswith("3 of 8 checks passed, 1 failed, 4 could not be run\n")
    assert "the first on b.gpuwhy" in done.stderr.splitlines()[-1]

    root = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["8", "1", "4"]
    assert {suite.get("name"): [case[0].tag for case in suite] for suite in root} == {
        "a.gpuwhy": ["system-out", "system-out"],
        "b.gpuwhy": ["error", "error"],
        "c.gpuwhy": ["failure", "system-out"],
        "d.gpuwhy": ["error", "error"],
    }


def test_names_stay_text(captured, tmp_path):
    name = b"\"/><testcase name='x'>]]>&amp;\x1b[2J\0\n\xff\xef\xbf\xbe\xed\xa0\x80\xc3\xa9"
    capture = altered(captured("steps"), tmp_path, f"UPDATE objects SET name = CAST(x'{name.hex()}' AS TEXT)")
    report = tmp_path / "report.xml"
    done = gpuwhy("assert", capture.path, "--pixel", "1,1=1", "--junit", report, status=1, errors="replace")
    assert "\x1b" not in done.stdout
    [failure] = ElementTree.parse(report).findall(".//testcase/*")
    assert failure.text == failure.get("message")
    assert "(\"/><testcase name='x'>]]>&amp;\\x1b[2J\\x00\n" + 5 * "\ufffd" + "é)" in failure.text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "no check is given"),
        ("--pixel 1,1", "--pixel cannot be"),
        ("--pixel 1,1=1,2,3,4,5", "--pixel cannot be"),
        ("--pixel 1,1=#12345g", "--pixel cannot be"),
        ("--pixel 1,1=0 --tolerance nan", "--tolerance cannot be"),
        ("--image a.png --max-pixels 100%", "--max-pixels cannot be"),
        ("--count draws", "--count cannot be"),
        ("--count drawz<3", "--count cannot be"),
        ("--count passes<3 --marker Back", "only in a whole capture"),
        ("--count draws<3 --event 5", "--event is for --pixel"),
        ("--sql 1 --marker Back", "--marker and --frame are for"),
        ("--no-validation-errors --checks none", "would check nothing"),
        ("--pixel 1,1=0 --screenshot", "is for --image"),
        ("--budget-ms 0", "above 0"),
        ("--sql 1 --junit /nowhere/report.xml", "/nowhere"),
    ],
)
def test_bad_arguments(steps, words, cause):
    assert cause in refusal("assert", steps, *words.split())


def test_nothing_is_checked_without_files_and_none_is_overwritten(steps):
    assert "FILE is missing" in refusal("assert", "--sql", "1")
    assert "would overwrite" in refusal("assert", "--sql", "1", "--junit", steps, steps)

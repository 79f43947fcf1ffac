"""`report`: one page that holds all that it shows."""

import base64
import io
from html.parser import HTMLParser

import dumps
import numpy as np
import wgpuc
from bugs import line
from exports import cache, pixtool_text, rows_of, table_of, unreal  # noqa: F401
from harness import gpuwhy, gpuwhy_json, refusal
from paced import paced
from PIL import Image


class Report(HTMLParser):
    def __init__(self, source, folder):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", {}
        self.answer = gpuwhy_json("report", source, "-o", folder / "report.html")
        self.feed((folder / "report.html").read_text())
        assert not self.tags & {"script", "link", "iframe", "a"}

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        given = dict(attributes)
        assert set(given) <= {"lang", "charset", "name", "content", "http-equiv", "class", "alt", "src"}
        if "src" in given:
            png = base64.b64decode(given["src"].removeprefix("data:image/png;base64,"), validate=True)
            self.pictures[given["alt"]] = np.asarray(Image.open(io.BytesIO(png)))

    def handle_data(self, data):
        self.text += data + "\n"


def test_a_capture_gives_pictures_passes_and_findings(captured, tmp_path):
    capture = captured("spread_glsl")
    report = Report(capture.path, tmp_path)
    assert report.answer["missing"] == []
    assert (report.pictures["The final picture"] == capture.picture()).all()
    assert list(report.pictures) == ["The final picture", "Normals", "Light", "Blur", "Tonemap"]
    assert list(report.pictures["Normals"][0, 0]) == [0, 255, 0]
    assert "A NaN is written to Normals" in report.text
    assert f"Normals/Dent · shaders/normals.frag · line {line('normals.frag', 'the division')}" in report.text
    findings = capture.ask("lint")["findings"]
    assert findings and all(finding["why"] in report.text for finding in findings)


def test_the_text_says_what_was_written(captured, tmp_path):
    told = gpuwhy("report", captured("spread_glsl").path, "-o", "bug.html", cwd=tmp_path).stdout
    assert told.startswith("Wrote ") and told.endswith(" KiB, 5 pictures)\n")


def test_an_export_gives_its_times_and_says_what_it_lacks(tmp_path):
    (tmp_path / "frame.csv").write_text(pixtool_text(table_of(rows_of(unreal()))))
    report = Report(tmp_path / "frame.csv", tmp_path)
    assert "LumenSceneUpdate" in report.text and "7.000 ms" in report.text
    assert "pictures and findings: an export holds no" in report.text


def test_a_timing_capture_gives_its_hitch(tmp_path):
    gpuwhy_json("record", "-o", tmp_path / "run", "--", *paced(frames=12, cpu=8))
    report = Report(tmp_path / "run", tmp_path)
    [hitch] = [one for one in gpuwhy_json("profile", tmp_path / "run")["worst_frames"] if one["frame"] == 8]
    assert f"8\n{hitch['frame_ms']:.3f} ms\ncpu\n{hitch['why']}" in report.text
    assert "Scene/Heavy" in report.text


def test_a_dump_gives_its_crash_but_not_its_host(tmp_path):
    (tmp_path / "crash.rgd").write_bytes(dumps.dump())
    report = Report(tmp_path / "crash.rgd", tmp_path)
    crash = gpuwhy_json("crash", tmp_path / "crash.rgd")
    for part in (crash["verdict"], crash["page_fault"]["address"], "Second\n", "[>] Blur"):
        assert part in report.text
    assert "SECRET" not in report.text


def test_names_stay_text(tmp_path):
    label = "\"><script>alert(1)</script><img src=x onerror='alert(1)'>&amp;"
    (tmp_path / "<b>.wgpuc").write_bytes(wgpuc.as_wgpuc(wgpuc.frame(label=label)))
    report = Report(tmp_path / "<b>.wgpuc", tmp_path)
    assert label in report.text and "<b>.wgpuc" in report.text
    assert tuple(report.pictures[label][0, 0]) == wgpuc.ORANGE[:3]


def test_bad_input_loses_nothing(captured, tmp_path):
    capture = captured("spread_glsl").path
    assert "another name" in refusal("report", capture, "-o", capture)
    assert "cannot write" in refusal("report", capture, "-o", tmp_path / "nowhere/report.html")
    (tmp_path / "old.html").write_text("kept")
    assert "absent.gpuwhy" in refusal("report", tmp_path / "absent.gpuwhy", "-o", tmp_path / "old.html")
    assert (tmp_path / "old.html").read_text() == "kept"


def test_doubts_about_an_answer_are_kept(tmp_path):
    document = wgpuc.frame() | {"validationErrors": [{"message": "It is invalid."}]}
    (tmp_path / "page.wgpuc").write_bytes(wgpuc.as_wgpuc(document))
    assert Report(tmp_path / "page.wgpuc", tmp_path).text.count("Note: the page raised validation errors") == 1

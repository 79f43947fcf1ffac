"""An export that was saved again gives the same answer, and one that cannot be read gets a line that says why."""

import csv
import io
import os
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import exports
import pytest
from exports import EOP, TIMES, draw, marker, pixtool_text, rows_of, table_of, unreal
from harness import Capture, gpuwhy, gpuwhy_json, refusal

cache = exports.cache

TABLE = table_of(rows_of(unreal()))
TEXT = pixtool_text(TABLE)


def saved(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue()


def respelled(spell, unit="ns"):
    """The table with each time spelled by a function of its nanoseconds."""
    header = [name.replace("(ns)", f"({unit})") for name in TABLE[0]]
    times = range(4, 4 + len(TIMES))
    return [header, *([spell(int(c)) if c and i in times else c for i, c in enumerate(row)] for row in TABLE[1:])]


# A strict reader splits the names whose quote follows a space. A spreadsheet then pads all other rows to match.
SPLIT = list(csv.reader(io.StringIO(TEXT.removeprefix("\ufeff"))))
PADDED = [row + [""] * (max(map(len, SPLIT)) - len(row)) for row in SPLIT]

SAME = {
    "plain": saved(TABLE),
    "LF, no last line end": saved(TABLE, lineterminator="\n").rstrip("\n"),
    "CR": saved(TABLE, lineterminator="\r"),
    "all in quotes": saved(TABLE, quoting=csv.QUOTE_ALL),
    "semicolons": "sep=;\r\n" + saved(TABLE, delimiter=";"),
    "UTF-16 with tabs": saved(TABLE, delimiter="\t").encode("utf-16"),
    "decimal commas": saved(respelled(lambda ns: f"{ns / 1000:.3f}".replace(".", ","), "us"), delimiter=";"),
    "thousands with commas": saved(respelled(lambda ns: f"{ns:,}")),
    "thousands with points": saved(respelled(lambda ns: f"{ns:,}".replace(",", ".")), delimiter=";"),
    "exponents": saved(respelled(lambda ns: f"{ns:.9E}")),
    "upper case": saved([[name.upper() for name in TABLE[0]], *TABLE[1:]]),
    "title and empty rows": saved([["Frame, by pass"], [], *TABLE[:9], [""] * 10, [], *TABLE[9:], [""] * 10]),
    "columns reversed": saved([row[::-1] for row in TABLE]),
    "rows sorted by name": saved([TABLE[0], *sorted(TABLE[1:], key=lambda row: row[2])]),
    "empty cells dropped": "".join(line.rstrip(",") + "\n" for line in saved(TABLE).splitlines()),
    "a separator after each row": saved([TABLE[0], *([*row, ""] for row in TABLE[1:])]),
    "names without quotes": "".join(", ".join(row) + "\n" for row in TABLE),
    "NULs after names": pixtool_text([TABLE[0], *([*row[:2], row[2] + "\0\0", *row[3:]] for row in TABLE[1:])]),
    "split by a spreadsheet": saved(PADDED, delimiter=";"),
    "split by a script": saved(SPLIT),
}


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Capture(path)


@pytest.mark.parametrize("form", SAME)
def test_saved_again_gives_the_same(tmp_path, form):
    export = write(tmp_path / "saved.txt", SAME[form])
    rows = rows_of(unreal())
    events = export.events()
    assert [(one["name"], one["global_id"]) for one in events] == [(row["Name"], row.get("Global ID")) for row in rows]
    assert [one["gpu_ms"] for one in events] == pytest.approx([row[EOP] / 1e6 if EOP in row else None for row in rows])
    assert export.ask("profile")["frame_ms"] == pytest.approx(16)


def with_cell(row, column, text, table=TABLE):
    changed = [list(one) for one in table]
    changed[row + 1][TABLE[0].index(column)] = text
    return changed


@pytest.mark.parametrize("empty", ["", "n/a"])
def test_an_empty_cell_is_not_measured(tmp_path, empty):
    export = write(tmp_path / "f.csv", pixtool_text(with_cell(13, EOP, empty)))
    assert export.ask("event", 13)["gpu_ms"] is None
    profile = export.ask("profile")
    assert (profile["not_measured"], 13 in [event["id"] for event in profile["events"]]) == (1, False)
    assert export.ask("sql", f"SELECT * FROM counters WHERE event = 13 AND name = '{EOP}'")["rows"] == []
    assert "Not measured" in gpuwhy("profile", export.path).stdout


def test_a_counter_that_is_no_number_is_noted(tmp_path):
    export = write(tmp_path / "f.csv", pixtool_text(with_cell(13, "PS Invocations", "#REF!")))
    assert "`#REF!` in line 15" in export.ask("profile")["notes"][0]


ONE_CALL = f"Queue ID,Parent,Name,Global ID,{EOP}\n0,-1,Dispatch,1,"
DEEP = "Queue ID,Parent,Name\n" + "".join(f"{n},{n - 1},Deep\n" for n in range(300))
STAMPS = exports.timestamps_text([("Root", 0), ("Depth", 5)])
REFUSED = {
    'pixtool open-capture "f.wpix" save-event-list': ("f.wpix", b"\x01\x02"),
    "save it as CSV": ("f.xlsx", b"PK\x03\x04"),
    "is empty": ("f.csv", ""),
    "no header with Name": ("f.csv", "a,b\n1,2\n"),
    "nothing in its Name column": ("f.csv", ONE_CALL.replace("Dispatch", "") + "5\n"),
    "no events": ("f.csv", pixtool_text(TABLE[:1])),
    "cut short in line 37": ("f.csv", TEXT[:-20]),
    "line 15: `EOP to EOP Duration (ns)` is `2 ms`": ("f.csv", pixtool_text(with_cell(13, EOP, "2 ms"))),
    "is `-5`": ("f.csv", pixtool_text(with_cell(13, EOP, "-5"))),
    "unit that is not known": ("f.csv", ONE_CALL.replace("(ns)", "(ticks)") + "5\n"),
    "`1,234` may have a decimal mark or a thousands separator": ("f.csv", ONE_CALL + '"1,234"\n'),
    "line 2 has 6 cells": ("f.csv", ONE_CALL + "12,5\n"),
    "the Queue ID is `Total`": ("f.csv", TEXT + "Total, , , , , 16000000\r\n"),
    "Queue ID 13 in both line 15 and line 16": ("f.csv", pixtool_text(with_cell(14, "Queue ID", "13"))),
    "its Parent, 20,": ("f.csv", pixtool_text(with_cell(13, "Parent", "20"))),
    "no Parent column": ("f.csv", saved([[row[0], *row[2:]] for row in TABLE])),
    "more than 256 deep": ("f.csv", DEEP),
    "for a date": ("f.tsv", exports.window_text(rows_of(unreal())).replace("\n1-2\t", "\n02-Jan\t")),
    "save-event-list events.csv": ("f.csv", pixtool_text(table_of(rows_of(unreal()), []))),
    "f.json is cut short": ("f.json", STAMPS[:-30]),
    "not valid JSON in line 3": ("f.json", STAMPS.replace('"Version":', '"Version"')),
    "of `Depth` is -5": ("f.json", STAMPS.replace(": 5", ": -5")),
    "lists no passes": ("f.json", exports.timestamps_text([])),
    "CapturePassTimestamp": ("f.json", exports.o3de_text("CpuFrameTimeSerializer", frameTime=3)),
    "frame metrics": ("f.json", '[,{"name": "Frame Gpu Time", "ph": "X"}]'),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusal_names_the_cause(tmp_path, cause):
    name, content = REFUSED[cause]
    assert cause in refusal("profile", write(tmp_path / name, content).path)


@pytest.mark.parametrize("words", [["objects"], ["state"], ["shader"], ["replay"], ["pixel", "0,0"]])
def test_commands_that_need_more_say_what_the_file_lacks(tmp_path, words):
    line = refusal(words[0], write(tmp_path / "f.csv", TEXT).path, *words[1:])
    assert ("PIX event list, which lacks" in line, "profile" in line) == (True, True)


def test_names_stay_text(tmp_path):
    names = ["=1+1", 'a, "b"\nc', "\x1b[31mred", "'); DROP TABLE events; --", "\u5f71"]
    export = write(tmp_path / "f.csv", pixtool_text(table_of(rows_of([marker(name, draw(1)) for name in names]))))
    assert [one["name"] for one in export.ask("passes")["passes"]] == names
    export.ask("events", kind="marker", csv=tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        assert [(row["name"], row["gpu_ms"]) for row in csv.DictReader(file)] == [
            (name, "1e-06") for name in ["'=1+1", *names[1:]]
        ]
    for words in (["events"], ["passes"], ["profile"], ["profile", "--tree"], ["event", 5]):
        assert "\x1b" not in gpuwhy(words[0], export.path, *words[1:]).stdout
    assert "the capture itself" in refusal("events", export.path, "--csv", export.path)


def test_a_changed_file_is_imported_again_and_an_unchanged_one_is_not(tmp_path, cache):
    export = write(tmp_path / "f.csv", ONE_CALL + "1000000\n")
    before = export.path.stat()
    assert export.ask("profile")["frame_ms"] == 1
    inodes = [path.stat().st_ino for path in cache()]
    assert export.ask("info")["file"] == str(export.path)
    assert [path.stat().st_ino for path in cache()] == inodes

    write(export.path, ONE_CALL + "2000000\n")
    os.utime(export.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert export.ask("profile")["frame_ms"] == 2
    for path in cache():
        os.truncate(path, 1000)
    assert export.ask("profile")["frame_ms"] == 2


def test_parallel_commands_share_one_import(tmp_path, cache):
    export = write(tmp_path / "f.csv", pixtool_text(table_of(rows_of([draw(1000)] * 20_000))))
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: export.ask("profile", top=1)["frame_ms"], range(6))) == {20}
    assert len(cache()) == 1


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("GPUWHY_CACHE_MIB", "1")
    first = write(tmp_path / "first.csv", TEXT)
    first.ask("info")
    [kept] = cache()
    for number in range(8):
        for path in cache():
            os.utime(path, (time.time() - 60,) * 2)
        first.ask("info")
        write(tmp_path / "f.csv", f"{ONE_CALL}{number}\n").ask("info")
    assert kept in cache()
    assert sum(path.stat().st_size for path in cache()) <= 1 << 20


def test_no_cache_that_can_be_written(tmp_path, monkeypatch):
    export = write(tmp_path / "f.csv", TEXT)
    monkeypatch.setenv("XDG_CACHE_HOME", str(export.path))
    assert gpuwhy_json("profile", export.path)["frame_ms"] == 16


def test_full_disk_under_the_cache(tmp_path, cache):
    export = write(tmp_path / "f.csv", TEXT)
    line = refusal("info", export.path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert ("the disk is full" in line, cache()) == (True, [])

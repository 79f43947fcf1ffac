"""The documented tables, and what a query cannot do."""

import re

import pytest
import sources
from harness import ROOT, F, gpuwhy, refusal
from sources import DRAWS, SLOTS, altered

source = sources.source

PAGE = (ROOT / "docs/sql.md").read_text()
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def rows(capture, query, **flags):
    return capture.ask("sql", query, **flags)["rows"]


def values(capture, query):
    return [tuple(row.values()) for row in rows(capture, query)]


def test_tables_agree_with_the_commands(source):
    capture = source("steps")
    for table, columns in [
        ("events", "id, kind, name, parent, path, queue, submit"),
        ("objects", "id, type, name, created, destroyed"),
        ("passes", "id, type, name, path, first_event, last_event, last_draw, draws, width, height"),
        ("frames", "frame, first_event, last_event, draws, dispatches"),
    ]:
        listed = [{key: item[key] for key in columns.split(", ")} for item in capture.ask(table)[table]]
        assert rows(capture, f"SELECT {columns} FROM {table}") == listed
        assert values(capture, f"SELECT count(*) FROM {table}") == [(len(listed),)]


def test_arguments_and_descriptions_are_json(source):
    capture = source("steps")
    assert values(
        capture, "SELECT json ->> 'data', json ->> '$.dstBuffer.name' FROM arguments WHERE name = 'vkCmdFillBuffer'"
    ) == [(F, "Frame number")]
    query = """SELECT json ->> '$.pCreateInfo.size' FROM descriptions JOIN objects o ON o.id = object
               WHERE o.name = 'Palette' AND o.type = 'buffer'"""
    assert values(capture, query) == [(64,)]


def test_uses_agree_with_usage_however_they_are_searched(source):
    capture = source("feature bindless")
    listed = capture.ask("usage", "Early")
    image = listed["resource"]["id"]
    expected = sorted((use["event"], use["via"], use["how"], use["certainty"]) for use in listed["uses"])
    first, last = expected[0][0], expected[-1][0]
    for search in (
        f"resource = {image}",
        f"resource = '{image}'",
        f"+resource = {image}",
        f"+resource = {image} AND event BETWEEN {first} AND {last}",
        f"+resource = {image} AND event > {first - 0.5} AND event < 'text'",
        f"+resource = {image} AND event IN (SELECT id FROM events)",
        f"(resource = {image} OR event = {first}) AND +resource = {image}",
    ):
        assert sorted(values(capture, f"SELECT event, via, how, certainty FROM uses WHERE {search}")) == expected


def test_every_slot_of_a_bindless_array(source):
    query = """SELECT count(*), count(DISTINCT resource) FROM uses
               WHERE how = 'storage' AND event < (SELECT min(id) FROM events WHERE kind = 'marker')"""
    assert values(source("bindings"), query) == [(2 * DRAWS * SLOTS, SLOTS + 1)]


def test_counters_are_empty_until_a_file_holds_some(source, tmp_path):
    assert source("steps").ask("sql", "SELECT * FROM counters") == {
        "columns": ["event", "name", "value", "unit"],
        "rows": [],
        "total": 0,
    }
    counted = altered(source("steps"), tmp_path, "INSERT INTO counter_rows VALUES (7, 'Pixels', 2.5, 'pixels')")
    assert values(counted, "SELECT * FROM counters") == [(7, "Pixels", 2.5, "pixels")]


def test_values_names_and_pages(source):
    capture = source("steps")
    answer = capture.ask("sql", "SELECT 1 a, 0.1 a, NULL b, x'00ff' c, 1e999 d; -- a comment")
    assert answer["rows"] == [{"a": 1, "a:2": 0.1, "b": None, "c": "00ff", "d": "inf"}]
    page = capture.ask("sql", "SELECT id FROM events WHERE id <= 20", offset=3, limit=2)
    assert (page["rows"], page["total"]) == ([{"id": 4}, {"id": 5}], 20)
    assert "\x1b" not in gpuwhy("sql", capture.path, "SELECT char(27) || '[31m'").stdout


def test_the_page_lists_every_table_and_column(source):
    capture = source("steps")
    tables = refusal("sql", capture.path, "SELECT * FROM nothing_of_the_kind").split("tables are: ")[1].split(", ")
    sections = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^#)", PAGE, re.M | re.S))
    assert list(sections) == tables
    for table, text in sections.items():
        cells = re.findall(r"^\| (`.*?) \|", text, re.M)
        assert (
            re.findall(r"`(\w+)`", " ".join(cells)) == capture.ask("sql", f"SELECT * FROM {table} LIMIT 0")["columns"]
        )


@pytest.mark.parametrize("query", re.findall(r"```sql\n(.*?)```", PAGE, re.S))
def test_the_pages_examples_find_something(source, query):
    assert rows(source("demo"), query) or rows(source("reuse"), query)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM events",
        "DELETE FROM main.objects",
        "INSERT INTO meta VALUES ('a', 'b')",
        "CREATE TEMP TABLE mine (a)",
        "DROP VIEW events",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('other')",
        "SELECT * FROM event_rows",
        "SELECT payload FROM main.objects",
        "SELECT * FROM dbstat",
        "SELECT 1; DELETE FROM meta",
        "SELECT 1; SELECT 2",
        "COMMIT",
        " -- nothing",
    ],
)
def test_only_reading_the_documented_tables_is_allowed(source, tmp_path, query):
    path = altered(source("steps"), tmp_path, "").path
    before = path.read_bytes()
    assert "damaged" not in refusal("sql", path, query, cwd=tmp_path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("query", "flags", "words"),
    [
        (ENDLESS + "SELECT count(*) FROM n", ["--timeout", 0.2], "did not finish within 0.2 s"),
        ("SELECT zeroblob(1e8)", [], "larger than 64 MiB"),
        (ENDLESS + "SELECT i FROM n ORDER BY zeroblob(1e7 + i)", [], "more than 512 MiB"),
        (ENDLESS + "SELECT printf('%*s', 10000000, i) FROM n", [], "larger than 256 MiB"),
        ("SELECT colour FROM passes", [], "passes (id, type, name"),
        ("SELEC 1", [], "syntax error"),
    ],
)
def test_limits_and_mistakes(source, query, flags, words):
    assert words in refusal("sql", source("steps").path, query, *flags)


def test_views_in_the_file_are_never_run(source, tmp_path):
    steps = source("steps")
    shadowed = altered(steps, tmp_path, "CREATE VIEW events AS SELECT 0 id; CREATE VIEW extra AS SELECT 1")
    assert values(shadowed, "SELECT min(id) FROM events") == [(1,)]
    refusal("sql", shadowed.path, "SELECT * FROM extra")
    replaced = altered(
        steps, tmp_path, f"DROP TABLE strings; CREATE VIEW strings AS {ENDLESS} SELECT i id, i text FROM n"
    )
    assert "is damaged" in refusal("sql", replaced.path, "SELECT name FROM events")

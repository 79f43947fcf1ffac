"""The table of folders in docs/architecture.md is true. Targets share one include path, so the build cannot tell."""

import graphlib
import re

from harness import ROOT

SRC = ROOT / "src"


def documented():
    """What each folder may use directly. A subfolder's row counts for its parent, except in `vulkan`."""
    uses = {}
    table = (ROOT / "docs/architecture.md").read_text()
    for names, cell in re.findall(r"^\| (`[^|]+`) \|[^|]+\|([^|]*)\|$", table, re.MULTILINE):
        words = re.findall(r"[\w/]+", cell)
        used = set(uses) if words == ["all", "above"] else set(words)
        for folder in map(folder_of, re.findall(r"`(.+?)`", names)):
            uses.setdefault(folder, set()).update(used - {folder})
    return uses


def folder_of(path):
    parts = path.split("/")
    return "/".join(parts[:2]) if parts[0] == "vulkan" else parts[0]


def test_folders_use_only_what_the_table_allows():
    direct = documented()
    allowed = {}
    for folder in graphlib.TopologicalSorter(direct).static_order():  # raises on a cycle
        allowed[folder] = {folder, "base"}.union(*(allowed[used] for used in direct[folder]))

    sources = {str(path.relative_to(SRC)): path for path in SRC.rglob("*") if path.suffix in (".h", ".cpp")}
    assert set(map(folder_of, sources)) == set(direct)
    strays = [
        (name, included)
        for name, path in sources.items()
        for included in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        if included in sources and folder_of(included) not in allowed[folder_of(name)]
    ]
    assert strays == []

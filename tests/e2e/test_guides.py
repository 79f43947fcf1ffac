"""The commands, flags and links that the guides name exist."""

import functools
import re

import pytest
from harness import ROOT, gpuwhy

GUIDES = ["SKILL.md", "docs/coming-from.md", "docs/how-it-works.md", "docs/recipes.md"]
FLAG = re.compile(r"(?<!\S)--?[a-z][\w-]*")
# Words in code spans that look like a command of ours and are not.
OTHERS = {"different", "gdb", "glslang", "heuristic", "label", "perf", "ptrace"}


@functools.cache
def flags_of(verb):
    """From the lines that define flags, since descriptions name those of other commands."""
    return set(re.findall(r"^ {2,10}(?:(-\w),? +)?(--[\w-]+)?", gpuwhy(verb, "--help").stdout, flags=re.MULTILINE))


def has_flag(verb, flag):
    return any(flag in names for names in flags_of(verb))


@functools.cache
def verbs():
    return re.findall(r"^  ([a-z][a-z-]+)  ", gpuwhy("--help").stdout, flags=re.MULTILINE)


def mentions(text):
    """Command lines of fenced blocks, and code spans that begin with a word or a flag."""
    fenced = re.compile(r"```.*?```", flags=re.DOTALL)
    yield from re.findall(r"^(?:\$ )?(gpuwhy .*)", "\n".join(fenced.findall(text)), flags=re.MULTILINE)
    spans = re.findall(r"`([^`]+)`", fenced.sub("", text))
    yield from (span for span in spans if re.match(r"[a-z-]+( |$)", span))


@pytest.mark.parametrize("guide", GUIDES)
def test_commands_and_flags_exist(guide):
    found = list(mentions((ROOT / guide).read_text()))
    assert len(found) > 10
    for mention in found:
        ours = mention.removeprefix("gpuwhy ").split(" -- ")[0]
        verb = ours.split()[0]
        if verb in OTHERS or verb in ("gpuwhy", "gpuwhy-demo", "COMMAND", "--", "-g"):
            continue
        assert verb in verbs() or FLAG.match(verb), mention
        for flag in FLAG.findall(ours):
            assert any(has_flag(one, flag) for one in ([verb] if verb in verbs() else verbs())), mention


@pytest.mark.parametrize("guide", GUIDES)
def test_links_lead_somewhere(guide):
    page = ROOT / guide
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.+)", (page.parent / name if name else page).read_text(), flags=re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]

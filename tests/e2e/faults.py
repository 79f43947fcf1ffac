"""Captures of the programs in tests/faults, whose opening comments give what to expect."""

from harness import BUILD, Capture, gpuwhy

SUBMITS = {"races": 21}


def program(name):
    return [BUILD / "tests/faults/faults", name]


def capture_of(tmp_path_factory, name, *flags):
    path = tmp_path_factory.mktemp(name) / f"{name}.gpuwhy"
    gpuwhy("capture", "-o", path, "--submit", 1, "--submits", SUBMITS.get(name, 1), *flags, "--", *program(name))
    return Capture(path)


def work_in(capture, marker):
    """The id of the one draw or dispatch under a marker."""
    (event,) = (one["id"] for one in capture.events(marker=marker) if one["kind"] in ("draw", "dispatch"))
    return event


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name

"""Captures of the scenes of tests/waste."""

from harness import BUILD, Capture, gpuwhy


def waste(name, clean=False, modern=False):
    return [BUILD / "tests/waste/waste", name, "clean" if clean else "planted", "modern" if modern else "classic"]


def capture_waste(folder, name, clean=False, modern=False, when=("--frame", 1)):
    path = folder / f"{name}-{clean}-{modern}-{len(when)}.gpuwhy"
    gpuwhy("capture", "-o", path, *when, "--", *waste(name, clean, modern))
    return Capture(path)

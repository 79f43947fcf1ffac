"""Generates the codec's tables: codec.py VK_XML OUTPUT_FOLDER."""

import sys
from pathlib import Path

import api_header
from registry import Registry
from scope import Scope
from tables import Tables, UnclassifiedError


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    scope = Scope(Registry(Path(sys.argv[1])))
    folder = Path(sys.argv[2])
    try:
        tables = Tables(scope).write()
    except UnclassifiedError as error:
        sys.exit(f"{error}; classify it in tools/vkgen/rules.py")
    write_if_changed(folder / "api.h", api_header.write(scope))
    write_if_changed(folder / "tables.cpp", tables)


if __name__ == "__main__":
    main()

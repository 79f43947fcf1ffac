"""Writes the rows of src/image's format table: one for each aspect of each format in vk.xml.

The registry gives sizes, planes and numeric kinds. It does not say where a channel's bits lie, and leaves out padding
and the shared exponent, so those come from the format's name, whose grammar the specification defines: fields run from
the most significant bit in a packed word, and from the lowest address otherwise.
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

SLOTS = {"R": 0, "G": 1, "B": 2, "A": 3, "D": 0, "S": 0}
NUMERICS = {
    name.upper(): name
    for name in ("unorm", "snorm", "uscaled", "sscaled", "uint", "sint", "ufloat", "sfloat", "srgb", "sfixed5")
} | {"BOOL": "uint"}


@dataclass(frozen=True)
class Field:
    letter: str
    first_bit: int  # counted through the block as one little-endian number
    bits: int


@dataclass(frozen=True, order=True)
class Channel:
    slot: int
    first_bit: int
    bits: int
    numeric: str
    texels: int = 0b11  # which texels of a 4:2:2 pair it belongs to


@dataclass(frozen=True)
class Row:
    aspect: str
    block_bytes: int
    numeric: str
    channels: list[Channel] = field(default_factory=list)
    block: str = "1,1,1"
    divisors: tuple[int, int] = (1, 1)
    compressed: bool = False
    shared_exponent: bool = False


def fields_of(element: Element) -> list[Field]:
    name = element.attrib["name"]
    spelling = name.removeprefix("VK_FORMAT_").split("_")[0]
    word_bits = int(element.get("packed", "0"))
    fields = []
    used = 0
    for letter, digits in re.findall(r"([A-Z])(\d+)", spelling):
        bits = int(digits)
        if word_bits:
            word, from_top = divmod(used, word_bits)
            fields.append(Field(letter, (word + 1) * word_bits - from_top - bits, bits))
        else:
            fields.append(Field(letter, used, bits))
        used += bits
    if used != 8 * int(element.attrib["blockSize"]):
        raise ValueError(f"the name of {name} does not add up to its size; teach fields_of its spelling")
    return fields


def colour_row(element: Element) -> Row:
    numerics = {part.attrib["name"]: NUMERICS.get(part.attrib["numericFormat"]) for part in element.iter("component")}
    row = Row(
        aspect="COLOR",
        block_bytes=int(element.attrib["blockSize"]),
        numeric=numerics[min(numerics, key=SLOTS.__getitem__)] or "uint",
        block=element.get("blockExtent", "1,1,1"),
        compressed="compressed" in element.attrib,
    )
    # An encoding that we do not know can still be copied, so it gets a row without channels.
    if row.compressed or None in numerics.values() or "FPENCODING" in element.attrib["name"]:
        return row

    fields = fields_of(element)
    lumas = [part for part in fields if part.letter == "G"] if row.block == "2,1,1" else []
    channels = []
    for part in fields:
        if numeric := numerics.get(part.letter):
            texels = 1 << lumas.index(part) if part in lumas else 0b11
            channels.append(Channel(SLOTS[part.letter], part.first_bit, part.bits, numeric, texels))
    return replace(row, channels=sorted(channels), shared_exponent=fields[0].letter == "E")


def depth_stencil_row(component: Element) -> Row:
    """A copy takes each aspect alone, and puts 24-bit depth in the low bits of a 32-bit word."""
    bits = int(component.attrib["bits"])
    numeric = NUMERICS[component.attrib["numericFormat"]]
    return Row(
        aspect="DEPTH" if component.attrib["name"] == "D" else "STENCIL",
        block_bytes=4 if bits == 24 else bits // 8,
        numeric=numeric,
        channels=[Channel(0, 0, bits, numeric)],
    )


def rows_of(element: Element, formats: dict[str, Element]) -> Iterator[Row]:
    if planes := element.findall("plane"):
        for plane in planes:
            yield replace(
                colour_row(formats[plane.attrib["compatible"]]),
                aspect=f"PLANE_{plane.attrib['index']}",
                divisors=(int(plane.attrib["widthDivisor"]), int(plane.attrib["heightDivisor"])),
            )
    elif components := [part for part in element.iter("component") if part.attrib["name"] in ("D", "S")]:
        yield from map(depth_stencil_row, components)
    else:
        yield colour_row(element)


def initialiser(name: str, row: Row) -> str:
    """The members are in the order of FormatRow in src/image/format_table.h."""
    layout = (
        f"{row.block_bytes}, {{{row.block}}}, {row.divisors[0]}, {row.divisors[1]}, "
        f"Numeric::{row.numeric}, {str(row.compressed).lower()}"
    )
    channels = ", ".join(
        f"{{{c.slot}, {c.first_bit}, {c.bits}, Numeric::{c.numeric}, {c.texels}}}" for c in row.channels
    )
    return (
        f'{{{name}, "{name}", VK_IMAGE_ASPECT_{row.aspect}_BIT, {{{layout}}}, '
        f"{str(row.shared_exponent).lower()}, {len(row.channels)}, {{{{{channels}}}}}}},"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate the format table from the Vulkan registry")
    parser.add_argument("registry", type=Path, help="vk.xml")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    formats = {
        element.attrib["name"]: element for element in ElementTree.parse(args.registry).iterfind("formats/format")
    }
    lines = ["// Generated from vk.xml by tools/vkgen/formats.py."]
    lines += [initialiser(name, row) for name, element in formats.items() for row in rows_of(element, formats)]
    args.output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

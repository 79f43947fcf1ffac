"""Reads vk.xml into plain data, and works out which part of Vulkan the allowed extensions bring."""

import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Field:
    """A structure's member or a command's parameter."""

    name: str
    type: str
    declaration: str
    pointers: int
    const: bool
    dimensions: tuple[str, ...]
    length: str | None
    optional: bool
    unchecked: bool  # noautovalidity: the specification's text says when it is valid
    selector: str | None  # of a union: the field beside it that says which member it holds
    selection: str | None  # of a union's member: that field's value


@dataclass
class Structure:
    name: str
    fields: list[Field]
    is_union: bool
    type_tag: str | None
    extends: list[str]


@dataclass
class Command:
    name: str
    returns: str
    fields: list[Field]
    aliases: list[str] = field(default_factory=list)


@dataclass
class Handle:
    object_type: str
    dispatchable: bool


def for_vulkan(element: ET.Element, attribute: str = "api") -> bool:
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def read_field(element: ET.Element) -> Field:
    text = (element.text or "") + "".join(
        ("" if child.tag == "comment" else child.text or "") + (child.tail or "") for child in element
    )
    length = (element.get("altlen") or element.get("len") or "").split(",")[0]
    return Field(
        name=element.findtext("name", ""),
        type=element.findtext("type", ""),
        declaration=" ".join(text.split()),
        pointers=text.count("*"),
        const=text.strip().startswith("const"),
        dimensions=tuple(re.findall(r"\[(\w+)\]", text)),
        length=length if length not in ("", "null-terminated", "1") else None,
        optional=element.get("optional", "").startswith("true"),
        unchecked=element.get("noautovalidity") == "true",
        selector=element.get("selector"),
        selection=element.get("selection"),
    )


def satisfied(expression: str, present: set[str]) -> bool:
    """Evaluates a `depends` attribute, in which `+` (and) and `,` (or) apply from left to right."""
    tokens = iter(re.findall(r"[\w:]+|[+,()]", expression))

    def group() -> bool:
        value, operator = False, ","
        for token in tokens:
            if token == ")":
                break
            if token in "+,":
                operator = token
                continue
            operand = group() if token == "(" else token in present or "::" in token
            value = (value and operand) if operator == "+" else (value or operand)
        return value

    return group()


class Registry:
    def __init__(self, path: Path) -> None:
        self.root = ET.parse(path).getroot()
        self.aliases: dict[str, str] = {}
        self.structures: dict[str, Structure] = {}
        self.commands: dict[str, Command] = {}
        self.handles: dict[str, Handle] = {}
        self.flag_bits: dict[str, str | None] = {}  # a flags type, and the enumeration of its bits
        self.enumerations: dict[str, dict[int, str]] = {}
        self.bit_enumerations: set[str] = set()
        self.features = [
            feature for feature in self.root.iter("feature") if feature.get("number") and for_vulkan(feature)
        ]
        self.extensions = {
            extension.attrib["name"]: extension
            for extension in self.root.iterfind("extensions/extension")
            if for_vulkan(extension, "supported") and extension.get("platform") is None
        }
        self._read_types()
        self._read_commands()
        self._read_enumerations()

    def resolve(self, name: str) -> str:
        while name in self.aliases:
            name = self.aliases[name]
        return name

    def required_by(self, device_extensions: set[str]) -> set[str]:
        """The types and commands of the core, every instance extension and these device extensions."""
        chosen = self.features + [
            extension
            for name, extension in self.extensions.items()
            if name in device_extensions or extension.get("type") == "instance"
        ]
        present = {element.attrib["name"] for element in chosen}
        return {
            self.resolve(item.attrib["name"])
            for element in chosen
            for block in element.iterfind("require")
            if for_vulkan(block) and satisfied(block.get("depends", "VK_VERSION_1_0"), present)
            for item in block
            if item.tag in ("type", "command")
        }

    def _read_types(self) -> None:
        for element in filter(for_vulkan, self.root.iterfind("types/type")):
            name = element.get("name") or element.findtext("name") or ""
            category = element.get("category")
            if alias := element.get("alias"):
                self.aliases[name] = alias
            elif category == "handle":
                dispatchable = element.findtext("type") == "VK_DEFINE_HANDLE"
                self.handles[name] = Handle(element.attrib["objtypeenum"], dispatchable)
            elif category == "bitmask":
                self.flag_bits[name] = element.get("requires") or element.get("bitvalues")
            elif category == "enum":
                self.enumerations[name] = {}
            elif category in ("struct", "union"):
                members = list(filter(for_vulkan, element.iterfind("member")))
                self.structures[name] = Structure(
                    name=name,
                    fields=[read_field(member) for member in members],
                    is_union=category == "union",
                    type_tag=members[0].get("values"),
                    extends=element.get("structextends", "").split(","),
                )

    def _read_commands(self) -> None:
        elements = list(filter(for_vulkan, self.root.iterfind("commands/command")))
        for element in elements:
            if alias := element.get("alias"):
                self.aliases[element.attrib["name"]] = alias
                continue
            name = element.findtext("proto/name", "")
            parameters = [read_field(parameter) for parameter in filter(for_vulkan, element.iterfind("param"))]
            self.commands[name] = Command(name, element.findtext("proto/type", ""), parameters)
        for element in elements:
            if element.get("alias"):
                self.commands[self.resolve(element.attrib["name"])].aliases.append(element.attrib["name"])

    def _enumerators(self) -> Iterator[tuple[str, ET.Element, str]]:
        for group in self.root.iterfind("enums"):
            if group.get("type") == "bitmask":
                self.bit_enumerations.add(group.attrib["name"])
            for item in group.iterfind("enum"):
                yield group.attrib["name"], item, ""
        for owner in [*self.features, *self.extensions.values()]:
            for item in owner.iterfind("require/enum[@extends]"):
                yield item.attrib["extends"], item, item.get("extnumber") or owner.attrib["number"]

    def _read_enumerations(self) -> None:
        for group, item, extension_number in self._enumerators():
            if group not in self.enumerations or item.get("alias") or not for_vulkan(item):
                continue
            if bit := item.get("bitpos"):
                value = 1 << int(bit)
            elif offset := item.get("offset"):
                value = 1_000_000_000 + (int(extension_number) - 1) * 1000 + int(offset)
                value = -value if item.get("dir") == "-" else value
            else:
                value = int(item.attrib["value"], 0)
            self.enumerations[group].setdefault(value, item.attrib["name"])

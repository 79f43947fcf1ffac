"""Writes tables.cpp, the data that vulkan/codec/schema.h declares."""

import re

import rules
from registry import Command, Field
from scope import Scope, is_ignored


class UnclassifiedError(Exception):
    """vk.xml has something whose meaning nobody has written down in rules.py."""


def stable_id(name: str) -> int:
    """FNV-1a. Captures store it, and a name that later becomes an alias still leads to its call."""
    value = 0x811C9DC5
    for byte in name.encode():
        value = ((value ^ byte) * 0x01000193) & 0xFFFFFFFF
    return value


def array(name: str, element: str, rows: list[str]) -> str:
    body = "".join(f"  {row},\n" for row in rows)
    span = f"const std::span<const {element}> {name} = {name}_rows;\n"
    return f"static const {element} {name}_rows[] = {{\n{body}}};\n{span}"


class Tables:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.registry = scope.registry
        self.enumerations = ["VkImageLayout", "VkResult", "VkObjectType", "VkStructureType"]  # as schema.h expects

    def enumeration(self, name: str) -> str:
        if name not in self.enumerations:
            self.enumerations.append(name)
        return str(self.enumerations.index(name))

    def kind(self, owner: str, field: Field) -> tuple[str, str]:
        """The kind of a field's elements, and the number that says which one of that kind."""
        name = self.registry.resolve(field.type)
        if f"{owner}.{field.name}" in rules.BULK_FIELDS:
            return "bytes", "0"
        if name in self.registry.handles:
            return "handle", self.registry.handles[name].object_type
        if name in self.registry.structures:
            return "structure", str(self.scope.structures.index(name))
        if name in self.registry.flag_bits:
            return "flags", self.enumeration(self.registry.resolve(self.registry.flag_bits[name] or name))
        if name in self.registry.enumerations:
            return "enumeration", self.enumeration(name)
        if name in rules.SCALAR_KINDS:
            return rules.SCALAR_KINDS[name], "0"
        raise UnclassifiedError(f"{owner}.{field.name} has the unknown type {name}")

    def check_pointer(self, key: str, field: Field) -> None:
        if field.unchecked and key not in {*rules.CONDITIONS, *rules.READABLE, *rules.READABLE_OR_NULL}:
            raise UnclassifiedError(f"{key} is valid only under a condition")
        if field.type == "void" and not field.length:
            raise UnclassifiedError(f"{key} points to data of unknown size")
        if field.pointers > (2 if field.type == "char" or key in rules.FLATTENED else 1):
            raise UnclassifiedError(f"{key} is a pointer to pointers")
        if not field.const and self.registry.resolve(field.type) not in self.registry.handles:
            raise UnclassifiedError(f"{key} is an output")

    def member(self, owner: str, cpp_type: str, field: Field, counts: set[str]) -> str:
        key = f"{owner}.{field.name}"
        kind, detail = self.kind(owner, field)
        pointers = field.pointers - (field.type == "char") + (bool(field.dimensions) and owner[0] == "v")
        size = {"bytes": "1", "string": "sizeof(char*)"}.get(kind, f"sizeof({field.type})")
        parts = [f'.name = "{field.name}"', f".offset = offsetof({cpp_type}, {field.name})", f".size = {size}"]
        parts += [f".kind = Kind::{kind}", f".detail = {detail}"]
        if pointers < 0:
            raise UnclassifiedError(f"{key} is text stored in place")
        if field.dimensions:
            parts.append(f".fixed_count = {' * '.join(field.dimensions)}")
        if pointers:
            self.check_pointer(key, field)
            parts.append(".pointer = true")
        if field.optional or key in rules.READABLE_OR_NULL or key in rules.CONDITIONS:
            parts.append(".optional = true")
        if field.pointers and not field.const:
            parts.append(".output = true")
        if field.name in counts:
            parts.append(".is_count = true")
        this = f"static_cast<const {cpp_type}*>"
        if total := rules.FLATTENED.get(key):
            parts.append(f".count = [](const void* p) {{ return {total}(*{this}(p)); }}")
        elif pointers and (length := rules.BULK_FIELDS.get(key, field.length)):
            expression = re.sub(r"(?<![>\w])([a-z]\w*)", r"s.\1", length)
            parts.append(f".count = [](const void* p) -> uint64_t {{ auto& s = *{this}(p); return {expression}; }}")
        if condition := rules.CONDITIONS.get(key):
            parts.append(f".valid = [](const Scope& s) {{ return {condition}(*{this}(s.data), s); }}")
        return "{" + ", ".join(parts) + "}"

    def alternatives(self, cpp_type: str, union: Field) -> list[str]:
        """A member for each that a union may hold, whose count is 1 if it does and otherwise 0."""
        rows = []
        for field in self.registry.structures[union.type].fields:
            kind, detail = self.kind(union.type, field)
            chosen = f"static_cast<const {cpp_type}*>(p)->{union.selector} == {field.selection}"
            rows.append(
                f'{{.name = "{field.name}", .offset = offsetof({cpp_type}, {union.name}), '
                f".size = sizeof({field.type}), .kind = Kind::{kind}, .detail = {detail}, "
                f".count = [](const void* p) -> uint64_t {{ return {chosen}; }}}}"
            )
        return rows

    def members(self, owner: str, cpp_type: str, fields: list[Field]) -> tuple[str, str]:
        """The definition of an array of members, and the expression that refers to it."""
        counts = {word for field in fields if field.length for word in re.findall(r"\w+", field.length)}
        counts |= {"descriptorSetCount", "commandBufferCount"}  # lengths of their calls' outputs
        rows = []
        for index, field in enumerate(fields):
            if field.name not in ("sType", "pNext") and not is_ignored(owner, field, index):
                selected = field.selector and field.type in self.registry.structures
                rows += (
                    self.alternatives(cpp_type, field) if selected else [self.member(owner, cpp_type, field, counts)]
                )
        if not rows:
            return "", "{}"
        body = "".join(f"  {row},\n" for row in rows)
        return f"static constexpr Member members_{owner}[] = {{\n{body}}};\n", f"members_{owner}"

    def structure(self, name: str) -> tuple[str, str]:
        structure = self.registry.structures[name]
        stored = [field for index, field in enumerate(structure.fields) if not is_ignored(name, field, index)]
        if structure.is_union and any(f.pointers or f.type in self.registry.handles for f in stored):
            raise UnclassifiedError(f"{name} is a union that holds pointers or handles")
        definition, members = self.members(name, name, structure.fields)
        form = "is_union" if structure.is_union else "tagged" if structure.type_tag else "plain"
        return definition, f'{{"{name}", sizeof({name}), Form::{form}, {structure.type_tag or "{}"}, {members}}}'

    def call(self, command: Command) -> tuple[str, str]:
        name, recorded = command.name, self.scope.is_recorded(command)
        definition, members = self.members(name, f"args::{name}", command.fields) if recorded else ("", "{}")
        invoke, slot = "nullptr", "0"
        if command in self.scope.device_commands:
            call = f"f.{name}({', '.join(f'a.{field.name}' for field in command.fields)})"
            call = call if command.returns == "void" else f"a.result = {call}"
            invoke = f"[](const DeviceFunctions& f, void* p) {{ auto& a = *static_cast<args::{name}*>(p); {call}; }}"
            slot = f"offsetof(DeviceFunctions, {name})"
        result = f"offsetof(args::{name}, result)" if command.returns == "VkResult" else "0"
        layout = f'{{"{name}", sizeof(args::{name}), Form::plain, {{}}, {members}}}'
        return definition, f"{{{layout}, {stable_id(name)}U, {str(recorded).lower()}, {slot}, {result}, {invoke}}}"

    def enumeration_tables(self) -> str:
        text, rows = "", []
        for name in self.enumerations:
            values = sorted((value % 2**64, label) for value, label in self.registry.enumerations.get(name, {}).items())
            if values:
                body = "".join(f'  {{{value}ULL, "{label}"}},\n' for value, label in values)
                text += f"static constexpr Enumerator values_{name}[] = {{\n{body}}};\n"
            rows.append(f'{{"{name}", {f"values_{name}" if values else "{}"}}}')
        return text + array("enumerations", "Enumeration", rows)

    def call_names(self) -> str:
        names = sorted((stable_id(n), n, c.name) for c in self.scope.calls for n in [c.name, *c.aliases])
        if len({number for number, _, _ in names}) != len(names):
            raise UnclassifiedError("two calls have the same stable id")
        return array("call_names", "CallName", [f'{{{n}U, "{name}", Call::{call}}}' for n, name, call in names])

    def tags(self) -> str:
        numbers = {label: value for value, label in self.registry.enumerations["VkStructureType"].items()}
        everything = self.registry.required_by(set(self.registry.extensions))
        rows = []
        for structure in self.registry.structures.values():
            name = structure.name
            if structure.type_tag not in numbers or name not in everything:
                continue
            if name in self.scope.chained:
                role, index = "chained", self.scope.structures.index(name)
            elif "VkPhysicalDeviceFeatures2" in structure.extends and name not in self.scope.allowed:
                role, index = "hidden_features", 0
            else:
                role, index = "dropped" if name in rules.DROPPED_STRUCTURES else "other", 0
            rows.append(
                (numbers[structure.type_tag], f"{{{structure.type_tag}, sizeof({name}), Role::{role}, {index}}}")
            )
        return array("tags", "Tag", [row for _, row in sorted(rows)])

    def write(self) -> str:
        structures = [self.structure(name) for name in self.scope.structures]
        calls = [self.call(command) for command in self.scope.calls]
        extensions = [(name, "true") for name in self.scope.replayed]
        extensions += [(name, "false") for name in self.scope.captured_only]
        instance_names = [
            f'{{"{name}", offsetof(InstanceFunctions, {command.name})}}'
            for command in self.scope.instance_commands
            for name in [command.name, *command.aliases]
        ]
        return "".join(
            [
                '#include "vulkan/codec/conditions.h"\n#include "vulkan/codec/schema.h"\n',
                "namespace gpuwhy::vulkan::schema {\n",
                *(definition for definition, _ in structures + calls),
                array("structures", "Structure", [row for _, row in structures]),
                array("calls", "CallInfo", [row for _, row in calls]),
                self.enumeration_tables(),
                self.call_names(),
                self.tags(),
                array("instance_names", "InstanceName", instance_names),
                array(
                    "extensions", "Extension", [f'{{"{name}", {replayed}}}' for name, replayed in sorted(extensions)]
                ),
                "}\n",
            ]
        )

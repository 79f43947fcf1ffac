"""Writes api.h: the function tables, and one structure of arguments for each call."""

from registry import Command, Field
from scope import Scope


def as_member(field: Field) -> str:
    # An array parameter is a pointer.
    return f"const {field.type}* {field.name}" if field.dimensions else field.declaration


def function_table(name: str, commands: list[Command]) -> str:
    slots = "".join(f"  PFN_{command.name} {command.name};\n" for command in commands)
    return f"struct {name} {{\n{slots}}};\n"


def arguments(command: Command) -> str:
    members = "".join(f"  {as_member(field)};\n" for field in command.fields)
    result = "" if command.returns == "void" else f"  {command.returns} result;\n"
    return f"struct {command.name} {{\n  static constexpr Call call = Call::{command.name};\n{members}{result}}};\n"


def write(scope: Scope) -> str:
    return "\n".join(
        [
            "#pragma once\n#include <vulkan/vulkan_core.h>\n#include <cstdint>\nnamespace gpuwhy::vulkan {",
            "enum class Call : uint16_t {" + ", ".join(command.name for command in scope.calls) + "};",
            f"inline constexpr size_t call_count = {len(scope.calls)};",
            function_table("InstanceFunctions", scope.instance_commands),
            function_table("DeviceFunctions", scope.device_commands),
            "namespace args {",
            *(arguments(command) for command in scope.calls),
            "}\n}",
            "#define GPUWHY_DEVICE_CALLS(X) " + " ".join(f"X({command.name})" for command in scope.device_commands),
            "",
        ]
    )

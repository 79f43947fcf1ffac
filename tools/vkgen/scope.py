"""Chooses the commands and structures that the codec knows."""

import tomllib
from pathlib import Path

import rules
from registry import Command, Field, Registry

DEVICE_LEVEL = ("VkDevice", "VkQueue", "VkCommandBuffer")


def is_ignored(owner: str, field: Field, index: int) -> bool:
    implied = index == 0 and field.type in ("VkPhysicalDevice", "VkDevice", "VkCommandBuffer") and owner[0] == "v"
    return implied or field.name == "pAllocator" or f"{owner}.{field.name}" in rules.IGNORED_FIELDS


class Scope:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        lists = tomllib.loads(Path(__file__).with_name("extensions.toml").read_text())
        self.captured_only: list[str] = [name for name in lists["captured_only"] if name in registry.extensions]
        self.replayed: list[str] = [name for name in lists["replayed"] if name in registry.extensions]
        self.allowed = registry.required_by({*self.captured_only, *self.replayed})

        commands = sorted((c for c in registry.commands.values() if c.name in self.allowed), key=lambda c: c.name)
        self.device_commands = [c for c in commands if c.fields[0].type in DEVICE_LEVEL]
        self.instance_commands = [c for c in commands if c.fields[0].type in ("VkInstance", "VkPhysicalDevice")]
        self.calls: list[Command] = [*self.device_commands, registry.commands["vkCreateDevice"]]

        self.structures: list[str] = []
        self.chained: set[str] = set()
        for command in self.calls:
            if self.is_recorded(command):
                self._reach(command.name, command.fields)

    @staticmethod
    def is_recorded(command: Command) -> bool:
        return not rules.NOT_RECORDED.match(command.name)

    def _reach(self, owner: str, fields: list[Field]) -> None:
        for index, field in enumerate(fields):
            if field.name != "pNext" and not is_ignored(owner, field, index):
                self._add(self.registry.resolve(field.type))

    def _add(self, name: str) -> None:
        if name not in self.registry.structures or name in self.structures:
            return
        self.structures.append(name)
        self._reach(name, self.registry.structures[name].fields)
        for other in self.registry.structures.values():
            if name in other.extends and other.name in self.allowed and other.name not in rules.DROPPED_STRUCTURES:
                self.chained.add(other.name)
                self._add(other.name)

"""Declaring a setting, and checking its value."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, TypeVar

from usv_obstacle_detection.errors import InputError

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


def split_list(text: str) -> list[str]:
    return re.findall(r"[^\s,;\[\]'\"]+", text)


def setting(default: T, about: str, low: float | None = None, high: float | None = None) -> T:
    return field(default=default, metadata={"about": about, "low": low, "high": high})


def check_value(entry: Field[Any], value: Any) -> Any:
    """The value in its setting's type. A whole number does for a float, and the reverse."""
    kind: type = type(entry.default)
    low, high = entry.metadata["low"], entry.metadata["high"]
    if kind is tuple:
        numbers = value.replace(",", " ").split() if isinstance(value, str) else value
        try:
            return tuple(float(number) for number in numbers or ())
        except (TypeError, ValueError):
            raise InputError(f"{entry.name} must be a list of numbers, not {value!r}") from None
    if low is None:
        if not isinstance(value, kind):
            wanted = "true or false" if kind is bool else "text"
            raise InputError(f"{entry.name} must be {wanted}, not {value!r}")
        return value
    if type(value) not in (int, float) or not low <= value <= high or kind(value) != value:
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(f"{entry.name} must be {wanted} from {low:g} to {high:g}, not {value!r}")
    return kind(value)


@dataclass(frozen=True)
class Settings:
    """Checks its values when made."""

    def __post_init__(self) -> None:
        for entry in self.entries():
            object.__setattr__(self, entry.name, check_value(entry, getattr(self, entry.name)))

    @classmethod
    def entries(cls) -> list[Field[Any]]:
        return [entry for entry in fields(cls) if entry.metadata]

    @classmethod
    def names(cls) -> list[str]:
        return [entry.name for entry in cls.entries()]

    @classmethod
    def describe_misspelt(cls, name: str) -> str:
        nearest = difflib.get_close_matches(name.lower(), cls.names(), 1)
        return f"there is no parameter {name!r}" + (
            f"; did you mean {nearest[0]!r}?" if nearest else ""
        )

    @classmethod
    def takes(cls, name: str) -> bool:
        return name in cls.names()

    def select(self, part: type[S]) -> S:
        """Only the settings of one part."""
        return part(**{name: getattr(self, name) for name in part.names()})

    def update(self: S, values: Mapping[str, Any]) -> S:
        for name in values:
            if name not in self.names():
                raise InputError(self.describe_misspelt(str(name)))
        return replace(self, **values)

"""Recognition of other libraries' classes without importing those libraries."""

from functools import cache
from typing import Any

type ClassName = tuple[str, str]
"""A top-level package and the name of a class in it."""


@cache
def list_base_names(cls: type) -> list[ClassName]:
    return [(base.__module__.partition(".")[0], base.__name__) for base in cls.__mro__]


def is_instance(value: Any, package: str, class_name: str) -> bool:
    cls: type = type(value)
    return (package, class_name) in list_base_names(cls)

"""Attributes that are computed on first access."""

import threading
from functools import cached_property
from typing import Any


class lazy_property[Value](cached_property[Value]):
    """A `cached_property` that concurrent threads compute only once, under a lock for each instance."""

    def __get__(self, instance: Any, owner: type[Any] | None = None) -> Value:  # type: ignore[override]
        if instance is None:
            return self  # type: ignore[return-value]
        with vars(instance).setdefault("_lazy_property_lock", threading.RLock()):
            value: Value = super().__get__(instance, owner)
            return value

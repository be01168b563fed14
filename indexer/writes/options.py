"""The settings that a user requests. The first graphs determine the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from indexer.errors import InvalidInput, Unsupported
from indexer.graph.settings import Settings
from indexer.store.manifest import Manifest
from indexer.writes.retention import check_retention_days

_LABEL_SETTINGS = ("node_label", "edge_label")


@dataclass(frozen=True, slots=True)
class CollectionOptions:
    """None leaves a setting as the collection has it or, in a new one, to the default or the first graphs."""

    node_label: str | None = None
    node_features: str | None = None
    edge_label: str | None = None
    edge_weight: str | None = None
    directed: bool | None = None
    radii: Sequence[int] | None = None
    max_coverage: int | None = None
    structure_weight: float | None = None
    label_weight: float | None = None
    feature_weights: float | Sequence[float] | None = None
    structure_only: bool = False
    """Ignore the labels that a format gives its nodes and edges."""
    retention_days: int | None = None

    def __post_init__(self) -> None:
        if self.structure_only and (self.node_label or self.edge_label or self.node_features):
            raise InvalidInput("structure_only cannot be combined with labels or features")
        if self.retention_days is not None:
            check_retention_days(self.retention_days)
        settings = self.build_initial_manifest().settings
        if self.feature_weights is not None:
            object.__setattr__(self, "feature_weights", settings.feature_weights)

    @classmethod
    def from_keywords(cls, **settings: Any) -> CollectionOptions:
        names = [field.name for field in fields(cls)]
        if unknown := settings.keys() - names:
            raise InvalidInput(f"{min(unknown)!r} is not a setting; the settings are {', '.join(names)}")
        return cls(**settings)

    def build_initial_manifest(self) -> Manifest:
        requested = self._get_requested_settings()
        return Manifest(
            Settings(**requested),
            tuple(name for name in (*_LABEL_SETTINGS, "directed") if name not in requested),
        )

    def check_compatible(self, settings: Settings, retention_days: int) -> None:
        """Refuse to open a collection with settings that differ from its own."""
        expected = self.build_initial_manifest().settings
        for name in self._get_requested_settings():
            if getattr(expected, name) != getattr(settings, name):
                raise Unsupported(
                    f"this collection has {name} = {getattr(settings, name)!r}, "
                    f"not {getattr(expected, name)!r}. "
                    "Settings are fixed when a collection is created: create another"
                )
        if self.retention_days not in (None, retention_days):
            raise Unsupported(
                f"this collection has retention_days = {retention_days}, not {self.retention_days}; "
                "use set_retention() to change it"
            )

    def _get_requested_settings(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(Settings)}
        ignored = (*_LABEL_SETTINGS, "node_features") if self.structure_only else ()
        return {name: value for name, value in values.items() if value is not None or name in ignored}

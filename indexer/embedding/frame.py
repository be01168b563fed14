"""The frame: the parameters that a collection fixes, so that each graph can be embedded independently."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from indexer.embedding.network import Network
from indexer.kernels import Array


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """Built by `fitting.fit_frame`. Vectors and signatures are comparable only within one frame.

    A frame of format 1 lacks the fields that have defaults. Each default disables its part of the method.
    """

    weight_scale: float
    """The edge weight that counts as 1."""
    feature_centre: Array
    """float64, shape (f,)."""
    feature_axes: Array
    """float64, shape (f, at most `MAX_FEATURE_AXES`): standardises and projects the centred features."""
    vocabulary: Array
    """int64, most frequent first: the labels that have a bin of their own."""
    means: Array
    """float64, shape (radii, 6, 6): the Karcher mean of each radius's lifted tensors."""
    vector_map: Array
    """From a node's description to its vector. This and the next two are from `build_affine_map`."""
    landmark_map: Array
    """From a node's vector v to |v − l|² − |v|², for each landmark l."""
    signature_map: Array
    """From a graph's sketch to its signature."""
    feature_compression: Array = field(default_factory=lambda: np.empty((0, 2)))
    """float64, shape (f, 2) or empty: each column's origin and linear range. See `features`."""
    loop_length: float = 0.0
    """How far a self-loop moves its node's vector."""
    colour_weights: Array = field(default_factory=lambda: np.empty(0, np.uint8))
    """uint8, by colour key, or empty if the rarity distance has weight 0. See `rarity`."""
    distance_weights: Array = field(default_factory=lambda: np.array([1.0, 0.0, 0.0]))
    """The weights of the assignment distance, the rarity distance and the learned distance."""
    network: Network | None = None
    """Only a trained frame has one."""

    @property
    def feature_count(self) -> int:
        return len(self.feature_centre)

    @property
    def is_trained(self) -> bool:
        return self.network is not None

    def to_arrays(self) -> dict[str, Array]:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        if network := values.pop("network"):
            values |= network._asdict()
        return {name: np.asarray(value) for name, value in values.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Frame:
        """Invert `to_arrays`. The arrays are copied, as numba compiles again for read-only ones."""
        values: dict[str, Any] = {
            name: np.array(array, order="C") if array.ndim else array.item() for name, array in arrays.items()
        }
        layers = [values.pop(name) for name in Network._fields if name in values]
        return cls(**values, network=Network(*layers) if layers else None)

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_arrays, (self.to_arrays(),)

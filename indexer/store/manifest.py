"""The immutable file of settings and frame that each version refers to."""

import hashlib
import io
import json
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np

from indexer.embedding.frame import Frame
from indexer.errors import Damaged, InvalidInput, Unsupported
from indexer.graph.settings import Settings
from indexer.store.location import PRIVATE_DIRECTORY, Location

FORMAT_VERSION = 2


@dataclass(frozen=True, eq=False)
class Manifest:
    settings: Settings
    pending_settings: tuple[str, ...] = ()
    """The settings that the first graphs will determine."""
    frame: Frame | None = None
    """None until the first graphs arrive."""
    fitted_on: int = 0
    """How many graphs the collection had when the frame was fitted."""

    @property
    def feature_count(self) -> int:
        """0 while no graph has had features."""
        return self.frame.feature_count if self.frame else 0


def get_manifest_name(key: int) -> str:
    return f"{PRIVATE_DIRECTORY}/manifests/{key:016x}.npz"


def save_manifest(location: Location, manifest: Manifest) -> int:
    """Write a manifest, and return its key: a hash of its content."""
    header = {
        "format": FORMAT_VERSION,
        "settings": asdict(manifest.settings),
        "undecided": manifest.pending_settings,
        "fitted_on": manifest.fitted_on,
    }
    content = io.BytesIO()
    arrays = manifest.frame.to_arrays() if manifest.frame else {}
    np.savez(content, allow_pickle=False, header=json.dumps(header), **arrays)
    key = _compute_key(content.getvalue())
    location.write(get_manifest_name(key), content.getvalue())
    return key


def read_manifest(location: Location, key: int) -> Manifest:
    content = location.read(get_manifest_name(key)).to_pybytes()
    if _compute_key(content) != key:
        raise Damaged(f"{location}/{get_manifest_name(key)} is damaged: checksum mismatch")
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    header = json.loads(str(arrays.pop("header")))
    check_format_version(location, header["format"])
    frame = Frame.from_arrays(arrays) if arrays else None
    return Manifest(Settings(**header["settings"]), tuple(header["undecided"]), frame, header["fitted_on"])


load_manifest = lru_cache(maxsize=64)(read_manifest)


def check_format_version(location: Location, format_version: int) -> None:
    if format_version > FORMAT_VERSION:
        raise Unsupported(
            f"{location} has format version {format_version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade graph-indexer"
        )


def check_feature_count(graph_name: str, feature_count: int, expected_count: int) -> int:
    """Return the number of features on each node. A count of 0 means that it is not known yet."""
    if feature_count and expected_count and feature_count != expected_count:
        raise InvalidInput(
            f"{graph_name} has {feature_count} features on each node, but the others have {expected_count}"
        )
    return feature_count or expected_count


def _compute_key(content: bytes) -> int:
    # 63 bits, because Delta stores it as a signed integer.
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1

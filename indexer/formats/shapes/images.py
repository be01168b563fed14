"""SIFT keypoints and silhouette outlines of images, as (x, y) with y pointing down."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from indexer.errors import LimitExceeded, import_extra
from indexer.formats.files import File
from indexer.kernels import Array

MAX_PIXELS = 64_000_000
_MAX_SIFT_SIDE = 1_024  # SIFT needs about 1 KB per pixel, so larger images are downscaled
_FILE_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM")  # Pillow runs subprocesses for some others


def load_greyscale(image: Any) -> Array:
    """Return a file or an array as intensities from 0 to 1, shape (height, width)."""
    import_extra("skimage", "images")
    image = File.from_path(Path(image)) if isinstance(image, str | os.PathLike) else image
    pixels = _decode_image(image) if isinstance(image, File) else np.asarray(image)
    if not pixels.size or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
        raise ValueError(f"an image has shape (height, width) or (height, width, 3), not {pixels.shape}")
    _check_pixel_count(*pixels.shape[:2])
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):  # a varying alpha channel defines the shape
        pixels = pixels[..., -1] if np.ptp(pixels[..., -1]) else pixels[..., :-1]
    intensities = pixels.mean(axis=2, dtype=np.float32) if pixels.ndim == 3 else pixels.astype(np.float32)
    if not np.isfinite(intensities).all() or not np.ptp(intensities):
        raise ValueError("the image is blank, or holds NaN")
    scaled: Array = (intensities - intensities.min()) / np.ptp(intensities)
    return scaled


def _decode_image(file: File) -> Array:
    pillow = import_extra("PIL.Image", "images")
    try:
        with pillow.open(io.BytesIO(file.read_bytes()), formats=_FILE_FORMATS) as image:
            _check_pixel_count(*image.size)
            return np.asarray(image.convert("RGBA") if image.mode in ("P", "PA", "CMYK") else image)
    except pillow.DecompressionBombError:
        raise LimitExceeded(f"the image has more than {MAX_PIXELS:,} pixels") from None
    except pillow.UnidentifiedImageError, SyntaxError:
        raise ValueError(f"expected a complete image in one of {', '.join(_FILE_FORMATS)}") from None


def _check_pixel_count(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise LimitExceeded(f"the image has more than {MAX_PIXELS:,} pixels")


def is_binary(intensities: Array) -> bool:
    return bool(((intensities == 0) | (intensities == 1)).all())


def trace_outline(intensities: Array) -> Array:
    """Return the outline of the largest region that differs from most of the image's border."""
    from skimage import measure

    is_bright = intensities > 0.5
    border = np.concatenate([is_bright[0], is_bright[-1], is_bright[:, 0], is_bright[:, -1]])
    regions = measure.label(~is_bright if border.mean() > 0.5 else is_bright)
    largest = regions == np.bincount(regions.ravel())[1:].argmax() + 1
    contours = measure.find_contours(np.pad(largest, 1), 0.5, fully_connected="high")
    outer: Array = min(contours, key=lambda contour: contour[:, 0].min())
    return outer[:-1, ::-1]


def detect_sift_points(intensities: Array) -> Array:
    from skimage import feature, transform

    if max(intensities.shape) > _MAX_SIFT_SIDE:
        intensities = transform.rescale(
            intensities, _MAX_SIFT_SIDE / max(intensities.shape), anti_aliasing=True
        )
    sift = feature.SIFT()
    try:
        sift.detect(intensities)
    except RuntimeError, IndexError:
        raise ValueError("SIFT found no keypoints; for a silhouette, pass --format silhouette") from None
    points: Array = sift.positions[:, ::-1].astype(np.float64)
    return points

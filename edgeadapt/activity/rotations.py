"""Rotations of an IMU, whose channels are one or more (x, y, z) triples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows


def rotation_matrices(vectors_rad: Rows) -> Rows:
    """(..., 3) to (..., 3, 3): about each vector, by its length (Rodrigues' formula)."""
    angles_rad = np.linalg.norm(vectors_rad, axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), vectors_rad[..., None, :]) / (angles_rad + 1e-12)
    return np.eye(3) + np.sin(angles_rad) * cross + (1 - np.cos(angles_rad)) * cross @ cross


def angle_rad(rotation: Rows) -> float:
    return float(np.arccos(min(1.0, max(-1.0, (rotation.trace() - 1) / 2))))


def rotated(windows: NDArray[Any], matrices: NDArray[Any]) -> NDArray[Any]:
    """Every triple, as a row, times one matrix or times its window's own."""
    triples = windows.reshape(len(windows), -1, 3)
    return (triples @ matrices.astype(windows.dtype)).reshape(windows.shape)

"""What every embedder promises about its vectors."""

import numpy as np
from numpy.typing import ArrayLike

from app.adapters.ports import BadOutputError, Vectors


def unit_rows(rows: ArrayLike) -> Vectors:
    """Scale each row to length one. A single NaN would spoil every search that met it."""
    try:
        matrix = np.asarray(rows, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        matrix = np.empty(0)
    if matrix.ndim != 2:
        raise BadOutputError("The embedding model's vectors are not rows of numbers of one size.")
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise BadOutputError("The embedding model gave a vector that is zero or not finite.")
    unit: Vectors = (matrix / lengths).astype(np.float32)
    return unit


def no_rows() -> Vectors:
    return np.empty((0, 0), dtype=np.float32)

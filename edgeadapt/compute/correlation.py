"""The linear part of a 1-D convolution in NumPy, by two methods that are both matrix products.

Each works through time in pieces that stay in the processor's cache, and keeps nothing for the
backward pass but its inputs.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edgeadapt.compute.backend import Floats

AtRows = Callable[[slice], Floats]
"""Gives the output's gradient a piece at a time, and is asked for each row once."""

_PIECE_FLOATS = 100_000
_TILE_LENGTHS = range(16, 66, 2)
# Tiles make many small products, which run slower than one large one.
_TILE_PENALTY = 1.5


class Direct:
    """Multiplies each patch of the input by the kernel."""

    def __init__(self, frames: Floats, kernel: Floats, stride: int) -> None:
        self.frames, self.kernel, self.stride = frames, kernel, stride
        taps, _, outputs = kernel.shape
        self.shape = ((len(frames) - taps) // stride + 1, frames.shape[1], outputs)

    def pieces(self) -> Iterator[tuple[slice, Floats]]:
        """The output, a few rows at a time."""
        matrix = self.kernel.reshape(-1, self.shape[2])
        for rows, patches in self._patches():
            yield rows, (patches @ matrix).reshape(-1, *self.shape[1:])

    def pull_back(self, gradient_at: AtRows, to_frames: bool) -> tuple[Floats | None, Floats]:
        """The gradients of the frames, if wanted, and of the kernel."""
        outputs = self.shape[2]
        of_kernel = np.zeros(self.kernel.shape, self.kernel.dtype)
        of_frames = np.zeros(self.frames.shape, self.frames.dtype) if to_frames else None
        for rows, patches in self._patches():
            piece = gradient_at(rows).reshape(-1, outputs)
            of_kernel += (patches.T @ piece).reshape(of_kernel.shape)
            if of_frames is not None:
                for tap, matrix in enumerate(self.kernel):
                    touched = of_frames[tap :: self.stride][rows]
                    touched += (piece @ matrix.T).reshape(touched.shape)
        return of_frames, of_kernel

    def _patches(self) -> Iterator[tuple[slice, Floats]]:
        length, windows, _ = self.shape
        taps, channels, _ = self.kernel.shape
        by_row, by_window, by_channel = self.frames.strides
        patches = as_strided(
            self.frames,
            (length, windows, taps, channels),
            (by_row * self.stride, by_window, by_row, by_channel),
        )
        step = max(1, _PIECE_FLOATS // (windows * taps * channels), 256 // windows)
        for start in range(0, length, step):
            rows = slice(start, min(start + step, length))
            yield rows, patches[rows].reshape(-1, taps * channels)


class Tiled(Direct):
    """Multiplies spectra, over overlapping tiles of time. Stride 1 only."""

    def __init__(self, frames: Floats, kernel: Floats, tile_rows: int) -> None:
        super().__init__(np.ascontiguousarray(frames), kernel, 1)
        self._of_frames, self._of_kernel, self._to_output = _transforms(tile_rows, len(kernel))
        self._kernel_spectrum = _mix_rows(self._of_kernel, kernel)

    def pieces(self) -> Iterator[tuple[slice, Floats]]:
        for rows, _, spectrum in self._tiles():
            product = spectrum @ self._kernel_spectrum
            yield rows, _mix_rows(self._to_output[: rows.stop - rows.start], product)

    def pull_back(self, gradient_at: AtRows, to_frames: bool) -> tuple[Floats | None, Floats]:
        of_kernel_spectrum = np.zeros_like(self._kernel_spectrum)
        of_frames = np.zeros(self.frames.shape, self.frames.dtype) if to_frames else None
        for rows, read, spectrum in self._tiles():
            of_product = _mix_rows(self._to_output[: rows.stop - rows.start].T, gradient_at(rows))
            of_kernel_spectrum += spectrum.mT @ of_product
            if of_frames is not None:
                back = self._of_frames[:, : read.stop - read.start].T
                of_frames[read] += _mix_rows(back, of_product @ self._kernel_spectrum.mT)
        return of_frames, _mix_rows(self._of_kernel.T, of_kernel_spectrum)

    def _tiles(self) -> Iterator[tuple[slice, slice, Floats]]:
        """Each tile's output rows, its input rows, and their spectrum."""
        for start in range(0, self.shape[0], len(self._to_output)):
            stop = min(start + len(self._to_output), self.shape[0])
            read = slice(start, stop + len(self.kernel) - 1)
            forth = self._of_frames[:, : read.stop - start]
            yield slice(start, stop), read, _mix_rows(forth, self.frames[read])


def cheapest_method(frames: Floats, kernel: Floats, stride: int) -> Direct:
    tile_rows = _best_tile(*frames.shape[:2], *kernel.shape) if stride == 1 else None
    return Tiled(frames, kernel, tile_rows) if tile_rows else Direct(frames, kernel, stride)


@lru_cache(maxsize=256)
def _best_tile(rows: int, windows: int, taps: int, inputs: int, outputs: int) -> int | None:
    """The tile length with the fewest multiplications, or None if `Direct` is as good."""
    length = rows - taps + 1
    costs: dict[int | None, float] = {None: windows * length * taps * inputs * outputs}
    for tile in (each for each in _TILE_LENGTHS if each > taps):
        points, kept = 3 * tile // 2 - 1, tile - taps + 1
        per_tile = points * (tile * inputs + inputs * outputs + kept * outputs)
        once = 4 * points * taps * inputs * outputs
        costs[tile] = _TILE_PENALTY * (windows * -(-length // kept) * per_tile + once)
    return min(costs, key=costs.__getitem__)


@lru_cache(maxsize=32)
def _transforms(tile_rows: int, taps: int) -> tuple[Floats, Floats, Floats]:
    """Real matrices B, G and A such that A @ ((B @ x) * (G @ w)) correlates x with w.

    They are the DFT with Gauss's trick folded in: three real products for each complex one.
    """
    time = np.arange(tile_rows)
    phase = 2 * np.pi * np.outer(np.arange(1, tile_rows // 2), time) / tile_rows
    cos, sin = np.cos(phase), np.sin(phase)
    real_bins = np.stack([np.ones(tile_rows), (-1.0) ** time])
    of_frames = np.vstack([real_bins, cos - sin, cos, -sin])
    of_kernel = np.vstack([real_bins, cos, sin - cos, cos + sin])[:, :taps]
    to_output = np.vstack([real_bins / 2, cos - sin, -sin, -cos]).T * 2 / tile_rows
    return (
        np.ascontiguousarray(of_frames, np.float32),
        np.ascontiguousarray(of_kernel, np.float32),
        np.ascontiguousarray(to_output[: tile_rows - taps + 1], np.float32),
    )


def _mix_rows(matrix: Floats, array: Floats) -> Floats:
    return (matrix @ array.reshape(len(array), -1)).reshape(len(matrix), *array.shape[1:])

"""Increments of Brownian motion on [0, 1]: independent ones, and evenly spread ones.

Both have shape ``(paths, steps, noises)`` and are stored with the paths last, which is the
order in which the solvers read them.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.quasirandom import SobolEngine

from nsde_lib import _fast, checks
from nsde_lib._guards.derivatives import transformed
from nsde_lib._guards.precision import full_precision
from nsde_lib.solvers.blocks import BLOCK, joined

__all__ = ["brownian_increments"]

MAX_SOBOL_STEPS = 1024
"""A Sobol path costs the square of its steps. Callers may raise this."""

BATCH = 2**25
"""The most independent increments that sampling holds at once."""


def generator(seed: int | None, device: torch.device | str = "cpu") -> torch.Generator | None:
    """What to pass to torch as ``generator=``: a private one for a seed, or else its own."""
    if seed is None:
        return None
    return torch.Generator(device).manual_seed(checks.count(seed, "seed", least=0))


@full_precision
def brownian_increments(
    paths: int,
    steps: int,
    noises: int = 1,
    seed: int | None = None,
    *,
    sobol: bool = False,
    dtype: torch.dtype | None = None,
    device: torch.device | str = "cpu",
) -> Tensor:
    """Increments of a Brownian motion on [0, 1], ``(paths, steps, noises)``.

    They follow torch's generator, unless you give a ``seed``. The paths are independent, and one
    seed gives different ones on the CPU and on a GPU. With ``sobol=True`` they are spread evenly
    instead, and are the same on every device.

    Example:
        >>> V = nl.brownian_increments(paths=10_000, steps=16, seed=0).cumsum(dim=1)
        >>> round(V[:, -1].var().item(), 1)
        1.0
    """
    paths, steps = checks.count(paths, "paths"), checks.count(steps, "steps")
    noises = checks.count(noises, "noises")
    checks.size(paths * steps * noises, "paths × steps × noises")
    like = checks.blank(dtype, device)
    if like.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"dtype is {like.dtype}; pass torch.float32 or torch.float64.")
    if sobol:
        return SobolIncrements(steps, noises, 1, _seed(seed), like).draw(paths)
    return next(in_batches(paths, steps, noises, seed, like, size=paths))


def in_batches(
    paths: int, steps: int, noises: int, seed: int | None, like: Tensor, size: int | None = None
) -> Iterator[Tensor]:
    """Independent increments with the dtype and device of ``like``, ``size`` paths at a time."""
    checks.size(steps * noises, "steps × noises")
    seed, std, size = _seed(seed), steps**-0.5, size or max(1, BATCH // (steps * noises))
    source = generator(seed, like.device)

    def draw(count: int) -> Tensor:
        return torch.empty(steps, noises, count, dtype=like.dtype, device=like.device).normal_(
            std=std, generator=source
        )

    for done in range(0, paths, size):
        normals = _fast.normals((steps, noises, paths), std, seed, like) if paths <= size else None
        if normals is None:
            normals = _untransformed(partial(draw, min(size, paths - done)))
        yield normals.permute(2, 0, 1)


def _seed(seed: int | None) -> int:
    """The caller's seed, or else the next from torch's generator."""
    if seed is None:
        return int(torch.randint(2**62, (), device="cpu"))
    return checks.count(seed, "seed", least=0)


def _untransformed(draw: Callable[[], Tensor]) -> Tensor:
    """Seeded numbers are constants, but ``vmap`` would refuse to draw them in its own thread."""
    if not transformed():
        return draw()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(draw).result()


class SobolIncrements:
    """Brownian increments from independently shifted copies of one Sobol sequence.

    Each path is a true Brownian path, but the paths of one copy avoid each other, so their
    average converges faster. The spread between the copies measures its error. One seed gives
    the same paths on every device.
    """

    def __init__(self, steps: int, noises: int, copies: int, seed: int, like: Tensor) -> None:
        checks.limit(steps, MAX_SOBOL_STEPS, "solvers.noise.MAX_SOBOL_STEPS", f"steps is {steps}")
        self.noises, self.drawn, self.seed = noises, 0, seed
        # With more bits than the dtype holds, a point could round to 1, whose normal is infinite.
        self.bits = 30 if like.dtype == torch.float64 else 23
        shape, source = (steps * noises, copies, 1), generator(seed)
        shifts = _untransformed(
            lambda: torch.randint(2**30, shape, generator=source, dtype=torch.int32, device="cpu")
        )
        self.shifts = (shifts >> (30 - self.bits)).to(like.device, non_blocking=True)
        self.modes = _modes(steps, like.dtype, like.device)

    @cached_property
    def engine(self) -> SobolEngine:
        return SobolEngine(min(len(self.shifts), SobolEngine.MAXDIM))

    def draw(self, paths: int) -> Tensor:
        """The next ``paths`` of every copy, copy after copy: ``(copies * paths, steps, m)``."""
        (dimension, copies, _), device = self.shifts.shape, self.shifts.device
        if copies == 1 and paths > (size := max(1, BLOCK // dimension)):
            return joined((self.draw(min(size, paths - i)) for i in range(0, paths, size)), paths)
        if self.drawn == 0 and dimension * paths <= 2**19 and dimension <= SobolEngine.MAXDIM:
            digits = _first_digits(dimension, paths, self.bits, device)
        else:
            self.engine.fast_forward(self.drawn - self.engine.num_generated)
            digits = _digits(self.engine, paths, self.bits, device)
        if dimension > len(digits):  # Sobol's coordinates have run out, so the finest are random
            random = np.random.default_rng([self.seed, self.drawn])
            rest = random.integers(2**self.bits, size=(dimension - len(digits), 1, paths))
            digits = torch.cat([digits, torch.from_numpy(rest).to(digits)])
        self.drawn += paths
        shifted = digits ^ self.shifts
        centred = shifted.to(self.modes.dtype).sub_(2 ** (self.bits - 1) - 0.5)
        normals = centred.mul_(2.0 ** (1 - self.bits)).erfinv_()  # the √2 is in the modes
        steps = self.modes.shape[0]
        return (self.modes @ normals.view(steps, -1)).view(steps, self.noises, -1).permute(2, 0, 1)


def _digits(engine: SobolEngine, count: int, bits: int, device: torch.device) -> Tensor:
    """The next points of the sequence as whole numbers, ``(dimension, 1, count)``."""
    digits = (engine.draw(count, dtype=torch.float64) * 2**bits).int()
    return digits.T.contiguous().to(device, non_blocking=True)[:, None]


# These two depend on no seed, and for a small draw they are most of its cost.
@lru_cache(maxsize=16)
def _first_digits(dimension: int, count: int, bits: int, device: torch.device) -> Tensor:
    return _digits(SobolEngine(dimension), count, bits, device)


@lru_cache(maxsize=16)
def _modes(steps: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """The principal components of a random walk, in columns.

    Sobol's first coordinates are its best, so they get the modes that move a path most.
    """
    odd = 2 * torch.arange(steps, dtype=torch.float64, device=device) + 1
    modes = torch.cos(odd[:, None] * odd * (math.pi / (4 * steps + 2)))
    return (modes * math.sqrt(8 / (steps * (2 * steps + 1)))).to(dtype)


def scatter(like: Tensor) -> Tensor:
    """A fixed direction that is special to no problem, with entries from ½ to 1 in size."""
    wave = torch.arange(1, like.numel() + 1, dtype=like.dtype, device=like.device).square().sin()
    return ((wave + wave.sign()) / 2).view(like.shape)


def coarsen(increments: Tensor) -> Tensor:
    """The same Brownian paths, seen at half as many steps."""
    return increments[:, 0::2] + increments[:, 1::2]

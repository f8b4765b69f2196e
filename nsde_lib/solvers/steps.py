"""How many fixed steps an SDE needs, from a bias that is computed or else measured."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib._guards.divergence import NotFinite
from nsde_lib.errors import SolverError, warn
from nsde_lib.solvers.noise import coarsen

FINE = 0.01  # the bias that default steps aim for
COARSE = 0.1  # the bias at which the caller's steps draw a warning
MOST = 2**14
LONGEST_TRIAL = 1024
RETEST_EVERY = 16
"""Training calls between two looks at the caller's steps and paths. A look costs several."""

T = TypeVar("T")
_looks: WeakKeyDictionary[Any, dict[Hashable, tuple[int, Any]]] = WeakKeyDictionary()


class Bias(NamedTuple):
    """Functions from a number of steps to a relative bias, of two kinds."""

    computed: tuple[Callable[[int], float], ...] = ()
    measured: tuple[Callable[[int], float], ...] = ()

    def within(self, steps: int, tolerance: float, longest: int = LONGEST_TRIAL) -> bool:
        """Whether no bias passes ``tolerance``, by trials of at most ``longest`` steps."""
        if any(bias(steps) > tolerance for bias in self.computed):
            return False
        last = min(steps, longest)
        # Once it is small, a bias falls at least as fast as the step, so a short trial may do.
        return not self.measured or any(
            all(bias(n) <= min(COARSE, tolerance * steps / n) for bias in self.measured)
            for n in [2**k for k in range(2, (last - 1).bit_length())] + [last]
            if n == last or not any(bias(n) > COARSE for bias in self.computed)
        )

    def fewest(self, least: int, most: int, tolerance: float, longest: int) -> int | None:
        """``least``, doubled until its bias is within ``tolerance``."""
        steps = min(least, most)
        while steps <= most and not self.within(steps, tolerance, longest):
            steps *= 2
        return steps if steps <= most else None


def choose(steps: int | None, bias: Bias, least: int = 8, most: int = MOST) -> int:
    """The caller's ``steps``, with a warning if they are too few, or else the fewest that do."""
    if steps is None:
        steps = bias.fewest(least, most, FINE, LONGEST_TRIAL)
        if steps is None:
            raise SolverError(
                f"The model blew up, or changes faster than {most:,} steps can follow. "
                "Weaken or smooth its fields or its potential, or use estimate with a loose tol."
            )
    elif (steps := checks.steps(steps)) <= LONGEST_TRIAL and not bias.within(steps, COARSE):
        fair = bias.fewest(2 ** steps.bit_length(), MOST, COARSE, LONGEST_TRIAL)
        enough = fair and bias.fewest(fair, MOST, FINE, min(fair, LONGEST_TRIAL))
        advice = f"{enough:,} would do" if enough else f"Even {MOST:,} would not do"
        warn(f"{steps} steps are too few for this model, and the result may be far off. {advice}.")
    return steps


def now_and_then(look: Callable[[], T], owner: Any, asked: Hashable, training: bool) -> T:
    """``look()``, or in ``training`` mostly what it found when ``owner`` last asked the same."""
    looks = _looks.setdefault(owner, {})
    calls, found = looks.get(asked, (0, None))
    if not (training and calls % RETEST_EVERY):
        calls, found = 0, look()
    looks[asked] = calls + 1, found
    return found


def retried(work: Callable[[int], Tensor], steps: int, default: bool) -> Tensor:
    """``work(steps)``. Default steps are doubled if a path that no trial had taken meets NaN."""
    while default and steps < LONGEST_TRIAL:
        with suppress(NotFinite):
            return work(steps)
        steps *= 2
    return work(steps)


def by_halving(
    gap: Callable[[Tensor, Tensor], float], w0: Tensor, noises: int, order: float
) -> Callable[[int], float]:
    """Measure a bias by solving the same Brownian paths at some steps and at twice as many.

    Args:
        gap: From the coarse increments and the fine ones, to how much their results differ.
        w0: The start of the weights, for their size, dtype and device.
        noises: The number of Brownian motions.
        order: The weak order, which tells what share of the bias the gap is.
    """

    def bias(steps: int) -> float:
        fine = trial_increments(_trial_paths(w0, noises, steps), 2 * steps, noises, w0)
        return gap(coarsen(fine), fine) / (1 - 2.0**-order)

    return trial(bias)


def by_cutting(
    gap: Callable[[Tensor, Tensor], float], w0: Tensor, noises: int, steps: int
) -> float:
    """The ``gap`` that opens when each step is cut into four equal ones, with no new noise."""
    dV = trial_increments(_trial_paths(w0, noises, steps), steps, noises, w0)
    return gap(dV, dV.repeat_interleave(4, dim=1) / 4)


def _trial_paths(w0: Tensor, noises: int, steps: int) -> int:
    memory = max(8, 2**22 // (w0.numel() * max(noises, steps)))
    return min(1024, max(128, 2**15 // steps), memory)


def trial(measure: Callable[[int], float]) -> Callable[[int], float]:
    """``measure``, taken once for each number of steps, and infinite where they are too long."""

    @cache
    @torch.no_grad()
    def bias(steps: int) -> float:
        try:
            found = measure(steps)
        except Exception:  # long steps can blow up or leave a field's domain; real errors recur
            if steps == LONGEST_TRIAL:
                raise
            return math.inf
        return math.inf if math.isnan(found) else found

    return bias


def weak_gap(coarse: Tensor, fine: Tensor, floor: Tensor | float, spread: bool = True) -> float:
    """How far the means of two samples differ, and their ``spread``s, beyond what chance explains.

    Both are ``(paths, cases, entries)``. Each entry is judged by its size in its largest case.
    """
    coarse, fine = coarse.double(), fine.double()
    size = fine.abs().mean(dim=0).amax(dim=0)
    size = size + 1e-3 * size.max() + floor + 1e-100
    pairs = [(coarse / size, fine / size)]
    if spread:
        coarse, fine = ((Y - Y.mean(dim=0)).square() for Y in pairs[0])
        variance = 2 * fine.mean(dim=0).amax(dim=0) + 1e-4
        pairs.append((coarse / variance, fine / variance))
    gaps = []
    for coarse, fine in pairs:
        # Paths that have nothing in common must not excuse a bias by their scatter.
        scatter = (fine - coarse).square().mean(dim=0).minimum(fine.square().mean(dim=0) / 16)
        gaps.append((fine - coarse).mean(dim=0).abs() - 2 * (scatter / len(fine)).sqrt())
    return checks.largest(torch.stack(gaps).nan_to_num(math.inf))


def trial_increments(paths: int, steps: int, noises: int, like: Tensor) -> Tensor:
    """Brownian increments that are the same at every call and on every device."""
    normals = np.random.default_rng(0).standard_normal((steps, noises, paths))
    return torch.from_numpy(normals * steps**-0.5).to(like).permute(2, 0, 1)

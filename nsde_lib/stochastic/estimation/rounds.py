"""One round of ``estimate``: independent copies of a sample, each at two numbers of steps.

The gap between the two numbers of steps measures the bias, and the spread between the copies
measures the sampling error.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nsde_lib._guards import divergence
from nsde_lib.solvers.noise import SobolIncrements, coarsen, generator
from nsde_lib.stochastic.estimation.averages import moments, sums
from nsde_lib.stochastic.estimation.jumps import potential_jump, weak_order
from nsde_lib.stochastic.estimation.resampling import LEG, evolve
from nsde_lib.stochastic.models import Model
from nsde_lib.stochastic.potential import integral
from nsde_lib.stochastic.pulses import Jump, Scan, at_jumps

COPIES = 16
FIRST_PATHS = 128  # of each copy
STUDENT = 2.131  # 97.5% point of Student's t with COPIES - 1 degrees of freedom
# Its 99.5% point. With one noise, a few extreme paths decide the error of a copy, which is then far
# from normal, so that the 97.5% point would cover only nine runs in ten.
STUDENT_ONE_NOISE = 2.947


class Sample:
    """Running sums over paths at one number of steps. Memory does not grow with the paths."""

    resampled = False

    def __init__(self, model: Model, x: Tensor, steps: int, seed: int, scan: Scan | None) -> None:
        self.model, self.x, self.steps, self.scan, self.paths = model, x, steps, scan, 0
        self.order = weak_order(model, potential_jump(model, steps), steps)
        self.jumps: Sequence[Jump] = scan.jumps if scan else ()
        self.sobol = SobolIncrements(steps, model.weights.noises, COPIES, seed, like=x)
        # For the fine level and the coarse one, and each copy: Σ Y for each value, Σ Z and Σ Z².
        values = len(x) * math.prod(model.output_shape)
        self.totals = x.new_zeros(2, COPIES, values + 2, dtype=torch.float64)
        per_path = steps * max(model.weights.w0.numel(), model.weights.noises)
        most = min(2**9 if x.is_cpu else 2**14, max(1, 2**23 // (COPIES * per_path)))
        self.batch = power_of_two(most)

    def round(self, paths: int) -> "Round":
        """Bring every copy up to ``paths`` paths, and read the means: one wait for the device."""
        while self.paths < paths:
            batch = min(self.batch, paths - self.paths)
            self.add(batch)
            self.paths += batch
        return Round(divergence.finite_output(self.totals.cpu()).numpy() / paths, self)

    def add(self, batch: int) -> None:
        fine, h = self.sobol.draw(batch), self.model.h
        for total, dV in zip(self.totals, (fine, coarsen(fine))):
            W = self.model.W(dV)
            Z = None if h is None else (integral(h, W) + at_jumps(h, W, self.jumps, 0, 1)).exp()
            total[:, :-2].add_(sums(self.model, W, Z, self.x, COPIES))
            total[:, -2:].add_(batch if Z is None else moments(Z.view(COPIES, -1)))


class Resampled(Sample):
    """The same sums, where each batch of each copy is a population that is resampled."""

    resampled = True

    def __init__(self, model: Model, x: Tensor, steps: int, seed: int, scan: Scan | None) -> None:
        super().__init__(model, x, steps, seed, scan)
        self.source, w0 = generator(seed), model.weights.w0
        # A large population is more accurate than several small ones, so it gets all the room.
        per_path = LEG * max(len(w0) ** 2, w0.numel(), model.weights.noises)
        self.room = power_of_two(max(FIRST_PATHS, 2 ** (18 if x.is_cpu else 24) // per_path))
        self.batch = min(self.room, 2**15)

    def add(self, batch: int) -> None:
        model = self.model
        assert model.h is not None
        for totals in self.totals.split(max(1, self.room // batch), dim=1):
            copies = totals.shape[1]
            plan = self.steps, self.jumps, copies, batch, self.source
            for total, population in zip(totals, evolve(model.weights, model.h, *plan)):
                Z = population.Z.flatten().to(self.x)
                total[:, :-2].add_(sums(model, population.W[:, None], Z, self.x, copies))
                total[:, -2:].add_(moments(population.families()))


class Round:
    """What the copies' ``means`` say about ``f``. Errors are 95% bounds, one for each value.

    Attributes:
        value: The estimate of ``f``.
        sampling: Its error from having finitely many paths.
        bias: Its error from having finitely many steps.
        rounding: Its error from having finitely many digits.
        effective: How many of the ``paths`` count.
        missed: The error of ``∫ h dt`` that comes from what ``h`` does between the steps.
    """

    def __init__(self, means: np.ndarray, sample: Sample) -> None:
        weights, steps = sample.model.weights, sample.steps
        self.steps, self.paths, self.resampled = steps, COPIES * sample.paths, sample.resampled
        self.fine, coarse = means[:, :, :-2]
        (self.Z, Z_squared), (coarse_Z, _) = means[:, :, -2:].mean(axis=1)
        self.Z_error = float(_mean_and_bound(means[0, :, -2])[1])
        self.share = (self.Z / math.sqrt(Z_squared)) ** 2 if Z_squared > 0 else 0.0
        self.effective = float(self.paths * self.share)
        # Richardson's correction removes the leading bias. We still charge all of it to the
        # error, as a generous bound on the bias that is left.
        gain = 1 / (2**sample.order - 1)
        correction = gain * (self.fine - coarse)
        self.value, self.sampling = _mean_and_bound(self.fine + correction)
        self.sampling *= STUDENT_ONE_NOISE / STUDENT if weights.noises == 1 else 1
        bias, self.bias_noise = _mean_and_bound(correction)
        scan = sample.scan
        self.missed = scan.missed([steps, steps // 2], [1 + gain, -gain]) if scan else 0.0
        self.bias = abs(bias) + self.missed * np.maximum(abs(self.value), self.Z)
        self.rounding = 16 * torch.finfo(sample.x.dtype).eps * abs(self.value)
        # Steps that are far too long can shrink both levels below tol.
        self.unresolved = abs(self.Z - coarse_Z) > 0.1 * self.Z or self.missed > 0.1

    def exceeds(self, other: "Round") -> bool:
        """Whether these paths show beyond doubt that the others have missed some of ``E[Z_1]``."""
        # However skewed the weights, a mean is 1,000 times too large in at most one run of 1,000.
        return max(self.Z - 1.5 * self.Z_error, self.Z / 1000) > other.Z + 1.5 * other.Z_error

    def tied(self) -> np.ndarray:
        """The values at which most copies agree exactly, so that their spread says nothing."""
        ordered = np.sort(self.fine, axis=0)
        return (ordered[1:] == ordered[:-1]).sum(axis=0) >= COPIES // 2


def _mean_and_bound(copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(over="ignore"):
        return copies.mean(axis=0), STUDENT * copies.std(axis=0, ddof=1) / math.sqrt(COPIES)


def power_of_two(least: float) -> int:
    """The first one from ``least`` on."""
    return 2 ** math.ceil(math.log2(least))

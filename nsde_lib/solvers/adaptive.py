"""Adaptive steps: try one, measure its error, and shorten it until that is within tolerance."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from nsde_lib.errors import SolverError
from nsde_lib.solvers.noise import scatter
from nsde_lib.solvers.runge_kutta import Field, Leg, Method, Step

NEGLIGIBLE = 1e-14
"""The share of an entry's largest size under which its errors need not shorten a short step."""

SHORT = 1 / 256
"""A short step, as a share of the whole interval."""


class Controller:
    """Chooses the steps of one solve. They are recorded in ``legs``, to be taken again."""

    def __init__(
        self, method: Method, rtol: float, atol: float | None, fewest: int, budget: int
    ) -> None:
        self.method, self.rtol, self.atol = method, rtol, atol
        self.fewest, self.budget = fewest, budget
        self.legs: list[Leg] = []
        self.evaluations = 0

    def march(self, legs: list[Leg], y: Tensor) -> Iterator[tuple[Step, bool]]:
        """Each accepted step, and whether the caller asked for its end."""
        self.span = abs(legs[-1].times[-1] - legs[0].times[0])
        self.h = self.span / self.fewest
        self.peak, self.noise = y.detach().abs(), torch.zeros_like(y)
        self.from_zero, self.push = y == 0, y.new_zeros(())
        if self.atol is None and self.from_zero.all():
            # Only the field can say what is small for a state that has no size yet.
            looks = [(leg.f, t) for leg in legs for t in leg.split(64 // len(legs) + 1).times]
            slopes = torch.stack([f(t, y).detach().abs().max() for f, t in looks])
            self.push = self.span * slopes.nan_to_num(0, 0).max()
        for f, (t, end), wanted in legs:
            times, slope = [t], None
            while t != end:
                step = self._step(f, t, end, cut(y), None if y.requires_grad else slope)
                t, y, slope = step.end, step.y, step.slope
                self.peak = self.peak.maximum(y.detach().abs())
                times.append(t)
                yield step, wanted and t == end
            self.legs.append(Leg(f, times, wanted))

    def _step(self, f: Field, t: float, end: float, y: Tensor, slope: Tensor | None) -> Step:
        """The first step from ``t`` towards ``end`` that is accurate enough."""
        stages, short = len(self.method.b), SHORT * self.span
        while True:
            steps = math.ceil(abs(end - t) / self.h * (1 - 1e-9))
            step = Step(self.method, f, t, end if steps == 1 else t + (end - t) / steps, y, slope)
            slope, h = step.k[0], abs(step.h)
            self.evaluations += stages
            excess = self._excess(step)
            proposal = h * self._factor(excess)
            if self.atol is None and proposal < short:
                # Shorter steps do not cure rounding, nor the relative error of a start from zero.
                lenient = self._excess(step, self._floor(step))
                proposal = min(short, h * self._factor(lenient))
                excess = lenient if h <= short * (1 + 1e-6) else excess
            if excess <= 1 and steps == 1:  # it was cut short in order to land
                proposal = max(proposal, self.h)
            self.h = min(proposal, self.span / self.fewest)
            if self.h < max(4 * math.ulp(t), 1e-100 * self.span):
                raise SolverError(
                    f"The solver's step shrank to nothing at t = {t:.6g}: the solution blows up "
                    "there, or the field returns NaN. If the field jumps there, pass breaks."
                )
            if self.evaluations > self.budget + stages * len(self.legs):
                raise SolverError(
                    f"The solver stalled at t = {t:.4g} after {self.budget:,} evaluations: the "
                    "field is stiff or rough, or the solution blows up there. Loosen rtol, pass "
                    "atol or raise max_evaluations."
                )
            if excess <= 1:
                return step

    def _excess(self, step: Step, floor: Tensor | float = 0.0) -> float:
        """The step's error as a multiple of its tolerance; infinite if it met NaN."""
        error, y = step.error.detach().abs(), step.y.detach()
        allowed = self.rtol * step.start.detach().abs().maximum(y.abs()) + floor
        ratios = error / (allowed + (self.atol or torch.finfo(y.dtype).tiny)) + 0 * y
        excess = (ratios.max() if self.atol is None else ratios.square().mean().sqrt()).item()
        return excess if math.isfinite(excess) else math.inf

    def _factor(self, excess: float) -> float:
        """By how much to lengthen a step, so that its error is just within tolerance."""
        return min(5, max(0.2, 0.9 * (excess + 1e-30) ** (-1 / self.method.order)))

    def _floor(self, step: Step) -> Tensor:
        """The error in each entry that is negligible, or that rounding alone would cause."""
        y = step.start
        nudged = y * (1 + 16 * torch.finfo(y.dtype).eps * scatter(y))
        change = (step.f(step.t, nudged) - step.k[0]).detach().abs().nan_to_num(0, 0)
        self.noise = change.maximum(self.noise / 2)  # one look can miss it
        size = torch.where(self.from_zero, self.peak.max().maximum(self.push), self.peak)
        return NEGLIGIBLE * size + abs(step.h) * self.noise


def cut(y: Tensor) -> Tensor:
    """``y`` without its history, so that a derivative of the next step stops there."""
    return y.detach().requires_grad_(y.requires_grad and torch.is_grad_enabled())

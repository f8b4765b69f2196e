"""What a sample of N paths cannot show: the paths that are rarer than 1/N.

Brownian paths whose end points are flung far out show whether the output grows there at all. If it
does, differences at the worst of them give the direction in which it grows fastest. Paths pushed to
known distances along that direction have known chances, so they measure what the tails hold.
"""

import math
from contextlib import suppress

import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib.errors import SolverError
from nsde_lib.solvers.blocks import in_blocks, joined
from nsde_lib.solvers.steps import trial_increments
from nsde_lib.stochastic.estimation.plan import negligible
from nsde_lib.stochastic.models import Model
from nsde_lib.stochastic.potential import weighted

SCOUTS = 128
REACHES = (11.0, 7.0, 5.0)
"""How many standard deviations the scouts go out: as far as the model is defined."""

OUT_OF_RANGE = (SolverError, ValueError, IndexError, ArithmeticError, torch.linalg.LinAlgError)
"""How a model says that it is not defined so far out: the weights blow up, or one of the caller's
functions leaves its domain or its table. Other errors are faults."""


class Tails:
    """The outputs of ``model`` at ``x`` far out among the Brownian paths.

    Args:
        model: The model.
        x: The points.
        steps: Those of the paths.
        resampled: Look at the readout alone, since resampling follows the tails of ``Z_1``.

    Attributes:
        swing: The most that a scout differs from the usual output, ``(values,)``.
    """

    @torch.no_grad()
    def __init__(self, model: Model, x: Tensor, steps: int, resampled: bool = False) -> None:
        self.model, self.x, self.resampled = model, x, resampled
        self.dV = trial_increments(SCOUTS, steps, model.weights.noises, x)
        # A push is constant on each of a few equal parts of the time.
        self.parts = math.gcd(steps, 2 ** max(0, min(3, 8 - self.dV.shape[2].bit_length())))
        self.size: Tensor | float = 1.0
        self.far: tuple[Tensor, Tensor, Tensor] | None = None
        self.swing = torch.zeros((), dtype=torch.float64, device="cpu")
        for reach in REACHES:
            with suppress(*OUT_OF_RANGE):
                self._scout(reach)
                break

    def unseen(self, paths: int) -> Tensor:
        """What the tails add to the mean, beyond the outputs that so many paths are sure to meet.

        It is infinite if their share of the mean is still rising where the scouts stop.
        """
        if self.far is None:
            return torch.zeros_like(self.swing)
        radii, distance, Z = self.far
        met = torch.special.ndtr(-radii.abs()) > 3 / paths
        seen = (distance * met[:, None]).amax(dim=0).maximum(self.usual)
        chances = (-radii.square() / 2).exp() / math.sqrt(2 * math.pi) * (radii[2] - radii[0])
        mass = (chances * Z)[:, None]
        # An output that only sets in far out rises too, but not for long.
        first, then, last = (mass * distance)[-48:].unflatten(0, (3, -1)).sum(dim=1)
        rising = (first > 0) & (last > first.maximum(then))
        return (mass * (distance - seen).clamp(min=0)).sum(dim=0).where(~rising, math.inf)

    def share(self, paths: int) -> float:
        """The most that is ``unseen``, relative to the size of the outputs."""
        return checks.largest(self.unseen(paths) / self.size)

    def _scout(self, reach: float) -> None:
        dV = self.dV
        # Every direction is stretched alike, so the farthest reach does not depend on their number.
        flung = dV + (reach / 2.7 - 1) * dV.mean(dim=1, keepdim=True)
        Y, _ = self._outputs(torch.cat([dV, flung]))
        self.centre = Y[:SCOUTS].mean(dim=0)
        distance = (Y - self.centre).abs()
        self.usual, self.swing = distance[:SCOUTS].amax(dim=0), distance.amax(dim=0)
        excess = (distance[SCOUTS:] - 2 * self.usual).amax(dim=1)
        if not checks.largest(excess) > 0:
            return
        W = self.model.W(dV)
        floor = 10 * negligible(self.model, W, self.model.Z(W), self.x).cpu()
        self.size = Y[:SCOUTS].abs().mean(dim=0).max() + floor

        direction = self._steepest(flung.index_select(0, excess.argmax()[None].to(dV.device)))
        radii = torch.linspace(2, reach, SCOUTS, dtype=Y.dtype, device="cpu")
        radii = torch.stack([radii, -radii], dim=1).flatten()
        dV = torch.stack([dV, -dV], dim=1).flatten(0, 1)
        along = (dV * direction).sum(dim=(1, 2)) * dV.shape[1]
        Y, Z = self._outputs(dV + (radii.to(dV) - along)[:, None, None] * direction)
        self.far = radii, (Y - self.centre).abs(), Z

    def _steepest(self, worst: Tensor) -> Tensor:
        """The push of one deviation, ``(steps, m)``, that most raises the ``worst`` scout."""
        _, steps, m = worst.shape
        unit = self.parts**0.5 / steps
        slopes = worst.reshape(self.parts, -1, m).sum(dim=1)  # where Y is flat, the scout's own way
        if m <= 256:
            eye = torch.eye(self.parts * m, dtype=worst.dtype, device=worst.device)
            pushes = eye.view(-1, self.parts, m).repeat_interleave(steps // self.parts, dim=1)
            Y, _ = self._outputs(torch.cat([worst, worst + 0.01 * unit * pushes]))
            height = ((Y - self.centre).abs() - self.usual).amax(dim=1)
            rise = (height[1:] / height[0] - 1).view_as(slopes).to(slopes)
            slopes = rise.where(rise.any(), slopes)
        return (unit * slopes / slopes.norm()).repeat_interleave(steps // self.parts, dim=0)

    def _outputs(self, dV: Tensor) -> tuple[Tensor, Tensor]:
        """``Y``, ``(paths, values)``, and 1; or after resampling, the readout and ``Z_1``."""

        def both(dV: Tensor) -> Tensor:
            W = self.model.W(dV)
            Z, Y = self.model.Z(W), self.model.readout(W, self.x).flatten(1)
            if self.resampled and Z is not None:
                return torch.cat([Y, Z[:, None]], dim=1)
            return torch.nn.functional.pad(weighted(Z, Y), (0, 1), value=1)

        size = self.model.weights.w0.numel() * (dV.shape[1] + len(self.x))
        values = joined(in_blocks(both, dV, size), len(dV)).cpu().double()
        if not checks.all_finite(values):
            raise OverflowError
        return values[:, :-1], values[:, -1]

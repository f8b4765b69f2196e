"""The ODE-net of Zhang et al., equation (3): the time-1 map of a vector field."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from nsde_lib import checks
from nsde_lib._guards import callbacks
from nsde_lib._guards.derivatives import transformed
from nsde_lib.errors import SolverError
from nsde_lib.invertible.base import InvertibleNet, seeded_linear
from nsde_lib.invertible.claims import check_rows
from nsde_lib.invertible.jacobians import check_memory, with_divergence
from nsde_lib.invertible.kinks import unless_kinked
from nsde_lib.solvers import noise
from nsde_lib.solvers.integrator import Integrator
from nsde_lib.solvers.ode import solve_with
from nsde_lib.solvers.runge_kutta import Field

__all__ = ["ODENet"]


class ODENet(InvertibleNet):
    """The map ``y(0) -> y(1)`` of ``dy/dt = field(t, y)`` on ℝ^q, with ``q = p + d``.

    Args:
        p: Dimension of the data.
        d: Number of added dimensions, which ``pad`` fills with zeros.
        hidden: Widths of the field's tanh layers. With ``()`` the field is affine.
        time_dependent: Give the field ``t`` as one more input. Otherwise it is autonomous.
        field: Your own ``field(t, y)``, in place of the tanh network. Only an ``nn.Module`` has
            its weights trained and saved.
        adjoint: Find gradients by the adjoint method, not back through the solver's steps.
        max_evaluations: The budget of one adaptive solve. A field that turns stiff in training
            exceeds it, and raises ``SolverError``.
        seed: Seeds the initial weights. By default they come from torch's own generator.
        **solver: ``method``, ``step``, ``rtol``, ``atol`` or ``breaks``, as in ``solve_ode``.

    Attributes:
        field: The vector field, ``(batch, q) -> (batch, q)`` at each time.
        solver: The solver's settings, a dictionary that you may change or clear.
        evaluations: How often the latest solve evaluated the field, checks and adjoint excluded.

    Example:
        >>> net = nl.ODENet(p=1, d=1, time_dependent=True)
        >>> y = net.pad([[0.5], [2.0]])
        >>> torch.allclose(net.inverse(net(y)), y, atol=1e-4)
        True
    """

    def __init__(
        self,
        p: int,
        d: int = 0,
        *,
        hidden: int | Sequence[int] = (32, 32),
        time_dependent: bool = False,
        field: Callable[[Tensor, Tensor], Tensor] | None = None,
        adjoint: bool = False,
        max_evaluations: int = 5_000,
        seed: int | None = None,
        **solver: Any,
    ) -> None:
        super().__init__(p, d)
        if unknown := solver.keys() - {"method", "step", "rtol", "atol", "breaks"}:
            raise TypeError(f"ODENet has no argument {min(unknown)!r}; see help(ODENet).")
        Integrator(torch.float64, **solver)  # refuses bad settings now, and not at the first call
        if field is None:
            field = TanhField(self.q, hidden, time_dependent, seed)
        self.field = callbacks.function(field, "field", "t", "y")
        self.adjoint = adjoint
        self.max_evaluations = checks.count(max_evaluations, "max_evaluations")
        self.solver = solver
        self.evaluations = 0

    def forward(self, y: Any) -> Tensor:
        """Where the points ``y``, ``(batch, q)``, are at time 1."""
        return self.trajectory(y, (0.0, 1.0))[-1]

    def forward_and_log_det(self, y: Any) -> tuple[Tensor, Tensor]:
        """The outputs at ``y``, ``(batch, q)``, and ``log det`` of the Jacobian, ``(batch,)``.

        By Liouville's formula the second is the integral of the field's divergence along the path,
        so it is as accurate as the solver. The divergence takes ``q`` backward passes.

        Example:
            >>> net = nl.ODENet(p=2, field=lambda t, y: -1.5 * y)
            >>> z, log_det = net.forward_and_log_det([[1.0, 2.0]])
            >>> round(log_det.item(), 3)
            -3.0
        """
        y = self.points(y)
        # A logarithm has no units. Counted from 1, its tolerance does not vanish at the start.
        start = nn.functional.pad(y, (0, 1), value=1)
        if not isinstance(self.field, TanhField) and not transformed(y):
            check_rows(partial(self._liouville, y.new_tensor(0.5)), "field", start)
        # An adaptive step takes six evaluations, and the adjoint keeps but one.
        calls = 1 if self.adjoint else 6 * (self._integrator(y).fewest + 1)
        check_memory(partial(self.field, y.new_tensor(0.5)), y, calls)
        paths = self._solve(self._liouville, start, (0.0, 1.0))
        z, log_det = paths[-1, :, :-1], paths[-1, :, -1] - 1
        for t in () if isinstance(self.field, TanhField) else (0.15, 0.5, 0.85):
            f = partial(self.field, y.new_tensor(t))
            term = partial(with_divergence, f, "field")
            log_det = unless_kinked(log_det, f, "field", term, y.lerp(z, t), z)
        return z, log_det

    def _liouville(self, t: Tensor, state: Tensor) -> Tensor:
        """The velocity of the points, and in a last column that of their log-determinants."""
        velocity, trace = with_divergence(partial(self.field, t.clone()), "field", state[:, :-1])
        return torch.cat([velocity, trace[:, None]], dim=1)

    def inverse(self, y: Any) -> Tensor:
        """Where the points ``y``, ``(batch, q)``, were at time 0.

        Raises:
            SolverError: If the flow squeezes them so much that the solver's error hides them. A
                round trip from the answer measures that, at the cost of two more solves.
        """
        y = self.points(y)
        # Negating the field would be enough only if it were autonomous.
        x = self.trajectory(y, (1.0, 0.0))[-1]
        self._check_round_trip(x.detach(), y.detach())
        return x

    def trajectory(self, y: Any, times: Any) -> Tensor:
        """The paths that are at ``y`` at ``times[0]``, as ``(len(times), batch, q)``."""
        return self._solve(self.field, self.points(y), times)

    def _solve(self, field: Field, y: Tensor, times: Any) -> Tensor:
        solver = self._integrator(y)
        paths = solve_with(solver, field, y, times, [*self.parameters()] if self.adjoint else None)
        self.evaluations = solver.evaluations
        return paths

    def _integrator(self, y: Tensor) -> Integrator:
        solver = Integrator(y.dtype, max_evaluations=self.max_evaluations, **self.solver)
        if isinstance(self.field, TanhField):  # it has no pulse to step over
            solver.fewest = 2
        return solver

    @torch.no_grad()
    def _check_round_trip(self, x: Tensor, y: Tensor) -> None:
        solver, eps = self._integrator(x), torch.finfo(x.dtype).eps
        if solver.rtol == math.inf:
            return
        there = solve_with(solver, self.field, x, (0.0, 1.0), None)[-1]
        # A short fixed step would round away a smaller nudge, and never magnify it.
        rounded = there * (1 + (16 if solver.step else 2) * eps * noise.scatter(there))
        miss = (solve_with(solver, self.field, rounded, (1.0, 0.0), None)[-1] - x).abs()
        share = solver.rtol if solver.step else max(1e-3, solver.rtol**0.5)
        # A path from zero to zero has a size only on the way.
        size = (x.abs() + y.abs() + share * solver.peak).amax(dim=1, keepdim=True)
        if not checks.largest(miss - share * size - (solver.atol or 0)) <= 0:
            raise SolverError(
                "The inverse has lost its digits: the flow squeezes these points so much that the "
                f"solver's error hides them. A round trip misses by {checks.largest(miss):.1g}. "
                "Use float64 and a smaller rtol or step, or a milder field."
            )


class TanhField(nn.Module):
    """A tanh network as a vector field on ℝ^q. It is Lipschitz, so its flow always exists."""

    def __init__(
        self, q: int, hidden: int | Sequence[int], time_dependent: bool, seed: int | None
    ) -> None:
        super().__init__()
        self.q, self.time_dependent = q, bool(time_dependent)
        widths = [q + self.time_dependent, *checks.widths(hidden), q]
        checks.size(sum(a * b for a, b in pairwise(widths)), "The weights")
        generator = noise.generator(seed)
        self.layers = nn.ModuleList(seeded_linear(a, b, generator) for a, b in pairwise(widths))

    def forward(self, t: float | Tensor, y: Tensor) -> Tensor:
        *inner, last = self.layers
        y = checks.state(y, self.q, next(last.parameters()))
        if self.time_dependent:
            y = torch.cat([y, t * torch.ones_like(y[..., :1])], dim=-1)
        for layer in inner:
            y = layer(y).tanh()
        return last(y)

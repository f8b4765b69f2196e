"""Theorem 2 of Veeravalli and Raginsky: simulate an SDE by a cascade."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from nsde_lib import checks
from nsde_lib._guards import callbacks, divergence
from nsde_lib._guards.derivatives import no_derivative
from nsde_lib._guards.precision import full_precision
from nsde_lib.errors import warn
from nsde_lib.lie.brackets import matrices
from nsde_lib.lie.wei_norman import Chart, Decoder, MatrixChart
from nsde_lib.solvers.charts import follow
from nsde_lib.solvers.flows import FieldChart
from nsde_lib.solvers.heun import heun_step
from nsde_lib.solvers.pathwise import solve_each
from nsde_lib.solvers.steps import COARSE

__all__ = ["CascadeSimulator"]


class Simulation(NamedTuple):
    """Paths of the cascade (19) on a grid of ``[0, 1]``. All are NaN from ``tau`` on.

    Attributes:
        W: The weights, ``(paths, steps + 1, d)``.
        Z: The activations, ``(paths, steps + 1, n)``.
        X: The decoded state ``φ(W, Z)``, ``(paths, steps + 1, n)``.
        tau: The stopping time, ``(paths,)``; infinity for a path that lasts to time 1.
    """

    W: Tensor
    Z: Tensor
    X: Tensor
    tau: Tensor


class CascadeSimulator:
    """The cascade (19) that simulates ``dX = f(X) dt + Σ_ij β_ij g_j(X) ∘ dV_i``.

    The fields ``g_j`` must be a basis of a Lie algebra. Their order changes ``b``, ``phi``
    and ``h``, and can decide whether paths stop. Matrices fix the dtype and the device, and are
    much quicker than sympy fields, which take both from the arguments of each call.

    Args:
        basis: Matrices ``G_j``, ``(d, n, n)``, for ``g_j(x) = G_j x + c_j``. Or, with ``z``,
            a list of analytic fields as in :func:`field_bracket`.
        drift: The field ``f``, from ``(batch, n)`` to ``(batch, n)``.
        offsets: The ``c_j``, ``(d, n)``; zero by default.
        z: The sympy coordinate, or a list of ``n`` of them.

    Example:
        >>> import sympy
        >>> z = sympy.Symbol("z")
        >>> cascade = nl.CascadeSimulator([1, z, z**2], torch.zeros_like, z=z)
        >>> run = cascade.solve([0, 0, 1], [[1.0], [4.0]], torch.full((2, 4, 1), 0.1))
        >>> round(run.X[0, -1, 0].item(), 3), run.tau.tolist()
        (1.667, [inf, 0.75])
    """

    def __init__(
        self,
        basis: Any,
        drift: Callable[[Tensor], Tensor],
        offsets: Tensor | None = None,
        *,
        z: Any = None,
    ) -> None:
        self.drift = callbacks.function(drift, "drift", "x")
        if z is not None and offsets is not None:
            raise ValueError("offsets go with matrices; write them into the sympy fields instead.")
        self.chart = _affine(basis, offsets) if z is None else FieldChart(basis, z)
        self.like = self.chart.basis if z is None else None
        self.d, self.n = self.chart.d, self.chart.n

    def b(self, w: Tensor) -> Tensor:
        """The fields of (19a) at ``w``, ``(batch, d)``: ``b_j`` is column ``j`` of the result."""
        M = self.chart.jacobian(checks.points(w, "w", self.d, self.like))
        fields = torch.linalg.inv_ex(M)[0]
        if not fields.isfinite().all():
            raise ValueError("w is a singular point of the chart, or too large; b is undefined.")
        return fields

    def phi(self, w: Tensor, z: Tensor) -> Tensor:
        """The decoding map, from ``(batch, d)`` and ``(batch, n)`` to ``(batch, n)``."""
        return self._decode(w, z)[0]

    def h(self, z: Tensor, w: Tensor) -> Tensor:
        """The field of (19b), from ``(batch, n)`` and ``(batch, d)`` to ``(batch, n)``."""
        h, _ = self._pull_back(*self._decode(w, z))
        return checks.tensor(h, "h(z, w), made from drift,")

    @full_precision
    def solve(self, beta: Tensor, x: Tensor, increments: Tensor) -> Simulation:
        """Solve (19a) on a given Brownian motion, then (19b), and decode. Not differentiable.

        ``W`` and ``tau`` are those of the polygon through the Brownian points. A polygon
        misses excursions between its corners, so ``P(tau ≤ 1)`` can be low by an amount of
        order ``1/√steps``. A path also stops at the first corner where a flow in ``phi`` blows
        up, or is too large to compute in its dtype. ``Z`` is found by Heun's method, with a
        warning if the steps are too long for the drift, or leave any path of ``X`` 10% off.

        Args:
            beta: The coordinates (20) of each noise in the basis, ``(m, d)``.
            x: The starting point, ``(n,)``, or one for each path, ``(paths, n)``.
            increments: Brownian increments over ``[0, 1]``, ``(paths, steps, m)``.

        Returns:
            A named tuple ``(W, Z, X, tau)``.
        """
        moves, x = self._problem(beta, x, increments)
        with torch.no_grad():
            W, stop = follow(self.chart, moves)
            Z, X = self._activations(W, x)
            alive = X.isfinite().all(dim=2, keepdim=True).cumprod(dim=1).bool()
            last, steps = alive.sum(dim=(1, 2)) - 1, moves.shape[1]
            tau = stop.minimum((last + 1).to(stop)).where(last < steps, torch.inf) / steps
            # A step too long for the drift can end a path early, which no comparison would see.
            for k in (last, last // 2, 0 * last):
                state = X[torch.arange(len(X), device=X.device), k]
                divergence.check_last_step(lambda x: self._drift(x) / steps, state, "The state X")
            paths = [t.where(alive, torch.nan) for t in (W, Z, X)]
            self._check(paths[2], moves)
        return Simulation(*(self._final(t, moves, x) for t in (*paths, tau)))

    @full_precision
    def solve_directly(self, beta: Tensor, x: Tensor, increments: Tensor) -> tuple[Tensor, Tensor]:
        """Solve (18a) itself along the same polygon, with no cascade. Not differentiable.

        It takes the arguments of ``solve``. Each path has adaptive steps of its own, so one that
        explodes is found, and leaves the others alone.

        Returns:
            ``X``, ``(paths, steps + 1, n)``, which is NaN once a path has exploded or left the
            domain of a field, and the time when it did, ``(paths,)``, or infinity.
        """
        moves, x = self._problem(beta, x, increments)
        with torch.no_grad():
            X, stop = self._direct(moves, x)
        return self._final(X, moves, x), self._final(stop / moves.shape[1], moves, x)

    def _direct(self, moves: Tensor, x: Tensor, atol: float = 0) -> tuple[Tensor, Tensor]:
        def field(u: Tensor, x: Tensor) -> Tensor:
            return self._drift(x) / moves.shape[1] + self.chart.velocity(u, x)

        return solve_each(field, moves, x, atol)

    def _pull_back(self, x: Tensor, inverse: Tensor) -> tuple[Tensor, Tensor]:
        """(19b): ``h = (∂φ/∂z)⁻¹ f(x)`` at ``x = φ(w, z)``; and ``f(x)`` itself."""
        f = self._drift(x)
        return (inverse @ f[..., None])[..., 0], f

    def _activations(self, W: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        """``Z`` and ``X`` by Heun's method. Paths that have stopped are carried along as NaN."""
        steps, squarings = W.shape[1] - 1, None if W.is_cpu else self.chart.squarings(W)
        drifts = torch.zeros_like(z)  # a drift that overflows is an error, not a stopping time

        def field(decoder: Decoder, z: Tensor) -> tuple[Tensor, Tensor]:
            x, inverse = decoder(z)
            h, f = self._pull_back(x, inverse)
            drifts.add_(0 * f.where(x.isfinite().all(dim=1, keepdim=True), 0))
            return x, h

        Z, X, slope = [z], [z], self._drift(z)
        for w in W[:, 1:].unbind(dim=1):
            decoder = self.chart.decoder(w, squarings)
            z = heun_step(z, slope, lambda z: field(decoder, z)[1], 1 / steps)  # noqa: B023
            x, slope = field(decoder, z)
            Z.append(z)
            X.append(x)
        divergence.finite(drifts, "The state X")
        return torch.stack(Z, dim=1), torch.stack(X, dim=1)

    def _check(self, X: Tensor, moves: Tensor) -> None:
        """Compare each path, while it lasts, with a rough direct solution."""
        # The tolerance comes from the start, since steps that are too long inflate the rest.
        start = X[:, :2].flatten(0, 1).nan_to_num(0)
        floor = 1e-3 * checks.largest(start.abs())
        # Finer than this, a drift that jumps would take thousands of trials in each step.
        stride = checks.largest(self._drift(start).nan_to_num(0).abs()) / moves.shape[1]
        atol = max(floor, 1e-3 * stride)
        direct = self._direct(moves, X[:, 0], atol)[0].where(X.isfinite(), 0).nan_to_num(0)
        gaps, sizes = (t.abs().amax(dim=(1, 2)) for t in (X.nan_to_num(0) - direct, direct))
        error = checks.largest(gaps / (sizes + floor).clamp(min=torch.finfo(X.dtype).tiny))
        if error > COARSE:
            warn(f"A path of X is off by {error:.0%} of its size, or blew up. Take more steps.")

    def _drift(self, x: Tensor) -> Tensor:
        return callbacks.call(self.drift, "drift", x.shape, x.nan_to_num(), copy=False).to(x)

    def _decode(self, w: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        w, z = self._tensors(w=w, z=z)
        w, z = checks.points(w, "w", self.d, look=False), checks.points(z, "z", self.n, look=False)
        if len(w) != len(z) and 1 not in (len(w), len(z)):
            raise ValueError(f"w holds {len(w)} points and z {len(z)}; expected as many, or one.")
        batch = max(len(w), len(z))
        x, inverse = self.chart.decoder(w.expand(batch, -1))(z.expand(batch, -1))
        if not checks.all_finite(x):
            raise ValueError("phi(w, z) is undefined: a flow blows up, or meets NaN or infinity.")
        return x, inverse

    def _problem(self, beta: Tensor, x: Tensor, increments: Tensor) -> tuple[Tensor, Tensor]:
        """The noise's moves along the basis, ``(paths, steps, d)``, and each path's start."""
        beta, x, increments = self._tensors(beta=beta, x=x, increments=increments)
        beta = checks.points(beta, "beta", self.d, look=False)
        x = checks.points(x, "x", self.n, look=False)
        if increments.shape[2:] != (len(beta),) or increments.numel() == 0:
            raise ValueError(
                f"increments has shape {tuple(increments.shape)}; expected "
                f"(paths, steps, {len(beta)}), with one noise for each row of beta."
            )
        paths = len(increments)
        if len(x) not in (1, paths):
            raise ValueError(f"x holds {len(x)} points; expected 1, or {paths}: one for each path.")
        checks.size(paths * (increments.shape[1] + 1) * max(self.n, self.d), "the paths")
        moves, x = increments @ beta, x.expand(paths, -1)
        if not checks.all_finite(self._drift(x), self.chart.velocity(moves[:, 0], x)):
            raise ValueError("The drift or a noise field is NaN or infinite at the start x.")
        return moves, x

    def _tensors(self, **values: Any) -> list[Tensor]:
        if self.like is None:
            return checks.tensors(**values)
        return [checks.tensor(value, name, self.like) for name, value in values.items()]

    def _final(self, result: Tensor, *inputs: Tensor) -> Tensor:
        refusal = "The paths of a CascadeSimulator have no derivative."
        return no_derivative(result, [self.chart.basis, *inputs], refusal)


def _affine(basis: Any, offsets: Tensor | None) -> Chart:
    try:
        basis = matrices(basis, "basis")
    except TypeError as error:
        raise TypeError(f"{error} For sympy fields, pass their coordinates as z=.") from None
    d, n, _ = basis.shape
    if offsets is not None:
        basis, offsets = checks.tensors(basis=basis, offsets=offsets)
        if offsets.shape != (d, n):
            raise ValueError(
                f"offsets has shape {tuple(offsets.shape)}; expected {(d, n)}, "
                "one row for each field of the basis."
            )
        # An affine field is linear in (x, 1).
        basis = pad(torch.cat([basis, offsets[..., None]], dim=2), (0, 0, 0, 1))
    return MatrixChart(basis.clone(), n)

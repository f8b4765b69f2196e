"""The function (8) with no sampling: choose a solver of Theorem 1's equation, and refine it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib._guards import callbacks
from nsde_lib._guards.derivatives import no_derivative
from nsde_lib.errors import SolverError
from nsde_lib.lie.algebras import is_skew
from nsde_lib.stochastic.feynman_kac import circle, sphere
from nsde_lib.stochastic.feynman_kac.line import Line
from nsde_lib.stochastic.feynman_kac.rules import Activation, Potential
from nsde_lib.stochastic.feynman_kac.unseen import Unseen
from nsde_lib.stochastic.weights import LieSDE, LinearSDE, Weights

Solver = Callable[[Tensor], Iterator[Tensor]]

_CHUNK = 4096  # points that share one solve; bounds the table of harmonics
_CAUSES = {
    "exact": "A kink in sigma or h, an h that varies quickly in time or makes f infinite, or a "
    "very long x does this. Pass a larger tol, or use estimate.",
    "density": "Noise that is very weak in some direction, or an h that has a kink or varies "
    "quickly in time, does this. Pass a larger tol.",
}


def exact_density(weights: Weights, h: Potential | None, w: Tensor, tol: float) -> Tensor:
    """The density of W_1 at ``w``, ``(points, n)``, with each path weighted by Z_1."""
    if w.shape[1] == 1:
        density = exact_value(weights, None, h, w, tol).clamp(min=0)
        return no_derivative(density, [w], "On the line, density has no derivative.")
    if isinstance(weights, LinearSDE) and w.shape[1] <= 3 and is_skew(*weights.generators()):
        _check_spread(weights, w)
    return exact_value(weights, None, h, w, tol).clamp(min=0)  # rounding can dip below 0


def _check_spread(weights: LinearSDE, w: Tensor) -> None:
    """Refuse rotating weights that have no density at ``w``."""
    radius = checks.largest(weights.start.norm())
    if not checks.largest((w.norm(dim=1) - radius).abs()) < 1e-3 * radius:
        raise ValueError(
            f"The weights keep the length {radius:g} of w0, and have a density only where "
            "that is above zero and w has that length too. Rescale each row of w."
        )
    G = torch.cat([weights.A[None], weights.B]).detach().cpu().flatten(1)
    if not G[1:].any() or torch.linalg.matrix_rank(G) < w.shape[1] - 1:
        raise ValueError(
            "The weights have no density: there is no noise, or all the generators turn the "
            "sphere about one axis."
        )


def exact_value(
    weights: Weights, sigma: Activation | None, h: Potential | None, x: Tensor, tol: float
) -> Tensor:
    """f at the inputs ``x``, or with no ``sigma``, the density at the weights ``x``.

    It is refined until two resolutions agree to ``tol``, which is relative where the value passes
    1, and neither has passed over a narrow feature of h or σ.
    """
    tol, name = max(tol, 64 * torch.finfo(x.dtype).eps), "density" if sigma is None else "exact"
    solver = _choose(weights, sigma, h, tol)
    unseen = Unseen(weights, sigma, h, x)
    parts = [_refine(solver(part), unseen, tol, name) for part in x.double().split(_CHUNK)]
    return _refuse_derivatives(torch.cat(parts).to(x.dtype), weights, h)


def _refuse_derivatives(value: Tensor, weights: Weights, h: Potential | None) -> Tensor:
    """``value``, with an error in place of each derivative that the solvers cannot give."""
    w0, instead = weights.start, " Differentiate model(x) instead."
    if len(w0) == 1:
        w = w0[None]
        sources = [w0, weights.drift(w), weights.diffusion(w)]
        if h is not None:
            sources += [callbacks.call(h, "h", (1,), w, t) for t in w0.new_tensor([0, 0.5, 1])]
        return no_derivative(
            value, sources, "On the line, exact has derivatives only in x and sigma." + instead
        )
    if not w0.any():
        value = no_derivative(value, [w0], "exact has no derivative in w0 at 0." + instead)
    # A free matrix can leave the skew ones, where there is no sphere to solve on.
    linear = cast(LinearSDE, weights)
    matrices = [linear.basis] if isinstance(linear, LieSDE) else [linear.A, linear.B]
    free = [G for G in matrices if G.is_leaf and G.requires_grad]
    return no_derivative(
        value, free, "exact has no derivative in a free matrix; use LieSDE." + instead
    )


def _choose(weights: Weights, sigma: Activation | None, h: Potential | None, tol: float) -> Solver:
    """The solver for this state space. It works in float64 and calls the model in its own dtype."""
    w0, dtype = weights.start, weights.start.dtype

    def activation(sigma: Activation) -> Activation:
        return lambda r: callbacks.call(sigma, "sigma", r.shape, r.to(dtype)).double()

    def in_float64(h: Potential) -> Potential:
        return lambda w, t: callbacks.call(h, "h", (len(w),), w.to(dtype), t.to(dtype)).double()

    def drift(w: Tensor) -> Tensor:
        return weights.drift(w.reshape(-1, 1).to(dtype)).double().reshape(w.shape)

    def noise(w: Tensor) -> Tensor:
        b = weights.diffusion(w.reshape(-1, 1).to(dtype)).double()
        return torch.linalg.vector_norm(b, dim=(1, 2)).reshape(w.shape)

    potential = None if h is None else in_float64(h)
    if w0.shape == (1,):
        line = Line(drift, noise, w0.double(), potential, tol)
        return line.densities if sigma is None else partial(line.approximations, activation(sigma))
    if isinstance(weights, LinearSDE) and w0.shape in ((2,), (3,)):
        A, B = weights.generators()
        if is_skew(A) and is_skew(B):
            space = circle if len(w0) == 2 else sphere
            A, B = ((G - G.mT).double() / 2 for G in (A, B))  # so that gradients are skew too
            if sigma is None:
                return partial(space.densities, A, B, w0.double(), potential)
            return partial(space.approximations, A, B, w0.double(), activation(sigma), potential)
        found = "generators that are not skew-symmetric"
    else:
        found = f"{type(weights).__name__} with w0 of shape {tuple(w0.shape)}"
    name, instead = ("density", "weights.sample") if sigma is None else ("exact", "estimate")
    raise ValueError(
        f"{name} needs one weight, or a LinearSDE with skew-symmetric generators and w0 of shape "
        f"(2,) or (3,); got {found}. Use {instead}, which takes any weights."
    )


def _refine(approximations: Iterator[Tensor], unseen: Unseen, tol: float, name: str) -> Tensor:
    """The first approximation that agrees with the one before it."""
    previous, missed, progress = None, 0.0, "the weights spread further than its grids reach"
    for level, value in enumerate(approximations):
        if not value.isfinite().all():
            raise SolverError(
                f"{name} met a value that is not finite. Either h grows so fast that f is "
                "infinite, or sigma or h returned inf or nan."
            )
        if previous is not None:
            change = float(((value - previous).abs() / value.abs().clamp(min=1)).detach().max())
            settled = change <= tol / 4  # a margin for slow convergence
            progress = f"its last refinement still changed the result by {change:.1e}"
            if settled or level >= 2:
                before, (missed, cause) = missed, unseen.worst(level, value)
                if settled and not missed > tol:
                    return value
                # Finer grids soon resolve what is smooth, and never a jump.
                hopeless = missed > max(1e4 * tol, before / 2)
                progress = cause if settled or hopeless else progress
                if level >= 3 and (hopeless or change > 0.5):
                    break
        previous = value
    raise SolverError(f"{name} did not reach tol={tol:.1e}: {progress}. {_CAUSES[name]}")

"""Draws of a model's output, and their average over Sobol paths: ``sample`` and ``model(x)``."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nsde_lib import _fast, checks
from nsde_lib._guards import divergence
from nsde_lib._guards.derivatives import no_derivative
from nsde_lib._guards.precision import full_precision
from nsde_lib.errors import SolverError
from nsde_lib.solvers import noise
from nsde_lib.solvers.blocks import in_blocks, joined
from nsde_lib.solvers.noise import SobolIncrements, brownian_increments
from nsde_lib.solvers.steps import now_and_then, retried
from nsde_lib.stochastic.estimation import plan
from nsde_lib.stochastic.estimation.jumps import on_a_sphere
from nsde_lib.stochastic.estimation.tails import Tails
from nsde_lib.stochastic.models import Cascade, Model, Neuron
from nsde_lib.stochastic.weights import LieSDE

PATHS = [4**k for k in range(5, 9)]
"""The default numbers of paths, which are tried in turn."""

FEWEST_EFFECTIVE = 400  # with fewer paths that count, neither a mean nor its spread is trusted
JUMPS = (
    "h jumps, and autograd cannot see the paths that cross the jump as the weights' parameters "
    "change. Smooth it, by a sigmoid say, or freeze them with weights.requires_grad_(False)."
)


@full_precision
def draws(model: Model, x: Any, paths: int, steps: int | None, seed: int | None) -> Tensor:
    """The work behind ``model.sample``."""
    w0, paths = model.weights.start, checks.count(paths, "paths")
    x = checks.points(x, "x", model.inputs, like=w0)
    checks.size(paths * len(x) * math.prod(model.output_shape), "paths × points")

    def draw(steps: int) -> Tensor:
        size, m = _per_path(model, x, paths, steps), model.weights.noises
        dV = brownian_increments(paths, steps, m, seed, dtype=w0.dtype, device=w0.device)
        return joined(in_blocks(lambda dV: model.Y(dV, x), dV, size), paths)

    planned, _ = plan.steps_for(model, x, steps, spread=True)
    return divergence.finite_output(retried(draw, planned, default=steps is None))


def sobol_mean(model: Model, x: Any, paths: int | None, steps: int | None, seed: int) -> Tensor:
    """The work behind ``model(x)``."""
    seed, default = checks.count(seed, "seed", least=0), steps is None
    tried = PATHS if paths is None else [checks.count(paths, "paths")]
    steps = None if default else checks.steps(steps)
    look, weights = partial(_look, model, x, tried, steps), model.weights
    training = not default and torch.is_grad_enabled()
    steps, allowed, jumps = now_and_then(look, model, (*tried, steps), training)
    if type(weights) is LieSDE and model.h is None and _is_neuron(model):
        rule = allowed[0], steps, seed
        f = _fast.neuron_mean(model.sigma, weights._kept(), x, rule, brownian_increments, _tanh_Y)
        if f is not None:
            return f
    enough = FEWEST_EFFECTIVE if paths is None else min(8, paths / 16)
    f = retried(lambda steps: _mean(model, x, allowed, steps, seed, enough), steps, default)
    return no_derivative(f, weights.state_dict(keep_vars=True).values(), JUMPS) if jumps else f


@full_precision
def _look(model: Model, x: Any, tried: list[int], steps: int | None) -> tuple[int, list[int], bool]:
    """The steps, the numbers of paths that would meet the tails of ``Y``, and whether h jumps."""
    x = checks.points(x, "x", model.inputs, like=model.weights.start)
    steps, jumps = plan.steps_for(model, x, steps, spread=False, most=noise.MAX_SOBOL_STEPS)
    if model.h is None and on_a_sphere(model.weights):
        return steps, tried, jumps
    tails, allowed = Tails(model, plan.few(x.detach()), steps), 0.02 if len(tried) > 1 else 0.5
    if enough := [N for N in tried if not tails.share(max(N, PATHS[0])) > allowed]:
        return steps, enough, jumps
    raise SolverError(
        f"The output has heavy tails, or depends on a rare event: {tried[-1]:,} paths would miss "
        "much of its mean. Pass more paths, weaken the noise or the potential, or use estimate."
    )


@full_precision
def _mean(model: Model, x: Any, tried: list[int], steps: int, seed: int, enough: float) -> Tensor:
    """The mean of ``Y`` over the first of these numbers of paths of which ``enough`` count."""
    x = checks.points(x, "x", model.inputs, like=model.weights.start, look=False)

    def totals(dV: Tensor) -> Tensor:
        W = model.W(dV)
        Z = model.Z(W)
        total = sums(model, W, Z, x, copies=1)
        return total if Z is None else torch.cat([total, moments(Z.detach()[None])], dim=1)

    for paths in tried:
        size = _per_path(model, x, paths, steps)
        checks.size(paths * steps * model.weights.noises, "paths × steps × noises")
        dV = SobolIncrements(steps, model.weights.noises, 1, seed, x).draw(paths)
        first, *rest = in_blocks(totals, dV, size)
        total = divergence.finite_output(sum(rest, first)[0], x=x)
        if model.h is not None:
            total, (Z, Z_squared) = total[:-2].to(x), total[-2:].detach()
            effective = -checks.largest(-((Z / Z_squared.sqrt()).nan_to_num(0) ** 2))
            if effective < enough:
                continue
        return total.view(len(x), *model.output_shape) / paths
    raise SolverError(
        f"The weights Z₁ have degenerated, and only {effective:.1f} of {paths:,} paths count. "
        "Use estimate, which resamples, or exact; or pass more paths, or weaken the potential."
    )


def sums(model: Model, W: Tensor, Z: Tensor | None, x: Tensor, copies: int) -> Tensor:
    """The sums of ``Y`` over each of ``copies`` equal runs of paths, ``(copies, values)``."""
    if _is_neuron(model):
        total = _fast.neuron_sums(model.sigma, W[:, -1], Z, x, copies)
        if total is not None:
            return total
    # A CPU wants blocks that fit its cache; a GPU wants few, large ones.
    width = max(1, (2**18 if x.is_cpu else 2**24) // (len(W) * _units(model)))
    parts = []
    for points in x.split(width):
        Y = model.readout(W, points).flatten(1).unflatten(0, (copies, -1))
        parts.append(Y.sum(dim=1) if Z is None else (Z.view(copies, 1, -1) @ Y)[:, 0])
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)


def moments(Z: Tensor) -> Tensor:
    """``Σ Z`` and ``Σ Z²`` for each row, in float64."""
    Z = Z.double()[..., None]
    return torch.cat([Z, Z.square()], dim=2).sum(dim=1)


def _is_neuron(model: Model) -> bool:
    return type(model).readout is Neuron.readout


def _units(model: Model) -> int:
    """The hidden values that one path makes of one point."""
    w0 = model.weights.w0
    return len(w0) if w0.ndim == 2 else 1


def _per_path(model: Model, x: Tensor, paths: int, steps: int) -> int:
    """The numbers that one path computes, and that a backward pass keeps."""
    readout = len(x) * _units(model) * (steps if isinstance(model, Cascade) else 1)
    size = steps * max(model.weights.w0.numel(), model.weights.noises) + readout
    checks.work(paths * size)
    return size


def _tanh_Y(w0: Tensor, basis: Tensor, theta: Tensor, dV: Tensor, x: Tensor) -> Tensor:
    return Neuron(LieSDE(basis, theta, w0)).Y(dV, x)

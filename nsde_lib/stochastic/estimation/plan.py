"""The steps that a model needs at given points, measured on its own output."""

import math
from contextlib import suppress
from functools import cache, partial

import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib.solvers.heun import heun_defect
from nsde_lib.solvers.steps import (
    COARSE,
    LONGEST_TRIAL,
    MOST,
    Bias,
    by_halving,
    choose,
    trial,
    trial_increments,
    weak_gap,
)
from nsde_lib.stochastic.estimation.jumps import potential_jump, weak_order
from nsde_lib.stochastic.models import Cascade, Model
from nsde_lib.stochastic.potential import weighted
from nsde_lib.stochastic.pulses import STATES, Scan, reads_time
from nsde_lib.stochastic.weights import LinearSDE, Weights

MOST_POINTS = 64
"""A trial takes this many of the points, evenly from the longest down."""


def steps_for(
    model: Model, x: Tensor, steps: int | None, spread: bool, most: int = MOST
) -> tuple[int, bool]:
    """The steps to take, and whether the potential jumps.

    They are judged by the bias of the weights, and of ``Y`` at ``x``: of its mean and, if asked,
    its ``spread``.
    """
    weights = model.weights
    computed, measured = own = weights.bias(thorough=steps is None)
    if not (steps is None or model.reads_path):
        return choose(steps, own), False
    x = few(x.detach())

    def gap(coarse: Tensor, fine: Tensor) -> float:
        W = model.W(fine)
        Z = model.Z(W)
        Y = [model.Y(coarse, x), weighted(Z, model.readout(W, x))]
        Y = [each.reshape(len(W), len(x), -1) for each in Y]
        return weak_gap(Y[0], Y[1], negligible(model, W, Z, x), spread)

    jump = 0.0
    if model.h is not None:  # it is sought along paths that are themselves about right
        fair = choose(None, own, most=most) if steps is None else checks.steps(steps)
        jump = potential_jump(model, min(max(fair, 16), 64))
    order = weak_order(model, jump, 16)
    halving = by_halving(gap, weights.start, weights.noises, order)
    measured += (trial(partial(activations_defect, model, x)), halving)
    if order < 1:  # it falls more slowly than the step, which short trials take for granted
        computed += (lambda steps: halving(32) * (32 / steps) ** order,)
    if model.reads_path:
        least, scan = resolving_steps(weights), cache(lambda: scan_of(model))
        computed += (lambda steps: math.inf if steps < least else 0.0,)
        computed += (lambda steps: found.missed([steps]) if (found := scan()) else 0.0,)
    return choose(steps, Bias(computed, measured), most=most), jump > 0


def few(x: Tensor) -> Tensor:
    """At most ``MOST_POINTS`` of the points."""
    return x[x.norm(dim=1).argsort(descending=True)[:: math.ceil(len(x) / MOST_POINTS)]]


def negligible(model: Model, W: Tensor, Z: Tensor | None, x: Tensor) -> Tensor:
    """A size below which an output is as good as zero: a thousandth of what σ and v make of W·x."""
    size = (x.abs().max() * (W.abs().mean() + W[:, 0].abs().mean())).clamp(max=1)
    with suppress(Exception):  # σ may need the model's own shapes
        ends = model.activate(size * x.new_tensor([[-1, 0], [0, 1]])).nan_to_num(0)
        size = size.minimum(ends.max() - ends.min())
    for v in model._kept():
        size = size * v.abs().max().clamp(max=1).to(size)
    return 1e-3 * size * (1 if Z is None else Z.mean())


def activations_defect(model: Model, x: Tensor, steps: int) -> float:
    """``heun_defect`` for the ODE of a matrix cascade."""
    if not isinstance(model, Cascade):
        return 0.0
    W = model.W(trial_increments(4, steps, model.weights.noises, x))
    Z = torch.stack(list(model.flow(W, x)), dim=1)
    return heun_defect(lambda k, z: model.field(W[:, k], z) / steps, Z).size


def resolving_steps(weights: Weights) -> float:
    """The steps in which linear weights turn by at most 2 radians, so that two grids cannot alias.

    For other weights, ``heun_defect`` sees to that.
    """
    if not isinstance(weights, LinearSDE):
        return 0.0
    A, B = weights.generators()
    sizes = torch.linalg.matrix_norm(torch.cat([A[None], B]).detach().cpu().nan_to_num(0, 0, 0), 2)
    return checks.largest(sizes[0] + sizes[1:].square().sum() / 2) / 2


def stable_steps(model: Model, x: Tensor, tol: float) -> float:
    """Steps of which even half follow the state. A bounded σ, or a stall, would hide it if not."""
    weights = model.weights
    if isinstance(weights, LinearSDE) and not isinstance(model, Cascade):
        return resolving_steps(weights)
    general = Bias() if isinstance(weights, LinearSDE) else weights.bias(thorough=False)
    defects = (trial(weights.defect), trial(partial(activations_defect, model, few(x))))
    found = general.fewest(4, MOST, COARSE, LONGEST_TRIAL) or MOST
    found = Bias(measured=defects).fewest(found, MOST, min(tol, COARSE), LONGEST_TRIAL) or MOST
    return max(2 * found, resolving_steps(weights))


@torch.no_grad()
def scan_of(model: Model) -> Scan | None:
    """How the model's potential depends on time, if it does."""
    weights = model.weights
    if model.h is None or not reads_time(model.h, weights.start):
        return None
    steps = choose(None, weights.bias(thorough=False))
    dV = trial_increments(STATES, steps, weights.noises, weights.start)
    return Scan(model.h, weights.integrate(dV, whole=True))

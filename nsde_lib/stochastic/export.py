"""The finite network f̂_N: N draws of the weights, frozen into an ordinary hidden layer."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from nsde_lib import checks
from nsde_lib._guards import divergence
from nsde_lib._guards.precision import full_precision
from nsde_lib.solvers.noise import brownian_increments
from nsde_lib.stochastic.estimation import plan
from nsde_lib.stochastic.models import Activation, Layer, Neuron
from nsde_lib.stochastic.potential import weighted

__all__ = ["finite_network"]

LAYERS: dict[Callable[..., Tensor], type[nn.Module]] = {
    torch.tanh: nn.Tanh,
    torch.relu: nn.ReLU,
    torch.sigmoid: nn.Sigmoid,
    functional.tanh: nn.Tanh,
    functional.relu: nn.ReLU,
    functional.sigmoid: nn.Sigmoid,
    functional.softplus: nn.Softplus,
    functional.gelu: nn.GELU,
    functional.silu: nn.SiLU,
}


@full_precision
@torch.no_grad()
def finite_network(
    model: Neuron | Layer, paths: int = 256, steps: int | None = None, seed: int | None = None
) -> nn.Sequential:
    """The average of ``paths`` independent draws of ``Y``, as a network of torch's own layers.

    For given ``steps`` and ``seed`` it computes ``model.sample(x, paths, steps, seed).mean(0)``.
    It shares nothing with ``model``, and runs where this library is not installed.

    Args:
        model: A ``NeuronModel``, ``FixedReadoutModel`` or ``RandomReadoutModel``.
        paths: The number ``N`` of draws. Each gives one hidden unit, or ``p`` for a matrix.
        steps: The steps that each path takes. By default, as many as unit inputs need.
        seed: Fixes the draws. By default they follow torch's generator.

    Returns:
        ``Linear``, the activation, ``Linear`` and ``Flatten``: ``(points, n) -> (points,)``.
        For a readout with ``r`` columns there is no ``Flatten``, and it gives ``(points, r)``.

    Example:
        >>> L = nl.so(3)
        >>> net = nl.finite_network(nl.NeuronModel(nl.LinearSDE(L[2], L[:2], [0, 0, 1])), paths=50)
        >>> net[0]
        Linear(in_features=3, out_features=50, bias=False)
    """
    if not isinstance(model, Neuron | Layer):
        raise TypeError(
            f"model is a {type(model).__name__}, whose draws are not hidden units; "
            "pass a NeuronModel, FixedReadoutModel or RandomReadoutModel."
        )
    activation, w0 = _as_layer(model.sigma), model.weights.start
    x = torch.eye(min(model.inputs, plan.MOST_POINTS), model.inputs).to(w0)
    paths, m = checks.count(paths, "paths"), model.weights.noises
    steps, _ = plan.steps_for(model, x, steps, spread=True)
    checks.size(paths * steps * w0.numel(), "The sampled weights")
    W = model.W(brownian_increments(paths, steps, m, seed, dtype=w0.dtype, device=w0.device))
    if isinstance(model, Layer):
        outer, inner = model.layer(W[:, -1])
    else:
        outer, inner = W.new_ones(paths, 1), W[:, -1:]
    outer = divergence.finite_output(weighted(model.Z(W), outer)) / paths
    model.activate(w0.new_ones(2, 3))  # torch's layers would not name a sigma of the wrong shape
    inner = inner.flatten(0, 1)
    net = nn.Sequential(_linear(inner), activation, _linear(outer.reshape(len(inner), -1).T))
    return net if model.output_shape else net.append(nn.Flatten(0))


def _as_layer(sigma: Activation) -> nn.Module:
    if isinstance(sigma, nn.Module):
        return copy.deepcopy(sigma)
    if sigma not in LAYERS:
        raise TypeError(
            f"sigma is {getattr(sigma, '__name__', sigma)}, which has no layer in torch.nn. "
            "Build the model with sigma as an nn.Module, such as nn.ELU()."
        )
    return LAYERS[sigma]()


def _linear(weight: Tensor) -> nn.Linear:
    # On the meta device the layer draws no initial weights from the global generator.
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(weight.clone(memory_format=torch.contiguous_format))
    return layer

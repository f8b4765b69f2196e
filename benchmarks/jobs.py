"""The problems that every solver is given, and the clock that times them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

import torch
from torch import Tensor

import nsde_lib as nl
from nsde_lib._fast.neurons import tanh_sums


def seconds(work: Callable[[], Any], at_least: float = 0.5) -> float:
    """The median CPU time of ``work``, repeated until ``at_least`` seconds are spent."""
    times: list[float] = []
    while sum(times) < at_least:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return sorted(times)[len(times) // 2]


def in_turns(works: dict[str, Callable[[], Any]], rounds: int = 9) -> dict[str, float]:
    """``seconds`` for each of ``works``. They take turns, since a machine's speed drifts."""
    times = [{name: seconds(work, 0.05) for name, work in works.items()} for _ in range(rounds)]
    return {name: median(each[name] for each in times) for name in works}


def randn(*shape: int, seed: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def unit_vectors(count: int, n: int, seed: int) -> Tensor:
    return torch.nn.functional.normalize(randn(count, n, seed=seed), dim=1)


def random_weights(n: int, noises: int, seed: int, matrix: bool = False) -> nl.LinearSDE:
    """Skew generators with independent Gaussian coordinates, of deviation 1/2 for ``n = 3``."""
    G = randn(noises + 1, n, n, seed=seed) / (4 * (n - 1)) ** 0.5
    G = G - G.mT
    w0 = torch.eye(n, dtype=torch.float64)
    return nl.LinearSDE(G[0], G[1:], w0 if matrix else w0[-1])


@dataclass(frozen=True)
class Job:
    """Find ``E[tanh(W_1ᵀx)]`` at each of ``x``, or ``E[W_1]`` if ``x`` is None, in float32."""

    weights: nl.LinearSDE
    x: Tensor | None
    truth: Tensor

    def outputs(self, W1: Tensor) -> Tensor:
        if self.x is None:
            return W1.flatten(1)
        return (W1 @ self.x.T).tanh()

    def total(self, W1: Tensor) -> Tensor:
        """The sum of the outputs over paths. Every solver shares this readout."""
        if self.x is None:
            return W1.flatten(1).sum(dim=0)
        return tanh_sums(W1, None, self.x, 1)[0]

    def error(self, value: Tensor) -> float:
        return float((value - self.truth).square().mean().sqrt())


def sphere_job(seed: int) -> Job:
    weights, x = random_weights(3, 2, seed), unit_vectors(256, 3, seed=100)
    truth = nl.NeuronModel(weights).exact(x)
    return Job(weights.float(), x.float(), truth)


def group_job(n: int) -> Job:
    weights = random_weights(n, 3, seed=0, matrix=True)
    truth = weights.mean().flatten()
    return Job(weights.float(), None, truth)

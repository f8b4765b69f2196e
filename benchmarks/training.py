"""Train a neuron on the sphere to a given held-out mean squared error.

Every solver gets the same data, start and optimizer (SciPy's L-BFGS), and its own cheapest
paths and steps. The error is judged by ``exact``, outside the clock.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn.functional import mse_loss

import nsde_lib as nl
from benchmarks import peer_diffrax, peer_torchsde
from benchmarks.jobs import in_turns, randn, seconds, unit_vectors
from nsde_lib._fast import neurons
from nsde_lib.solvers import moments

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
Rows = Iterator[dict[str, Any]]

BASIS, START = nl.so(3), torch.tensor([0.0, 0.0, 1.0])
X, HELD_OUT = unit_vectors(256, 3, seed=1).float(), unit_vectors(256, 3, seed=2)


def ours(Y: Tensor, paths: int, steps: int) -> Objective:
    model = nl.NeuronModel(nl.LieSDE(BASIS, torch.zeros(3, 3), START))
    theta = next(model.parameters())
    return _objective(theta, partial(model, X, paths, steps), Y)


def _torchsde(Y: Tensor, paths: int, steps: int) -> Objective:
    theta = torch.zeros(3, 3, requires_grad=True)

    def predict() -> Tensor:
        G = torch.tensordot(theta, BASIS, dims=1)
        W1 = peer_torchsde.sample(G[0], G[1:], START, "heun", paths, steps, 0)
        return (W1 @ X.T).tanh().mean(dim=0)

    return _objective(theta, predict, Y)


def _objective(theta: Tensor, predict: Callable[[], Tensor], Y: Tensor) -> Objective:
    """The backward pass starts from the residual, which spares torch the loss's own operations."""
    entries, labels = theta.detach().numpy().reshape(-1), Y.numpy()

    def objective(at: np.ndarray) -> tuple[float, np.ndarray]:
        entries[:] = at
        f = predict()
        residual = f.detach().numpy() - labels
        (gradient,) = torch.autograd.grad(f, theta, torch.from_numpy(residual))
        scale = np.float64(1 / len(labels))
        return scale * (residual @ residual), 2 * scale * gradient.numpy().ravel()

    return objective


@partial(jax.jit, static_argnames="paths")
def _diffrax_gradient(theta: Any, Y: Any, paths: int, steps: int) -> tuple[Any, Any]:
    """Its quickest Brownian path needs forward mode. The readout is quicker in reverse."""

    def ends(theta: Any) -> Any:
        G = jnp.tensordot(theta.reshape(3, 3), BASIS.numpy(), axes=1)
        return peer_diffrax.solve(G[0], G[1:], START.numpy(), "heun", paths, steps, 0)

    def loss(W1: Any) -> Any:
        return jnp.square(jnp.tanh(W1 @ X.numpy().T).mean(axis=0) - Y).mean()

    jacobian, W1 = jax.jacfwd(lambda at: (ends(at),) * 2, has_aux=True)(theta)
    value, gradient = jax.value_and_grad(loss)(W1)
    return jnp.tensordot(gradient, jacobian, axes=2), value


def diffrax(Y: Tensor, paths: int, steps: int) -> Objective:
    labels = jnp.asarray(Y.numpy())

    def objective(at: np.ndarray) -> tuple[float, np.ndarray]:
        gradient, loss = _diffrax_gradient(at.astype(np.float32), labels, paths, steps)
        return float(loss), np.asarray(gradient, dtype=float)

    return objective


def _train(objective: Objective, theta: np.ndarray, iterations: int, **settings: Any) -> Any:
    neurons.sobol_paths.cache_clear()  # so that every run pays for its paths, and for its looks
    moments._bias.cache_clear()
    options = {"maxiter": iterations, "ftol": 0, "gtol": 0}
    return minimize(objective, theta, jac=True, method="L-BFGS-B", options=options, **settings)


def _neuron(theta: Any) -> nl.NeuronModel:
    return nl.NeuronModel(nl.LieSDE(BASIS, np.reshape(theta, (3, 3)), START))


@dataclass
class Task:
    """Fit the function ``target`` to the error ``goal``, with any of these paths and steps."""

    target: Callable[[Tensor], Tensor]
    goal: float
    paths: tuple[int, ...]
    steps: tuple[int, ...] = (1, 2, 4, 8, 16)

    def __post_init__(self) -> None:
        with torch.no_grad():
            self.Y, self.truth = self.target(X.double()).float(), self.target(HELD_OUT)
        self.judge = _neuron(np.zeros(9))

    @torch.no_grad()
    def reached(self, theta: np.ndarray) -> bool:
        next(self.judge.parameters()).copy_(torch.from_numpy(theta).view(3, 3))
        # A rough value spares us most of the exact ones.
        if mse_loss(self.judge(HELD_OUT, 2048, 16), self.truth) > 2 * self.goal:
            return False
        return bool(mse_loss(self.judge.exact(HELD_OUT, 1e-6), self.truth) <= self.goal)

    def iterations(self, objective: Objective, theta: np.ndarray, patience: float) -> int:
        """How many reach the goal, or 0 if 40 do not, or if they take over ``patience`` seconds."""
        visited: list[np.ndarray] = []
        objective(theta)  # leaves compilation out
        start = time.process_time()

        def visit(at: np.ndarray) -> None:
            if not visited or np.abs(at - visited[-1]).max() > 1e-5:
                visited.append(at)
                if time.process_time() - start < patience:
                    return
            raise StopIteration

        _train(objective, theta, 40, callback=visit)
        return next((k for k, at in enumerate(visited, 1) if self.reached(at)), 0)

    def fastest(self, make: Callable[..., Objective], theta: np.ndarray, plans: Any) -> Any:
        best = {"seconds": math.inf}
        for paths, steps in plans:
            objective = make(self.Y, paths, steps)
            if count := self.iterations(objective, theta, 1.5 * best["seconds"]):
                spent = seconds(partial(_train, objective, theta, count), 0.1)
                if spent < best["seconds"]:
                    best = {"seconds": spent, "paths": paths, "steps": steps, "iterations": count}
        return best if "paths" in best else {}

    def rows(self) -> Rows:
        """The fastest successful run of each solver, from each of three starts."""
        plans = list(product(self.paths, self.steps))
        solvers: Any = {"splitting + Sobol": ours, "torchsde": _torchsde, "diffrax": diffrax}
        for start in range(3):
            theta = randn(9, seed=start).numpy() / 2
            runs = {name: self.fastest(make, theta, plans) for name, make in solvers.items()}
            works: dict[str, Any] = {}
            for name, run in runs.items():
                if run:
                    objective = solvers[name](self.Y, run["paths"], run["steps"])
                    objective(theta)
                    works[name] = partial(_train, objective, theta, run["iterations"])
            spent = in_turns(works)
            for name, run in runs.items():
                row = {"goal": self.goal, "start": start, "method": name} | run
                yield row | ({"seconds": spent[name]} if run else {})


def training() -> Rows:
    """Figure 1 of Veeravalli and Raginsky. Its target is one neuron, so the noise dies out."""
    weight = torch.tensor([2.0, -1.0, 2.0], dtype=torch.float64) / 3
    return Task(lambda x: (x @ weight).tanh(), 1e-4, (16, 64, 256)).rows()


def mixture() -> Rows:
    """The target is a mixture of neurons, spread over the sphere by a model with noise."""
    teacher = _neuron([[0.5, 0.9, -0.3], [0.8, 0.0, 0.2], [0.1, 0.6, 0.0]])
    # At the first goal, a lucky draw of 64 independent paths will do.
    for goal in (1e-4, 3e-5):
        yield from Task(teacher.exact, goal, (64, 256, 1024, 4096), (2, 4, 8, 16, 32)).rows()

"""What the solvers ask of a device. On a GPU, these counts decide the time of small problems."""

import pytest
import sympy
import torch

import nsde_lib as nl
from nsde_lib._fast import tree
from tests.devices.simulated import counting


def lie_weights(n, device, scale=1.0):
    basis = nl.so(n)
    theta = scale * torch.randn(3, len(basis), generator=torch.Generator().manual_seed(0)) / n
    return nl.LieSDE(basis, theta, torch.eye(n)[0]).to(device)


def test_sampling_on_the_sphere(simulated):
    weights = nl.LinearSDE(nl.so(3)[2], nl.so(3)[:2], [0, 0, 1]).to(simulated)
    with counting() as count:
        weights.sample(256, 64)
    assert count.operations <= 65 and count.waits <= 4 and count.uploads == 0, count


@pytest.mark.parametrize(
    ("n", "scale", "steps", "operations", "waits"),
    [(3, 1, 8, 230, 4), (8, 1, 8, 230, 4), (8, 4, 8, 240, 4), (3, 1, None, 420, 18)],
)
def test_a_training_step(simulated, n, scale, operations, waits, steps):
    model, x = nl.NeuronModel(lie_weights(n, simulated, scale)), torch.eye(n, device=simulated)
    model(x, 16, steps)  # the first call also sends the Sobol points
    with counting() as count:
        model(x, 16, steps).square().mean().backward()
    assert count.operations <= operations and count.waits <= waits, count
    assert count.uploads == 2 * (steps is None)  # for the trials that choose the steps


@pytest.mark.parametrize("n", [3, 4])
@pytest.mark.parametrize("block", [6000, 100], ids=["several", "stepwise"])
def test_paths_and_gradients_agree_with_the_cpu(on_device, monkeypatch, n, block):
    monkeypatch.setattr(tree, "BLOCK", block)
    dV = nl.brownian_increments(5, 35 if block == 6000 else 5, 2)

    def case(device):
        weights = lie_weights(n, device)
        W = weights.solve(dV.to(device))
        return W.detach(), *torch.autograd.grad(W[:, :, 1].sum(), weights.theta)

    on_device(case)


def test_the_cascade_does_not_wait_at_every_step(simulated):
    cascade = nl.CascadeSimulator(nl.so(2, device=simulated), torch.tanh)
    waits = []
    for steps in (2, 16):
        increments = nl.brownian_increments(3, steps).to(simulated) / 4
        with counting() as count:
            cascade.solve([1], [1, 0], increments)
        waits.append(count.waits)
    assert waits[0] == waits[1] <= 16


def test_sympy_fields_follow_their_arguments_to_the_device(on_device):
    z = sympy.Symbol("z")
    cascade = nl.CascadeSimulator([z**2], lambda x: -x / 4, z=z)

    def case(device):
        problem = [1], 0.5, torch.tensor([[[0.2]], [[-0.3]]], device=device)
        return cascade.solve(*problem).X, cascade.solve_directly(*problem)[0]

    on_device(case)


def test_paths_stop_where_they_do_on_the_cpu(on_device):
    def case(device):
        cascade = nl.CascadeSimulator(nl.so(3, device=device), torch.neg)
        run = cascade.solve([0, 1, 0], [1, 0, 0], [[[0.2], [0.3]], [[1.0], [1.0]]])
        return [t.nan_to_num(-1, -1) for t in run]

    on_device(case, atol=1e-3)

"""Default steps follow the model, and the caller's steps warn when they cannot."""

import math

import pytest
import torch
from torch import nn

import nsde_lib as nl

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

L, J = nl.so(3, dtype=torch.float64), nl.so(2, dtype=torch.float64)


def spinning():
    return nl.LinearSDE(25 * L[2], L[:1], [0, 0.6, 0.8])


def relaxing(rate, noise, w0=1.0):
    return nl.SDE(lambda w: -rate * w, lambda w: torch.full_like(w, noise)[..., None], [w0])


def circling(h, speed=0.0):
    return nl.NeuronModel(nl.LinearSDE(speed * J[0], J, [1.0, 0]), nn.Identity(), h)


def pulse(w, t):
    return 25.0 * ((t > 0.2) & (t < 0.24)).expand(len(w))


def decaying_cascade():
    return nl.CascadeModel(nl.LinearSDE([[0.0]], [[[0.0]]], [[-15.0]]), [1], nn.Identity())


def test_a_fast_drift_gets_more_steps():
    weights, y = spinning(), torch.tensor([0.0, 1, 0])
    model, mean = nl.NeuronModel(weights, nn.Identity()), weights.mean()[1].item()
    assert model(y).item() == pytest.approx(mean, abs=3e-3)
    draws = [weights.sample()[:, 1], model.sample(y), nl.finite_network(model, 4096)(y[None])]
    assert [Y.mean().item() for Y in draws] == pytest.approx([mean] * 3, abs=0.02)


def test_a_stiff_drift_gets_more_steps():
    assert nl.NeuronModel(relaxing(15, 3))([1.0]).item() == pytest.approx(0, abs=5e-3)
    assert relaxing(20, 1, w0=0.0).sample().var().item() == pytest.approx(0.025, rel=0.07)


def test_a_stiff_entry_is_not_hidden_by_a_large_one():
    rates, sizes = torch.tensor([0.0, 16.0]), torch.tensor([[30.0], [0.0]])
    weights = nl.SDE(lambda w: -rates * w, lambda w: sizes.expand(len(w), 2, 1), [0, 1])
    assert weights.sample(4)[:, 1].abs().max() < 1e-3


def test_the_potential_and_the_cascade_have_their_say():
    assert circling(pulse)([1, 0], paths=256).item() == pytest.approx(math.exp(0.5), rel=0.02)
    aliased = circling(lambda w, t: w[:, 0], speed=32 * math.pi)
    assert aliased([1, 0], paths=256).item() == pytest.approx(math.exp(-0.5), abs=0.02)
    assert decaying_cascade()([1.0], paths=1).item() == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_random_linear_models_meet_their_mean(seed):
    generator, n = torch.Generator().manual_seed(seed), 3 + seed % 2
    G = torch.randn(3, n, n, generator=generator) / n
    scales = torch.tensor([40, 2, 2]) ** torch.rand(3, generator=generator)
    G = scales[:, None, None] * (G - G.mT)
    weights = nl.LinearSDE(G[0], G[1:], torch.eye(n)[0])
    mean = nl.NeuronModel(weights, nn.Identity())(torch.eye(n), paths=2048)
    torch.testing.assert_close(mean, weights.mean(), atol=0.03, rtol=0)


def test_easy_models_keep_eight_steps():
    for weights in nl.LinearSDE(L[2], L[:2], [0, 0, 1]), relaxing(1, 0.5):
        assert weights.sample(4, seed=0).equal(weights.sample(4, steps=8, seed=0))
        assert weights.sample_paths(1).shape[1] == 257


@pytest.mark.parametrize(
    "call",
    [
        lambda: spinning().sample(4, steps=8),
        lambda: spinning().solve(nl.brownian_increments(4, 8)),
        lambda: nl.finite_network(nl.NeuronModel(spinning()), 4, steps=8),
        lambda: relaxing(20, 1).sample_paths(4, steps=8),
        lambda: nl.NeuronModel(relaxing(15, 3))([1.0], steps=8),
        lambda: circling(pulse).sample([1, 0], 4, steps=8),
        lambda: circling(lambda w, t: w[:, 0], speed=32 * math.pi)([1, 0], steps=8),
        lambda: decaying_cascade()([1.0], steps=8),
    ],
)
def test_too_few_steps_warn(call):
    with pytest.warns(RuntimeWarning, match="8 steps are too few"):
        call()


def test_steps_that_suffice_are_taken_in_silence():
    assert nl.LinearSDE(50 * J[0], 5 * J, [1, 0]).sample_paths(2, steps=1).shape == (2, 2, 2)
    assert relaxing(20, 1).sample_paths(2, steps=50).shape == (2, 51, 1)
    kinked = nl.SDE(lambda w: -w.sign(), lambda w: torch.ones_like(w)[..., None], [0.0])
    assert kinked.sample_paths(64, steps=16).shape == (64, 17, 1)


def test_training_cannot_outrun_its_steps_unnoticed():
    model = nl.NeuronModel(nl.LieSDE(L, [[0, 0, 1], [1, 0, 0]], [0, 0.6, 0.8]))

    def loss(step):
        return model([0, 1, 0], paths=4, steps=4)[0] - 10 * model.weights.theta[0, 2]

    with pytest.warns(RuntimeWarning, match="too few"):
        nl.fit(model, loss, steps=20, lr=1, decay=False, progress=False)


@pytest.mark.parametrize("way", ["solve", "model"])
def test_training_that_varies_its_steps_still_seldom_looks(way):
    layer, trials = torch.nn.Linear(1, 1), []

    def drift(w):
        trials.append(len(w) > 8)  # a trial takes more paths than training does here
        return layer(w)

    weights = nl.SDE(drift, torch.ones_like, [0.0], noise="diagonal")
    layer.weight.data.fill_(-0.5)
    model, looked = nl.NeuronModel(weights), []
    for update in range(34):
        steps, trials[:] = 8 + update % 2, []
        weights.solve(nl.brownian_increments(8, steps)) if way == "solve" else model(1, 8, steps)
        looked += [update] * any(trials)
    assert looked == [0, 1, 32, 33]


def test_a_noise_for_each_entry_of_a_large_matrix():
    fields = torch.eye(32 * 65).view(32, 65, -1) / 10
    weights = nl.SDE(torch.neg, lambda w: fields.expand(len(w), -1, -1, -1), torch.zeros(32, 65))
    variance = weights.sample(paths=2, steps=4).var().item()
    assert variance == pytest.approx((1 - math.exp(-2)) / 200, rel=0.1)

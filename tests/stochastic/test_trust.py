"""`estimate` and `exact` where a plain sample, or a plain grid, misses what matters."""

import math

import pytest
import torch
from scipy import stats
from torch import nn

import nsde_lib as nl

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

L, J = nl.so(3, dtype=torch.float64), nl.so(2, dtype=torch.float64)


def geometric(b):
    """W_1 = exp(b V_1 - b²/2), whose mean is 1."""
    return nl.LinearSDE([[-(b**2) / 2]], [[[b]]], [1.0])


def brownian(rate=0.0):
    return nl.SDE(lambda w: -rate * w, lambda w: torch.ones_like(w)[..., None], [0.0])


def circling(h):
    """f(1, 0) = exp(∫h dt - 1/2), for an h of time alone."""
    weights = nl.LinearSDE(0 * J[0], J, [1.0, 0])
    return nl.NeuronModel(weights, nn.Identity(), lambda w, t: h(t) + 0 * w[:, 0])


def assert_covers(estimate, truth):
    assert abs(estimate.value.item() - truth) <= 1.5 * estimate.error.item()


IN_TIME = {
    "pulse": (lambda t: 25.0 * ((t > 0.2) & (t < 0.24)), 1),
    "pulse in Python": (lambda t: 25.0 if 0.2 < t < 0.24 else 0.0, 1),
    "switch": (lambda t: t * (t >= 0.3), 0.455),
    "wave": (lambda t: torch.cos(2 * math.pi * 96 * t), 0),
    "faint wave": (lambda t: t + 0.02 * torch.cos(2 * math.pi * 32 * t), 0.5),
    "bump": (lambda t: 50 * torch.exp(-(((t - 0.22) / 0.004) ** 2)), 0.2 * math.sqrt(math.pi)),
}


@pytest.mark.parametrize("name", IN_TIME)
def test_estimate_follows_a_quick_potential(name):
    h, area = IN_TIME[name]
    assert_covers(circling(h).estimate([1, 0], tol=3e-3), math.exp(area - 0.5))


def test_a_pulse_that_depends_on_the_weight():
    # 25 ∫ V dt over the pulse is Gaussian, with variance 0.2 + 0.04/3.
    model = nl.NeuronModel(brownian(), torch.cos, lambda w, t: IN_TIME["pulse"][0](t) * w[:, 0])
    assert_covers(model.estimate(0, tol=3e-3), math.exp((0.2 + 0.04 / 3) / 2))


@pytest.mark.parametrize("name", ["pulse", "wave", "bump"])
def test_exact_is_right_or_refuses_a_quick_potential(name):
    h, area = IN_TIME[name]
    try:
        assert circling(h).exact([1, 0]).item() == pytest.approx(math.exp(area - 0.5), abs=1e-9)
    except nl.SolverError as error:
        assert "quickly in time" in str(error)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("b", [8.0, 14.0])
def test_a_mean_that_lies_in_the_tails_is_refused(b, dtype):
    with pytest.raises(nl.SolverError, match="heavy tails"):
        nl.NeuronModel(geometric(b), torch.relu).to(dtype).estimate(1)


def test_heavy_tails_of_general_fields_are_refused():
    weights = brownian()
    with pytest.raises(nl.SolverError, match="heavy tails"):
        nl.NeuronModel(weights, lambda r: torch.exp(8 * r - 32)).estimate(1)


@pytest.mark.parametrize("seed", [31, 55, 60])
def test_a_bounded_output_that_varies_far_out_has_no_heavy_tails(seed):
    def draw(*shape, seed):
        return torch.randn(
            shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float32
        )

    x = nn.functional.normalize(draw(256, 3, seed=1), dim=1)
    weights = nl.LieSDE(L.float(), draw(3, 3, seed=seed) / 2, [0, 0, 1])
    model = nl.NeuronModel(weights, h=lambda w, t: w[:, 0])
    torch.testing.assert_close(model(x, 1024, 8), model.exact(x, 1e-3), atol=0.02, rtol=0)


def test_tails_that_the_activation_cuts_off_do_no_harm():
    model = nl.NeuronModel(geometric(8.0), torch.tanh)
    assert_covers(
        model.estimate(1), stats.norm.expect(lambda v: math.tanh(math.exp(8 * v - 32)), lb=0, ub=9)
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_event(seed):
    model = nl.NeuronModel(brownian(), lambda r: r > 3.7)
    assert_covers(model.estimate(1, tol=1e-4, seed=seed), stats.norm.sf(3.7))


def test_a_rare_event_on_the_circle():
    model = nl.NeuronModel(nl.LinearSDE(0 * J[0], 0.4 * J, [1, 0]), lambda r: 50.0 * (r < 0))
    assert_covers(model.estimate([1, 0], tol=5e-3), 100 * stats.norm.sf(math.pi / 0.8))


def test_an_output_that_cannot_vary_needs_no_more_paths():
    still = nl.NeuronModel(nl.LinearSDE(J[0], 0 * J, [1, 0])).estimate([1, 0], tol=1e-9)
    assert_covers(still, math.tanh(math.cos(1)))
    origin = nl.NeuronModel(nl.LinearSDE(J[0], J, [1, 0])).estimate([0, 0], tol=1e-9)
    assert still.paths == origin.paths == 2048


def test_a_stiff_drift_is_refined_and_not_refused():
    assert_covers(nl.NeuronModel(brownian(80), torch.square).estimate(1), 1 / 160)


def test_a_model_need_not_be_defined_far_out():
    model = nl.NeuronModel(brownian(), lambda r: (r + 7).sqrt() ** 2)
    assert_covers(model.estimate(1, tol=1e-2), 7)


@pytest.mark.parametrize(("error", "passes"), [(ValueError, True), (NameError, False)])
def test_only_an_error_of_range_is_excused_far_out(error, passes):
    def sigma(r):
        if r.abs().max() > 7:
            raise error("so far out")
        return r.cos()

    model = nl.NeuronModel(brownian(), sigma)
    if passes:
        assert_covers(model.estimate(1, tol=1e-2), math.exp(-0.5))
    else:
        with pytest.raises(error, match="so far out"):
            model.estimate(1, tol=1e-2)


def test_autocast_changes_nothing():
    model = nl.NeuronModel(nl.LinearSDE(0.8 * L[2], 0.5 * L[:2], [1, 0, 0])).float()
    x = [0.6, 0.8, 0]

    def results():
        values = [model.estimate(x).value, model(x), model.exact(x), model.weights.mean()]
        return [
            *values,
            model.weights.sample(4, seed=0),
            nl.finite_network(model, 4, seed=0)[0].weight,
        ]

    with torch.autocast("cpu"):
        inside = results()
    torch.testing.assert_close(inside, results(), rtol=0, atol=0)

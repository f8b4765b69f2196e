"""Under default settings an answer is right, or is refused with its cause."""

import math
from pathlib import Path

import pytest
import torch
from scipy import special, stats
from torch import nn

import nsde_lib as nl

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

L, J = nl.so(3, dtype=torch.float64), nl.so(2, dtype=torch.float64)
POLE = [0.0, 0, 1]


def brownian(n=1):
    return nl.SDE(torch.zeros_like, lambda w: torch.eye(n).expand(len(w), n, n), torch.zeros(n))


def cap(height, edge):
    return lambda w, t: height * (w[:, 2] > edge)


def test_a_strong_noise_across_the_drift():
    weights = nl.LinearSDE(3 * L[2], 10 * L[:1], [1.0, 0, 0])
    assert weights.mean()[0].item() == pytest.approx(0.838, abs=1e-3)
    assert weights.sample()[:, 0].mean().item() == pytest.approx(0.838, abs=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_random_models_meet_exact(seed):
    generator = torch.Generator().manual_seed(seed)
    theta, x = 3 * torch.randn(2, 3, 3, generator=generator)
    model = nl.NeuronModel(nl.LieSDE(L, theta, POLE)).requires_grad_(False)
    torch.testing.assert_close(model(x / 3, 8192), model.exact(x / 3, 1e-3), atol=0.02, rtol=0)


@pytest.mark.parametrize("n", [3, 8])
def test_the_spread_is_right_where_the_mean_needs_no_steps(n):
    # The noise turns every plane alike, so B² commutes with the drift, and the mean is exact.
    B = torch.block_diag(*[J[0]] * 4)[None, :n, :n] * (n > 3) + 0.0
    A = 40 * torch.linspace(-1, 1, n * n).sin().view(n, n).triu()
    weights = nl.LinearSDE(A - A.T, B if n > 3 else L[:1], torch.eye(n)[0])
    default, fine = weights.sample(8192), weights.sample(8192, 256)
    torch.testing.assert_close(default.std(dim=0), fine.std(dim=0), atol=0.02, rtol=0)


def test_default_steps_follow_theta():
    model = nl.NeuronModel(nl.LieSDE(L, torch.zeros(2, 3), [1, 0, 0]), nn.Identity())
    model([1, 0, 0])
    model.weights.theta.data[:] = torch.tensor([[0, 0, 3], [10, 0, 0]])
    assert model([1, 0, 0]).item() == pytest.approx(0.838, abs=0.02)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_units_of_the_weights_change_nothing(unit):
    def draws(unit):
        linear = nl.LinearSDE(3 * L[2], 4 * L[:1], [unit, 0, 0])
        general = nl.SDE(lambda w: -6 * w, lambda w: (unit + 0 * w)[..., None], [unit])
        values = [nl.NeuronModel(general)([1 / unit]), nl.NeuronModel(linear)(torch.eye(3) / unit)]
        return *values, *(each.sample(4, seed=0) / unit for each in (linear, general))

    torch.testing.assert_close(draws(unit), draws(1.0))


def test_the_steps_that_a_warning_names_do():
    weights = nl.LinearSDE(3 * L[2], 10 * L[:1], [1.0, 0, 0])
    with pytest.warns(RuntimeWarning, match=r"\d+ would do") as caught:
        weights.sample(4, steps=4)
    steps = int(str(caught[0].message).split()[-3])
    assert weights.sample(steps=steps)[:, 0].mean().item() == pytest.approx(0.838, abs=0.02)


DRAWS = {
    "increments": lambda **seed: nl.brownian_increments(4, 2, **seed),
    "Sobol increments": lambda **seed: nl.brownian_increments(4, 2, sobol=True, **seed),
    "sample": lambda **seed: brownian().sample(4, **seed),
    "sample_paths": lambda **seed: nl.LinearSDE(J[0], J, [1, 0]).sample_paths(2, 4, **seed),
    "outputs": lambda **seed: nl.NeuronModel(brownian()).sample(1, 4, **seed),
    "network": lambda **seed: nl.finite_network(nl.NeuronModel(brownian()), 4, **seed)[0].weight,
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws_follow_torchs_generator_unless_they_have_a_seed(name):
    def after(torch_seed, **own):
        torch.manual_seed(torch_seed)
        return torch.stack([DRAWS[name](**own), DRAWS[name](**own)])

    assert after(1).equal(after(1)) and not after(1).equal(after(2))
    assert not torch.equal(*after(1))
    assert after(1, seed=3).equal(after(2, seed=3))


def test_draws_are_independent_of_each_other_and_of_the_callers():
    total = brownian().sample() + brownian().sample() + torch.randn(4096, 1)
    assert total.var().item() == pytest.approx(3, rel=0.07)


def geometric(b, noises):
    """The mean of W_1 is 1."""
    return nl.LinearSDE([[-(b**2) / 2]], torch.full((noises, 1, 1), b / noises**0.5), [1.0])


HEAVY = {
    "one noise": lambda: nl.NeuronModel(geometric(8, 1), torch.relu),
    "sixteen noises": lambda: nl.NeuronModel(geometric(8, 16), torch.relu),
    "a hundred noises": lambda: nl.NeuronModel(geometric(7, 100), torch.relu),
    "behind a wave": lambda: nl.NeuronModel(
        brownian(16), lambda r: r.cos() + torch.exp(2 * r - 32)
    ),
    "in the potential": lambda: nl.NeuronModel(
        brownian(8), torch.ones_like, lambda w, t: (4 * w.sum(dim=1) - 64 / 3).clamp(min=0)
    ),
}


@pytest.mark.parametrize("name", HEAVY)
@pytest.mark.parametrize("way", ["forward", "estimate"])
def test_a_mean_that_lies_in_the_tails_is_refused(name, way):
    model = HEAVY[name]()
    with pytest.raises(nl.SolverError, match="heavy tails|degenerated"):
        # Resampling chases a potential's tails for as long as its budget lasts.
        short = {"budget": 2**18} if way == "estimate" and model.h else {}
        getattr(model, way)(torch.ones(model.inputs), **short)


@pytest.mark.parametrize("noises", [1, 16])
def test_moderate_tails_get_more_paths(noises):
    model = nl.NeuronModel(geometric(1.8, noises), torch.relu)
    assert model(1).item() == pytest.approx(1, abs=0.06)


def test_a_dead_neuron_is_no_rare_event():
    weights = nl.SDE(torch.zeros_like, lambda w: 0.1 + 0 * w[..., None], [-1.0])
    model = nl.NeuronModel(weights, torch.relu)
    assert model(1).item() == 0 == model.estimate(1).value.item()


@pytest.mark.parametrize("paths", [None, 4096])
def test_an_average_of_which_almost_no_path_counts_is_refused(paths):
    model = nl.NeuronModel(nl.LinearSDE(0 * L[0], L[:2], POLE), h=lambda w, t: -40 * w[:, 2])
    with pytest.raises(nl.SolverError, match="estimate"):
        model(POLE, paths)


def test_an_average_of_which_few_paths_count_takes_more():
    model = nl.NeuronModel(nl.LinearSDE(0 * L[0], L[:2], POLE), h=lambda w, t: -6 * w[:, 2])
    assert model(POLE).item() == pytest.approx(model.exact(POLE, 1e-4).item(), rel=0.05)


@pytest.mark.parametrize(("height", "edge"), [(20, 0.995), (0.01, 0.995), (20, 0.99999)])
def test_exact_does_not_pass_over_a_small_region(height, edge):
    model = nl.NeuronModel(nl.LinearSDE(0 * L[0], 0.3 * L[:2], POLE), h=cap(height, edge))
    with pytest.raises(nl.SolverError, match="narrow.*estimate"):
        model.exact(POLE)


@pytest.mark.parametrize("n", [1, 2])
def test_exact_does_not_pass_over_a_narrow_window(n):
    weights = brownian() if n == 1 else nl.LinearSDE(0 * J[0], J, [1, 0])
    for sigma, h in [
        (torch.cos, lambda w, t: 5.0 * ((w[:, 0] - 0.4123).abs() < 0.002)),
        (lambda r: 1.0 * ((r - 0.4123).abs() < 0.002), None),
    ]:
        with pytest.raises(nl.SolverError, match="estimate"):
            nl.NeuronModel(weights, sigma, h).exact(torch.eye(n)[0])


def test_a_jump_where_the_weights_never_go_does_no_harm():
    model = nl.NeuronModel(brownian(), torch.cos, lambda w, t: -1.0 * (w[:, 0] > 9))
    assert model.exact(1).item() == pytest.approx(math.exp(-0.5), abs=1e-10)


def test_a_density_is_not_negative():
    model = nl.NeuronModel(nl.LinearSDE(0 * L[0], 0.3 * L, POLE))
    assert 0 <= model.density([0, 0, -1.0]).item() < 1e-8


def test_a_pulse_of_a_thousandth_of_the_time():
    def h(w, t):
        return 1000.0 * ((t > 0.503) & (t < 0.504)).expand(len(w))

    model = nl.NeuronModel(nl.LinearSDE(0 * J[0], J, [1, 0]), nn.Identity(), h)
    assert model.estimate([1, 0], 0.01).value.item() == pytest.approx(math.exp(0.5), abs=0.01)
    with pytest.raises(nl.SolverError, match="quickly in time"):
        model.exact([1, 0])


def test_a_rare_event_among_many_noises():
    estimate = nl.NeuronModel(brownian(16), lambda r: r > 3.7).estimate([0.25] * 16, tol=2e-4)
    assert abs(estimate.value - stats.norm.sf(3.7)) <= 1.5 * estimate.error


@pytest.mark.parametrize("h", [None, lambda w, t: t * w[:, 0]])
@pytest.mark.parametrize("general", [False, True])
def test_torch_func_gives_what_autograd_does(h, general):
    weights = nl.LinearSDE(J[0], J.triu(), [1, 1])
    weights = nl.SDE(weights.drift, weights.diffusion, [1, 1]) if general else weights
    model, x = nl.NeuronModel(weights, h=h), torch.tensor([[0.3, -0.5], [0.2, 0.1]])
    expected = torch.autograd.functional.jacobian(lambda x: model(x, 64, 16).sum(), x)
    by_point = torch.func.grad(lambda point: model(point, 64, 16)[0])
    torch.testing.assert_close(torch.vmap(by_point)(x), expected)
    by_default = torch.autograd.functional.jacobian(model, x[0])
    torch.testing.assert_close(torch.func.jacfwd(model)(x[0]), by_default)
    for call in (lambda x: model.estimate(x).value, model.sample):
        with pytest.raises(ValueError, match="torch.func"):
            torch.vmap(call)(x)


def test_a_batch_of_parameters_is_refused_with_what_to_do():
    def f(theta):
        return nl.NeuronModel(nl.LieSDE(nl.so(3), theta, [0, 0, 1]))(torch.eye(3), 64, 8)

    with pytest.raises(ValueError, match="^This call .* loop over sets of parameters"):
        torch.vmap(f)(torch.full((2, 3, 3), 0.3))


@pytest.mark.parametrize("name", ["A", "B", "w0", "v"])
def test_a_tensor_that_an_optimizer_holds_is_followed_through_double(name):
    given = {"A": J[0], "B": J, "w0": torch.eye(2), "v": torch.ones(2)}
    given = {key: t.float().requires_grad_(key == name) for key, t in given.items()}
    optimizer = torch.optim.SGD([given[name]], lr=0.1)

    def build(A, B, w0, v):
        return nl.FixedReadoutModel(nl.LinearSDE(A, B, w0), v).double()

    model = build(**given)
    (before := model([1, 0])).backward()
    optimizer.step()
    again = build(**{key: t.detach() for key, t in given.items()})
    torch.testing.assert_close(model([1, 0]), again([1, 0]))
    assert model([1, 0]) < before


def test_a_tensor_that_cannot_follow_its_parameters_says_so():
    B = nn.Parameter(J[0].clone())
    weights = nl.LinearSDE(J[0], [B], [1, 0])
    weights.mean()
    B.data *= 2
    with pytest.raises(ValueError, match="B was computed from parameters that have changed"):
        weights.mean()


def test_the_callers_numbers_are_neither_rounded_nor_shared():
    torch.set_default_dtype(torch.float32)
    v, basis = torch.tensor([0.1, 0.2], dtype=torch.float64), J.clone()
    model = nl.CascadeModel(nl.LinearSDE(J[0].float(), J.float(), torch.eye(2)), v).double()
    assert model.v.equal(v)
    assert nl.LinearSDE(J[0], J, [v[0], 0.3]).w0.tolist() == [0.1, 0.3]
    cascade = nl.CascadeSimulator(basis, torch.neg)
    before = cascade.b(0.5)
    basis.mul_(3)
    assert cascade.b(0.5).equal(before)


def test_hours_of_work_are_refused_at_once():
    with pytest.raises(ValueError, match="MAX_WORK"):
        nl.LinearSDE(J[0], J, [1, 0]).sample(10**6, steps=10**6)


@pytest.mark.parametrize("gradient", [False, True])
def test_blocks_of_paths_change_nothing(monkeypatch, gradient):
    model = nl.NeuronModel(nl.LieSDE(J, [[1.0], [0.5]], [1, 0]), h=lambda w, t: w[:, 0])

    def results():
        with torch.set_grad_enabled(gradient):
            found = [model([1, 0], 16, 8), model.sample([1, 0], 7, 8, 0)]
            found.append(model.weights.sample_paths(7, 8, 0))
        if gradient:
            found += torch.autograd.grad(sum(t.sum() for t in found), model.weights.theta)
        return found

    whole = results()
    monkeypatch.setattr("nsde_lib.solvers.blocks.BLOCK", 50)
    torch.testing.assert_close(results(), whole)


@pytest.mark.parametrize("rate", [40, 100])
@pytest.mark.parametrize("sigma", [torch.tanh, torch.cos])
def test_a_bounded_activation_does_not_hide_unstable_steps(rate, sigma):
    weights = nl.SDE(lambda w: -rate * (w + 0.5), lambda w: 0.8 + 0 * w[..., None], [1.0])
    model = nl.NeuronModel(weights, sigma)
    estimate = model.estimate(1.3, tol=0.01)
    assert abs(estimate.value - model.exact(1.3, 1e-4)) <= estimate.error


def test_default_steps_are_shortened_when_a_rare_path_leaves_the_domain():
    # Cox, Ingersoll and Ross's process, started at its mean.
    weights = nl.SDE(lambda w: 2 * (0.04 - w) - 0.01, lambda w: 0.2 * w.sqrt()[..., None], [0.04])
    model = nl.NeuronModel(weights, nn.Identity())
    for mean in weights.sample(seed=0).mean(), model.sample(1, seed=0).mean(), model(1, 4096):
        assert mean.item() == pytest.approx(0.04, abs=1e-3)


def test_the_process_in_the_map_of_the_library():
    page = (Path(__file__).parents[2] / "docs/library.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("## Adding a weight process")[1].split("```")[1].removeprefix("python"), names)
    model = names["model"]
    assert model.estimate(1, 3e-3).value.item() == pytest.approx((1 - math.exp(-2)) / 2, abs=3e-3)
    model(1).backward()
    assert model.weights.rate.grad.item() == pytest.approx(1.5 * math.exp(-2) - 0.5, abs=0.02)
    model.weights.diffusion = torch.ones_like
    with pytest.raises(ValueError, match="diffusion returned shape"):
        model(1)


JUMPS = {
    # Lévy's arcsine law, and the reflection principle.
    "a step": (lambda w, t: 2.0 * (w[:, 0] > 0), math.e * special.i0(1), 0.1),
    "a wall": (lambda w, t: -1e6 * (w[:, 0] > 0.5), math.erf(0.5 / 2**0.5), 0.1),
}


@pytest.mark.parametrize("name", JUMPS)
def test_the_bound_holds_where_the_potential_jumps_in_the_state(name):
    h, truth, tol = JUMPS[name]
    weights = nl.LinearSDE(0 * J[0], -J.triu(), [0, 1])  # its first entry is V
    for seed in range(5):
        estimate = nl.NeuronModel(weights, torch.ones_like, h).estimate([1, 0], tol, seed)
        assert abs(estimate.value - truth) <= estimate.error


def test_more_noises_than_sobol_has_coordinates():
    n = 3000
    weights = nl.SDE(torch.zeros_like, torch.ones_like, torch.zeros(n), "diagonal")
    value = nl.NeuronModel(weights, torch.cos)(torch.ones(n) / n**0.5, paths=128)
    assert value.item() == pytest.approx(math.exp(-0.5), abs=0.12)  # three standard errors
    V = nl.brownian_increments(32, 2, 22_000, seed=0, sobol=True).sum(dim=1)[:, -500:]
    assert V.var(dim=0).mean().item() == pytest.approx(1, abs=0.05)


def on_the_line(drift, noise, start):
    return nl.NeuronModel(nl.SDE(drift, noise, [start], "diagonal"), nn.Identity())


def clocked(g):
    def drift(w):
        return torch.stack([g(w[:, 1]), 1 + 0 * w[:, 1]], dim=1)

    weights = nl.SDE(drift, lambda w: 0 * w + torch.tensor([0.3, 0]), [0.0, 0], "diagonal")
    return nl.NeuronModel(weights, nn.Identity())


# In each, the grids of 8 and 16 steps agree on a wrong value. The right one is 0.
AGREEING = {
    "a stall": lambda: on_the_line(lambda w: -5 * (30 * w).tanh(), lambda w: 0.01 + 0 * w, 0.2),
    "an alias": lambda: clocked(lambda t: torch.cos(32 * math.pi * t)),
}


@pytest.mark.parametrize("name", AGREEING)
def test_two_grids_that_agree_are_not_taken_at_their_word(name):
    model = AGREEING[name]()
    x = torch.eye(model.inputs)[0]
    assert model(x, 64).item() == pytest.approx(0, abs=0.01)
    estimate = model.estimate(x, tol=0.02)
    assert estimate.value.abs() <= estimate.error


def test_steps_that_never_follow_the_field_are_refused():
    with pytest.raises(nl.SolverError, match="steps"):
        on_the_line(lambda w: -w.sign(), lambda w: 0.01 + 0 * w, 0.53).estimate(1)


def test_a_cascade_does_not_stall():
    model = nl.CascadeModel(nl.LinearSDE([[0]], [[[0.1]]], [[-100]]), [1])
    assert model(0.05, 64).abs() < 1e-3 > model.estimate(0.05).value.abs()


def test_the_derivative_across_a_jump_of_the_potential_is_refused():
    weights = nl.LieSDE(J, [[0.0], [0.5]], [1, 0])
    value = nl.NeuronModel(weights, h=lambda w, t: 2.0 * (w[:, 1] > 0))([1, 0])
    with pytest.raises(NotImplementedError, match="h jumps"):
        value.backward()


def test_default_steps_serve_the_derivative_where_the_value_needs_none():
    weights = nl.LieSDE(L, [[0, 0, 0], [10.0, 0, 0]], [1, 0, 0])
    (expected,) = torch.autograd.grad(weights.mean()[1], weights.theta)
    (found,) = torch.autograd.grad(nl.NeuronModel(weights, nn.Identity())([0, 1, 0]), weights.theta)
    assert found[0, 2].item() == pytest.approx(expected[0, 2].item(), abs=0.01)


@pytest.mark.parametrize("width", [0.01, 9])
def test_a_wall_is_too_fine_for_default_steps(width):
    model = nl.NeuronModel(
        brownian(), torch.ones_like, lambda w, t: -1e6 * ((w > 0.5) & (w < 0.5 + width))[:, 0]
    )
    with pytest.raises(nl.SolverError, match="estimate"):
        model(1)


def test_the_units_of_the_output_change_nothing():
    growth = nl.LinearSDE(0 * J[0], 0 * J, 5 * torch.eye(2))
    value = nl.CascadeModel(growth, [1e-6, 0], nn.Identity())([1, 0])
    assert value.item() == pytest.approx(1e-6 * math.exp(5), rel=0.01)
    with pytest.raises(nl.SolverError, match="heavy tails"):
        nl.NeuronModel(geometric(5, 1), lambda r: 1e-8 * r)(1)


def lamperti(diffusion, sigma):
    """E sigma(W_1) from 0 with no drift: W_1 = F⁻¹(V_1), where F′ = 1 / diffusion."""
    w = torch.linspace(-20, 20, 80_001)
    F = torch.cumulative_trapezoid(1 / diffusion(w), w)
    density = (-((F - F[39_999]) ** 2) / 2).exp() / diffusion(w[1:])
    return ((sigma(w[1:]) * density).sum() / density.sum()).item()


def test_a_periodic_diffusion_is_followed():
    def diffusion(w):
        return 1 + 0.8 * torch.sin(10 * w)

    model = nl.NeuronModel(nl.SDE(torch.zeros_like, diffusion, [0.0], "diagonal"), torch.square)
    assert model(1).item() == pytest.approx(lamperti(diffusion, torch.square), rel=0.06)


@pytest.mark.parametrize(("rise", "slope"), [(0.5, 10), (2, 3)])
def test_a_steep_diffusion_is_followed(rise, slope):
    def diffusion(w):
        return 1 + rise * (1 + torch.tanh(slope * w))

    model = nl.NeuronModel(nl.SDE(torch.zeros_like, diffusion, [0.0], "diagonal"), nn.Identity())
    size = lamperti(diffusion, torch.abs)
    assert model(1, 8192).item() == pytest.approx(
        lamperti(diffusion, torch.clone), abs=0.015 * size
    )


def test_a_diffusion_that_jumps_along_its_noise_is_refused(monkeypatch):
    monkeypatch.setattr("nsde_lib.solvers.steps.LONGEST_TRIAL", 128)
    with pytest.raises(nl.SolverError, match="smooth its fields"):
        nl.SDE(torch.zeros_like, lambda w: 1 + 4.0 * (w > 0), [0.0], "diagonal").sample()


def test_a_diffusion_that_jumps_across_its_noise_is_solved():
    def diffusion(w):  # the second entry is a Brownian motion too
        return torch.stack([torch.ones_like(w[:, 0]), w[:, 0].sign()], dim=1)

    W = nl.SDE(torch.zeros_like, diffusion, [0.0, 0.0], "diagonal").sample(8192, seed=0)
    assert W[:, 1].std().item() == pytest.approx(1, abs=0.04)

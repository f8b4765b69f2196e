import math

import numpy as np
import pytest
import torch
from torch import cos, exp, sin, tan

import nsde_lib as nl

E, H, F = torch.tensor([[[0, 1], [0, 0]], [[1, 0], [0, -1]], [[0, 0], [1, 0]]]).double()
O = torch.zeros_like(E)

# Each entry: the matrices, the offsets, and b_1, ..., b_d in closed form.
ALGEBRAS = {
    "abelian": ([E @ F, F @ E], None, lambda a, b: [(1, 0), (0, 1)]),
    "aff(1)": ([[[1]], [[0]]], [[0], [1]], lambda a, b: [(1, 0), (0, exp(-a))]),
    "Heisenberg": (
        [O, F, O],
        [[1, 0], [0, 0], [0, 1]],
        lambda a, b, c: [(1, 0, 0), (0, 1, a), (0, 0, 1)],
    ),
    "so(3)": (
        nl.so(3).double(),
        None,
        lambda a, b, c: [
            (1, 0, 0),
            (sin(a) * tan(b), cos(a), -sin(a) / cos(b)),
            (-cos(a) * tan(b), sin(a), cos(a) / cos(b)),
        ],
    ),
    "sl(2)": (
        [E, H, F],
        None,
        lambda a, b, c: [(1, 0, 0), (2 * a, 1, 0), (-(a**2), -a, exp(2 * b))],
    ),
    "sl(2), rotation first": (
        [F - E, H, E],
        None,
        lambda a, b, c: [
            (1, 0, 0),
            (-sin(2 * a), cos(2 * a), -2 * exp(-2 * b) * sin(2 * a)),
            (-(sin(a) ** 2), sin(a) * cos(a), exp(-2 * b) * cos(2 * a)),
        ],
    ),
}


def drift(x):
    return -x + torch.tanh(x.flip(-1)) + 0.2


def cascade(name, f=drift):
    return nl.CascadeSimulator(ALGEBRAS[name][0], f, ALGEBRAS[name][1])


def noise_fields(name, x):
    """Every basis field at every point, (batch, n, d)."""
    basis, offsets, _ = ALGEBRAS[name]
    linear = torch.stack([x @ torch.as_tensor(G).double().T for G in basis], dim=-1)
    return linear if offsets is None else linear + torch.tensor(offsets).T


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def heun(name, beta, x, increments):
    """Equation (18) solved directly."""
    dt = 1 / increments.shape[1]
    states = [x.expand(len(increments), -1)]
    for du in (increments @ beta).unbind(1):
        x = states[-1]
        first = drift(x) * dt + (noise_fields(name, x) @ du[..., None])[..., 0]
        second = drift(x + first) * dt + (noise_fields(name, x + first) @ du[..., None])[..., 0]
        states.append(x + (first + second) / 2)
    return torch.stack(states, dim=1)


@pytest.mark.parametrize("name", ALGEBRAS)
def test_b_matches_its_closed_form(name):
    simulator = cascade(name)
    w = 1.5 * noise(10, simulator.d)
    expected = torch.tensor([ALGEBRAS[name][2](*point) for point in w], dtype=w.dtype).mT
    torch.testing.assert_close(simulator.b(w), expected, rtol=1e-10, atol=1e-10)


def test_phi_and_h_match_their_closed_forms():
    w, z = noise(6, 5).split([3, 2], dim=1)
    (a, b, c), (z1, z2) = w.T, z.T

    x = torch.stack([z1 + a, z2 + c + b * z1], dim=1)
    f1, f2 = drift(x).T
    torch.testing.assert_close(cascade("Heisenberg").phi(w, z), x)
    torch.testing.assert_close(cascade("Heisenberg").h(z, w), torch.stack([f1, f2 - b * f1], 1))

    x2 = exp(-b) * (c * z1 + z2)
    x = torch.stack([exp(b) * z1 + a * x2, x2], dim=1)
    torch.testing.assert_close(cascade("sl(2)").phi(w, z), x)

    x = exp(a) * (z1 + b)
    torch.testing.assert_close(cascade("aff(1)").phi(w[:, :2], z1), x[:, None])
    torch.testing.assert_close(
        cascade("aff(1)").h(z1, w[:, :2]), exp(-a)[:, None] * drift(x[:, None])
    )


def test_the_defining_equations_hold_for_a_random_basis_of_all_affine_fields():
    basis, offsets, rest = noise(6, 2, 4).split([2, 1, 1], dim=2)
    offsets, w, z = offsets[..., 0], 0.2 * rest[:, 0, 0], rest[:2, 1, 0]
    simulator = nl.CascadeSimulator(basis, drift, offsets)
    by_w, by_z = torch.autograd.functional.jacobian(lambda *a: simulator.phi(*a)[0], (w, z))
    x = simulator.phi(w, z)[0]
    torch.testing.assert_close(by_w @ simulator.b(w)[0], (basis @ x + offsets).T)
    torch.testing.assert_close(by_z @ simulator.h(z, w)[0], drift(x))


@pytest.mark.parametrize("name", ALGEBRAS)
def test_the_gap_to_the_direct_solution_is_of_first_order(name):
    simulator = cascade(name)
    beta = torch.tensor([[0.3, -0.2, 0.1], [0.1, 0.25, -0.2]])[:, : simulator.d]
    x = torch.tensor([0.8, -0.5, 0.3])[: simulator.n]
    fine = noise(20, 64, 2) / 8
    gaps = []
    for increments in (fine.unflatten(1, (8, 8)).sum(2), fine):
        gap = simulator.solve(beta, x, increments).X - heun(name, beta, x, increments)
        gaps.append(gap.abs().amax(dim=(1, 2)).mean())
    assert gaps[1] < 1e-3
    assert math.log(gaps[0] / gaps[1], 8) > 0.85


def first_passage(V, level):
    """When the polygon through each row of V, which starts at 0, first has size `level`."""
    beyond = V.abs() > level
    k = beyond.double().argmax(dim=1, keepdim=True).clamp(min=1)
    before, after = V.gather(1, k - 1), V.gather(1, k)
    time = (k - 1 + (level * after.sign() - before) / (after - before))[:, 0]
    return time.where(beyond.any(dim=1), torch.inf) / (V.shape[1] - 1)


@pytest.mark.parametrize(("name", "beta"), [("sl(2)", [-1, 0, 1]), ("so(3)", [0, 1, 0])])
def test_paths_stop_when_the_noise_reaches_a_right_angle(name, beta):
    simulator = cascade(name, torch.zeros_like)
    increments = noise(200, 16, 1) / 4
    V = torch.nn.functional.pad(increments[..., 0].cumsum(1), (1, 0))
    run = simulator.solve(beta, torch.eye(simulator.n)[0], increments)

    tau = first_passage(V, math.pi / 2)
    assert 20 < tau.isfinite().sum() < 60
    torch.testing.assert_close(run.tau, tau, rtol=0, atol=1e-3)

    V = V.where(torch.linspace(0, 1, 17) < tau[:, None], torch.nan)
    W = [-tan(V), -cos(V).log(), tan(V)] if name == "sl(2)" else [0 * V, V, 0 * V]
    X = [cos(V), sin(V)] if name == "sl(2)" else [cos(V), 0 * V, -sin(V)]
    torch.testing.assert_close(run.W, torch.stack(W, dim=-1), equal_nan=True)
    torch.testing.assert_close(run.X, torch.stack(X, dim=-1), equal_nan=True)
    assert run.Z.isnan().any(dim=-1).equal(V.isnan())


@pytest.mark.parametrize(("name", "beta"), [("sl(2)", [-1, 0, 1]), ("so(3)", [0, 1, 0])])
def test_one_long_step_cannot_jump_the_edge(name, beta):
    simulator = cascade(name)
    turns = torch.tensor([2.0, math.pi, -2 * math.pi, 50.0])
    run = simulator.solve(beta, torch.ones(simulator.n), turns[:, None, None])
    assert (run.tau * turns.abs()).tolist() == pytest.approx([math.pi / 2] * 4, abs=1e-3)


def test_with_the_rotation_first_no_path_stops():
    increments = noise(50, 8, 1)
    run = cascade("sl(2), rotation first", torch.neg).solve([1, 0, 0], [1, 0], increments)
    assert run.tau.isinf().all()
    torch.testing.assert_close(run.W[:, 1:, 0], increments[..., 0].cumsum(1))


def test_the_scale_of_the_basis_does_not_matter():
    scale = torch.tensor([1e-6, 1.0, 1e6])
    scaled = nl.CascadeSimulator(scale[:, None, None] * nl.so(3), drift)
    beta, increments = 0.5 * torch.eye(3), noise(5, 8, 3) / 3
    torch.testing.assert_close(
        scaled.solve(beta / scale, [1, 0, 0], increments).X,
        cascade("so(3)").solve(beta, [1, 0, 0], increments).X,
    )


def test_float32_agrees_with_float64():
    arguments = 0.5 * torch.eye(3), [1, 0, 0], noise(20, 16, 3) / 4
    single = nl.CascadeSimulator(nl.so(3).float(), drift).solve(*arguments)
    assert {t.dtype for t in single} == {torch.float32}
    torch.testing.assert_close(single.X, cascade("so(3)").solve(*arguments).X.float())


def test_a_drift_that_blows_up_is_an_error_and_not_a_stopping_time():
    with pytest.raises(nl.SolverError, match="blew up"):
        cascade("aff(1)", torch.square).solve([0.1, 0], [5], noise(2, 64, 1) / 8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nl.CascadeSimulator([E, F], drift), "not closed"),
        (lambda: nl.CascadeSimulator([E, 2 * E], drift), "dependent"),
        (lambda: nl.CascadeSimulator(E, drift), r"pass \[basis\]"),
        (lambda: nl.CascadeSimulator([E], drift, [1, 0, 0]), "offsets has shape"),
        (lambda: cascade("sl(2)").solve([1, 0], [1, 0], noise(2, 4, 1)), "beta has shape"),
        (lambda: cascade("abelian").solve([1, 0], [1, 0], noise(2, 4, 2)), "increments has"),
        (lambda: cascade("abelian").solve([1, 0], noise(3, 2), noise(2, 4, 1)), "x holds 3"),
        (lambda: cascade("abelian").solve([1e6, 0], [1, 0], noise(2, 4, 1)), "more steps"),
        (lambda: cascade("abelian", torch.sum).h([1, 0], [0, 0]), "drift returned"),
        (lambda: cascade("abelian").phi(noise(2, 2), noise(3, 2)), "w holds 2"),
        (lambda: cascade("sl(2)").b([0, 1000, 0]), "too large"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_maps_have_their_derivatives_and_solve_refuses_one():
    def maps(basis, w, z):
        simulator = nl.CascadeSimulator(basis[:, None, None] * nl.so(3), drift)
        return simulator.b(w), simulator.phi(w, z), simulator.h(z, w)

    w = torch.tensor([[0.0, 0.0, 0.0], [2.5, 0.3, -1.2]])
    inputs = [t.requires_grad_() for t in (1 + noise(3).abs(), w, noise(2, 3))]
    assert torch.autograd.gradcheck(maps, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(maps, inputs, fast_mode=True)
    X = cascade("so(3)").solve([1, 0, 0], inputs[2], noise(2, 4, 1) / 2).X
    with pytest.raises(RuntimeError, match="no derivative"):
        (X.sum() + inputs[2].sum()).backward()


@pytest.mark.parametrize("x", [1.2, 5.0])
def test_steps_too_long_for_the_drift_at_the_start_draw_a_warning(x):
    with pytest.warns(RuntimeWarning, match="more steps"):
        cascade("aff(1)", lambda x: -8 * x.clamp(min=0) ** 2).solve(
            [0, 0], [x], torch.zeros(1, 8, 1)
        )


@pytest.mark.parametrize("beta", [1.0, 3.0, 10.0])
def test_steps_too_long_for_the_noise_draw_a_warning(recwarn, beta):
    simulator = nl.CascadeSimulator([F - E], lambda x: x * torch.tensor([1.0, -3.0]))
    problem = [beta], [1.0, 0.0], nl.brownian_increments(64, 16, seed=0)
    X, (direct, _) = simulator.solve(*problem).X, simulator.solve_directly(*problem)
    error = ((X - direct).abs().amax(dim=(1, 2)) / direct.abs().amax(dim=(1, 2))).mean()
    assert any("more steps" in str(w.message) for w in recwarn) == (error > 0.1) == (beta > 1)


@pytest.mark.parametrize(
    "wild",
    [np.s_[:0], np.s_[:], np.s_[-1], np.s_[:, 1::2]],
    ids=["none", "all", "last", "odd steps"],
)
def test_any_path_with_steps_too_long_for_the_noise_draws_a_warning(recwarn, wild):
    rates = torch.tensor([1.0, -3.0])
    dV = nl.brownian_increments(100, 16, seed=0).contiguous() / 2
    dV[wild] *= 20
    X = nl.CascadeSimulator([F - E], lambda x: x * rates).solve([1], [1, 0], dV).X
    exact = [X[:, 0, :, None]]
    for step in torch.matrix_exp(rates.diag() / 16 + dV[..., None] * (F - E)).unbind(1):
        exact.append(step @ exact[-1])
    exact = torch.stack(exact, dim=1)[..., 0]
    error = ((X - exact).abs().amax(dim=(1, 2)) / exact.abs().amax(dim=(1, 2))).max()
    warned = any("more steps" in str(w.message) for w in recwarn)
    assert warned == (error > 0.1) == (wild != slice(0))


@pytest.mark.filterwarnings("ignore:The state X changes faster")
def test_a_drift_that_chatters_is_solved():
    X = cascade("aff(1)", lambda x: -x.sign()).solve([0, 0], [0.51], torch.zeros(1, 32, 1)).X
    exact = (0.51 - torch.linspace(0, 1, 33)).clamp(min=0)
    torch.testing.assert_close(X[0, :, 0], exact, rtol=0, atol=1 / 32)


def test_a_drift_that_chatters_from_a_small_start_is_solved_with_a_warning():
    with pytest.warns(RuntimeWarning, match="more steps"):
        X = cascade("aff(1)", lambda x: -x.sign()).solve([0, 0], [1e-3], torch.zeros(1, 4, 1)).X
    assert X.abs().max() < 1 / 4


def test_the_longest_move_can_be_raised(monkeypatch):
    arguments = [0, 0, 1], [1, 0, 0], torch.full((1, 1, 1), 101.0)
    with pytest.raises(ValueError, match="LONGEST_MOVE"):
        cascade("so(3)", torch.zeros_like).solve(*arguments)
    monkeypatch.setattr("nsde_lib.lie.wei_norman.LONGEST_MOVE", 200)
    X = cascade("so(3)", torch.zeros_like).solve(*arguments).X
    assert X[0, -1].tolist() == pytest.approx([math.cos(101), math.sin(101), 0], abs=1e-9)

"""The loop, the compiled loop and the tree take the same steps, and have the same derivatives."""

import os
import subprocess
import sys
from collections import Counter

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import nsde_lib as nl
from nsde_lib import _fast
from nsde_lib._fast import arrays, tree
from nsde_lib.solvers import splitting


@pytest.fixture(params=["stepwise", "compiled", "tree", "blocks"])
def schedule(request, monkeypatch):
    """Take one schedule wherever it applies, on the CPU."""
    monkeypatch.setattr(_fast, "ENABLED", request.param != "stepwise")
    if request.param in ("tree", "blocks"):
        monkeypatch.setattr(tree, "pays", lambda *_: True)
    if request.param == "blocks":
        monkeypatch.setattr(tree, "_steps_in_block", lambda *_: 2)
    return request.param


def randn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def case(n, skew=True, m=2, steps=3, paths=2, columns=()):
    """A basis, and the inputs θ, w0 and increments."""
    basis = nl.so(n) if skew else randn(3, n, n) / n
    inputs = randn(m + 1, len(basis), seed=1), randn(n, *columns, seed=2), randn(paths, steps, m)
    return basis, [t.requires_grad_() for t in inputs]


def solver(basis, whole):
    def solve(theta, w0, increments):
        G = torch.tensordot(theta, basis.to(theta), dims=1)
        return splitting.split_solve(G[0], G[1:], w0, increments, basis=basis.to(G), whole=whole)

    return solve


def by_definition(basis, whole):
    def solve(theta, w0, increments):
        A, *B = torch.tensordot(theta, basis, dims=1)
        paths, steps, m = increments.shape
        half = torch.linalg.matrix_exp(A / (2 * steps))
        W = [w0.view(len(A), -1).expand(paths, -1, -1)]
        for step, dV in enumerate(increments.unbind(dim=1)):
            w = half @ W[-1]
            for i in reversed(range(m)) if step % 2 else range(m):
                w = torch.linalg.matrix_exp(dV[:, i, None, None] * B[i]) @ w
            W.append(half @ w)
        W = torch.stack(W, dim=1).view(paths, steps + 1, *w0.shape)
        return W if whole else W[:, -1]

    return solve


def with_gradients(solve, inputs):
    W = solve(*inputs)
    return W, *torch.autograd.grad(W, inputs, randn(*W.shape, seed=3).to(W))


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(("dtype", "tol"), [(torch.float64, 1e-10), (torch.float32, 2e-5)])
@pytest.mark.parametrize(
    "settings",
    [
        {"n": 2, "m": 1, "steps": 1, "columns": (2,)},
        {"n": 3, "m": 3, "steps": 7, "paths": 5, "columns": (4,)},
        {"n": 3, "steps": 2, "paths": 600},
        {"n": 4, "steps": 6},
        {"n": 3, "skew": False, "steps": 5, "columns": (2,)},
    ],
)
def test_values_and_gradients_meet_the_definition(schedule, settings, dtype, tol, whole):
    basis, inputs = case(**settings)
    expected = with_gradients(by_definition(basis, whole), inputs)
    actual = with_gradients(solver(basis, whole), [t.to(dtype) for t in inputs])
    for a, e in zip(actual, expected):
        assert a.dtype == dtype and a.shape == e.shape
        assert (a - e).abs().max() <= tol * e.abs().max()


@pytest.mark.parametrize(
    ("schedule", "n", "scale"),
    [
        *[("stepwise", n, scale) for n, scale in [(3, 1), (3, 0), (3, 1e-9), (4, 1)]],
        *[("compiled", n, scale) for n, scale in [(2, 1), (3, 1), (3, 0), (3, 1e-9)]],
        *[("tree", 3, 0), ("tree", 4, 1), ("blocks", 3, 1)],
    ],
    indirect=["schedule"],
)
def test_gradcheck_and_gradgradcheck(schedule, n, scale):
    basis, (theta, w0, increments) = case(n)
    inputs = (scale * theta).detach().requires_grad_(), w0, increments
    solve = solver(basis, whole=n == 3)
    assert gradcheck(solve, inputs, fast_mode=True, check_forward_ad=True)
    assert gradgradcheck(solve, inputs, fast_mode=True)


def test_third_derivatives_where_a_rotation_has_no_axis(schedule):
    basis, (_, w0, increments) = case(3)
    derivatives = []
    for solve in (solver(basis, False), by_definition(basis, False)):
        t = torch.zeros((), requires_grad=True)
        y = solve(t * randn(3, 3), w0, increments).sum()
        for _ in range(3):
            (y,) = torch.autograd.grad(y, t, create_graph=True)
        derivatives.append(y)
    torch.testing.assert_close(*derivatives)


@pytest.mark.parametrize("n", [3, 4])
@pytest.mark.parametrize("schedule", ["compiled", "tree"], indirect=True)
def test_transforms_see_every_direction_of_a_free_matrix(schedule, n):
    _, (_, w0, increments) = case(n)
    G = randn(3, n, n) - randn(3, n, n).mT
    units = torch.eye(n * n).view(-1, n, n)

    def f(G):
        return splitting.split_solve(G[0], G[1:], w0, increments, basis=None, whole=False)

    expected = torch.autograd.functional.jacobian(
        lambda G: by_definition(units, False)(G.flatten(1), w0, increments), G
    )
    torch.testing.assert_close(torch.func.jacrev(f)(G), expected)
    torch.testing.assert_close(torch.func.jacfwd(f)(G), expected)


def test_batched_gradients_pass_through_the_compiled_loop():
    basis, inputs = case(3)
    jacobians = [
        torch.autograd.functional.jacobian(solver(basis, True), tuple(inputs), vectorize=batched)
        for batched in (False, True)
    ]
    torch.testing.assert_close(*jacobians)


def test_second_derivatives_when_one_input_is_made_from_another():
    basis, (theta, _, increments) = case(3)

    def f(A):
        B = torch.tensordot(theta[1:], basis, dims=1)
        return splitting.split_solve(A, B, A[0], increments, basis=basis, whole=False).sum()

    A = basis[2].clone().requires_grad_()
    plain, again = (torch.autograd.grad(f(A), A, create_graph=c)[0] for c in (False, True))
    torch.testing.assert_close(plain - plain.T, again - again.T)


@pytest.mark.parametrize("n", [3, 6])
@pytest.mark.parametrize("schedule", ["compiled", "tree"], indirect=True)
def test_float32_stays_on_the_group(schedule, n):
    G = (randn(3, n, n) - randn(3, n, n).mT).float() / n
    W = nl.LinearSDE(G[0], G[1:], torch.eye(n).float()).sample(paths=2, steps=4096)
    assert (W.mT @ W - torch.eye(n)).abs().max() < 1e-4


def test_a_decaying_weight_keeps_its_digits(schedule):
    increments = nl.brownian_increments(4, 64, dtype=torch.float32)
    W1 = nl.LinearSDE([[-32.0]], [[[4.0]]], [1.0]).float().solve(increments, whole=False)
    torch.testing.assert_close(W1, (4 * increments.sum(dim=1) - 32).exp(), rtol=1e-4, atol=0)


def test_weights_that_are_not_finite_are_refused(schedule):
    basis, (theta, w0, increments) = case(3)
    for inputs in [(theta / 0, w0), (theta, w0 * torch.nan)]:
        with pytest.raises(nl.SolverError, match="NaN or infinity"):
            solver(basis, False)(*inputs, increments)
    with pytest.raises(nl.SolverError, match="blew up"):
        nl.LinearSDE([[900.0]], [[[0.0]]], [1.0]).solve(torch.zeros(1, 2048, 1))


def test_rotations_are_compiled_by_default_and_store_no_path():
    weights = nl.LieSDE(nl.so(3), randn(3, 3), [0, 0, 1])
    increments, saved = nl.brownian_increments(100, 50, 2), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.numel()), id):
        weights.solve(increments, whole=False)
    assert sum(saved) < increments.numel() + 100


def test_the_result_may_be_changed_in_place():
    basis, inputs = case(3)
    doubled = with_gradients(lambda *a: solver(basis, False)(*a).mul_(2), inputs)
    torch.testing.assert_close(
        doubled, [2 * t for t in with_gradients(solver(basis, False), inputs)]
    )


def test_threads_follow_torch(monkeypatch):
    basis, inputs = case(3, paths=11)
    alone, pools, Pool = (
        with_gradients(solver(basis, True), inputs),
        [],
        arrays.ThreadPoolExecutor,
    )
    monkeypatch.setattr(arrays, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(arrays, "ThreadPoolExecutor", lambda n: pools.append(n) or Pool(n))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    torch.testing.assert_close(with_gradients(solver(basis, True), inputs), alone)
    assert pools == [3, 3]


LATE_AND_OPTIONAL = """
import sys, torch, nsde_lib as nl
from nsde_lib import _fast
model, x = nl.NeuronModel(nl.LieSDE(nl.so(3), torch.eye(3), [0, 0, 1])), torch.eye(3)
model.estimate(x), model(x).sum().backward(), model.weights.sample_paths()
assert "numba" not in sys.modules
before = model.weights.sample(8, 8, seed=0)
sys.modules["numba"], _fast.PRICE = None, 0
assert model.weights.sample(8, 8, seed=0).equal(before)
"""


def test_numba_is_optional_and_first_calls_do_not_wait_for_it():
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", LATE_AND_OPTIONAL], check=True, env=env)


def test_a_loop_is_taken_once_it_has_earned_its_price(monkeypatch):
    monkeypatch.setattr(_fast, "_saved", Counter())
    monkeypatch.setattr(_fast, "PRICE", 0.02)
    weights, dV = nl.LieSDE(nl.so(3), randn(3, 3) / 2, [0, 0, 1]), nl.brownian_increments(64, 16, 2)
    compiled = ["Compiled" in weights.solve(dV).grad_fn.name() for _ in range(30)]
    assert compiled == sorted(compiled) and not compiled[0] and compiled[-1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("h", [None, lambda w, t: t * w[:, 0]])
def test_the_library_gives_the_same_with_the_seam_off(monkeypatch, dtype, h):
    def results():
        model = nl.NeuronModel(nl.LieSDE(nl.so(3), randn(3, 3) / 2, [0, 0, 1]), h=h).to(dtype)
        x = randn(5, 3).to(dtype)
        f = model(x)
        torch.manual_seed(0)
        drawn = model.weights.sample(2**14, 8)
        gradient = torch.autograd.grad(f.square().sum(), model.weights.theta)
        return f, *gradient, drawn, model.sample(x, 8), model.estimate(x, 1e-2).value

    fast = results()
    monkeypatch.setattr(_fast, "ENABLED", False)
    torch.testing.assert_close(fast, results(), rtol=0, atol=200 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("seed", [0, 7, 2**40 + 1])
@pytest.mark.parametrize("paths", [2**15, 2**15 + 2, 2**15 + 1])
def test_many_normals_are_torchs_own_to_rounding(seed, paths):
    source = torch.Generator().manual_seed(seed)
    expected = torch.randn(4, 2, paths, generator=source, dtype=torch.float32) / 2
    actual = nl.brownian_increments(paths, 4, 2, seed, dtype=torch.float32)
    torch.testing.assert_close(actual, expected.permute(2, 0, 1), atol=2e-6, rtol=0)

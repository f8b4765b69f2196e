import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import nsde_lib as nl
from nsde_lib._fast.neurons import tanh_sums


def randn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_fraction_is_tanh_to_rounding(dtype):
    r = torch.cat([torch.linspace(-25, 25, 20_001), torch.logspace(-30, 30, 61)]).to(dtype)
    y = tanh_sums(r.new_ones(1, 1), None, r[:, None], 1)[0]
    torch.testing.assert_close(y, r.tanh(), rtol=6 * torch.finfo(dtype).eps, atol=0)
    assert tanh_sums(r.new_full((1, 1), torch.nan), None, r[:1, None], 1).isnan()


@pytest.mark.parametrize(("n", "paths", "copies"), [(1, 7, 1), (2, 12, 4), (3, 1400, 2)])
def test_sums_by_copy(n, paths, copies):
    W, Z, x = randn(paths, n), randn(paths, seed=1), randn(5, n, seed=2)
    expected = (Z[:, None] * (W @ x.T).tanh()).view(copies, -1, 5).sum(dim=1)
    torch.testing.assert_close(tanh_sums(W, Z, x, copies), expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(("n", "weighted"), [(2, True), (3, False)])
def test_gradcheck_and_gradgradcheck(n, weighted):
    inputs = randn(520, n).requires_grad_(), randn(520).requires_grad_() if weighted else None

    def f(W, Z):
        return tanh_sums(W, Z, randn(4, n, seed=1), 1)

    assert gradcheck(f, inputs, fast_mode=True, check_batched_grad=True)
    assert gradgradcheck(f, inputs, fast_mode=True)


@pytest.mark.parametrize(("n", "scale"), [(2, 0.5), (3, 0.5), (3, 0.0)])
def test_the_fused_model_has_the_derivatives_of_the_plain_one(n, scale):
    results, x = [], randn(4, n)
    for sigma in (torch.tanh, lambda r: r.tanh()):
        weights = nl.LieSDE(2 * nl.so(n), scale * randn(3, len(nl.so(n))) / 2, randn(n))
        y = nl.NeuronModel(weights, sigma)(x, 32, 8, seed=5)
        loss, theta = y.square().sum(), weights.theta
        (first,) = torch.autograd.grad(loss, theta, retain_graph=True)
        (again,) = torch.autograd.grad(loss, theta, create_graph=True)
        results.append([y, first, again, *torch.autograd.grad(again.square().sum(), theta)])
        assert ("Compiled" in y.grad_fn.name()) == (sigma is torch.tanh)
    torch.testing.assert_close(*results)


def test_the_fused_model_sees_a_changed_basis_and_bad_points():
    weights, x = nl.LieSDE(nl.so(3), randn(3, 3) / 2, [0, 0, 1]), randn(4, 3)
    model, plain = nl.NeuronModel(weights), nl.NeuronModel(weights, lambda r: r.tanh())
    model(x, 8, 8)
    weights.basis[0, 0, 0] = 0.3
    torch.testing.assert_close(model(x, 8, 8), plain(x, 8, 8))
    weights.basis[0, 0, 0] = 0
    with pytest.raises(ValueError, match="x contains NaN or infinity"):
        model(x / 0, 8, 8)


@pytest.mark.parametrize("in_x", [False, True])
def test_a_model_does_not_depend_on_which_readout_it_takes(in_x):
    results, x = [], randn(4, 3).requires_grad_(in_x)
    for sigma in (torch.tanh, lambda r: r.tanh()):
        weights = nl.LieSDE(nl.so(3), randn(3, 3) / 2, [0, 0, 1])
        y = nl.NeuronModel(weights, sigma, lambda w, t: t * w[:, 0])(x, 32, 8)
        results.append([y, *torch.autograd.grad(y.square().sum(), [weights.theta, x][: 1 + in_x])])
    torch.testing.assert_close(*results)

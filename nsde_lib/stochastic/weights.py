"""Weight processes: the Stratonovich SDEs (7a) and (14)-(16), on the time interval [0, 1].

``Weights`` solves any drift and diffusion by Heun's scheme, so a new process need give only those.
``SDE`` is the shortest example. ``LinearSDE`` also replaces the scheme, by splitting.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

from nsde_lib import checks
from nsde_lib._guards import callbacks
from nsde_lib._guards.derivatives import differentiated
from nsde_lib._guards.keeping import Keeper, widest
from nsde_lib._guards.precision import full_precision
from nsde_lib.solvers import moments, noise
from nsde_lib.solvers.blocks import in_blocks, joined
from nsde_lib.solvers.heun import heun_defect, heun_solve
from nsde_lib.solvers.splitting import split_solve
from nsde_lib.solvers.steps import (
    COARSE,
    FINE,
    Bias,
    by_cutting,
    by_halving,
    choose,
    now_and_then,
    retried,
    trial,
    trial_increments,
    weak_gap,
)

__all__ = ["SDE", "LieSDE", "LinearSDE"]

MOST_FIELDS = 2**25
"""Each path has a matrix of noise fields, so large weights go a few paths at a time."""


class Weights(Keeper, ABC):
    """Equation (7a), ``dW = drift(W) dt + diffusion(W) ∘ dV``, from ``w0``, with m ``noises``."""

    w0: Tensor
    weak_order = 1

    def __init__(self, w0: Any, noises: int, like: Tensor | None = None) -> None:
        super().__init__()
        start = torch.atleast_1d(checks.tensor(w0, "w0", like))
        if start.ndim > 2 or not start.numel():
            raise ValueError(f"w0 has shape {tuple(start.shape)}; expected (n,) or (n, k).")
        self._keep("w0", w0, start)
        self.noises = noises

    @property
    def start(self) -> Tensor:
        """``w0`` in the dtype, and on the device, in which the process is computed."""
        w0 = widest(*self._kept())
        return w0 if w0.ndim else w0[None]

    @abstractmethod
    def drift(self, w: Tensor) -> Tensor:
        """The Stratonovich drift at the states ``w``, ``(batch, *w0.shape)``."""

    @abstractmethod
    def diffusion(self, w: Tensor) -> Tensor:
        """The noise fields at the states ``w``, ``(batch, *w0.shape, m)``."""

    def integrate(self, dV: Tensor, whole: bool, w: Tensor | None = None, T: float = 1) -> Tensor:
        """The scheme, for increments ``(paths, steps, m)`` that span a time ``T``.

        Each path starts at ``w0``, or at its own row of ``w``. The result is the end points,
        ``(paths, *w0.shape)``, or if ``whole``, ``(paths, steps + 1, *w0.shape)`` with the start.

        :meta private:
        """
        w = self.start.expand(len(dV), *self.start.shape) if w is None else w
        return heun_solve(self.drift, self._kick, w, dV, T, whole=whole)

    def _kick(self, w: Tensor, dv: Tensor) -> Tensor:
        """``diffusion(w) dv``, for one step's increments ``(batch, m)``."""
        size = max(1, MOST_FIELDS // (self.w0.numel() * self.noises))
        if len(w) > size:
            return torch.cat([*map(self._kick, w.split(size), dv.split(size))])
        fields = callbacks.returned(self.diffusion(w), "diffusion", (*w.shape, self.noises))
        if self.noises <= 2:  # a batch of such small products is slow
            columns = dv.T.reshape(self.noises, -1, *[1] * (w.ndim - 1))
            first = fields[..., 0] * columns[0]
            return first if self.noises == 1 else first.addcmul(fields[..., 1], columns[1])
        return (fields.flatten(1, -2) @ dv[..., None]).view(w.shape)

    def bias(self, thorough: bool) -> Bias:
        # What the steps are chosen by. It may spare a costly trial, unless it is to be thorough.
        halving = by_halving(self._gap, self.start, self.noises, self.weak_order)
        defect = partial(self.defect, tolerance=FINE if thorough else COARSE)
        return Bias(measured=(halving, trial(defect)))

    def _gap(self, coarse: Tensor, fine: Tensor) -> float:
        """How much the paths' law changes from the ``coarse`` increments to the ``fine`` ones."""
        w0, steps = self.start, coarse.shape[1]
        floor, shape = 1e-3 * w0.abs().max(), (len(coarse), steps + 1, *w0.shape)
        rough = callbacks.returned(self.integrate(coarse, True), "integrate", shape)
        smooth = self.integrate(fine, True)[:, :: fine.shape[1] // steps]
        on_the_way = weak_gap((rough - w0).flatten(2), (smooth - w0).flatten(2), floor)
        at_the_end = weak_gap(rough[:, -1:].flatten(2), smooth[:, -1:].flatten(2), floor)
        return max(on_the_way, at_the_end)

    def defect(self, steps: int, tolerance: float = FINE) -> float:
        # What halving cannot see in Heun's steps. A scheme of a subclass's own is trusted.
        if type(self).integrate is not Weights.integrate:
            return 0.0
        dV = trial_increments(16, steps, self.noises, self.start)
        W = self.integrate(dV, whole=True)
        size, sharp = heun_defect(lambda k, w: self._kick(w, dV[:, k]) + self.drift(w) / steps, W)
        # A diffusion that is steep within a step leaves a bias which halving does not lessen.
        if sharp and by_cutting(self._gap, self.start, self.noises, steps) > tolerance:
            return math.inf
        return size

    @full_precision
    def solve(self, increments: Any, whole: bool = True) -> Tensor:
        """The paths ``(paths, steps + 1, *w0.shape)`` for increments ``(paths, steps, m)``.

        With ``whole=False``, only their end points, ``(paths, *w0.shape)``. It warns if the steps'
        bias passes 10%; in training, every 16th call looks.
        """
        dV = checks.tensor(increments, "increments", like=self.start)
        if dV.ndim != 3 or dV.shape[2] != self.noises or not dV.numel():
            raise ValueError(
                f"increments has shape {tuple(dV.shape)}; expected (paths, steps, {self.noises})."
            )
        steps = dV.shape[1]
        W = joined(self._solver(len(dV), steps, whole)(dV), len(dV))
        now_and_then(lambda: choose(steps, self.bias(thorough=False)), self, steps, W.requires_grad)
        return W

    @full_precision
    def sample(
        self, paths: int = 4096, steps: int | None = None, seed: int | None = None
    ) -> Tensor:
        """Independent draws of ``W_1``, ``(paths, *w0.shape)``, from torch's generator or a seed.

        By default ``steps`` is 8, doubled until the means and deviations are right to about 1%.
        Steps that you choose are taken, with a warning if that bias passes 10%.
        """
        return self._sample(paths, steps, seed, whole=False)

    @full_precision
    def sample_paths(
        self, paths: int = 16, steps: int | None = None, seed: int | None = None
    ) -> Tensor:
        """Whole paths, ``(paths, steps + 1, *w0.shape)``, of 256 steps or more by default.

        With the same arguments and a seed, they end where ``sample`` does.
        """
        return self._sample(paths, steps, seed, whole=True)

    def _sample(self, paths: int, steps: int | None, seed: int | None, whole: bool) -> Tensor:
        paths = checks.count(paths, "paths")

        def draw(steps: int) -> Tensor:
            solve = self._solver(paths, steps, whole)
            draws = noise.in_batches(paths, steps, self.noises, seed, self.start)
            return joined((W for dV in draws for W in solve(dV)), paths).contiguous()

        default = steps is None
        return retried(draw, choose(steps, self.bias(default), 256 if whole else 8), default)

    def _solver(self, paths: int, steps: int, whole: bool) -> Callable[[Tensor], Any]:
        size = self.w0.numel()
        checks.size(paths * (steps + 1 if whole else 1) * size, "The sampled weights")
        checks.work(paths * steps * max(size, self.noises))
        return partial(in_blocks, partial(self.integrate, whole=whole), per_path=steps * size)

    def _states(self, w: Any) -> Tensor:
        w0 = self.start
        w = checks.state(w, like=w0)
        if w.shape[1:] != w0.shape:
            raise ValueError(f"w has shape {tuple(w.shape)}; expected (batch, *{tuple(w0.shape)}).")
        return w


class SDE(Weights):
    """Equation (7a) with any fields, solved by Heun's scheme (weak order 1).

    A field that is an ``nn.Module`` trains, saves and moves with the process. For fields that
    depend on time, add a clock to the state: an entry with drift 1 and no noise. A field must
    be a function of each path's own state, so put dropout and batch norm in ``eval()`` mode.

    Args:
        drift: Stratonovich drift, ``(batch, n) -> (batch, n)``.
        diffusion: The ``m`` noise fields, ``(batch, n) -> (batch, n, m)``. A Stratonovich
            equation has a meaning only if they are continuous along the noise.
        w0: Starting point, ``(n,)``. For a matrix, read ``n, k`` for ``n`` throughout. Plain
            numbers take the dtype and device of the fields' parameters.
        noise: With ``"diagonal"``, ``diffusion`` returns ``(batch, n)``, and each entry scales a
            Brownian motion of its own. Steps then form no matrix of noise fields.

    Example:
        >>> brownian = nl.SDE(torch.zeros_like, lambda w: torch.ones_like(w)[..., None], [0.0])
        >>> brownian.sample(paths=100).shape
        torch.Size([100, 1])
        >>> neural = nl.SDE(torch.nn.Linear(2, 2), torch.ones_like, [0, 1], noise="diagonal")
        >>> neural.noises, len(list(neural.parameters()))
        (2, 2)
    """

    def __init__(
        self,
        drift: Callable[[Tensor], Tensor],
        diffusion: Callable[[Tensor], Tensor],
        w0: Any,
        noise: Literal["general", "diagonal"] = "general",
    ) -> None:
        if noise not in ("general", "diagonal"):
            raise ValueError(f"noise is {noise!r}; pass 'general' or 'diagonal'.")
        modules = [f for f in (drift, diffusion) if isinstance(f, nn.Module)]
        own = (p.data for f in modules for p in f.parameters())  # a lazy one has only its data
        typed = isinstance(w0, Tensor) and w0.is_floating_point()
        super().__init__(w0, noises=1, like=None if typed else next(own, None))
        self.a = callbacks.function(drift, "drift", "w")
        self.b = callbacks.function(diffusion, "diffusion", "w")
        self.noise = noise
        # A batch size unlike every other size exposes a field that mixes up its axes.
        w0 = self.start.detach()
        probe = w0.expand(min({2, 3, 5} - set(w0.shape)), *w0.shape)
        checks.tensor(self.drift(probe), "drift(w0)")
        fields = callbacks.call(self.b, "diffusion", None, probe)
        self.noises = _count_noises(tuple(fields.shape), tuple(probe.shape), noise)
        checks.tensor(fields, "diffusion(w0)")

    def drift(self, w: Tensor) -> Tensor:
        w = self._states(w)
        return callbacks.call(self.a, "drift", w.shape, w).to(w.dtype)

    def diffusion(self, w: Tensor) -> Tensor:
        w = self._states(w)
        if self.noise == "diagonal":
            return (
                self._kick(w, w.new_ones(1, self.noises)).flatten(1).diag_embed().view(*w.shape, -1)
            )
        return callbacks.call(self.b, "diffusion", (*w.shape, self.noises), w).to(w.dtype)

    def _kick(self, w: Tensor, dv: Tensor) -> Tensor:
        if self.noise == "general":
            return super()._kick(w, dv)
        scales = callbacks.call(self.b, "diffusion", w.shape, w).to(w.dtype)
        return scales * dv.contiguous().view(-1, *w.shape[1:])


def _count_noises(fields: tuple[int, ...], states: tuple[int, ...], noise: str) -> int:
    """How many Brownian motions a diffusion has, from the shapes that it returns and takes."""
    fits = "diagonal" if fields == states else "general" if fields[:-1] == states else None
    if fits == noise and 0 not in fields:
        return fields[-1] if noise == "general" else math.prod(states[1:])
    needs = {"diagonal": f"{states}", "general": f"{str(states)[:-1]}, m) for m ≥ 1 noises"}
    (other,) = set(needs) - {noise}
    advice = "That shape would fit" if fits == other else f"Or return {needs[other]}, and pass"
    raise ValueError(
        f"diffusion returned shape {fields}; with noise={noise!r}, expected {needs[noise]}. "
        f"{advice} noise={other!r}."
    )


class LinearSDE(Weights):
    """Equations (14)-(16), ``dW = A W dt + Σ B_i W ∘ dV^i``.

    The steps are products of exponentials of the generators, so they stay on the group to
    rounding, and have weak order 2. Gradients reach ``A``, ``B`` and ``w0``, and each that
    requires one trains. A tensor computed from parameters cannot follow them: once they have
    changed the process refuses to run, and must be built again.

    Args:
        A: Drift, ``(n, n)``.
        B: Noise generators, ``(m, n, n)``.
        w0: Starting point, ``(n,)`` or ``(n, k)``.

    Example:
        >>> L = nl.so(3)
        >>> W1 = nl.LinearSDE(L[2], L[:2], [0, 0, 1]).sample(paths=100)
        >>> torch.allclose(W1.norm(dim=1), torch.ones(100))
        True
    """

    weak_order = 2
    A: Tensor
    B: Tensor

    def __init__(self, A: Any, B: Any, w0: Any) -> None:
        drift, noises, start = checks.tensors(A=A, B=B, w0=w0)
        super().__init__(w0, len(torch.atleast_1d(noises)), like=start)
        n = len(self.start)
        if drift.shape != (n, n):
            raise ValueError(f"A has shape {tuple(drift.shape)}; expected ({n}, {n}) to match w0.")
        if noises.shape[1:] != (n, n) or len(noises) == 0:
            raise ValueError(
                f"B has shape {tuple(noises.shape)}; expected (m, {n}, {n}). "
                "For one noise, pass [B]; for none, one zero matrix."
            )
        self._keep("A", A, drift)
        self._keep("B", B, noises)

    def generators(self) -> tuple[Tensor, Tensor]:
        """The matrices ``A``, ``(n, n)``, and ``B``, ``(m, n, n)``."""
        w0 = self.start
        return self.A.to(w0), self.B.to(w0)

    def drift(self, w: Tensor) -> Tensor:
        return torch.einsum("ij,bj...->bi...", self.generators()[0], self._states(w))

    def diffusion(self, w: Tensor) -> Tensor:
        return torch.einsum("mij,bj...->bi...m", self.generators()[1], self._states(w))

    @full_precision
    def ito_drift(self) -> Tensor:
        """Drift matrix of the Itô form of the equation, ``A + ½ Σ B_i²``."""
        A, B = self.generators()
        return A + 0.5 * (B @ B).sum(dim=0)

    @full_precision
    def mean(self) -> Tensor:
        """``E[W_1]`` in closed form: the flow of the Itô drift, applied to ``w0``."""
        mean = torch.linalg.matrix_exp(self.ito_drift()) @ self.start
        return checks.tensor(mean, "The mean for these A and B")

    def integrate(self, dV: Tensor, whole: bool, w: Tensor | None = None, T: float = 1) -> Tensor:
        A, B = self.generators()
        if w is None:
            return split_solve(A, B, self.start, dV, basis=self._span(), whole=whole)
        # The equation is linear, so a path from w is the path from the identity, applied to w.
        eye = torch.eye(len(A), dtype=A.dtype, device=A.device)
        M = split_solve(T * A, B, eye, dV, basis=self._span(), whole=True)
        columns, rows = M[..., None].unbind(dim=3), w.reshape(len(w), 1, 1, len(A), -1).unbind(3)
        W = columns[0] * rows[0]
        for column, row in zip(columns[1:], rows[1:]):  # much quicker than many small products
            W.addcmul_(column, row)
        W = W if w.ndim == 3 else W[..., 0]
        return W if whole else W[:, -1]

    def bias(self, thorough: bool) -> Bias:
        A, B = self.generators()
        drifts = [A]
        if thorough and any(t.requires_grad for t in self._kept()):
            # A value can be exact where its derivative is not, so a nearby drift must do too.
            span = self._span()
            nudge = noise.scatter(A if span is None else span[:, 0, 0])
            nudge = nudge if span is None else torch.tensordot(nudge, span, 1)
            drifts.append(A + (nudge / nudge.norm()).nan_to_num(0).to(A))
        computed = tuple(
            partial(moments.splitting_bias, torch.cat([each[None], B]), self.start)
            for each in drifts
        )
        needs_trial = thorough and len(A) > moments.LARGEST_SQUARED
        return Bias(computed, super().bias(thorough).measured if needs_trial else ())

    def _span(self) -> Tensor | None:
        """A basis of the directions in which a derivative can move A and B; None for all."""
        return None


class LieSDE(LinearSDE):
    """Equation (14) with trainable coordinates θ in a basis ``G_j`` of a Lie algebra.

    Args:
        basis: The matrices ``G_j``, ``(d, n, n)``.
        theta: ``(m + 1, d)``. Row 0 gives ``A = Σ θ_0j G_j``, and row i gives ``B_i``.
            Plain numbers become a new parameter. Your own parameter, or a network's output, is
            used itself, and gets the gradient.
        w0: Starting point, ``(n,)`` or ``(n, k)``.

    Example:
        >>> weights = nl.LieSDE(nl.so(3), torch.zeros(3, 3), [0, 0, 1])
        >>> weights.sample(paths=8)[:, 0].mean().backward()
        >>> weights.theta.grad[0].round().abs().tolist()
        [0.0, 1.0, 0.0]
    """

    basis: Tensor
    theta: Tensor

    def __init__(self, basis: Any, theta: Any, w0: Any) -> None:
        G, coordinates, start = checks.tensors(basis=basis, theta=theta, w0=w0)
        Weights.__init__(self, w0, len(torch.atleast_1d(coordinates)) - 1, like=start)
        n = len(self.start)
        if G.shape[1:] != (n, n) or len(G) == 0:
            raise ValueError(f"basis has shape {tuple(G.shape)}; expected (d, {n}, {n}).")
        if coordinates.shape[1:] != (len(G),) or len(coordinates) < 2:
            raise ValueError(
                f"theta has shape {tuple(coordinates.shape)}; expected (m + 1, {len(G)}): "
                "a row for the drift, then one for each of m ≥ 1 noises."
            )
        self._keep("basis", basis, G)
        self._keep("theta", theta, coordinates, plain=nn.Parameter)

    def generators(self) -> tuple[Tensor, Tensor]:
        """The matrices of (14) at the present θ: ``A = Σ θ_0j G_j`` and ``B_i = Σ θ_ij G_j``."""
        w0 = self.start
        G = (self.theta.to(w0) @ self.basis.to(w0).flatten(1)).view(-1, len(w0), len(w0))
        return G[0], G[1:]

    @property
    def A(self) -> Tensor:  # type: ignore[override]
        """The drift at the present θ, ``(n, n)``."""
        return self.generators()[0]

    @property
    def B(self) -> Tensor:  # type: ignore[override]
        """The noise generators at the present θ, ``(m, n, n)``."""
        return self.generators()[1]

    def _span(self) -> Tensor | None:
        return None if differentiated(self.basis) else self.basis

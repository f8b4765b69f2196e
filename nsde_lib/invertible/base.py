"""What ODE-nets and i-ResNets share: p dimensions of data, and d of added zeros."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from nsde_lib import checks

Map = Callable[[Tensor], Tensor]


class InvertibleNet(nn.Module):
    """An invertible map of ℝ^q, with ``q = p + d``. Subclasses give ``forward`` and ``inverse``."""

    check: Callable[[Tensor], None] | None = None
    """Tests what a construction has assumed, at the points that the network is given."""

    def __init__(self, p: int, d: int = 0) -> None:
        super().__init__()
        self.p = checks.count(p, "p")
        self.d = checks.count(d, "d", least=0)
        self.q = self.p + self.d

    def pad(self, x: Any) -> Tensor:
        """``[x, 0]``: points ``(batch, p)`` with ``d`` zeros appended, ``(batch, q)``."""
        x = checks.points(x, "x", self.p, self._like())
        checks.size(len(x) * self.q, "The padded points")
        return nn.functional.pad(x, (0, self.d))

    def points(self, y: Any) -> Tensor:
        """``y`` as ``(batch, q)``, with the dtype and device of the weights if there are any.

        :meta private:
        """
        y = checks.tensor(y, "y", self._like())
        if self.d and y.ndim == 2 and y.shape[1] == self.p:
            raise ValueError(
                f"y has shape {tuple(y.shape)}; expected (points, {self.q}). "
                "To append the zeros, pass net.pad(x)."
            )
        y = checks.points(y, "y", self.q, look=False)
        if self.check is not None:
            self.check(y[:, : self.p])
        return y

    def inverse(self, y: Tensor) -> Tensor:
        """The points that the network maps to ``y``, ``(batch, q)``."""
        raise NotImplementedError

    def forward_and_log_det(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs at ``y``, and the logarithm of the Jacobian's determinant at each point."""
        raise NotImplementedError

    def _like(self) -> Tensor | None:
        held = chain(self.parameters(), self.buffers())
        return next((t for t in held if t.is_floating_point()), None)

    def extra_repr(self) -> str:
        return f"p={self.p}, d={self.d}"


def seeded_linear(
    n_in: int, n_out: int, generator: torch.Generator | None, bias: bool = True
) -> nn.Linear:
    """An ``nn.Linear`` on the CPU with the usual initial law, drawn from ``generator``."""
    checks.size(n_in * n_out, "A layer's weights")
    # Building on the meta device skips torch's own draw from the global generator.
    layer = nn.Linear(n_in, n_out, bias, device="meta")
    for name, blank in list(layer.named_parameters()):
        setattr(layer, name, seeded_weights(blank.shape, n_in, generator))
    return layer


def seeded_weights(
    shape: tuple[int, ...],
    n_in: int,
    generator: torch.Generator | None,
    draw: torch.dtype | None = None,
) -> nn.Parameter:
    """PyTorch's usual initial weights, uniform within ``±1/√n_in``, from ``generator``.

    If they are drawn in a fixed dtype, ``draw``, a seed gives the same ones under any default.
    """
    uniform = torch.rand(shape, generator=generator, dtype=draw, device="cpu")
    return nn.Parameter(((2 * uniform - 1) / n_in**0.5).to(torch.get_default_dtype()))

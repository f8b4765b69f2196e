"""Tell whether a derivative is being taken, so that a shortcut never drops one."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.autograd.graph import get_gradient_edge

_LEAF = torch.empty(0, device="cpu", requires_grad=True)


def differentiated(t: Tensor) -> bool:
    """Whether a derivative in ``t`` may be under way, in any mode."""
    return (t.requires_grad and torch.is_grad_enabled()) or wrapped(t)


def wrapped(t: Tensor) -> bool:
    """Whether ``t`` is more than its values: in forward mode, ``torch.func`` or a batch."""
    # Torch has no public test for its transforms, but it documents what they refuse.
    try:
        t.data_ptr()
    except RuntimeError:
        return True
    return forward_ad.unpack_dual(t).tangent is not None


def transformed(*tensors: Tensor) -> bool:
    """Whether one of them is ``wrapped``, or any transform of ``torch.func`` is under way."""
    try:
        _LEAF.retain_grad()  # which does nothing, unless ``torch.func`` refuses it
    except RuntimeError:
        return True
    return any(map(wrapped, tensors))


def no_derivative(value: Tensor, sources: Iterable[Tensor], message: str) -> Tensor:
    """``value``, whose derivative in any of ``sources`` raises ``message`` rather than be wrong."""
    for source in filter(differentiated, sources):
        value = value + _Refusal.apply(source, message).to(value)
    return value


class _Refusal(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(source: Tensor, message: str) -> Tensor:
        return source.new_zeros(())

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.message = inputs[1]

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> None:
        raise NotImplementedError(ctx.message)

    jvp = backward


def leaves(t: Tensor, known: Iterable[Tensor] = ()) -> set[Tensor]:
    """The leaves to which a gradient in ``t`` would flow without passing through ``known``."""
    if not t.requires_grad:
        return set()
    seen = {get_gradient_edge(k)[:2] for k in known}
    found: set[Tensor] = set()
    edges: list[Any] = [get_gradient_edge(t)[:2]]
    while edges:
        node, _ = edge = edges.pop()
        if node is not None and edge not in seen:
            seen.add(edge)
            edges += node.next_functions
            if hasattr(node, "variable"):
                found.add(node.variable)
    return found

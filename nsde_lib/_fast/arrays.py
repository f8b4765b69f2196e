"""Hand tensors to the compiled loops, which give values and first derivatives on the CPU.

For anything more, such as a second derivative, the work is done again by its definition.
"""

import importlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import compress, pairwise
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from nsde_lib._guards.derivatives import transformed, wrapped

WORK_PER_THREAD = 2**19
"""A thread that had fewer rotations or neurons to do would take longer to start."""

Pulled = tuple[Array, Callable[[Array, Sequence[bool]], Sequence[Array]]]
"""A value, and the map from its gradient to those of the inputs, given which are wanted."""


@cache
def compiled(name: str) -> Any:
    """A module of loops. Importing Numba takes half a second, so we do it late."""
    return importlib.import_module(f"nsde_lib._fast.{name}")


def plain(*tensors: Tensor) -> bool:
    """Whether these are arrays of one dtype on the CPU, and torch need not see what is done."""
    dtype = tensors[0].dtype
    for t in tensors:
        if not t.is_cpu or t.dtype is not dtype or t.layout is not torch.strided:
            return False
    fit = dtype in (torch.float32, torch.float64)
    return fit and not (transformed(*tensors) or torch.compiler.is_compiling())


def run(loop: Callable[..., Pulled], definition: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """``definition(*inputs)``, by a ``loop`` that takes them as arrays."""
    if torch.is_grad_enabled() and any(t.requires_grad for t in inputs):
        return _Compiled.apply((loop, definition), *inputs)
    return torch.from_numpy(loop(*map(array, inputs))[0])


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, ways: tuple[Any, Any], *inputs: Tensor) -> Tensor:
        loop, ctx.definition = ways
        value, ctx.back = loop(*map(array, inputs))
        ctx.save_for_backward(*inputs)
        return torch.from_numpy(value)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, wanted, again = ctx.saved_tensors, ctx.needs_input_grad[1:], torch.is_grad_enabled()
        if again or wrapped(gradient):  # this pass is itself differentiated, or batched
            with torch.enable_grad():
                # Views count each input once, even if one was computed from another.
                inputs = [t.view_as(t) for t in inputs]
                sources, value = [*compress(inputs, wanted)], ctx.definition(*inputs)
                found = iter(torch.autograd.grad(value, sources, gradient, create_graph=again))
        else:
            found = map(torch.from_numpy, compress(ctx.back(array(gradient), wanted), wanted))
        return None, *[next(found) if each else None for each in wanted]


def array(t: Tensor) -> Array:
    """The values of ``t``, in the one layout that the loops are compiled for."""
    return np.ascontiguousarray(t.detach().numpy())


def share(loop: Callable[..., Any], count: int, work: int, *arguments: Any) -> list[Any]:
    """Run ``loop`` over ``range(count)``, in one part for each of torch's threads."""
    threads = min(torch.get_num_threads(), work // WORK_PER_THREAD, count)
    if threads <= 1:
        return [loop((0, count), *arguments)]
    # Numba's own threads would be a second pool beside torch's, and would not survive a fork.
    edges = [count * i // threads for i in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda span: loop(span, *arguments), pairwise(edges)))

"""Keep a computation in the dtype of its tensors, whatever autocast is on around it."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import ParamSpec, TypeVar

import torch

from nsde_lib._guards.derivatives import transformed

P = ParamSpec("P")
T = TypeVar("T")


def full_precision(f: Callable[P, T]) -> Callable[P, T]:
    """``f`` with autocast off. Three digits cannot keep a path on its group, or sum many.

    It also names the cause where ``f`` meets a transform of ``torch.func`` that it cannot serve.
    """

    @wraps(f)
    def precise(*arguments: P.args, **options: P.kwargs) -> T:
        with ExitStack() as stack:
            for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                stack.enter_context(torch.autocast(kind, enabled=False))
            try:
                return f(*arguments, **options)
            except RuntimeError as error:
                if not (re.search("vmap|data pointer|functorch", str(error)) and transformed()):
                    raise
                raise ValueError(
                    "This call reads its values or draws random numbers, which this transform of "
                    "torch.func forbids. Pass a batch of points and a seed, loop over sets of "
                    "parameters, or use torch.autograd."
                ) from error

    return precise

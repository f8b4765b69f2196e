"""Turn what callers pass into clean tensors and numbers, or say what is wrong with it."""

import math
import numbers
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

MAX_ELEMENTS = 2**28
"""The largest array that one request may ask for: 2 GiB in float64. Callers may raise it."""

MAX_STEPS = 2**20
"""The most fixed steps that one solve may take. Callers may raise it."""

MAX_WORK = 2**35
"""The most numbers that one request may compute along its paths. Callers may raise it."""


def tensor(value: Any, name: str, like: Tensor | None = None, look: bool = True) -> Tensor:
    """``value`` as a finite floating tensor, with the dtype and device of ``like`` if given.

    Looking at values that are on a GPU means waiting for it. With ``look=False`` that is left to
    a later ``all_finite``.
    """
    if not isinstance(value, Tensor):
        value = _convert(value, name, like)
    if value.is_complex():
        raise TypeError(f"{name} is complex; pass real numbers.")
    if value.layout != torch.strided:
        raise TypeError(f"{name} is sparse; pass {name}.to_dense().")
    if like is not None:
        if like.element_size() < 4:
            raise TypeError(f"{name} was given to a model in {like.dtype}; call .float() on it.")
        value = value.to(like.dtype)
    elif not value.is_floating_point() or value.element_size() < 4:
        value = value.to(torch.get_default_dtype())
    if look and value.numel() and not all_finite(value):
        raise ValueError(f"{name} contains NaN or infinity; pass finite numbers.")
    return value if like is None else value.to(like.device)


def all_finite(first: Tensor, *others: Tensor) -> bool:
    """Whether no entry of these tensors is NaN or infinite, at one wait for their device."""
    total = sum((t.detach().sum() for t in others), first.detach().sum()).abs()
    # A sum is the quickest test, but it can overflow when no entry does.
    return math.isfinite(largest(total)) or not any(
        largest(t.isfinite().logical_not()) for t in (first, *others)
    )


def largest(values: Tensor) -> float:
    """The largest entry, or NaN if there is one. Under ``torch.vmap``, of the whole batch."""
    top = values.detach().max() if values.ndim else values.detach()
    try:
        return top.item()
    except RuntimeError:  # vmap refuses to give one number for a batch
        return as_array(top).max().item()


def as_array(values: Tensor) -> np.ndarray:
    """``values`` in NumPy, under any transform. Each ``torch.vmap`` adds a first axis."""
    found: list[np.ndarray] = []
    _Read.apply(values.detach(), found.append)
    return found[0]


class _Read(torch.autograd.Function):
    """A custom function is the one place where torch shows the plain tensor, batch and all."""

    @staticmethod
    def forward(values: Tensor, keep: Any) -> Tensor:
        keep(values.cpu().numpy())
        return values

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(info: Any, in_dims: Any, values: Tensor, keep: Any) -> tuple[Tensor, int]:
        return _Read.apply(values.movedim(in_dims[0], 0), keep), 0


def _convert(value: Any, name: str, like: Tensor | None) -> Tensor:
    try:
        if isinstance(value, list | tuple) and any(isinstance(v, Tensor) for v in value):
            # Stacking keeps the gradients that a trip through NumPy would lose.
            given = [v for v in (*value, like) if isinstance(v, Tensor)]
            wide = max(given, key=lambda t: t.element_size() * t.is_floating_point())
            dtype = wide.dtype if wide.is_floating_point() else None
            parts = (
                v if isinstance(v, Tensor) else _convert(v, name, wide).to(dtype) for v in value
            )
            return torch.stack([part.to(wide.device) for part in parts])
        # The copy accepts reversed views and read-only arrays, which torch does not.
        array = np.array(value)
        if array.dtype.kind in "Of" and array.dtype != np.float32:
            array = array.astype(np.float64)  # a table of mixed columns comes as objects
        if np.ma.is_masked(value):
            array = np.where(value.mask, np.nan, array)
        converted = torch.from_numpy(array)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(
            f"{name} is a {type(value).__name__} that is not a rectangular array of numbers; "
            "pass a tensor, a NumPy array or nested lists of equal length."
        ) from error
    if like is None and converted.is_floating_point() and not hasattr(value, "__array__"):
        return converted.to(torch.get_default_dtype())
    return converted


def tensors(**values: Any) -> list[Tensor]:
    """Several arguments in the widest dtype, and on the device, of the arrays among them."""
    arrays = [tensor(v, name, look=False) for name, v in values.items() if _is_float_array(v)]
    arrays = arrays or [tensor(v, name, look=False) for name, v in values.items()]
    dtype = reduce(torch.promote_types, (a.dtype for a in arrays))
    device = next((a.device for a in arrays if a.device.type != "cpu"), arrays[0].device)
    like = torch.empty(0, dtype=dtype, device=device)
    return [tensor(v, name, like) for name, v in values.items()]


def _is_float_array(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_float_array, value))
    if isinstance(value, Tensor):
        return value.is_floating_point()
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def points(x: Any, name: str, dim: int, like: Tensor | None = None, look: bool = True) -> Tensor:
    """``x`` as ``(points, dim)``. A flat ``x`` is one point, or many when ``dim`` is 1."""
    x = tensor(x, name, like, look)
    if x.ndim < 2 and dim in (1, x.numel()):
        x = x.reshape(-1, dim)
    if x.ndim != 2 or x.shape[1] != dim or len(x) == 0:
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}; expected (points, {dim}), one point in each row."
        )
    return x


def state(y: Any, dim: int | None = None, like: Tensor | None = None) -> Tensor:
    """``y`` as ``(..., dim)``, for a field or a layer.

    A solver calls these at every step, so a floating tensor's values are not looked at.
    """
    if not (isinstance(y, Tensor) and y.is_floating_point()):
        y = tensor(y, "y", like)
    if dim is not None and y.shape[-1:] != (dim,):
        return points(y, "y", dim, like)
    return y if like is None else y.to(like)


def blank(dtype: Any, device: Any) -> Tensor:
    """An empty tensor with this dtype and device."""
    if not isinstance(dtype, torch.dtype | None):
        raise TypeError(f"dtype is {dtype!r}; pass one of torch's, such as torch.float64.")
    try:
        return torch.empty(0, dtype=dtype, device=device)
    except (RuntimeError, AssertionError, TypeError):
        raise ValueError(f"device is {device!r}; pass 'cpu', or 'cuda' if there is one.") from None


def count(value: Any, name: str, least: int = 1, most: int = 2**63 - 1) -> int:
    """A whole number from ``least`` to ``most``. ``1e4`` counts as one."""
    if type(value) is int and least <= value <= most:
        return value
    number = real(value, name)
    if number != int(number) or number < least:
        raise ValueError(f"{name} is {value}; pass a whole number, {least} or more.")
    if int(value) > most:
        raise ValueError(f"{name} is {value}, and the limit is {most:,}.")
    return int(value)


def steps(value: Any) -> int:
    """A number of fixed steps."""
    number = count(value, "steps")
    limit(number, MAX_STEPS, "checks.MAX_STEPS", f"steps is {value}")
    return number


def widths(hidden: Any) -> list[int]:
    """The widths of hidden layers, from one number or several."""
    hidden = hidden.tolist() if isinstance(hidden, Tensor | np.ndarray) else hidden
    return [count(n, "hidden") for n in (hidden if isinstance(hidden, Sequence) else [hidden])]


def positive(value: Any, name: str) -> float:
    """A finite number above zero."""
    number = real(value, name)
    if number <= 0:
        raise ValueError(f"{name} is {value}; pass a number above zero.")
    return number


def bound(value: Any, name: str) -> float:
    """A number above zero, or infinity for no bound."""
    return value if isinstance(value, float) and value == math.inf else positive(value, name)


def real(value: Any, name: str) -> float:
    """A finite number."""
    if isinstance(value, Tensor | np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} is a {type(value).__name__}; pass a number.")
    if not math.isfinite(value):
        raise ValueError(f"{name} is {value}; pass a finite number.")
    return float(value)


def size(elements: int, what: str) -> None:
    """Refuse a request for more than ``MAX_ELEMENTS`` numbers before any memory is taken."""
    if elements > MAX_ELEMENTS:
        asked = f"{what} would hold {elements:,} numbers"
        limit(elements, MAX_ELEMENTS, "checks.MAX_ELEMENTS", asked)


def work(numbers: int) -> None:
    """Refuse a request that fits in memory, a block at a time, but would take hours."""
    if numbers > MAX_WORK:
        limit(numbers, MAX_WORK, "checks.MAX_WORK", f"paths × steps × size is {numbers:,}")


def limit(amount: float, most: float, setting: str, asked: str) -> None:
    """Refuse an ``amount`` above ``most``, and name the ``setting`` that would allow it."""
    if amount > most:
        raise ValueError(
            f"{asked}, and the limit is {most:,}. Ask for less, or set nsde_lib.{setting} higher."
        )

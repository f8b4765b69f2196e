"""Steps that suit a solution can be too long for its derivatives. Measure those, and cut them.

For ``y' = a sin 40t`` at ``a = 0``, any step is exact, but its derivative in ``a`` is not.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.autograd import grad, graph
from torch.autograd.graph import GradientEdge, get_gradient_edge

from nsde_lib.errors import SolverError
from nsde_lib.solvers.adaptive import Controller, cut
from nsde_lib.solvers.noise import scatter
from nsde_lib.solvers.runge_kutta import Leg, Method, Step


class Tally:
    """The steps' errors in some derivatives, and the sizes of the changes that they made."""

    def __init__(self) -> None:
        self.steps = 0
        self.errors: dict[Hashable, Any] = defaultdict(float)  # of each entry, over all steps
        self.sizes: dict[Hashable, Any] = defaultdict(float)
        self.by_step: dict[Hashable, dict[int, Tensor]] = defaultdict(dict)  # over all entries

    def add(self, index: int, source: Hashable, error: Tensor, size: Tensor) -> None:
        """Step number ``index`` changed the derivative in ``source``; ``"y"`` is the state."""
        error, size = error.abs().nan_to_num(0, 0), size.nan_to_num(0, 0)
        self.errors[source] += error
        self.sizes[source] += size
        self.by_step[source][index] = error.sum()

    def relative(self) -> tuple[float, float, Tensor]:
        """The relative error of the worst entry, of a typical one, and of each step."""
        tops = {s: size.max().item() for s, size in self.sizes.items() if size.numel()}
        largest = max((top for s, top in tops.items() if s != "y"), default=0.0)
        worst, typical, steps = 0.0, 0.0, torch.zeros(self.steps, dtype=torch.float64, device="cpu")
        for source, top in tops.items():
            size, by_step = self.sizes[source], self.by_step[source]
            # A derivative that is zero but for rounding has no relative error to speak of.
            real = size > 16 * torch.finfo(size.dtype).eps * (top if source == "y" else largest)
            if real.any():
                shares = torch.where(real, self.errors[source] / size, 0)
                worst = max(worst, shares.max().item())
                typical = max(typical, (shares.sum() / real.sum()).item())
                steps[[*by_step]] += (torch.stack([*by_step.values()]) / size.sum()).to(steps)
        return worst, typical, steps


def refine(chosen: Controller, measure: Callable[[list[Leg]], Tally], tally: Tally) -> list[Leg]:
    """The chosen legs, with their steps cut until the derivatives are as good as the values."""
    legs, before = chosen.legs, math.inf
    allowed = min(chosen.rtol * max(tally.steps, 16), chosen.rtol**0.5)  # each step may add rtol
    while True:
        worst, typical, errors = tally.relative()
        if not worst:
            return legs
        # A step with far more than its share has met a jump, which its estimate understates.
        lengths = errors.new_tensor([abs(b - a) for leg in legs for a, b in pairwise(leg.times)])
        constants = errors / (lengths / chosen.span) ** chosen.method.order
        rough = (errors > 30 * errors.median()) & (constants > 30 * constants.nanmedian())
        shares = errors / errors.sum()
        error, others = max(typical, worst / 8), shares[~rough].sum().item()
        understated = others + 100 * shares[rough].sum().item()
        if error * understated <= allowed:
            return legs
        parts = torch.where(rough, 16, 2 if error * others > allowed / 2 else 1)
        spent = (parts.sum() - 2 * len(legs)) * len(chosen.method.b) > chosen.budget
        # Among countless kinks, as of a ReLU network, the error falls only as fast as the step.
        slow = spent or (error > before / 3 and others > 0.5)
        if slow and typical <= min(10 * chosen.rtol**0.5, 3e-3):
            return legs
        if spent:
            raise SolverError(
                f"The solution's derivative needs more than {chosen.budget:,} evaluations: the "
                "field's own derivative is stiff, or rough. Loosen rtol or raise max_evaluations."
            )
        each = iter(parts.tolist())
        legs, before = [leg.split(each) for leg in legs], error
        tally = measure(legs)


class Probe(Tally):
    """Differentiates each step's error estimate, in its start and in what the field uses."""

    def __init__(self, first: Leg, y: Tensor) -> None:
        super().__init__()
        self.direction, self.old = scatter(y), set[Any]()
        if torch.is_grad_enabled() and (slope := first.f(first.times[0], cut(y))).requires_grad:
            self._uses(slope)  # so that the first step can tell what is older than itself

    @classmethod
    def along(cls, method: Method, y: Tensor, legs: list[Leg]) -> "Probe":
        probe = cls(legs[0], y)
        for f, times, _ in legs:
            for t, end in pairwise(times):
                probe.look(step := Step(method, f, t, end, cut(y)))
                y = step.y
        return probe

    def look(self, step: Step) -> None:
        """One backward pass gives the error, and the size of the terms that cancel in it."""
        self.steps += 1
        if not step.error.requires_grad:
            return
        terms: dict[Any, list[Tensor]] = defaultdict(list)

        def collect(slots: dict[int, Any], gradients: Any, _: Any) -> tuple[Any, ...]:
            gradients = list(gradients)
            for slot, edge in slots.items():
                if edge in read and gradients[slot] is not None:
                    terms[edge].append(gradients[slot].to_dense())
                    gradients[slot] = 0 * gradients[slot]  # or retain_grad would add it up
            return tuple(gradients)

        start = get_gradient_edge(step.start)[:2] if step.start.requires_grad else None
        old, uses = self.old, self._uses(step.error)
        read = {edge for slots in uses.values() for edge in slots.values()}
        if any(edge[0] not in old for edge in read - {start}):
            # A new leaf is the caller's if it comes up again, and otherwise the field made it.
            again = self._uses(Step(step.method, step.f, step.t, step.end, step.start).error)
            read &= {edge for slots in again.values() for edge in slots.values()}
        if not (edges := [GradientEdge(*edge) for edge in read]):
            return
        for node, slots in uses.items():
            node.register_hook(partial(collect, slots))
        try:
            grad(step.error, edges, self.direction, retain_graph=True, allow_unused=True)
        except NotImplementedError:  # a backward pass will say so, if there is one
            return
        weight = sum(map(abs, step.method.e))
        for edge, each in terms.items():
            source, stack = "y" if edge == start else edge, torch.stack(each)
            self.add(self.steps - 1, source, stack.sum(0), stack.abs().sum(0) / weight)

    def _uses(self, value: Tensor) -> dict[Any, dict[int, Any]]:
        """The operations behind ``value`` that read a leaf, or a tensor older than the step."""
        uses: dict[Any, dict[int, Any]] = defaultdict(dict)
        todo = [get_gradient_edge(value).node]
        seen = set(todo)
        while todo:
            node = todo.pop()
            for slot, edge in enumerate(node.next_functions):
                if (source := edge[0]) is None:
                    continue
                if source in self.old or not source.next_functions:
                    uses[node][slot] = edge
                elif source not in seen:
                    todo.append(source)
                seen.add(source)
        self.old = seen
        return uses


def unhooked() -> AbstractContextManager[Any]:
    """Hide the probes from ``torch.utils.checkpoint``, which would solve again for each one."""
    try:
        with graph.disable_saved_tensors_hooks(""):  # it raises if there are any
            return nullcontext()
    except RuntimeError:
        return graph.saved_tensors_hooks(Tensor.detach, lambda saved: saved)

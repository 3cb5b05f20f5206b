"""Takes the operators of CPU tensors from PyTorch's dispatcher, below autograd."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from opplugin.adapters.torch import differentiable
from opplugin.torch import calls, gradients, table
from opplugin.torch.calls import Arguments, Keywords, Runner

_C = torch._C
_ABOVE_MODES = functools.reduce(
    _C.DispatchKeySet.add,
    (_C.DispatchKey.Conjugate, _C.DispatchKey.Negative, _C.DispatchKey.ZeroTensor),
    _C.DispatchKeySet(_C.DispatchKey.ADInplaceOrView),
)
"""Switched off while a mode runs, but a composite's parts need them: for versions and lazy views."""


class Interception:
    """Sorts overloads, on first sight, into those to pass on, to take apart and to give to `runner_for`."""

    def __init__(self, runner_for: Callable[[Any], Runner]) -> None:
        self._runner_for = runner_for
        self.runners: dict[int, Runner] = {}
        """By the overload's `id`, as its hash is computed in Python. Torch keeps overloads for ever."""

    def learn(self, op: Any) -> Runner:
        runner: Runner
        if (key := table.decomposition_key(op)) is not None:
            runner = functools.partial(_decomposed, Mode(self), op, key)
        elif table.computes_nothing(op):
            runner = functools.partial(_passed_on, op._op)
        else:
            runner = self._runner_for(op)
        return self.runners.setdefault(id(op), runner)

    def run(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        return (self.runners.get(id(op)) or self.learn(op))(args, kwargs)


class Mode(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, interception: Interception) -> None:
        super().__init__()
        self._runners, self._learn = interception.runners, interception.learn

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Torch's wrapper would add a third to each call's overhead, and seconds of imports to the first."""
        return False

    def __torch_dispatch__(self, op: Any, types: Any, args: Arguments = (), kwargs: Any = None) -> Any:
        if types and any(kind is not torch.Tensor for kind in types):
            return NotImplemented  # the subclass goes first, and its own calls come back here
        return (self._runners.get(id(op)) or self._learn(op))(args, kwargs or {})


def _passed_on(kernel: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    return kernel(*args, **kwargs)


def _is_dense(args: Arguments, kwargs: Keywords) -> bool:
    for tensor in calls.tensors_in(args):
        if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
            return False
    return kwargs.get("layout") in (None, torch.strided)


def _decomposed(mode: Mode, op: Any, key: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Autograd takes most composites apart before a mode sees them, but not in `inference_mode`."""
    if not calls.is_on_cpu(args, kwargs) or not _is_dense(args, kwargs):
        return op._op(*args, **kwargs)  # these may have kernels of their own
    included, excluded = _C._dispatch_tls_local_include_set(), _C._dispatch_tls_local_exclude_set()
    if key == _C.DispatchKey.CompositeImplicitAutograd:
        excluded -= _ABOVE_MODES
    with _C._ForceDispatchKeyGuard(included, excluded):
        _C._push_on_torch_dispatch_stack(mode)
        try:
            return op._op_dk(key, *args, **kwargs)
        finally:
            _C._pop_torch_dispatch_stack(None)


ROUTING = Interception(calls.runner_for)


@contextlib.contextmanager
def use() -> Iterator[None]:
    """Run PyTorch's operators on CPU tensors through opplugin in a `with` block, forward and backward.

    It holds for this thread. What opplugin lacks runs on PyTorch's kernel, and has the tier "torch" in
    a profile. opplugin's own functions are differentiable inside the block.
    """
    is_active = any(isinstance(mode, Mode) for mode in _get_current_dispatch_mode_stack())
    token = differentiable.set(gradients.through_autograd)
    try:
        with contextlib.nullcontext() if is_active else Mode(ROUTING):
            yield
    finally:
        differentiable.reset(token)

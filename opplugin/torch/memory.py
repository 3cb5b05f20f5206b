"""An npu tensor and a CPU tensor on the same bytes.

The npu storage only points at the memory. A CPU storage owns it, and lives as an attribute of the npu
storage's Python object, which torch keeps for as long as the storage itself.
"""

from typing import Any

import torch

from opplugin.torch.calls import CPU

_CPU_KEYS = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_set_storage = torch.library.get_kernel("aten::set_.source_Storage_storage_offset", "CPU").call_boxed


def _pointing_at(address: int, size: int) -> Any:
    return torch._C._construct_storage_from_data_pointer(address, torch.device("npu", 0), size)


def npu_storage(owner: Any) -> Any:
    storage = _pointing_at(owner.data_ptr(), owner.nbytes())
    storage.owner = owner
    return storage


def _lay_out(tensor: Any, storage: Any, like: Any) -> Any:
    _set_storage(_CPU_KEYS, tensor, storage, like.storage_offset(), like.shape, like.stride())
    return tensor


def _twin(blank: Any, storage: Any, like: Any) -> Any:
    torch._C._set_conj(blank, like.is_conj())
    torch._C._set_neg(blank, like.is_neg())
    return _lay_out(blank, storage, like)


def on_npu(host: Any) -> Any:
    if host.layout is not torch.strided or host.is_quantized:
        raise NotImplementedError("opplugin's npu device has no sparse or quantized tensors")
    return _twin(
        torch._C._acc.create_empty_tensor((0,), host.dtype), npu_storage(host.untyped_storage()), host
    )


def on_host(tensor: Any) -> Any:
    return _twin(torch.empty(0, dtype=tensor.dtype, device=CPU), tensor.untyped_storage().owner, tensor)


def follow(tensor: Any, host: Any) -> None:
    """Catch up with a twin that a kernel may have resized. The storage changes in place, for its views."""
    storage, owner = tensor.untyped_storage(), host.untyped_storage()
    if (storage.data_ptr(), storage.nbytes()) != (owner.data_ptr(), owner.nbytes()):
        for replacement in (0, 0), (owner.data_ptr(), owner.nbytes()):  # a swap needs one side empty
            storage._swap_data_ptr_(_pointing_at(*replacement))
        storage.owner = owner
    if (tensor.shape, tensor.stride()) != (host.shape, host.stride()):
        _lay_out(tensor, storage, host)

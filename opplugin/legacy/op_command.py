"""The builder that describes one command and runs it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from opplugin import dtypes, errors
from opplugin.legacy.commands import COMMANDS, Array, Command, signature_of, validated
from opplugin.meta.intake import plain_array
from opplugin.meta.out import check_out
from opplugin.meta.schema import describe
from opplugin.meta.tensor import empty
from opplugin.registry import unknown


class OpCommand:
    """`OpCommand().name("MseLoss").input(a).input(b).output(r).attr("reduction", "mean").run()`."""

    def __init__(self) -> None:
        self._name = ""
        self._inputs: list[tuple[Any, Any]] = []
        self._outputs: list[Array] = []
        self._attributes: dict[str, Any] = {}
        self._expected_dtype: Any = None
        self._expected_shape: tuple[int, ...] | None = None

    def name(self, name: str) -> Self:
        """Choose the command, by upstream's name."""
        self._name = name
        return self

    def expect(self, dtype: Any = None, shape: Sequence[int] | None = None) -> Self:
        """State the dtype that data inputs are converted to, and the shape that the first output has."""
        self._expected_dtype = None if dtype is None else dtypes.as_dtype(dtype).numpy
        self._expected_shape = None if shape is None else tuple(shape)
        return self

    def input(self, value: Any, dtype: Any = None) -> Self:
        """Add an array, a scalar or a list of ints, converted to `dtype` if one is given."""
        self._inputs.append((value, None if dtype is None else dtypes.as_dtype(dtype).numpy))
        return self

    def output(self, array: Array) -> Self:
        """Add an array to write a result to."""
        self._outputs.append(array)
        return self

    def attr(self, name: str, value: Any) -> Self:
        """Set an attribute. `run` checks it against the command's schema."""
        value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        self._attributes[name] = tuple(value) if isinstance(value, list) else value
        return self

    def run(self) -> None:
        """Check everything, then compute. An error leaves the outputs as they were."""
        command = COMMANDS.find(self._name)
        if command is None:
            raise ValueError(unknown("command", self._name, COMMANDS))
        try:
            with np.errstate(all="ignore"):
                self._run(command)
        except Exception as error:
            errors.name_operator(error, self._name)
            raise

    def _run(self, command: Command) -> None:
        signature = signature_of(command.kernel)
        attributes = validated(signature.attributes, **self._attributes)
        self._check(signature.input_counts, command.outputs)
        inputs = [self._read(value, dtype, command) for value, dtype in self._inputs]
        if signature.takes_out:
            targets = [_target(output, inputs, command) for output in self._outputs]
            attributes = {**attributes, "out": targets[0] if len(targets) == 1 else targets}
        computed = command.kernel(*inputs, **attributes)
        pairs = list(zip(self._outputs, computed if command.outputs > 1 else [computed], strict=True))
        for output, result in pairs:
            if np.shape(result) != output.shape:
                raise errors.OutShapeError(
                    f"output with shape {output.shape} doesn't match the result's shape {np.shape(result)}"
                )
            if (
                dtypes.from_numpy(np.asarray(result).dtype).category
                > dtypes.from_numpy(output.dtype).category
            ):
                raise RuntimeError(f"result type {np.asarray(result).dtype} can't be cast to {output.dtype}")
        for output, result in pairs:
            if result is not output:
                np.copyto(output, result, casting="unsafe")

    def _check(self, input_counts: range, outputs: int) -> None:
        if len(self._inputs) not in input_counts or len(self._outputs) != outputs:
            raise TypeError(
                f"takes {input_counts.start} input(s) and {outputs} output(s), "
                f"but got {len(self._inputs)} and {len(self._outputs)}"
            )
        for position, output in enumerate(self._outputs):
            if not isinstance(output, np.ndarray):
                raise TypeError(f"an output must be a NumPy array, not {type(output).__name__}")
            tensor = describe(plain_array(output, copy=False))
            shape = (
                self._expected_shape if position == 0 and self._expected_shape is not None else output.shape
            )
            check_out(tensor, output.flags.writeable, shape, tensor.dtype, casts=True)

    def _read(self, value: Any, dtype: Any, command: Command) -> Array | None:
        if value is None:
            return None
        is_int_list = isinstance(value, list | tuple) and all(isinstance(item, int) for item in value)
        array = np.array(value, np.int64) if is_int_list else plain_array(value)
        if dtype is None and not is_int_list:
            dtype = self._expected_dtype
        if dtype is not None:
            array = array.astype(dtype, copy=False)
        is_half = dtypes.from_numpy(array.dtype).is_half
        return array.astype(np.float32) if is_half and not command.moves_data else array


def _target(output: Array, inputs: list[Array | None], command: Command) -> Array:
    """Where the kernel writes: the output if that is dense and safe, else a contiguous temporary."""
    dtype = dtypes.from_numpy(output.dtype)
    working = dtype if command.moves_data else dtype.compute
    if command.elementwise and len(inputs) == 1 and inputs[0] is not None and inputs[0].shape != output.shape:
        return np.empty_like(inputs[0], working.numpy)  # to be refused, where NumPy would broadcast
    dense = empty(output.shape, working, output.strides)
    is_dense = output.flags.forc or output.strides == dense.strides
    overlaps = any(
        np.may_share_memory(output, array) and not (command.elementwise and array is output)
        for array in inputs
        if array is not None
    )
    if is_dense and not overlaps and output.dtype == working.numpy:
        return output
    return np.empty_like(output, working.numpy, subok=False)

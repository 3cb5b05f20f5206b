"""Commands of the scans."""

from typing import Any

import numpy as np

from opplugin import dtypes
from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import uses_command
from opplugin.meta.scan import running_dtype


def _command_scan(overload: str, name: str, ufunc: np.ufunc) -> None:
    # It widens half types itself, as they have a narrower running total than float32 has.
    @command(name, moves_data=True)
    def kernel(x: Array, axis: Array) -> Any:
        totals = np.atleast_1d(x).astype(running_dtype(dtypes.from_numpy(x.dtype)).numpy)
        return ufunc.accumulate(totals, axis.item(), totals.dtype, totals).reshape(x.shape)

    uses_command(overload, name)


_command_scan("cumsum", "Cumsum", np.add)
_command_scan("cumprod", "Cumprod", np.multiply)

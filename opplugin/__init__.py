"""PyTorch's operators for NumPy arrays, through the two-tier dispatch of Ascend's op-plugin, on the CPU."""

import importlib as _importlib
import sys as _sys
import typing as _typing

from opplugin import settings as _settings
from opplugin.errors import AclnnError as AclnnError
from opplugin.errors import StrictError as StrictError
from opplugin.ops import declare as _declare
from opplugin.ops.activation import *
from opplugin.ops.attention import *
from opplugin.ops.backward import *
from opplugin.ops.batch_norm import *
from opplugin.ops.binary import *
from opplugin.ops.convolution import *
from opplugin.ops.creation import *
from opplugin.ops.indexing import *
from opplugin.ops.introspection import explain as explain
from opplugin.ops.introspection import operators as operators
from opplugin.ops.introspection import profile as profile
from opplugin.ops.layout import *
from opplugin.ops.linalg import *
from opplugin.ops.loss import *
from opplugin.ops.normalization import *
from opplugin.ops.ordering import *
from opplugin.ops.pooling import *
from opplugin.ops.reduction import *
from opplugin.ops.scan import *
from opplugin.ops.ternary import *
from opplugin.ops.unary import *
from opplugin.settings import configure as configure
from opplugin.settings import options as options

_ON_FIRST_USE = {
    "compatibility_matrix": "opplugin.matrix.cells",
    "Profile": "opplugin.router.profiler",
    "Route": "opplugin.router.route",
    "define_op": "opplugin.custom.define",
    "fuse": "opplugin.fusion.function",
}

if _typing.TYPE_CHECKING:
    from opplugin import aclnn as aclnn
    from opplugin import legacy as legacy
    from opplugin.custom.define import define_op as define_op
    from opplugin.fusion.function import fuse as fuse
    from opplugin.matrix.cells import compatibility_matrix as compatibility_matrix
    from opplugin.router.profiler import Profile as Profile
    from opplugin.router.route import Route as Route
else:

    def __getattr__(name: str) -> object:
        if name in ("aclnn", "legacy", "testing", "torch"):
            return _importlib.import_module(f"opplugin.{name}")
        if name in _ON_FIRST_USE:
            return getattr(_importlib.import_module(_ON_FIRST_USE[name]), name)
        if name in _declare.PUBLIC or (_may_be_operator(name) and name in operators()):
            return _declare.PUBLIC[name]  # added by `define_op` or an installed package
        raise AttributeError(f"module 'opplugin' has no attribute {name!r}")


def _may_be_operator(name: str) -> bool:
    """`from opplugin import chips` asks for the attribute first, which must not load other packages."""
    find_spec = _importlib.import_module("importlib.util").find_spec
    return name.isidentifier() and not name.startswith("_") and find_spec(f"opplugin.{name}") is None


def empty_cache() -> None:
    """Free the large result buffers that are kept for reuse."""
    if (buffers := _sys.modules.get("opplugin.runtime.native.buffers")) is not None:
        buffers.empty_cache()


_settings.read_environment()  # last, as `OPPLUGIN_DISABLE` is checked against the operators' APIs

"""Ops that put elements in order. `drivers/sorting.py` runs both."""

from opplugin.l0.op_types import OpType

sort = OpType("Sort")
top_k = OpType("TopKV2")

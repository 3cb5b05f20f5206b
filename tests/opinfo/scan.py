from tests.opinfo import Row
from tests.opinfo.reduction import anything, factors, one_dim, over, wider_dtype

# Totals run in PyTorch's order and precision, so even those that cancel agree.
Row("cumsum", over(one_dim, anything, dtype=wider_dtype), slack=0, unsigned_result="uint64")
Row("cumprod", over(one_dim, factors, dtype=wider_dtype), unsigned_result="uint64")

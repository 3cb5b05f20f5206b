import numpy as np
import torch

from tests.opinfo import Row, two_operands, with_numbers


def is_integer(dtype):
    return not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)


def widened(*operands):
    return [torch.as_tensor(operand).long() for operand in operands]


def by_true_value(function, is_upper):
    """The ruling on integer scalars that the other operand's dtype cannot hold."""

    def reference(*pair):
        dtype = torch.result_type(*pair)
        if not is_integer(dtype):
            return with_numbers(function)(*pair)
        limits, true = torch.iinfo(dtype), function(*widened(*pair))
        for operand in map(torch.as_tensor, pair):
            if operand.ndim == 0 and (
                operand.item() < limits.min if is_upper else operand.item() > limits.max
            ):
                raise RuntimeError("the result cannot hold it")
        return true.to(dtype)

    return reference


def comparing_true_values(function):
    return lambda *pair: with_numbers(function)(
        *(widened(*pair) if is_integer(torch.result_type(*pair)) else pair)
    )


def on_truth_values(function):
    """The same ruling: a scalar that is not zero is true, whatever the other operand's dtype."""
    return lambda *pair: function(*(torch.as_tensor(operand != 0) for operand in pair))


def wrapping(function, by_minus_one):
    """The ruling that the lowest integer over -1 wraps, where PyTorch may end the process."""

    def reference(x, y, **keywords):
        dtype = torch.result_type(x, y)
        if not is_integer(dtype) or not dtype.is_signed or keywords.get("rounding_mode", "floor") is None:
            return function(x, y, **keywords)
        x, y = (operand.to(dtype) for operand in widened(x, y))
        return torch.where(y == -1, by_minus_one(x), function(x, torch.where(y == -1, 1, y), **keywords))

    return reference


def by_parts(function):
    """Complex sums keep their infinities, which PyTorch loses by multiplying by an alpha of `1 + 0j`."""

    def reference(x, y, alpha=1):
        result = function(x, y, alpha=alpha)
        if not result.is_complex() or alpha != 1:
            return result
        x, y = (torch.as_tensor(operand, dtype=result.dtype) for operand in (x, y))
        return torch.complex(function(x.real, y.real), function(x.imag, y.imag))

    return reference


def _overflows(x):
    """What stands beside an infinite part depends on whether the products were fused."""
    return torch.is_tensor(x) and x.is_complex() and not (x.abs() < 1e19).all()


def without_complex_overflow(args):
    return tuple(torch.where(x.abs() < 1e19, x, 1) if _overflows(x) else x for x in args)


def complex_overflow(args, kwargs):
    """For `pow`, even the finite elements of these samples magnify one rounding a thousand times."""
    return any(map(_overflows, args))


def with_alpha(draw):
    return *two_operands()(draw), {"alpha": draw.number()} if draw.choice(True, False) else {}


def division(**keywords):
    """Most integer divisors have no zero, or few calls would have a result."""

    def sample(draw):
        x, y = two_operands(-99, 99)(draw)
        if hasattr(y, "dtype") and y.dtype.kind in "iu" and draw.random.random() < 0.9:
            y = draw.place(y + (y == 0))
        return x, y, keywords

    return sample


def is_signed(operand):
    return isinstance(operand, np.ndarray) and operand.dtype.kind == "i"


def base_and_exponent(draw):
    if draw.random.random() < 0.3:
        return draw.array(draw.shape()), draw.choice(-2, -1, -0.5, 0, 0.5, 1, 2, 2.0, 3, 4)
    x, y = two_operands(-3, 5)(draw)
    if np.iscomplexobj(x) or np.iscomplexobj(y):  # an extreme integer would leave the angle few right digits
        return tuple(np.asarray(z.clip(-3, 5)) if is_signed(z) else z for z in (x, y))
    return x, y


def divide(x, y, rounding_mode=None):
    return wrapping(torch.div, torch.neg)(x, y, rounding_mode=rounding_mode)


Row("add", with_alpha, by_parts(torch.add), scale=81)
Row("sub", with_alpha, by_parts(torch.sub), scale=81)
Row("mul", two_operands(), from_op_db=without_complex_overflow)
Row("div", two_operands(), op_db=("div.no_rounding_mode",))
for mode in ("trunc", "floor"):
    Row("div", division(rounding_mode=mode), divide, variant=mode, op_db=(f"div.{mode}_rounding",))
Row("floor_divide", division(), wrapping(torch.floor_divide, torch.neg))
Row("remainder", division(), wrapping(torch.remainder, torch.zeros_like))
Row("fmod", division(), wrapping(with_numbers(torch.fmod), torch.zeros_like), slack=0)
Row("pow", base_and_exponent, leaves_out=complex_overflow)
for name, is_upper in (("minimum", True), ("maximum", False), ("fmin", True), ("fmax", False)):
    Row(name, two_operands(), by_true_value(getattr(torch, name), is_upper), slack=0)
for name in ("atan2", "hypot", "xlogy"):
    Row(name, two_operands(), with_numbers(getattr(torch, name)))
for name in ("logaddexp", "logaddexp2"):
    Row(name, two_operands(), with_numbers(getattr(torch, name)), scale=1)
for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    Row(name, two_operands(), comparing_true_values(getattr(torch, name)))
for name in ("and", "or", "xor"):
    Row(f"logical_{name}", two_operands(-1, 1), on_truth_values(getattr(torch, f"logical_{name}")))
    Row(f"bitwise_{name}", two_operands(-99, 99))

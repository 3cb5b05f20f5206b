"""Chains of operators from real code. Each is written once, for any library's namespace `m`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from opplugin.bench.inputs import Inputs

Function = Callable[..., Any]


class Chain(NamedTuple):
    name: str
    written_for: Callable[[Any], Function]
    arguments: Callable[[Inputs], tuple[Any, ...]]
    numexpr: Callable[..., Any] | None
    """Takes `evaluate(expression, **names)`, then the arguments. None if numexpr lacks a function."""
    torch_operator: Callable[..., Any] | None = None
    """Takes `torch.nn.functional`, then the arguments, where PyTorch has a kernel for the whole chain."""


CHAINS: list[Chain] = []


def chain(name: str, arguments: Any, numexpr: Any, torch_operator: Any = None) -> Callable[[Any], None]:
    return lambda written_for: CHAINS.append(Chain(name, written_for, arguments, numexpr, torch_operator))


def _row(make: Inputs) -> Any:
    return make.plain(make.shape[-1:])


@chain(
    "masked squared error",
    lambda make: (make.array(), make.array(), make.mask()),
    lambda run, x, y, mask: run("where(mask, zero, (x - y)**2)", x=x, y=y, mask=mask, zero=0.0).mean(),
)
def _masked_squared_error(m: Any) -> Function:
    return lambda x, y, mask: m.mean(m.where(mask, 0.0, (x - y) ** 2))


@chain(
    "Gaussian likelihood",
    lambda make: (make.array(), make.array(), make.array(0.1, 3)),
    lambda run, x, mu, var: run("h * (log(var) + (x - mu)**2 / var)", x=x, mu=mu, var=var, h=0.5).mean(),
)
def _gaussian_likelihood(m: Any) -> Function:
    return lambda x, mu, var: m.mean(0.5 * (m.log(var) + (x - mu) ** 2 / var))


def _focal_numexpr(run: Any, x: Any, y: Any) -> Any:
    p = run("1 / (1 + exp(-x))", x=x)
    return run("-(1 - (p*y + (1-p)*(1-y)))**2 * log(p*y + (1-p)*(1-y))", p=p, y=y).mean()


@chain("focal loss", lambda make: (make.array(), make.mask().astype(make.dtype)), _focal_numexpr)
def _focal_loss(m: Any) -> Function:
    def focal_loss(logits: Any, target: Any) -> Any:
        p = m.sigmoid(logits)
        hit = p * target + (1 - p) * (1 - target)
        return m.mean(-((1 - hit) ** 2) * m.log(hit))

    return focal_loss


@chain(
    "bias and GELU",
    lambda make: (make.array(), _row(make)),
    lambda run, x, b: run(
        "h * (x+b) * (1 + tanh(k * ((x+b) + c * (x+b)**3)))", x=x, b=b, h=0.5, k=0.7978845608, c=0.044715
    ),
    lambda functional, x, b: functional.gelu(x + b, approximate="tanh"),
)
def _bias_gelu(m: Any) -> Function:
    def bias_gelu(x: Any, bias: Any) -> Any:
        y = x + bias
        return 0.5 * y * (1 + m.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3)))

    return bias_gelu


@chain(
    "SwiGLU",
    lambda make: (make.array(), make.array()),
    lambda run, gate, up: run("gate / (1 + exp(-gate)) * up", gate=gate, up=up),
    lambda functional, gate, up: functional.silu(gate) * up,
)
def _swiglu(m: Any) -> Function:
    return lambda gate, up: gate * m.sigmoid(gate) * up


def _lstm_numexpr(run: Any, i: Any, f: Any, g: Any, o: Any, cell: Any) -> Any:
    cell = run("cell / (1 + exp(-f)) + tanh(g) / (1 + exp(-i))", i=i, f=f, g=g, cell=cell)
    return run("tanh(cell) / (1 + exp(-o))", o=o, cell=cell), cell


@chain("LSTM gates", lambda make: tuple(make.array() for _ in range(5)), _lstm_numexpr)
def _lstm_gates(m: Any) -> Function:
    def lstm_gates(i: Any, f: Any, g: Any, o: Any, cell: Any) -> Any:
        cell = m.sigmoid(f) * cell + m.sigmoid(i) * m.tanh(g)
        return m.sigmoid(o) * m.tanh(cell), cell

    return lstm_gates


def _adam_numexpr(run: Any, p: Any, g: Any, first: Any, second: Any, rate: float) -> Any:
    first = run("a * first + b * g", first=first, g=g, a=0.9, b=0.1)
    second = run("a * second + b * g * g", second=second, g=g, a=0.999, b=0.001)
    return run("p - r * u / (sqrt(v) + e)", p=p, u=first, v=second, r=rate, e=1e-8), first, second


@chain(
    "Adam update",
    lambda make: (make.array(), make.array(), make.array(), make.array(0.1, 3), 1e-3),
    _adam_numexpr,
)
def _adam(m: Any) -> Function:
    def adam(weights: Any, gradient: Any, first: Any, second: Any, rate: float) -> Any:
        first = 0.9 * first + 0.1 * gradient
        second = 0.999 * second + 0.001 * gradient * gradient
        return weights - rate * first / (m.sqrt(second) + 1e-8), first, second

    return adam


@chain(
    "haversine distance",
    lambda make: (make.array(-1, 1), make.array(-1, 1), make.array(-1, 1), make.array(-1, 1)),
    lambda run, a, b, c, d: run(
        "r * arcsin(sqrt(sin((c-a)/2)**2 + cos(a) * cos(c) * sin((d-b)/2)**2))", a=a, b=b, c=c, d=d, r=12742.0
    ),
)
def _haversine(m: Any) -> Function:
    def haversine(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
        a = m.sin((lat2 - lat1) / 2) ** 2 + m.cos(lat1) * m.cos(lat2) * m.sin((lon2 - lon1) / 2) ** 2
        return 12742.0 * m.asin(m.sqrt(a))

    return haversine


@chain(
    "Black-Scholes",
    lambda make: (make.array(5, 30), make.array(1, 100), make.array(0.25, 10), 0.02, 0.3),
    None,
)
def _black_scholes(m: Any) -> Function:
    def black_scholes(price: Any, strike: Any, years: Any, rate: float, volatility: float) -> Any:
        spread = volatility * m.sqrt(years)
        d1 = (m.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
        n1, n2 = 0.5 + 0.5 * m.erf(d1 * 0.5**0.5), 0.5 + 0.5 * m.erf((d1 - spread) * 0.5**0.5)
        discounted = strike * m.exp(-rate * years)
        call = price * n1 - discounted * n2
        return call, call - price + discounted

    return black_scholes


def _rms_numexpr(run: Any, x: Any, skip: Any, weight: Any) -> Any:
    squares = run("(x + skip)**2", x=x, skip=skip).mean(-1, keepdims=True)
    return run("(x + skip) * s * w", x=x, skip=skip, s=(squares + 1e-6) ** -0.5, w=weight)


@chain(
    "residual and RMS norm",
    lambda make: (make.array(), make.array(), _row(make)),
    _rms_numexpr,
    lambda functional, x, skip, weight: functional.rms_norm(x + skip, weight.shape, weight, 1e-6),
)
def _residual_rms_norm(m: Any) -> Function:
    def residual_rms_norm(x: Any, skip: Any, weight: Any) -> Any:
        y = x + skip
        return y * m.rsqrt(m.mean(y * y, axis=-1, keepdims=True) + 1e-6) * weight

    return residual_rms_norm


def _standardise_numexpr(run: Any, x: Any) -> Any:
    mean = x.mean(0)
    return run("(x - u) * s", x=x, u=mean, s=(run("(x - u)**2", x=x, u=mean).mean(0) + 1e-5) ** -0.5)


@chain(
    "standardised columns",
    lambda make: (make.array(),),
    _standardise_numexpr,
    lambda functional, x: functional.batch_norm(x, None, None, training=True),
)
def _standardise(m: Any) -> Function:
    def standardise(x: Any) -> Any:
        centred = x - m.mean(x, axis=0)
        return centred * m.rsqrt(m.mean(centred * centred, axis=0) + 1e-5)

    return standardise


@chain(
    "KL divergence of rows",
    lambda make: (make.array(0.01, 1), make.array(0.01, 1)),
    lambda run, p, q: run("p * log(p / q)", p=p, q=q).sum(-1),
)
def _divergence(m: Any) -> Function:
    return lambda p, q: m.sum(p * m.log(p / q), axis=-1)

import torch
from torch.nn import functional

from tests.opinfo import Row


def _arguments(draw):
    """The harness takes a changed argument for a fault, so only inference gets running statistics here."""
    shape, training = draw.shape(min_rank=2, nonempty=True), draw.choice(False, True)
    dtype = draw.choice(draw.dtype, draw.dtype.compute)
    vectors = [draw.array(shape[1:2], dtype, 1, 2, specials=False) for _ in range(4)]
    affine = [draw.choice(None, vector, vector) for vector in vectors[:2]]
    running = (None, None) if training else vectors[2:]
    return draw.array(shape, specials=not training), affine, running, (training, 0.1, draw.choice(0.01, 0.5))


def native(draw):
    input, affine, running, attributes = _arguments(draw)
    return input, *affine, *running, *attributes


def public(draw):
    input, affine, running, attributes = _arguments(draw)
    return input, *running, *affine, *attributes


Row("native_batch_norm", native, torch.native_batch_norm, scale=30)
Row("batch_norm", public, functional.batch_norm, scale=30)

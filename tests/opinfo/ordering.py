import torch

from tests.opinfo import Row


def sorting(draw):
    shape = draw.shape()
    return draw.array(shape), draw.dim(len(shape)), draw.choice(False, True)


def selecting(draw):
    input, dim, largest = sorting(draw)
    size = input.shape[dim] if input.ndim else 1
    return input, draw.choice(0, 1, min(size, 5), size // 2, size), dim, largest


def sort(input, dim=-1, descending=False, stable=False):
    """The ruling that every sort is stable."""
    return torch.sort(input, dim=dim, descending=descending, stable=True)


def topk(input, k, dim=-1, largest=True, sorted=True):
    """The ruling that the result is the start of the stable sort. PyTorch leaves ties in any order."""
    results = torch.topk(input, k, dim, largest)
    return [whole.narrow(dim, 0, k) for whole in sort(input, dim, largest)] if input.ndim else results


Row("sort", sorting, sort, slack=0)
Row("argsort", sorting, lambda *args, **kwargs: sort(*args, **kwargs).indices, slack=0)
Row("topk", selecting, topk, slack=0)

"""Kernels that order a tile's rows. They compare keys: unsigned integers in the order that is asked for.

Short rows count, for many rows at once, how many elements go before each. Long rows pack each key above
its index in one word, which turns a stable argsort into a plain sort that NumPy vectorises.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from opplugin.dtypes import FLOAT64, INT64, UINT32, UINT64, UNSIGNED_OF_SIZE, DType
from opplugin.l0.drivers.evaluation import FRAME_WORDS, row_start
from opplugin.runtime import kernels
from opplugin.runtime.lang import (
    Pointer,
    Value,
    address,
    call_address,
    cast,
    highest,
    lanes,
    pointer,
    record,
    select,
    simd,
    stack,
    to_bits,
    words_at,
)

MAX_RANKED = 32
BLOCK_ROWS = 64
_BLOCK = MAX_RANKED * BLOCK_ROWS
_INDICES, _VALUES = FRAME_WORDS, 2 * FRAME_WORDS
_FEW_CLASHES = 11
"""Up to this many index bits may displace as many of a key's, since few keys then become equal."""

Key = Callable[[Value, "Order"], Value]
Body = Callable[[int, int, int, int], None]
"""`body(order, frame, rows, scratch)`. The frame has the input, the indices and perhaps the values."""


class Order(NamedTuple):
    length: int
    kept: int
    groups: int
    has_values: int
    infinity: int
    toggled: int
    """Bits to invert in each key: the sign of a signed integer, and all of them to descend."""
    helper: int
    """The kernel that the body leaves the comparing to."""
    sort_32: int
    sort_64: int
    tiles: int
    task_tiles: int
    room: int
    """Bytes of workspace for each task: `scratch` for the body, then the staged operands."""
    scratch: int


def _float_key(bits: Value, order: Order) -> Value:
    """Both zeros get one key, and every NaN the one after infinity's."""
    middle, infinity = ~(highest(bits) >> 1), cast(order.infinity, bits)
    magnitude = bits & ~middle
    key = select(bits >= middle, middle - magnitude, middle + magnitude)
    return select(magnitude > infinity, middle + infinity + 1, key) ^ cast(order.toggled, bits)


def _integer_key(bits: Value, order: Order) -> Value:
    return bits ^ cast(order.toggled, bits)


def _key_dtype(dtype: DType) -> DType:
    return UINT64 if dtype.itemsize == 8 else UINT32


def kernels_for(dtype: DType, is_short: bool) -> tuple[int, int]:
    """The `Body` for short or long rows, and its `Order.helper`."""
    bits, key_of = UNSIGNED_OF_SIZE[dtype.itemsize], _float_key if dtype.is_float else _integer_key
    if is_short:
        # Vectorised, the body would use gathers and scatters, which are slower than plain moves.
        return kernels.kernel(_placing, bits, vectorise=False), kernels.kernel(_ranking, bits, key_of)
    return kernels.kernel(_sorting, bits, key_of), kernels.kernel(_ordering, _key_dtype(bits))


def _placing(bits: DType) -> Body:
    """For short rows with any strides. In its blocks, a line holds one column of `BLOCK_ROWS` rows."""

    def body(order_address: int, frame_address: int, rows: int, _scratch: int) -> None:
        order, frame = record(Order, words_at(order_address)), words_at(frame_address)
        elements, ranks, unwanted = stack(bits, _BLOCK), stack(UINT32, _BLOCK), address(stack(INT64, 1))
        input, indices = _placed(frame), _placed(frame + _INDICES)
        values = _placed(frame + _VALUES) if order.has_values else (unwanted, 0, 0)
        for column in range(order.length):
            for row in range(rows):
                elements[column * BLOCK_ROWS + row] = pointer(_at(input, row, column), bits)[0]
        call_address(order.helper, order_address, address(elements), address(ranks))
        for column in range(order.length):
            for row in range(rows):
                rank = cast(ranks[column * BLOCK_ROWS + row], INT64)
                index_at, value_at = _at(indices, row, rank), _at(values, row, rank)
                if order.kept < order.length:  # a mask, as a branch on the rank would be unpredictable
                    wanted = (rank - order.kept) >> 63
                    index_at = unwanted + ((index_at - unwanted) & wanted)
                    value_at = unwanted + ((value_at - unwanted) & wanted)
                words_at(index_at)[0] = column
                pointer(value_at, bits)[0] = elements[column * BLOCK_ROWS + row]

    return body


def _placed(words: Pointer) -> tuple[int, int, int]:
    """An operand's address, row stride and column stride, from its words in a frame."""
    return words[0], words[1], words[2]


def _at(operand: tuple[int, int, int], row: int, column: int) -> int:
    return operand[0] + row * operand[1] + column * operand[2]


def _ranking(bits: DType, key_of: Key) -> Callable[[int, int, int], None]:
    wide = _key_dtype(bits)

    def rank_block(order_address: int, elements: int, rank_address: int) -> None:
        """Each element's place in its row: its index, moved once for each pair that is out of order."""
        order, keys = record(Order, words_at(order_address)), stack(wide, _BLOCK)
        ranks = pointer(rank_address, UINT32)
        for column in range(order.length):
            own = column * BLOCK_ROWS
            for row in lanes(BLOCK_ROWS):
                keys[own + row], ranks[own + row] = key_of(pointer(elements, bits)[own + row], order), column
            for earlier in range(0, own, BLOCK_ROWS):
                for row in lanes(BLOCK_ROWS):
                    swapped = cast(keys[earlier + row] > keys[own + row], UINT32)
                    ranks[own + row] -= swapped
                    ranks[earlier + row] += swapped

    return rank_block


def in_lines(size: int) -> int:
    return (size + 63) & -64


def scratch_bytes(length: int, dtype: DType) -> int:
    """Room for a row's words, the positions of its candidates, and its keys."""
    return in_lines(8 * length) + in_lines(4 * length) + in_lines(_key_dtype(dtype).itemsize * length)


def _sorting(bits: DType, key_of: Key) -> Body:
    """For contiguous rows."""
    wide = _key_dtype(bits)
    is_wide = wide is UINT64

    def body(order_address: int, frame_address: int, rows: int, scratch: int) -> None:
        order, frame = record(Order, words_at(order_address)), words_at(frame_address)
        positions = pointer(scratch + in_lines(8 * order.length), UINT32)
        keys = pointer(address(positions) + in_lines(4 * order.length), wide)
        for row in range(rows):
            elements, indices = row_start(frame, row, bits), row_start(frame + _INDICES, row, INT64)
            count = order.length
            for column in simd(count):
                keys[column] = key_of(elements[column], order)
            if order.groups:
                sort = order.sort_64 if is_wide else order.sort_32
                count = _keep_candidates(keys, positions, order, pointer(scratch, wide), sort)
            call_address(order.helper, order_address, address(keys), count, address(indices), scratch)
            if order.groups:
                for rank in range(order.kept):
                    indices[rank] = positions[indices[rank]]
            if order.has_values:
                values = row_start(frame + _VALUES, row, bits)
                for rank in range(order.kept):
                    values[rank] = elements[indices[rank]]

    return body


def _keep_candidates(keys: Pointer, positions: Pointer, order: Order, minima: Pointer, sort: int) -> int:
    """Move to the front, in order, a few keys that include the first `kept`, and return how many.

    The row is dealt into groups like cards. The `kept`-th smallest of the groups' minima is a threshold
    that at least `kept` keys reach, and only groups whose minimum reaches it need a second look.
    """
    groups, ordered = order.groups, minima + order.groups
    for group in simd(groups, 1):
        minima[group] = keys[group]
    for start in range(groups, order.length, groups):
        for group in simd(min(groups, order.length - start), 1):
            minima[group] = min(minima[group], keys[start + group])
    for group in simd(groups, 1):
        ordered[group] = minima[group]
    call_address(sort, address(ordered), groups, 0)
    threshold, chosen, chosen_count = ordered[order.kept - 1], ordered, 0
    for group in range(groups):
        chosen[chosen_count] = group
        chosen_count += minima[group] <= threshold
    count, lowered = 0, False
    for start in range(0, order.length, groups):
        for turn in range(chosen_count):
            column = start + cast(chosen[turn], INT64)
            if column >= order.length:
                break
            positions[count] = column
            count += keys[column] <= threshold
        if count >= order.kept and not lowered:  # a later key that only equals the threshold comes too late
            if threshold == 0:
                break
            threshold, lowered = threshold - 1, True
    for candidate in range(count):
        keys[candidate] = keys[positions[candidate]]
    return count


def _bit_length(x: Value) -> int:
    """At least 1, and one too many just below a power of two above 2**53."""
    return (to_bits(cast(x | 1, FLOAT64)) >> 52) - 1022


def _ordering(wide: DType) -> Callable[[int, int, int, int, int], None]:
    def order_keys(order_address: int, key_address: int, count: int, indices: int, scratch: int) -> None:
        """Write the first `kept` keys' indices. 32-bit words sort twice as fast, so use them if they do."""
        order, keys = record(Order, words_at(order_address)), pointer(key_address, wide)
        low = high = keys[0]
        for column in simd(count):
            low, high = min(low, keys[column]), max(high, keys[column])
        index_bits = _bit_length(count - 1)
        needed = _bit_length(high - low) + index_bits
        job = keys, low, count, index_bits, words_at(indices), order.kept
        if needed <= 32 + (index_bits if index_bits <= _FEW_CLASHES else 0):
            _sort_packed(pointer(scratch, UINT32), order.sort_32, max(needed - 32, 0), job)
        else:
            _sort_packed(pointer(scratch, UINT64), order.sort_64, max(needed - 64, 0), job)

    return order_keys


def _sort_packed(words: Pointer, sort: int, dropped: int, job: tuple[Any, ...]) -> None:
    """Sort by all but the `dropped` low bits of the keys, then each run that those bits could reorder."""
    keys, low, count, index_bits, indices, kept = job
    like = cast(0, words)
    shift, mask = cast(index_bits, like), cast((1 << index_bits) - 1, like)
    for column in simd(count):
        words[column] = cast((keys[column] - low) >> cast(dropped, low), like) << shift | cast(column, like)
    call_address(sort, address(words), count, 0)
    start = _next_clash(words, 0, count, mask) if dropped else count
    while start < kept:
        end = start + 2
        while end < count and words[end] ^ words[start] <= mask:
            end += 1
        for place in range(start, end):
            index = words[place] & mask
            words[place] = cast(keys[index] - low, like) << shift | index
        _sort_run(words + start, end - start, sort)
        start = _next_clash(words, end, count, mask)
    for rank in simd(kept):
        indices[rank] = words[rank] & mask


def _next_clash(words: Pointer, start: int, count: int, mask: Value) -> int:
    """The first place whose word differs from the next one only in its index, or `count`."""
    while start + 32 < count:
        first = cast(32, UINT32)
        for lane in lanes(32):
            clashes = words[start + lane] ^ words[start + lane + 1] <= mask
            first = min(first, select(clashes, cast(lane, UINT32), cast(32, UINT32)))
        start += cast(first, INT64)
        if first < 32:
            return start
    for place in range(start, count - 1):
        if words[place] ^ words[place + 1] <= mask:
            return place
    return count


def _sort_run(words: Pointer, count: int, sort: int) -> None:
    if count == 2:
        words[0], words[1] = min(words[0], words[1]), max(words[0], words[1])
        return
    for place in range(1, count):  # a run of equal keys is in order already
        if words[place - 1] > words[place]:
            call_address(sort, address(words), count, 0)
            return

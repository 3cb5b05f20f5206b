import numpy as np
import pytest

import opplugin
from opplugin.dtypes import BFLOAT16
from tests.harness import child
from tests.harness.rows import agrees, allocated_beside_result, noise

PRODUCTS = {
    "tiles both ways": lambda: (noise(601, 33), noise(33, 1100)),
    "transposed": lambda: (noise(33, 601).T, noise(530, 33).T),
    "parts of wider matrices": lambda: (noise(300, 90)[:, 5:45], noise(40, 700)[:, :333]),
    "reversed and strided": lambda: (noise(300, 80)[::-1, ::2], noise(40, 333)[:, ::-1]),
    "a batch that stacks": lambda: (noise(7, 3, 20, 40), noise(40, 130)),
    "a batch that does not": lambda: (noise(20, 7, 40).swapaxes(0, 1), noise(40, 130)),
    "crossed batches": lambda: (noise(5, 1, 20, 40), noise(3, 40, 130)),
    "many tiny matrices": lambda: (noise(5001, 3, 2), noise(5001, 2, 4)),
    "a row by a matrix": lambda: (noise(70), noise(70, 2100)),
    "a matrix by a column": lambda: (noise(2100, 70), noise(70, 3)[:, 1]),
    "bfloat16": lambda: (noise(130, 40, dtype=BFLOAT16.numpy), noise(40, 601, dtype=BFLOAT16.numpy)),
    "integers": lambda: (noise(130, 40, dtype=np.int32), noise(40, 301, dtype=np.int32)),
}


@pytest.mark.parametrize("make", PRODUCTS.values(), ids=PRODUCTS)
def test_large_products(make):
    agrees("matmul", *make())


def test_large_products_with_a_bias():
    agrees("linear", noise(3, 101, 40), noise(700, 40), noise(700))
    agrees("addmm", noise(303, 1), noise(303, 40), noise(40, 700), beta=0.5, alpha=-0.25)


def test_transposed_operands_are_not_copied():
    assert allocated_beside_result(opplugin.linear, noise(200, 300).T, noise(400, 200), noise(400)) < 4096


def test_half_sums_keep_growing(tier):
    ones = np.ones((2, 4096), np.float16)
    assert (opplugin.mm(ones, ones.T) == 4096).all()
    assert (opplugin.matmul(ones, ones[0]) == 4096).all()


@pytest.mark.parametrize("zero", [0, np.array(0.0)])
def test_a_factor_of_zero_hides_nan(tier, zero):
    x, nans = noise(3, 3), np.full((3, 3), np.nan, np.float32)
    np.testing.assert_allclose(opplugin.addmm(nans, x, x, beta=zero), x @ x, atol=1e-5)
    np.testing.assert_array_equal(opplugin.addmm(x, nans, nans, alpha=zero), x)


def test_out_may_be_a_factor(tier):
    x = noise(40, 40)
    square, total = opplugin.mm(x, x), opplugin.addmm(x, x, x)
    y = x.copy()
    np.testing.assert_array_equal(opplugin.mm(x, x, out=x), square)
    np.testing.assert_array_equal(opplugin.addmm_(y, y, y), total)


@pytest.mark.parametrize(
    ("name", "shapes", "message"),
    [
        ("mm", [(2, 3), (4, 5)], r"cannot be multiplied \(2x3 and 4x5\)"),
        ("mm", [(3,), (3, 5)], "mat1 must be a matrix"),
        ("matmul", [(), (3,)], "at least 1D"),
        ("bmm", [(1, 2, 3), (4, 3, 5)], "batches of the same length"),
        ("addmm", [(4, 2, 5), (2, 3), (3, 5)], "cannot be expanded"),
        ("linear", [(2, 3), (1, 5, 3)], "1 or 2 dimensions"),
    ],
)
def test_bad_shapes(tier, name, shapes, message):
    with pytest.raises(RuntimeError, match=message):
        getattr(opplugin, name)(*[noise(*shape) for shape in shapes])


def test_dtypes_do_not_promote(tier):
    with pytest.raises(RuntimeError, match="mat1 is float32, mat2 is float64"):
        opplugin.mm(noise(2, 2), np.eye(2))


def test_concurrent_products_leave_blas_its_threads():
    pytest.importorskip("threadpoolctl")
    printed, _ = child.run("""
        import concurrent.futures, scipy.linalg, threadpoolctl
        threadpoolctl.threadpool_limits(3, "blas")
        x = np.ones((200, 200), "f4")
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert all(pool.map(lambda _: (op.mm(x, x) == 200).all(), range(100)))
        print({each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"})
    """)
    assert printed.strip() == "{3}"

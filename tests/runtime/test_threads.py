import sys
import threading

import numpy as np
import pytest

import opplugin as op
from tests.harness import child

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_sixteen_threads_from_a_cold_cache(tmp_path):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        start = threading.Barrier(16)

        def work(seed):
            x = np.random.default_rng(seed).standard_normal((300 + seed % 3, 500)).astype('f4')
            start.wait()
            for _ in range(30):
                with op.options(force_legacy=seed == 0, num_threads=1 + seed % 4):
                    assert (op.min(x, seed % 2).indices == x.argmin(seed % 2)).all()
                    assert (op.minimum(x, x[0]) == np.minimum(x, x[0])).all()
                    assert op.explain(op.minimum, x, x).tier == ('aclnn' if seed else 'legacy')

        list(ThreadPoolExecutor(16).map(work, range(16)))
    """
    assert child.run(script, OPPLUGIN_CACHE_DIR=tmp_path) == ("", "")


def test_long_kernel_releases_the_gil():
    """With switching off, another thread can run between our two checks only if the call lets it."""
    x, go, ran = np.ones(1 << 22, np.float32), threading.Lock(), []
    op.logaddexp2(x, x)
    go.acquire()
    thread = threading.Thread(target=lambda: ran.append(go.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.release()
        assert not ran
        assert any(op.logaddexp2(x, x) is not None and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize("shape", [(1_000_003,), (1201, 907), (300_000, 3), (3, 300_000), (40, 50, 600)])
def test_same_bits_for_any_thread_count(shape):
    x, y = np.random.default_rng(0).standard_normal((2, *shape)).astype(np.float32)

    def results(threads):
        with op.options(num_threads=threads):
            found = [op.mse_loss(x, y), op.mse_loss(x, np.asfortranarray(y)), op.logaddexp2(x, y), op.sum(x)]
            for dim in range(x.ndim):
                found += [
                    op.sum(x, dim),
                    op.var(x, dim),
                    op.cumsum(x, dim),
                    op.softmax(x, dim),
                    *op.min(x, dim),
                ]
            return [array.tobytes() for array in found]

    assert results(1) == results(2) == results(3) == results(7)


@linux_only
def test_helpers_start_on_need_and_then_sleep():
    script = """
        def switches_and_ticks(task):
            status = open(f'/proc/self/task/{task}/status').read()
            return [line for line in status.splitlines() if 'ctxt' in line or line.startswith('State')]

        x = np.ones(1 << 20, 'f4')
        op.minimum(x[:64], 1)
        before = set(os.listdir('/proc/self/task'))
        op.minimum(x, 1)
        helpers = set(os.listdir('/proc/self/task')) - before
        assert len(helpers) == 3
        while not all('sleeping' in switches_and_ticks(task)[0] for task in helpers):
            time.sleep(0.05)
        time.sleep(0.05)
        asleep = [switches_and_ticks(task) for task in helpers]
        time.sleep(0.3)
        assert [switches_and_ticks(task) for task in helpers] == asleep
    """
    assert child.run(script, OPPLUGIN_NUM_THREADS=4) == ("", "")

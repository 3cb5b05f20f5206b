import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import child

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads /proc")

_FORK = """
import warnings
warnings.simplefilter('ignore', DeprecationWarning)
x = np.random.default_rng(0).standard_normal((700, 900)).astype('f4')

def fork_and_use():
    pid = os.fork()
    if pid == 0:
        import signal
        signal.alarm(200)
        right = (op.min(x, 1).indices == x.argmin(1)).all() and op.explain(op.min, x, 1).tier == 'aclnn'
        os._exit(0 if right and len(os.listdir('/proc/self/task')) >= 3 else 1)
    assert os.waitpid(pid, 0)[1] == 0
"""


def test_fork_while_another_thread_is_mid_call():
    script = """
        op.min(x, 1)
        fork_and_use()
        stop = threading.Event()

        def keep_calling():
            while not stop.is_set():
                assert op.min(x, 1).values[0] == x[0].min()

        thread = threading.Thread(target=keep_calling)
        thread.start()
        try:
            for _ in range(20):
                fork_and_use()
        finally:
            stop.set()
    """
    assert child.run(script, prelude=child.PRELUDE + _FORK, OPPLUGIN_NUM_THREADS=3) == ("", "")


@pytest.mark.parametrize("busy_with", ["llvmlite", "numba.core.compiler", "opplugin.runtime.compiler.loops"])
def test_fork_while_another_thread_is_importing_or_compiling(tmp_path, busy_with):
    script = f"""
        thread = threading.Thread(target=op.minimum, args=(x[0], 1))
        thread.start()
        while '{busy_with}' not in sys.modules:
            time.sleep(0.0005)
        fork_and_use()
    """
    variables = {"OPPLUGIN_NUM_THREADS": 3, "OPPLUGIN_CACHE_DIR": tmp_path}
    assert child.run(script, prelude=child.PRELUDE + _FORK, **variables) == ("", "")


def test_spawned_workers_take_pickled_operators():
    script = """
        import multiprocessing
        x = np.arange(400_000, dtype='f4').reshape(2, -1)
        op.min(x, 1)
        with multiprocessing.get_context('spawn').Pool(1) as pool:
            assert pool.apply(op.min, (x, 1)).values.tolist() == [0, 200_000]
            assert pool.apply(op.masked_fill_, (x, x > 0, 1)).sum() == x.size - 1
    """
    assert child.run(script, OPPLUGIN_NUM_THREADS=2) == ("", "")


def test_ctrl_c_leaves_the_library_usable():
    script = """
        x = np.arange(1 << 19, dtype='f4')
        op.mse_loss(x, x), op.mse_loss(x[:9], x[:9]), op.mse_loss(x[:999], x[:999])
        for _ in range(20):
            try:
                print(flush=True)
                for size in range(1, 1 << 19):
                    with op.options(num_threads=2):
                        op.mse_loss(x, x), op.mse_loss(x[:size], x[:size])
            except KeyboardInterrupt:
                assert op.mse_loss(x, x + 2) == 4 and op.explain(op.mse_loss, x, x).tier == 'aclnn'
    """
    process = child.start(
        script, prelude=f"{child.PRELUDE}import signal\nsignal.signal(2, signal.default_int_handler)\n"
    )
    for _ in range(20):
        assert process.stdout.readline() == "\n"
        process.send_signal(signal.SIGINT)
    assert child.finish(process)[1] == ""


def test_exit_is_clean():
    """With helpers spinning, a daemon thread in a kernel and live results. `EXITS=200` for the long run."""
    script = """
        x = np.ones(1 << 19, 'f4')
        kept = op.minimum(x, 2)
        calling = threading.Event()

        def keep_calling():
            while True:
                op.minimum(x, 2)
                calling.set()

        threading.Thread(target=keep_calling, daemon=True).start()
        calling.wait()
    """
    runs = range(int(os.getenv("EXITS", "20")))
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda _: child.run(script, OPPLUGIN_NUM_THREADS=3), runs)) == {("", "")}

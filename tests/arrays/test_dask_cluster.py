"""Worker processes, which know nothing of the caller's settings, fused functions or operators."""

from tests.harness import child

_SCRIPT = """
import math, pathlib, signal
import dask, dask.array as da, distributed

def block(values, marker):
    if values[0, 0] == 300 and not pathlib.Path(marker).exists():
        pathlib.Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return np.cos(values)

@op.define_op
def softsign(x):
    return x / (1 + math.fabs(x))

@op.fuse
def score(x):
    return op.mean(softsign(x) * 2)

values = np.arange(480, dtype=np.float32).reshape(48, 10)
x, marker = np.cos(values), os.environ["MARKER"]
lazy = da.from_array(values, (3, 10)).map_blocks(block, marker, meta=x[:0])
status_pages = {"dashboard_address": "127.0.0.1:0"}
loopback = dict(host="127.0.0.1", dashboard_address=None, scheduler_kwargs=status_pages)
with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, cluster.get_client():
    (smallest, indices), mean = dask.compute(op.min(lazy, 0), score(lazy))
    assert pathlib.Path(marker).exists()
    assert (smallest == x.min(0)).all() and (indices == x.argmin(0)).all()
    assert abs(mean - score(x)) < 1e-6
    with op.options(aclnn_only=True, disable="aclnnAbs"):
        refused = op.abs(lazy)
    try:
        refused.compute()
    except op.AclnnError as error:
        print(error)
"""


def test_a_worker_is_killed_mid_run(tmp_path):
    printed, _ = child.run(_SCRIPT, MARKER=tmp_path / "killed", DASK_TEMPORARY_DIRECTORY=tmp_path)
    assert "aclnnAbs" in printed

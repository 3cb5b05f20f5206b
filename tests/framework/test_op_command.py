import numpy as np
import pytest

import opplugin as op
from opplugin.legacy import OpCommand
from tests.harness import child

A, B = np.array([[1, 4], [2, -3]], np.float32), np.array([0.5, 2], np.float32)


def test_builder_runs_a_command():
    result = np.empty((), np.float32)
    OpCommand().name("MseLoss").input(A).input(B).output(result).attr("reduction", "sum").run()
    assert result == 31.5


def test_takes_scalars_and_int_lists():
    result = np.empty((2, 3), np.float32)
    OpCommand().name("GatherV2").input(A).input([1, 1, 0]).input([1]).output(result).attr(
        "batch_dims", 0
    ).run()
    OpCommand().name("Minimum").input(result).input(1.5, "float32").output(result).run()
    assert result.tolist() == [[1.5, 1.5, 1], [-3, -3, 1.5]]


def test_expect_converts_inputs_and_checks_the_output():
    result = np.empty(2, np.int32)
    command = OpCommand().name("Minimum").input(np.array([2.9, 7.9])).input(np.array([5, 5])).output(result)
    command.expect("int32", (2,)).run()
    assert result.tolist() == [2, 5]
    with pytest.raises(RuntimeError, match=r"Minimum.*shape"):
        command.expect("int32", (3,)).run()


def test_strided_output_leaves_its_gaps_alone():
    room = np.zeros((2, 4), np.float32)
    OpCommand().name("Minimum").input(A).input(B).output(room[:, ::2]).run()
    assert room.tolist() == [[0.5, 0, 2, 0], [0.5, 0, -3, 0]]


@pytest.mark.parametrize(("base", "scale", "shift"), [(-1, 1, 0), (2, 1, 0), (10, 0.5, 2), (3, 2.0, -1.5)])
def test_log_add_exp_honours_its_attributes(base, scale, shift):
    result = np.empty((2, 2), np.float32)
    command = OpCommand().name("LogAddExp").input(A).input(B).output(result)
    command.attr("base", base).attr("scale", scale).attr("shift", shift).run()
    base = np.e if base == -1 else float(base)
    expected = np.maximum(A, B) + np.emath.logn(base, 1 + base ** (shift - scale * abs(A - B.astype(float))))
    np.testing.assert_allclose(result, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("spoil", "error", "cause"),
    [
        (lambda command: command.attr("reduction", "avg"), ValueError, "MseLoss.*'reduction'.*'mean'"),
        (lambda command: command.attr("reduce", "sum"), ValueError, "MseLoss.*'reduce'.*reduction"),
        (lambda command: command.attr("reduction", {"a": 1}), (TypeError, ValueError), "MseLoss"),
        (lambda command: command.attr("reduction", "none"), RuntimeError, "MseLoss.*shape"),
        (lambda command: command.name("MSELos"), ValueError, "did you mean MseLoss"),
        (lambda command: command.input(A).input(A), TypeError, "MseLoss.*2 input"),
        (lambda command: command.output(np.empty(())), TypeError, "MseLoss.*1 output"),
    ],
)
def test_bad_command_overwrites_nothing(spoil, error, cause):
    result = np.full((), 7, np.float32)
    with pytest.raises(error, match=cause):
        spoil(OpCommand().name("MseLoss").input(A).input(B).output(result)).run()
    assert result == 7


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (np.broadcast_to(np.float32(0), (2, 2)), "read-only"),
        (np.zeros((2, 2), np.int32), "cast"),
        (np.zeros((3, 2, 2), np.float32), "shape"),
        (np.zeros(2, np.float32), "shape"),
    ],
)
def test_bad_output_is_refused(output, cause):
    with pytest.raises(RuntimeError, match=f"Minimum.*{cause}"):
        OpCommand().name("Minimum").input(A).input(B).output(output).run()
    assert not output.any()


def test_forced_legacy_goes_through_op_command(monkeypatch):
    names, run = [], OpCommand.run
    monkeypatch.setattr(OpCommand, "run", lambda command: (names.append(command._name), run(command)))
    with op.options(force_legacy=True):
        assert op.min(A, 1).indices.tolist() == [0, 1]
        assert op.index_select(A > 0, 0, [1]).tolist() == [[True, False]]
    assert names == ["ArgMinWithValue", "GatherV2", "Cast"]


def test_64_bit_index_select_warns_once_on_an_ascend_chip():
    script = """
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter('always')
            chip = 'ascend910b'
            for soc, dtype, expected in ('host', 'i8', 0), (chip, 'i4', 0), (chip, 'i8', 1), (chip, 'i8', 1):
                with op.options(soc=soc, force_legacy=True):
                    op.index_select(np.arange(3, dtype=dtype), 0, [1])
                assert len(caught) == expected
        print(caught[0].message)
    """
    assert "32-bit" in child.run(script)[0]

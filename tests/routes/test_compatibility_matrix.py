"""The matrix against real calls, and its formats."""

import html.parser
import json

import numpy as np
import pytest

import opplugin as op
from opplugin import chips, settings
from opplugin.aclnn.executor import Executor
from opplugin.dtypes import as_dtype
from opplugin.matrix.cells import DTYPES
from opplugin.matrix.examples import INVALID_CALL, examples
from opplugin.ops.declare import OVERLOADS
from tests.harness.judge import Expectation, as_arrays
from tests.opinfo import ROWS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BUILT_IN = [name for name in op.operators() if getattr(op, name).__module__.startswith("opplugin.ops.")]
MASK = np.arange(40).reshape(4, 10) % 3 == 0
FIRST_SIX = {
    "aclnnMinimum": lambda x: ("minimum", x, x[::-1].copy()),
    "aclnnLogAddExp2": lambda x: ("logaddexp2", x, x[::-1].copy()),
    "aclnnMseLoss": lambda x: ("mse_loss", x, x[::-1].copy()),
    "aclnnMin": lambda x: ("min", x),
    "aclnnMinDim": lambda x: ("min", x, 1),
    "aclnnIndexSelect": lambda x: ("index_select", x, 0, np.array([3, 0, 3])),
    "aclnnInplaceMaskedFillScalar": lambda x: ("masked_fill", x, MASK, 1),
}


def check_call(cell, call):
    """The call must take the cell's route, and raise exactly when the cell says so."""
    results = None
    with op.profile() as profile:
        if cell.outcome in ("refused", "undefined"):
            with pytest.raises(INVALID_CALL) as caught:
                call()
            assert isinstance(caught.value, op.AclnnError) == (cell.outcome == "refused"), cell
            assert cell.outcome == "undefined" or caught.value.status == 161002
        else:
            results = call()
    assert [event.route for event in profile.events] == ([] if cell.outcome == "undefined" else [cell.route])
    return results


def run(example, dtype):
    out, arguments = example.call(as_dtype(dtype))
    return example.operator.call(out, *arguments)


@pytest.mark.parametrize("api", FIRST_SIX)
def test_first_operators_give_pytorchs_result_by_the_cells_route(api):
    for dtype in DTYPES:
        name, *arguments = FIRST_SIX[api]((np.arange(40).reshape(4, 10) * 7 % 11).astype(dtype.numpy))
        matrix, function = op.compatibility_matrix(name, dtype), getattr(op, name)
        expectation = Expectation(next(row for row in ROWS if row.name == name), arguments, {})
        for soc in chips.NAMES:
            cell = matrix[api, dtype, soc]
            assert (cell.outcome == "undefined") == (expectation.error is not None)
            with op.options(soc=soc):
                results = check_call(cell, lambda: function(*arguments))  # noqa: B023
            if results is not None:
                expectation.check(lambda: results)  # noqa: B023


@pytest.mark.parametrize("soc", chips.NAMES)
def test_every_cell_is_the_route_of_a_call(soc, monkeypatch):
    """The calls go all the way, but their plans have no kernels: compiling them all takes minutes."""
    monkeypatch.setattr(Executor, "steps", lambda _: [])
    with op.options(soc=soc), settings.entered(settings.Scope(settings.current())):
        for name in BUILT_IN:
            by_api = {example.api: example for example in examples(name)}
            for cell in op.compatibility_matrix(name, socs=soc):
                check_call(cell, lambda: run(by_api[cell.api], cell.dtype))  # noqa: B023


@pytest.mark.parametrize("name", [name for name in BUILT_IN if not name.endswith("_")])
def test_kernel_on_aicpu_agrees_with_legacy(name, tmp_path):
    for example in examples(name):
        path = tmp_path / "slow.toml"
        path.write_text(f'apis.{example.api} = {{ accepts = "ints floats", op = "Op" }}\nops.Op.aicpu = true')
        dtype = "int32" if example.dtype.name == "int32" else "float32"
        with op.options(soc=path):
            cell = op.compatibility_matrix(name, dtype, path)[example.api, dtype, "slow"]
            ours = check_call(cell, lambda: run(example, dtype))  # noqa: B023
        with op.options(force_legacy=True):
            theirs = run(example, dtype)
        assert cell.outcome == "aicpu"
        for result, expected in zip(as_arrays(ours), as_arrays(theirs), strict=True):
            np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_api_has_an_example_whose_dtype_is_the_one_routed_by(name):
    found = examples(name)
    apis = {api for each in OVERLOADS if each.schema.name == name for api in each.schema.apis}
    reached = {example.api for example in found}
    # An in-place form cannot write to a number, so it never reaches the API for one on the left.
    assert reached
    assert reached <= apis if name.endswith("_") else reached == apis
    for example in found:
        for dtype in map(as_dtype, ("float16", "int16")):
            try:
                assert example.describe(dtype).call.dtype is dtype
            except INVALID_CALL:
                continue


def test_advice_reaches_aicore():
    for name in BUILT_IN:
        matrix = op.compatibility_matrix(name, socs=chips.ASCEND) if not name.endswith("_") else ()
        for cell in matrix:
            if cell.route.advice is not None:
                assert matrix[cell.api, cell.route.advice.dtype, cell.soc].outcome == "aicore", cell


def test_follows_settings_and_takes_names_as_typed():
    with op.options(disable="aclnnMinDim"):
        matrix = op.compatibility_matrix("MIN", [np.float32, "half"], ["Ascend910B", "ascend950"])
    assert len(matrix) == 8
    assert matrix["min", "float32", "ascend910b"].outcome == "aicore"
    assert matrix["aclnnMinDim", "float16", "ascend910b"].outcome == "legacy"
    assert matrix["aclnnMinDim", "float16", "ascend950"].outcome == "refused"
    with pytest.raises(KeyError):
        matrix["min", "int8", "ascend950"]
    with pytest.raises(ValueError, match="did you mean minimum"):
        op.compatibility_matrix("minimun")


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_formats_keep_a_profiles_text_as_text(tmp_path):
    name = "</script><b>a|b</b> $rows [x](y)"
    path = tmp_path / "odd.toml"
    path.write_text(f'base = "ascend910b"\nname = "{name}"')
    matrix = op.compatibility_matrix("mse_loss", ["float32", "float64"], path)
    assert [(cell["soc"], cell["outcome"]) for cell in json.loads(matrix.to_json())] == [
        (name, "aicore"),
        (name, "refused"),
    ]
    row = r"| mse_loss | aclnnMseLoss | \</script\>\<b\>a\|b\</b\> \$rows \[x\](y) | AICore | refused |"
    assert matrix.to_markdown().splitlines()[2] == row
    page = Page(matrix.to_html())
    assert "b" not in page.tags
    assert (page.tags.count("script"), page.tags.count("td")) == (2, 2)
    assert name in page.texts
    assert name in json.loads(next(text for text in page.texts if text.startswith('["why')))[0]
    assert "http" not in matrix.to_html()

"""The README's demo, and every Python block in the README and the docs, run."""

import re

import pytest

from tests.harness import child

PAGES = [child.ROOT / "README.md", child.ROOT / "CONTRIBUTING.md", *sorted(child.ROOT.glob("docs/*.md"))]


def _code(page):
    """A page's blocks make one program. A block marked `python title=...` quotes a file instead."""
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


def test_demo():
    printed, complaints = child.run((child.ROOT / "examples" / "demo.py").read_text(), prelude="")
    assert all(word in printed for word in ("on AICore", "on AICPU", "refused", "ratio"))
    assert not complaints


@pytest.mark.parametrize("page", [page for page in PAGES if _code(page)], ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(_code(page))
    assert child.run(
        f"import os, runpy; os.chdir({str(tmp_path)!r}); runpy.run_path('page.py', run_name='__main__')",
        prelude="",
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()

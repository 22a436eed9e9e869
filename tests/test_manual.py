"""The manual's Python and shell examples run, page by page, and its links and test names lead somewhere."""

import re
import shlex
import shutil

import pytest
from support import ROOT
from support.cli import EXAMPLES, command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, code in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for arguments in re.findall(r"(?:^|/)rulebase (.*)", code.replace("\\\n", ""), re.MULTILINE):
                printed += command(*shlex.split(arguments)).out
    for shown in re.findall(r"^```text\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL):
        assert set(shown.splitlines()) <= set(printed.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            assert re.search(f"^#+ {heading.replace('-', '.')}$", text_of(linked), re.MULTILINE | re.IGNORECASE)


def test_the_architecture_names_real_code():
    sources = [*(ROOT / "src").rglob("*.py"), *(ROOT / "tests").rglob("*.py"), *(ROOT / "benchmarks").glob("*.py")]
    code = "\n".join(map(text_of, sources))
    page = text_of(ROOT / "docs" / "architecture.md")
    for name in re.findall(r"`((?:test)?_[a-z_0-9]+)`", page):
        assert f"def {name}(" in code, name
    for name in re.findall(r"`([\w/]+\.py)`", page):
        assert any(source.match(name) for source in sources), name

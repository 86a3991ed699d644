"""The manual and the docstrings agree with the code.

A page's ``python`` blocks run in order, in a folder that has examples/, and so do the ``foldwise`` commands of its
``sh`` blocks. A block that cannot run, since it names a user's files, is fenced as ``py`` or with no language.
"""

import doctest
import importlib
import inspect
import pkgutil
import re
import shlex
import shutil
from pathlib import Path
from types import ModuleType

import matplotlib
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import foldwise as fw
from foldwise._cli import main

matplotlib.use("agg")
ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
WITH_EXAMPLES = [
    module.name
    for module in pkgutil.walk_packages(fw.__path__, "foldwise.")
    if (source := module.module_finder.find_spec(module.name).origin).endswith(".py")
    and b">>> " in Path(source).read_bytes()
]


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page):
    """Each fenced block's language, and its code at the lines that it has in the page."""
    text = text_of(page)
    for block in re.finditer(r"^```(\S*)\n(.*?)^```", text, re.M | re.S):
        yield block[1], "\n" * text.count("\n", 0, block.start(2)) + block[2]


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("foldwise ")]


def flags_of(command):
    return {flag for option in command.params for flag in option.opts + option.secondary_opts} | {"--help"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, folder):
    names = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, PAGES[page], "exec"), names)
        elif language == "py":
            compile(code, PAGES[page], "exec")
        for arguments in commands(code):
            known = flags_of(main.commands.get(arguments[0], main))
            assert {word.partition("=")[0] for word in arguments if word.startswith("--")} <= known
            if language == "sh":
                run = CliRunner().invoke(main, arguments)
                assert run.exit_code == 0, run.output


def test_the_tutorial_shows_what_is_printed(folder, capsys):
    names, printed = {}, ""
    for language, code in blocks("tutorial"):
        if language == "python" and ".report(" not in code:
            exec(code, names)
            printed = capsys.readouterr().out
        elif language == "text":
            # Another NumPy may simulate other counts.
            assert re.sub(r"[\d,.]+", "", code).split() == re.sub(r"[\d,.]+", "", printed).split()


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples_hold(module, folder):
    assert doctest.testmod(importlib.import_module(module), optionflags=doctest.NORMALIZE_WHITESPACE).failed == 0


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in headings]


def test_the_api_page_has_every_public_name():
    assert set(re.findall(r"^   (\w+)$", text_of("api"), re.M)) == set(fw.__all__) - {"__version__"}


def public_objects():
    for name in set(fw.__all__) - {"__version__"}:
        found = getattr(fw, name)
        members = (
            {f"{name}.{each}": getattr(found, each) for each in found.__all__}
            if isinstance(found, ModuleType)
            else {name: found}
        )
        yield from ((name, member) for name, member in members.items() if callable(member))


def test_every_public_name_has_a_whole_docstring():
    lacking = {}
    for name, member in public_objects():
        sections = ["Examples"] if isinstance(member, type) else ["Parameters", "Returns", "Examples"]
        if missing := [title for title in sections if f"{title}\n---" not in inspect.getdoc(member)]:
            lacking[name] = missing
    assert lacking == {}


def test_the_command_line_page_has_every_command_and_only_real_flags():
    text = text_of("command-line")
    assert set(re.findall(r"^\| `foldwise ([\w-]+)", text, re.M)) == set(main.commands)
    assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text)) <= set().union(
        *map(flags_of, [main, *main.commands.values()])
    )

import operator
import re
import shlex
import subprocess
import sys

import click
import numpy as np
import pytest

import bittrue as bt
from bittrue._cli.main import cli as commands
from bittrue.model.signals.signal import NUMPY_FUNCTIONS
from support.blocks import EXAMPLES, LAYERS, ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


# Their commands run. Those of the other pages are only parsed.
WORKED_THROUGH = [
    "README",
    "docs/tutorial",
    "docs/how-to/tuning",
    pytest.param("docs/how-to/fixed-point", marks=pytest.mark.full),
    pytest.param("docs/how-to/requirements", marks=pytest.mark.full),
    pytest.param("docs/how-to/state-machines", marks=pytest.mark.full),
    pytest.param("docs/how-to/linear", marks=pytest.mark.full),
    *(f"docs/how-to/{name}" for name in ("debugging", "diagrams", "formats", "simulink", "sweeps", "testing")),
    *(f"docs/reference/{name}" for name in ("commands", "parameters", "reports", "stimuli")),
]
NEEDS_MORE = re.compile(r"-board |--cluster|doctor")


def fences_in(page):
    """The language, a word after it such as a file's name, and the text."""
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def python_in(page):
    return "\n".join(text for language, name, text in fences_in(page) if (language, name) == ("python", ""))


def commands_in(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [(line, shlex.split(line, comments=True)) for line in lines if line.startswith(("bittrue ", "pytest "))]


def work_through(page, cli, folder):
    """Saves the files that a page shows, runs its commands, and holds each "output" against the command before it."""
    (folder / "examples").symlink_to(EXAMPLES)
    printed = ""
    for language, name, text in fences_in(page):
        if name == "output":
            for line in text.splitlines():
                assert re.search(".*".join(map(re.escape, line.split("..."))), printed), f"{line}\n\n{printed}"
        elif name:
            (folder / name).write_text(text)
        for line, (program, *arguments) in commands_in(text) if language == "sh" else ():
            if NEEDS_MORE.search(line):
                continue
            if program == "pytest":
                done = subprocess.run([sys.executable, "-m", program, *arguments], capture_output=True, text=True)
                status, printed = done.returncode, done.stdout
            else:
                status, *streams = cli(*arguments)
                printed = "".join(streams)
            assert status == int(line.partition("# exits with ")[2] or 0), f"{line}\n\n{printed}"


@pytest.mark.parametrize("name", WORKED_THROUGH)
def test_the_commands_on_a_page_do_what_it_shows(name, cli, tmp_path):
    work_through(ROOT / f"{name}.md", cli, tmp_path)


@pytest.mark.slow
def test_the_tutorial_builds_its_bitstream(cli, tmp_path):
    page = ROOT / "docs/tutorial.md"
    work_through(page, cli, tmp_path)
    assert cli(*shlex.split(re.search("^bittrue (build .*)", page.read_text(), re.MULTILINE)[1])).status == 0
    assert list((tmp_path / "build/icebreaker").glob("*.bin"))


def test_every_command_in_the_manual_is_well_formed():
    shell = "\n".join(text for page in PAGES for language, _, text in fences_in(page) if language == "sh")
    found = [words for line, words in commands_in(shell) if words[0] == "bittrue" and "[--" not in line]
    assert len(found) > 20
    for _, name, *arguments in found:
        commands.commands[name].make_context(name, arguments, click.Context(commands))


@pytest.mark.parametrize("page", [page for page in PAGES if python_in(page)], ids=lambda page: page.name)
def test_the_examples_on_a_page_run(page, tmp_path):
    (tmp_path / "page.py").write_text(python_in(page))
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def anchors_of(path):
    titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert links
    assert [link for page, link, _ in links if not (page.parent / link).exists()] == []
    lost = [(link, to) for page, link, to in links if to and to not in anchors_of(page.parent / (link or page.name))]
    assert lost == []


@pytest.mark.parametrize(
    ("index", "entry"), [("README.md", "(docs/{})"), ("docs/README.md", "({})"), ("mkdocs.yml", " {}")]
)
def test_each_index_lists_every_page(index, entry):
    pages = {page.relative_to(ROOT / "docs").as_posix() for page in PAGES if page.parent != ROOT}
    wanted = {page for page in pages if not page.startswith("blocks/")} - {"README.md"}
    assert len(wanted) > 20
    assert [page for page in wanted if entry.format(page) not in (ROOT / index).read_text()] == []


def test_paths_that_the_manual_names_exist():
    folders = "|".join((*LAYERS, "benchmarks", "docs", "examples", "scripts", "tests"))
    pattern = rf"[` ]((?:{folders})/(?:[a-z_][\w./-]*[\w/])?)"
    named = {path for page in PAGES for path in re.findall(pattern, page.read_text())}
    assert len(named) > 50
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_pages_that_the_source_names_exist():
    sources = [path for layer in LAYERS for path in (ROOT / layer).rglob("*") if path.suffix in (".py", ".jinja")]
    named = {page for path in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text())}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


@pytest.mark.full
def test_users_blocks_pass_strict_mypy_and_every_public_name_is_typed(tmp_path):
    package = tmp_path / "site" / "bittrue"
    package.mkdir(parents=True)
    layers = [ROOT / name for name in LAYERS[:-1]]
    for path in [*(ROOT / "bittrue").iterdir(), *layers]:
        (package / path.name).symlink_to(path)
    (tmp_path / "names.py").write_text("import bittrue as bt\n" + "".join(f"bt.{name}\n" for name in dir(bt)))
    (tmp_path / "manual.py").write_text(python_in(ROOT / "docs/reference/language.md"))
    (tmp_path / "speed.py").write_text(next(f[2] for f in fences_in(ROOT / "docs/tutorial.md") if f[1] == "speed.py"))
    (tmp_path / "wrong.py").write_text("from pi import Pi\nPi(kp='high')\n")
    files = ["names.py", "manual.py", "speed.py", "wrong.py", *EXAMPLES.glob("*.py")]
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *files]
    done = subprocess.run(command, cwd=tmp_path, env={"MYPYPATH": "site"}, capture_output=True, text=True)
    errors = [line for line in done.stdout.splitlines() if ": error:" in line]
    assert [error.split(":")[0] for error in errors] == ["wrong.py"], done.stdout
    assert all(getattr(bt, name) for name in dir(bt))


def test_the_numpy_functions_that_the_manual_lists_exist_for_signals():
    rows = (ROOT / "docs/reference/language.md").read_text().split("| kind | `np.` |")[1].split("\n\n")[0]
    listed = re.findall(r"`(\S+)`", rows)
    assert len(listed) > 70
    assert [name for name in listed if operator.attrgetter(name)(np) not in NUMPY_FUNCTIONS] == []

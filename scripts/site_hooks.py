"""MkDocs hooks: the manual is written for the repository, and these fit it to the site."""

import re
from pathlib import Path

import api_page
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    """Adds what the manual links to outside docs/."""
    for path in (ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *ROOT.glob("examples/**/*.py")):
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "reference/api.md":
        markdown += "\n" + api_page.reference()
    markdown = re.sub(r"\]\((docs/|\.\./(?=(\.\./)*(examples/|CONTRIBUTING|CHANGELOG)))", "](", markdown)
    return re.sub(r"^```(\w+) (\S+)$", r'```\1 title="\2"', markdown, flags=re.MULTILINE)

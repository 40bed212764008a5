"""cppcheck's MISRA C:2012 addon, and the manual's list of deviations."""

import re
import subprocess

from support.blocks import ROOT


def listed_deviations(heading):
    """The rules in the table under that heading, such as "8.9"."""
    section = (ROOT / "docs/reference/misra.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return set(re.findall(r"^\| (\d+\.\d+) \|", section, re.MULTILINE))


def misra_findings(sources):
    """For each rule that the C files break, where. They must be in one folder."""
    options = ["--quiet", "--std=c99", "--addon=misra", "--enable=style", "--template={severity} {id} {file}:{line}"]
    command = ["cppcheck", *options, *(source.name for source in sources)]
    done = subprocess.run(command, cwd=sources[0].parent, capture_output=True, text=True, check=True)
    assert not done.stdout, done.stdout  # where the addon says that it gave up
    found = {}
    for severity, kind, place in map(str.split, done.stderr.splitlines()):
        assert severity in ("style", "warning"), f"{kind} at {place}"  # an error ends its reading of the file
        if kind.startswith("misra-"):
            found.setdefault(kind.removeprefix("misra-c2012-"), []).append(place)
    return found

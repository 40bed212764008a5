"""Scripts of assignments. A statement that fails spoils only the variables that it would have set."""

import fnmatch
from collections.abc import Mapping
from typing import NamedTuple

from bittrue.matlab.interpreter import Frame, bounded, callee_of
from bittrue.matlab.lexer import MatlabError
from bittrue.matlab.parser import Tree, assigned_in, names_in, parse_program
from bittrue.matlab.structs import Pins, parameter_value, pinned
from bittrue.matlab.values import MAX_WORK, WORK, Value


class Script(NamedTuple):
    variables: dict[str, Value]  # an error stands for one that could not be evaluated
    read: set[str]  # the names that its own expressions use
    skipped: list[str]  # statements that may have set variables, and were not run


def run_script(text: str, workspace: Mapping[str, Value], where: str, pins: Pins | None = None) -> Script:
    """Each of `pins` takes the place of what the script assigns there, also in all that it derives from it."""
    program = parse_program(text)
    frame, skipped = Frame(workspace, program.functions), []
    frame.pins = pins or {}
    if program.functions and not program.script.children:
        raise MatlabError("it is a function, and not a script of assignments")
    with bounded():
        for statement in program.script.children:
            if statement.kind == "expression" and statement.children[0].kind == "number":
                raise MatlabError("a number stands alone; MATLAB has no decimal comma", statement.line)
            if callee_of(statement) in ("clear", "clearvars"):
                _clear(frame.variables, statement)
            elif statement.kind != "global":
                try:
                    frame.execute(statement)
                except MatlabError as error:
                    if WORK.get()[0] > MAX_WORK:
                        raise
                    _spoil(frame, statement, MatlabError(f"{where}, line {error.line}: {error}", None, error.missing))
                    if statement.kind != "assign":
                        skipped.append(f"{callee_of(statement) or statement.kind} (line {statement.line})")
            if frame.variables.pop("#return", None) is not None:
                break
    sources = (node.children[-1] if node.kind == "assign" else node for node in program.script.children)
    variables = {name: parameter_value(value) for name, value in frame.variables.items() if not name.startswith("#")}
    return Script(variables, {name for source in sources for name in names_in(source)}, skipped)


def _spoil(frame: Frame, statement: Tree, error: MatlabError) -> None:
    if statement.kind == "assign":
        for target in statement.children[:-1]:
            frame.fail(target, error)
    else:
        frame.variables |= {name: pinned(name, error, frame.pins) for name in assigned_in(statement)}


def _clear(variables: dict[str, Value], statement: Tree) -> None:
    texts = [node.detail for node in statement.walk() if node.kind == "text"]
    words = statement.detail.split()[1:] if statement.kind == "command" else texts
    words = [word for word in words if word not in ("all", "variables", "-all")]
    spared = words[words.index("-except") + 1 :] if "-except" in words else []
    patterns = (words[: words.index("-except")] if "-except" in words else words) or ["*"]
    for name in list(variables):
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns) and name not in spared:
            del variables[name]

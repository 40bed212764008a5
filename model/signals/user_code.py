"""Finds the user's source lines and variable names, for errors and for generated code."""

import ast
import contextlib
import functools
import itertools
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import NamedTuple

from bittrue.base.errors import BLOCK_ERROR_OBSERVER, BittrueError, BlockError
from bittrue.model.ir.graph import Node, Refusal, SourceLine
from bittrue.model.ir.ops import Op
from bittrue.model.signals.scalars import active_builder
from bittrue.model.signals.signal import Signal, elements_of

_MACHINERY = ("bittrue.model.", "numpy.", "functools.", "contextlib.", "importlib.")
_RAISERS = ("bittrue.base.errors.", "bittrue.model.signals.signal.")
_MATH_LIBRARY = "bittrue.model.signals.elementary."


def _module(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}."


@functools.cache
def _is_machinery(module: str | None) -> bool:
    return f"{module}.".startswith(_MACHINERY)


def _users_frame(*, in_library: bool = False) -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    while frame and _is_machinery(frame.f_globals.get("__name__")):
        if in_library and _module(frame).startswith(_MATH_LIBRARY):
            break
        frame = frame.f_back
    return frame


def name_in_users_code(value: object, otherwise: str) -> str:
    """The parameter, variable or global that holds this very object, while a block is traced."""
    if active_builder() and (frame := _users_frame()):
        attributes = getattr(frame.f_locals.get("self"), "__dict__", {})
        for name, held in (*attributes.items(), *frame.f_locals.items(), *frame.f_globals.items()):
            if held is value:
                return str(name)
    return otherwise


class PartLine(SourceLine):
    """A line that several parts may share, and the one that ran it."""

    part: tuple[str, ...] = ()


class Locator:
    """Called for each new node. Whenever the user's line has changed, it names the nodes that variables hold."""

    def __init__(self, *, in_library: bool = False, part: Callable[[], tuple[str, ...]] = tuple) -> None:
        self._part = part
        self._in_library = in_library
        self._frame: FrameType | None = None
        self._source: PartLine | None = None
        self._named: dict[int, Signal] = {}

    def __call__(self) -> SourceLine | None:
        frame = _users_frame(in_library=self._in_library)
        if frame and (frame is not self._frame or not self._source or frame.f_lineno != self._source.line):
            self.name_variables()
            self._frame, self._source = frame, PartLine(frame.f_code.co_filename, frame.f_lineno)
            self._source.part = self._part()
        return self._source

    def name_variables(self) -> None:
        for name, value in list(self._frame.f_locals.items()) if self._frame else ():
            if type(value) is Signal and id(value) not in self._named:
                self._named[id(value)] = value
                for position, element in enumerate(elements_of(value)):
                    if isinstance(element, Node) and element.name is None and element.op is not Op.CONST:
                        element.name = f"{name}_{position}" if value.shape else name


class Call(NamedTuple):
    """A call in the user's code. It is cheap to note, and its text is read only on demand."""

    code: CodeType
    instruction: int

    @classmethod
    def at(cls, frame: FrameType) -> "Call":
        return cls(frame.f_code, frame.f_lasti)

    @property
    def _span(self) -> list[int]:
        """Its first and last line, and the columns in them."""
        return [n or 0 for n in next(itertools.islice(self.code.co_positions(), self.instruction // 2, None))]

    @property
    def source(self) -> SourceLine:
        return SourceLine(self.code.co_filename, self._span[0])

    @property
    def column(self) -> int:
        return self._span[2]

    def argument(self, position: int, keyword: str) -> str:
        """As it is written, without `self.` and `lambda:`. It is empty if the source is not at hand."""
        first, last, start, end = self._span
        lines = [line.encode() for line in linecache.getlines(self.code.co_filename)[first - 1 : last]]
        try:
            call = ast.parse(b"(" + b"".join([*lines[:-1], lines[-1][:end]])[start:] + b")", mode="eval").body
        except (IndexError, SyntaxError):
            return ""
        if isinstance(call, ast.Call):
            for found in (*call.args[position : position + 1], *(k.value for k in call.keywords if k.arg == keyword)):
                return re.sub(r"^lambda: |\bself\.", "", ast.unparse(found))
        return ""


def describe(source: SourceLine) -> str:
    text = linecache.getline(*source).strip()
    return f"{source.file}, line {source.line}" + (f":\n    {text}" if text else "")


@contextlib.contextmanager
def without_caught_refusals() -> Iterator[None]:
    """Code that goes on after a refusal takes a path that it would not take on numbers."""
    made: list[tuple[BlockError, str, SourceLine | None]] = []

    def observe(error: BlockError) -> None:
        caller = sys._getframe(1)
        while caller.f_back and _module(caller).startswith(_RAISERS):
            caller = caller.f_back
        user: FrameType | None = caller
        while user and (_module(user).startswith(("bittrue.", *_MACHINERY))):
            user = user.f_back
        made.append((error, _module(caller), SourceLine(user.f_code.co_filename, user.f_lineno) if user else None))

    token = BLOCK_ERROR_OBSERVER.set(observe)
    try:
        yield
    finally:
        BLOCK_ERROR_OBSERVER.reset(token)
    for error, caller, source in made:
        # A traceback starts at the frame that caught it. Where C caught it, as hasattr() does, blame C's caller.
        catcher = _module(error.__traceback__.tb_frame) if error.__traceback__ else caller
        if not (caller if catcher.startswith(_RAISERS) else catcher).startswith("bittrue."):
            raise Refusal(f"{error}. The code caught this error, and went on as it would not with numbers", source)


@contextlib.contextmanager
def pointing_at_the_user(subject: str) -> Iterator[None]:
    """Turns whatever the user's code raises into one message that shows their line."""
    try:
        yield
    except Exception as error:
        source, traceback = None, error.__traceback__
        entered = False
        while traceback:
            frame = traceback.tb_frame
            entered = entered or _module(frame).startswith("bittrue.")
            installed = "site-packages" in frame.f_code.co_filename and source is not None
            ours = _module(frame).startswith("bittrue.") and not _module(frame).startswith("bittrue.blocks.")
            if entered and not ours and not installed and not _module(frame).startswith(_MACHINERY):
                source = SourceLine(frame.f_code.co_filename, traceback.tb_lineno)
            traceback = traceback.tb_next
        if isinstance(error, Refusal):
            source = error.source or source
        if isinstance(error, BittrueError) and (source is None or getattr(error, "_located", False)):
            raise
        # NumPy replaces the error of an object that it failed to convert with a vaguer one.
        cause = error.__cause__ if isinstance(error.__cause__, BlockError) else error
        message = str(cause) if isinstance(cause, BittrueError) else f"{type(cause).__name__}: {cause}"
        located = BlockError(f"{subject}: {message}" + (f"\n  at {describe(source)}" if source else ""))
        vars(located)["_located"] = True
        raise located from error

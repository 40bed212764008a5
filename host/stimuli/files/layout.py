"""Where a table's header, its units and its samples stand, as people and instruments lay them out."""

import collections
import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bittrue.base.errors import InputError
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.cells import is_number
from bittrue.host.stimuli.files.dates import is_date
from bittrue.host.stimuli.files.grids import CellGrid, Row
from bittrue.host.stimuli.files.headings import Headings, Wanted, count_known, heading_of, is_numbered, names_time
from bittrue.host.stimuli.files.preamble import Preamble
from bittrue.host.stimuli.files.time_names import unit_named

Shape = tuple[bool | None, ...]  # for each cell of a row, whether it is a value; None if it is empty

HEADER_SEARCH_ROWS = 200
_COMMENT_MARKS = ("#", "%", "//")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z0-9/_]+[!?]|#N/A|#NV|#{3,}")
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)")
_UNITS_LABELS = ("unit", "units")
_NO_UNITS = (*_UNITS_LABELS, "units:", "value", "sequence")  # though they stand among them
_RIGOL_TIME = re.compile(r"t(0|Inc)\s*=")
_SEPARATORS = (None, ";", "\t", "|", ",", " ")  # the least likely to stand within a cell first


@dataclass
class Layout:
    grid: CellGrid
    headings: Headings
    preamble: Preamble
    last_of_header: int  # the number of its line
    columns: list[int] = field(default_factory=list)  # those that are wanted, or are named as time
    counter: int | None = None  # the column that numbers the samples
    has_segments: bool = False  # LabVIEW may write its header again among the samples


class _Header(NamedTuple):
    rank: tuple[int, ...]
    grid: CellGrid
    head: list[Row]
    position: int  # among the rows of the head; -1 where the samples begin at once
    texts: list[str]


def starts_as_comment(cells: Sequence[Any]) -> bool:
    first = cells[0]
    if not isinstance(first, str) or not first.lstrip().startswith(_COMMENT_MARKS):
        return False
    return not _SPREADSHEET_ERROR.fullmatch(first.strip()) or (first.startswith("###") and not any(cells[1:]))


def is_value(cell: Any) -> bool:
    return (is_number(cell) and not str(cell).endswith(",")) or is_date(cell)


def find_layout(name: str, grids: Sequence[CellGrid], wanted: Wanted) -> Layout:
    heads: dict[CellGrid, list[Row]] = {}
    troubles = []
    for grid in grids:
        try:
            heads[grid] = list(itertools.islice(grid.rows(), HEADER_SEARCH_ROWS + 3))
        except InputError as error:  # which another separator may not have
            troubles.append(error)
    for grid, head in heads.items():
        if layout := _beside_its_preamble(grid, head, wanted):
            return layout
    names = wanted.names
    headers = list(filter(None, (_named_header(grid, head, names) for grid, head in heads.items())))
    if not any(header.rank[0] for header in headers) and any(map(is_numbered, wanted.all_columns)):
        headers = list(filter(None, (_header_above_values(grid, head) for grid, head in heads.items()))) or headers
    best = max(headers, key=lambda header: header.rank, default=None)
    if troubles and not (best and any(best.rank[:2])):
        raise troubles[0]
    if not best:
        raise InputError(f"{name} is empty")
    sheets = [header.grid.name for header in headers if header.rank[:2] == best.rank[:2] and not header.grid.separator]
    if len(sheets) > 1 and any(best.rank[:2]):
        raise InputError(f"{name} has the inputs on several sheets; name one: {' or '.join(sheets)}")
    return _layout_under(best, wanted)


def _texts_of(cells: Sequence[Any], separator: str | None, *, commented: bool) -> list[str]:
    texts = list(map(heading_of, cells))
    if commented:  # as numpy.savetxt writes a header
        texts[0] = texts[0].lstrip("#%/ ")
    return _rejoined(texts) if separator == " " else texts


def _rejoined(words: list[str]) -> list[str]:
    """Spaces part a name from its unit, too."""
    joined: list[str] = []
    for word in filter(None, words):
        follows_name = joined and _BRACKETED.fullmatch(word) and not _BRACKETED.fullmatch(joined[-1])
        joined.append(f"{joined.pop()} {word}" if follows_name else word)
    return joined


def _named_header(grid: CellGrid, head: list[Row], names: Collection[str]) -> _Header | None:
    """The first row that names the most inputs, and then the time. Titles and comments may come before it."""
    best = None
    for position, (number, cells) in enumerate(head[:HEADER_SEARCH_ROWS]):
        if best and any(best.rank[:2]) and is_value(cells[0]):
            continue
        commented = starts_as_comment(cells) and not heading_of(cells[0]).startswith(tuple(names))
        texts = _texts_of(cells, grid.separator, commented=commented)
        found, has_values = count_known(texts, names), any(map(is_value, texts))
        has_time = any(map(names_time, texts)) and not any(map(is_date, texts))  # as against "Time,12:00:00"
        if grid.separator != " " or found + has_time >= len(set(texts)) / 2:  # prose is split by spaces too
            rank = (found, has_time, not commented, grid.separator != " ", not has_values, -number, len(cells))
            if not best or rank > best.rank:
                best = _Header(rank, grid, head, position, texts)
    return best


def _header_above_values(grid: CellGrid, head: list[Row]) -> _Header | None:
    """For columns that are given by number. The samples begin with the first row that is shaped as the later ones."""
    shapes = [tuple(is_value(cell) if cell != "" else None for cell in cells) for _, cells in head]
    usual = collections.Counter(shapes[:-6:-1]).most_common(1)[0][0] if shapes else ()
    if True not in usual:
        return None
    start = shapes.index(usual)
    while start and _is_flawed_sample(head[start - 1][1], shapes[start - 1], usual):
        start -= 1
    above = [_texts_of(cells, grid.separator, commented=starts_as_comment(cells)) for _, cells in head[:start]]
    back = _header_height(above, max(k + 1 for k, kind in enumerate(usual) if kind is not None))
    rank = (1, usual.count(True) - usual.count(False), len(usual), -_SEPARATORS.index(grid.separator))
    return _Header(rank, grid, head, start - (back or 1), above[-back] if back else [""] * len(usual))


def _is_flawed_sample(cells: Sequence[Any], shape: Shape, usual: Shape) -> bool:
    """A row that has a value where the samples do is not passed over, unless it is a comment or names the time."""
    has_value = any(one and other for one, other in zip(shape, usual, strict=False))
    is_heading = names_time(heading_of(cells[0])) or starts_as_comment(cells)
    return has_value and not is_heading


def _header_height(above: Sequence[list[str]], width: int) -> int:
    """How many of the rows above the samples are the header and its units."""
    fitting = len(list(itertools.takewhile(lambda texts: len(texts) >= width, reversed(above))))
    if fitting > 2 and "TS" in above[-2]:
        return 3
    if fitting > 1 and ("increment" in map(str.lower, above[-2]) or _are_only_units(above[-1][:width])):
        return 2
    return min(fitting, 1)


def _beside_its_preamble(grid: CellGrid, head: list[Row], wanted: Wanted) -> Layout | None:
    """Tektronix's older scopes give each channel six columns: three of its settings, its times and its values."""
    for position, (_, first) in enumerate(head):
        starts = [k for k, cell in enumerate(first[:-4]) if heading_of(cell).lower() == "record length"]
        if starts and all(any(map(is_number, first[k + 3 : k + 5])) for k in starts):
            return _tektronix_layout(grid, head[position:], starts, wanted)
    return None


def _tektronix_layout(grid: CellGrid, head: list[Row], starts: Sequence[int], wanted: Wanted) -> Layout:
    line, first = head[0]
    texts = [""] * len(first)
    stated: dict[int, list[str]] = {}
    for k in starts:
        settings = Preamble([cells[k : k + 2] for _, cells in head if len(cells) > k + 1], ",")
        texts[k + 3], texts[k + 4] = "Time", "".join(settings.values("source"))
        stated |= {k + 3: settings.values("horizontal units"), k + 4: settings.values("vertical units")}
    headings = Headings(grid.name, texts, wanted.names)
    for column, unit in stated.items():
        headings.set_unit(column, "".join(unit))
    return Layout(grid, headings, Preamble([], None), line - 1, _columns_in_use(headings, wanted))


def _columns_in_use(headings: Headings, wanted: Wanted) -> list[int]:
    names, numbered = wanted.names, {k for text in wanted.all_columns for k in headings.lookup(text)[0]}
    return [
        k for k, text in enumerate(headings.texts) if k in numbered or names_time(text) or count_known([text], names)
    ]


def _layout_under(header: _Header, wanted: Wanted) -> Layout:
    grid, head, texts = header.grid, header.head, header.texts
    above = [cells for _, cells in head[: max(header.position + (not any(texts)), 0)]]
    below = [(number, list(map(heading_of, cells))) for number, cells in head[header.position + 1 :]]
    remarks = list(itertools.takewhile(lambda row: starts_as_comment(row[1]) and not any(map(is_value, row[1])), below))
    following, counter = below[0][1] if below else [""], None
    keys, settings = [text.lower() for text in texts], dict(enumerate(following))
    if {"start", "increment"} <= set(keys) and _has_rigols_units(settings, keys):
        above.append(["tInc", settings.get(keys.index("increment"), "")])
        texts = ["" if key in ("start", "increment") else text for key, text in zip(keys, texts, strict=True)]
        counter = next((k for k, text in settings.items() if text.lower() == "sequence"), None)
        while not texts[-1] and len(texts) > 1:
            texts.pop()
    above += [[text] for text in texts if _RIGOL_TIME.match(text)]
    texts = list(itertools.takewhile(lambda text: not _RIGOL_TIME.match(text), texts))
    is_labview = texts[:1] == ["X_Value"]
    if is_labview and not following[0]:
        texts = ["", *texts[1:]]
    headings = Headings(grid.name, texts, wanted.names)
    last = head[header.position][0] if header.position >= 0 else 0
    preamble = Preamble([*above, *(cells for _, cells in remarks)], grid.separator)
    layout = Layout(grid, headings, preamble, last, _columns_in_use(headings, wanted), counter, is_labview)
    if below and any(texts) and _take_units_row(layout, below[0], is_sure=counter is not None):
        # Campbell's loggers say in one more row how each value was processed.
        is_campbell = "TS" in following and len(below) > 1 and not any(map(is_value, below[1][1]))
        layout.last_of_header = below[1 if is_campbell else 0][0]
    elif any(texts):
        later = (row for row in below[1 : len(remarks) + 1] if _take_units_row(layout, row, is_sure=False))
        layout.last_of_header = next(later, (last,))[0]
    if texts and unit_named(texts[0]):  # as Siglent's "Second,Volt"
        for k, text in enumerate(texts):
            headings.set_unit(k, text if k == 0 or text.lower() in ("volt", "ampere", "watt") else "")
    if above and any(texts) and _is_units_row_above(list(map(heading_of, above[-1])), layout):
        for k, text in enumerate(above[-1][: len(texts)]):
            headings.set_unit(k, _unbracketed(heading_of(text)))
    preamble.give_units(headings)
    for k, dimension in enumerate(preamble.values("x dimension") if is_labview else ()):
        if dimension not in ("", "Time") and texts[k : k + 1] == ["X_Value"]:
            headings.set_unit(k, dimension)
    return layout


def _has_rigols_units(cells: Mapping[int, str], keys: Sequence[str]) -> bool:
    """Its second row has the start and the increment, and under each channel a unit or nothing."""
    under_channels = [text for k, text in cells.items() if k < len(keys) and keys[k] not in ("start", "increment")]
    return not any(map(is_value, under_channels))


def _unbracketed(text: str) -> str:
    return "".join(match.groups("")).strip() if (match := _BRACKETED.fullmatch(text)) else text


def _are_units(texts: Sequence[str], label: str) -> bool:
    """A first sample of "n/a" must not pass for them."""
    if all(map(is_number, texts)) or any((is_number(text) and text != "1") or is_date(text) for text in texts):
        return False
    marked = any(_BRACKETED.fullmatch(text) for text in texts) or label.lower() in (*_UNITS_LABELS, "ts")
    known = (text for text in (*texts, unit_named(label)) if text.lower() not in ("", "1", "n/a", "na", "none"))
    return marked or any(map(units.is_unit, known))


def _are_only_units(texts: Sequence[str]) -> bool:
    """As against a comment that has as many commas as the header."""
    return all(_BRACKETED.fullmatch(text) or text.lower() in _NO_UNITS or units.is_unit(text) for text in texts if text)


def _is_units_row_above(texts: Sequence[str], layout: Layout) -> bool:
    filled = list(filter(None, texts))
    if len(texts) != len(layout.headings.texts) or texts[0].lower() in _UNITS_LABELS:
        return False
    return (all(map(_BRACKETED.fullmatch, filled)) or any(map(units.time_unit, filled))) and _are_only_units(texts)


def _take_units_row(layout: Layout, row: Row, *, is_sure: bool) -> bool:
    """It follows the header, and has a unit or nothing under each input. It may be a comment, as the header may."""
    (number, texts), headings = row, layout.headings
    commented = starts_as_comment(texts) and texts[0] != "%"
    if commented:
        texts = [texts[0].lstrip("#%/ "), *texts[1:]]
        texts = texts[1:] if layout.grid.separator == " " and not texts[0] else texts
        if len(texts) != len(headings.texts) or not _are_only_units(texts):
            return False
    if not is_sure and not _are_units([texts[k] for k in layout.columns if k < len(texts) and texts[k]], texts[0]):
        return False
    for k, text in enumerate(texts[: len(headings.units)]):
        unit, own = _unbracketed(text), headings.units[k]
        if not unit or unit.lower() in _NO_UNITS or (unit == "-" and own) or not headings.texts[k]:
            continue
        if k in layout.columns and own not in ("", unit) and units.is_unit(own):
            place = f"{layout.grid.place(number)}, column {headings.texts[k]!r}"
            raise InputError(f"{place}: the unit {unit} is not the heading's, {own}")
        headings.units[k] = unit
    return True

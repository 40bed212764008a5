"""A segment's result as text and JSON, and its validity report."""

import hashlib
from pathlib import Path
from typing import Any

import jinja2

from bittrue.anatomy import de_leva, model_files, tissues
from bittrue.anatomy.frames import LEG, RIGHT_HANDED
from bittrue.anatomy.inertia import ENTRIES
from bittrue.anatomy.segments import Cut, SegmentInertia
from bittrue.anatomy.template import SOURCE
from bittrue.base import files
from bittrue.base.errors import InputError
from bittrue.base.formatting import table, to_json
from bittrue.base.version import bittrue_version
from bittrue.host.segments import pictures as segment_pictures

SEGMENT_VERSION = 1
PAGE, FIGURES = "validity.html", "validity.json"
_MODEL_FILES = {".osim": SegmentInertia.to_opensim, ".urdf": SegmentInertia.to_urdf}
_WIDTHS = (2.0, 5.0, 20.0)  # mm
_CAVEAT = "An estimate for a template, and not a measurement of a person."


def facts_of(cut: Cut, result: SegmentInertia) -> dict[str, Any]:
    """In SI."""
    person = cut.person
    return {
        "version": SEGMENT_VERSION,
        "segment": cut.segment.value,
        "side": cut.side.value,
        "sex": person.sex.value,
        "stature": person.stature.m,
        "body_mass": None if person.mass is None else person.mass.m,
        "girths": {name: girth.m for name, girth in person.girths.items()},
        "lengths": {name: length.m for name, length in person.lengths.items()},
        "step": cut.step,
        **_placed(result),
        "right_handed": {name: _placed(result.in_frame(name)) for name in RIGHT_HANDED},
    }


def _placed(result: SegmentInertia) -> dict[str, Any]:
    ends = {name: getattr(result, name).m for name in ("length", "proximal", "distal")}
    return {**_figures(result), **ends, "frame": (result.frame or LEG).facts()}


def text_of(cut: Cut, result: SegmentInertia) -> str:
    person = cut.person
    given = [f"{person.stature.m:.4g} m", *([] if person.mass is None else [f"{person.mass.m:.4g} kg"])]
    given += [f"{name} girth {girth.m:.4g} m" for name, girth in person.girths.items()]
    given += [f"{name} length {length.m:.4g} m" for name, length in person.lengths.items()]
    rows = [("mass", f"{result.mass.m:.4g} kg"), ("length", f"{result.length.m:.4g} m")]
    rows.append(("center", "x {:.4f}, y {:.4f}, z {:.4f} m".format(*result.center.m)))
    for name, (row, column) in ENTRIES.items():
        radius = f", radius of gyration {result.gyration(name).m:.4g} m" if row == column else ""
        rows.append((name, f"{getattr(result, name).m:.4g} kg m^2{radius}"))
    part = f"{cut.side.value} {cut.segment.value}"
    title = f"{part} of a {person.sex.value} of {', '.join(given)}; {cut.step * 1e3:g} mm cells"
    tensor = "The tensor is about the center, with minus the products of inertia off its diagonal."
    return "\n".join([title, "", *table(rows), "", f"In the {result.frame}.", tensor, _CAVEAT])


def check_model_file(path: Path) -> None:
    if path.suffix.lower() not in _MODEL_FILES:
        raise InputError(f"--out writes {' or '.join(_MODEL_FILES)}, and {path} is neither")
    files.check_writable(path, folder=False)
    if path.exists() and not model_files.is_unedited(files.read_bytes(path)):
        raise InputError(f"{path} is not bittrue's, or has been edited since; remove it, or write somewhere else")


def write_model_file(result: SegmentInertia, path: Path) -> None:
    files.write_bytes(path, _MODEL_FILES[path.suffix.lower()](result).encode())


def check_report_folder(folder: Path) -> None:
    files.check_writable(folder, folder=True)
    for name, mark in ((PAGE, b'name="generator" content="bittrue"'), (FIGURES, b'"template_sha256"')):
        if (folder / name).exists() and mark not in files.read_bytes(folder / name):
            raise files.not_ours(folder / name)


def write_report(cut: Cut, result: SegmentInertia, folder: Path) -> Path:
    own = round(cut.step * 1e3, 9)
    others = {mm: Cut(cut.person, cut.segment, cut.side, f"{mm} mm").inertia() for mm in _WIDTHS if mm != own}
    ours = de_leva.shares_of(result, cut.segment, cut.leg.measures["mass"])
    facts = facts_of(cut, result) | {
        "bittrue": bittrue_version(),
        "template_sha256": hashlib.sha256(SOURCE.read_bytes()).hexdigest(),
        "measures": cut.leg.measures,
        "grids": [{"step": mm / 1e3, **_figures(one)} for mm, one in sorted((others | {own: result}).items())],
        "densities": tissues.densities(),
        "tissues": cut.tissue_masses(),
        "shares": ours._asdict(),
        "de_leva": de_leva.PUBLISHED[cut.person.sex, cut.segment]._asdict(),
    }
    source = Path(__file__).with_name("validity.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True).render(
        facts, entries=ENTRIES, pictures=segment_pictures.sections(cut), colours=segment_pictures.COLOURS
    )
    files.write_bytes(folder / FIGURES, to_json(facts).encode() + b"\n")
    files.write_bytes(folder / PAGE, page.encode())
    return folder / PAGE


def _figures(result: SegmentInertia) -> dict[str, Any]:
    return {name: getattr(result, name).m for name in ("mass", "center", *ENTRIES)}

"""Sections through a segment, coloured by tissue."""

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from bittrue.anatomy.person import Segment, Side
from bittrue.anatomy.segments import Cut

COLOURS = {
    "dermis": "#7a4a2e",
    "cortical_bone": "#30343b",
    "trabecular_bone": "#a9b0bb",
    "marrow": "#e08f2c",
    "tendon": "#3f8fc4",
    "muscle": "#b8443f",
    "fat": "#f3e2a4",
}
_PIXEL = 0.0005  # m
_X, _Y, _Z = range(3)
_VIEWS = {_X: (_Z, _Y, "anterior to the right"), _Y: (_X, _Z, "anterior up"), _Z: (_X, _Y, "from behind")}


class Picture(NamedTuple):
    caption: str
    png: str  # in base 64
    width_mm: float


def sections(cut: Cut) -> list[Picture]:
    def at(axis: int, share: float) -> tuple[int, float]:
        first, last = cut.grid.edges[axis][[0, -1]]
        return axis, first + share * (last - first)

    if cut.segment is Segment.FOOT:
        planes = [(_X, 0.0), at(_Y, 0.45), at(_Z, 0.25), at(_Z, 0.6)]
    else:
        lateral = 0.016 if cut.segment is Segment.THIGH else -0.004  # where the shaft lies
        planes = [(_X, lateral * (1 if cut.side is Side.RIGHT else -1)), (_Z, 0.006)]
        planes += [at(_Y, share) for share in (0.85, 0.55, 0.15)]
    return [_section(cut, *plane) for plane in planes]


def _section(cut: Cut, axis: int, place: float) -> Picture:
    along = [np.arange(edges[0] + _PIXEL / 2, edges[-1], _PIXEL) for edges in cut.grid.edges]
    along[axis] = np.array([place])
    rightward, upward, view = _VIEWS[axis]
    ink = sum(
        share[..., None] * (255 - np.array(ImageColor.getrgb(COLOURS[tissue])))
        for tissue, share in cut.shares(np.ix_(*along), _PIXEL).items()
    )
    pixels = np.transpose(255 - ink, (axis, upward, rightward, 3))[0, ::-1]
    Image.fromarray(pixels.round().astype(np.uint8)).save(png := io.BytesIO(), "PNG")
    caption = f"{'xyz'[axis]} = {place * 1e3:.0f} mm, {view}"
    return Picture(caption, base64.b64encode(png.getvalue()).decode(), pixels.shape[1] * _PIXEL * 1e3)

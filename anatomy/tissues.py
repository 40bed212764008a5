"""What fills each point of a leg."""

import numpy as np

from bittrue.anatomy.loft import Loft, Points
from bittrue.anatomy.template import LegTemplate, Part, template
from bittrue.model.ir.ports import Array


def densities() -> dict[str, float]:
    return dict(template()["densities"])


def shares(leg: LegTemplate, points: Points, blur: float) -> dict[str, Array]:
    """Each tissue's share of the space around each point of a grid.

    A boundary is a ramp `blur` wide, and a layer is the difference of two ramps. With `blur` as the spacing of the
    points, a layer thinner than that keeps its volume wherever it falls between them.
    """

    def inside(distance: Array) -> Array:
        return np.clip(0.5 - distance / blur, 0.0, 1.0)

    def around(loft: Loft) -> tuple[tuple[slice, ...], Points] | None:
        if (near := loft.near(points, margin=2 * blur)) is None:
            return None
        return near, np.ix_(*(along.ravel()[some] for along, some in zip(points, near, strict=True)))

    def layers(part: Part, where: Points) -> list[tuple[str, Array]]:
        distance = part.loft.distance(where)
        if part.tissue != "bone":
            return [(part.tissue, inside(distance))]
        along = where[part.loft.axis]
        core = inside(distance + part.loft.at(along)[4])
        marrow = core * inside(np.maximum(part.marrow[0] - along, along - part.marrow[1])) if part.marrow else 0 * core
        return [("cortical_bone", inside(distance) - core), ("trabecular_bone", core - marrow), ("marrow", marrow)]

    skin = np.full([along.size for along in points], np.inf)
    for loft in (leg.skin, leg.foot_skin):
        if found := around(loft):
            np.minimum(skin[found[0]], loft.distance(found[1]), out=skin[found[0]])
    left = inside(skin + template()["dermis_mm"] / 1000)
    filled = {tissue: np.zeros(skin.shape) for tissue in densities()} | {"dermis": inside(skin) - left, "fat": left}
    for part in leg.parts:
        if found := around(part.loft):
            near, where = found
            for tissue, share in layers(part, where):
                taken = np.minimum(share, left[near])
                filled[tissue][near] += taken
                left[near] -= taken
    return filled


def density(leg: LegTemplate, points: Points, blur: float) -> Array:
    filled = shares(leg, points, blur)
    return sum((value * filled[tissue] for tissue, value in densities().items()), np.zeros(()))

"""A thigh, shank or foot: cut from the leg, divided into cells, and summed."""

import math
from collections.abc import Iterator

import numpy as np

from bittrue.anatomy import model_files, tissues
from bittrue.anatomy.frames import LEG, RIGHT_HANDED, Frame
from bittrue.anatomy.inertia import Inertia, joined
from bittrue.anatomy.integrator import Cells, Grid
from bittrue.anatomy.loft import Points
from bittrue.anatomy.person import Person, Segment, Side, member_of
from bittrue.anatomy.template import LegTemplate
from bittrue.anatomy.units import Measure, Quantity, in_si, quantity, within
from bittrue.base.errors import InputError, unknown
from bittrue.model.ir.ports import Array

STEPS = 0.002, 0.020
# Between a cell's samples. A wider ramp swells what is tightly curved, such as toes.
_WIDEST_SAMPLING = {Segment.THIGH: 0.007, Segment.SHANK: 0.005, Segment.FOOT: 0.0025}
_JOINTS = {Segment.THIGH: "hip", Segment.SHANK: "knee", Segment.FOOT: "ankle"}  # that each hangs from


class SegmentInertia(Inertia):
    """A segment's mass properties and its two ends, as `bt.segment_inertia` returns them.

    Args:
        body: Its mass properties, in the leg frame.
        proximal: The upper joint centre, or a foot's heel, in metres.
        distal: The lower joint centre, or a foot's toe, in metres.
        name: What model files call it.
        joint: The name of the joint above it, and that joint's centre in metres. By default it is `proximal`.
    """

    def __init__(
        self,
        body: Inertia,
        proximal: Array,
        distal: Array,
        name: str = "segment",
        joint: tuple[str, Array] | None = None,
    ) -> None:
        vars(self).update(vars(body), frame=LEG)
        self._ends, self._name, self._joint = (proximal, distal), name, joint or ("proximal", proximal)

    @property
    def proximal(self) -> Quantity:
        """The upper joint centre, or a foot's heel."""
        return quantity(self._ends[0].copy(), "m")

    @property
    def distal(self) -> Quantity:
        """The lower joint centre, or a foot's toe."""
        return quantity(self._ends[1].copy(), "m")

    @property
    def length(self) -> Quantity:
        """The distance from `proximal` to `distal`."""
        return quantity(math.dist(*self._ends), "m")

    def in_frame(self, name: str) -> "SegmentInertia":
        """The same in a right-handed frame, whose origin is the centre of the hip, knee or ankle above the segment.

        Args:
            name: "opensim", for x anterior, y proximal and z right; or "urdf", for x anterior, y left and z proximal.
        """
        if name not in RIGHT_HANDED:
            raise InputError(unknown("frame", str(name), RIGHT_HANDED))
        joint, origin = self._joint
        frame = Frame(name, f"{joint} centre", *RIGHT_HANDED[name])
        turn = frame.from_leg @ (self.frame or LEG).from_leg.T
        center, proximal, distal = (turn @ (point - origin) for point in (self._center, *self._ends))
        body = Inertia(self._mass, center, turn @ self._tensor @ turn.T)
        moved = SegmentInertia(body, proximal, distal, self._name, (joint, np.zeros(3)))
        moved.frame = frame
        return moved

    def to_opensim(self) -> str:
        """The text of an .osim model of this one body, in the frame "opensim"."""
        return model_files.opensim_text(self.in_frame("opensim"), self._name)

    def to_urdf(self) -> str:
        """The text of a .urdf robot of this one link, in the frame "urdf"."""
        return model_files.urdf_text(self.in_frame("urdf"), self._name)


class Cut:
    """One segment of one person, on one grid."""

    def __init__(self, person: Person, segment: Segment | str, side: Side | str, step: Measure) -> None:
        if not isinstance(person, Person):
            raise InputError(f"a person is given as in bt.Person('6 ft', bt.Sex.MALE), and not as {person!r}")
        self.person, self.segment, self.side = person, member_of(Segment, segment), member_of(Side, side)
        self.step = metres = in_si(step, "m", "the step")
        if not within(metres, *STEPS):
            raise InputError(
                f"the step must be from {STEPS[0] * 1e3:g} to {STEPS[1] * 1e3:g} mm, not {metres * 1e3:g} mm"
            )
        self.leg = leg = LegTemplate(person)
        samples = math.ceil(metres / _WIDEST_SAMPLING[self.segment] - 1e-9)
        self.blur = metres / samples

        # The sole is no cut: its ramp reaches below the floor.
        sole = leg.ankle - metres * math.ceil((leg.ankle - leg.floor + self.blur) / metres)
        heights = {
            Segment.THIGH: (leg.knee, leg.hip),
            Segment.SHANK: (leg.ankle, leg.knee),
            Segment.FOOT: (sole, leg.ankle),
        }
        self.grid = Grid.filling(*self._box(*heights[self.segment]), np.full(3, metres), samples)

    def shares(self, points: Points, blur: float) -> dict[str, Array]:
        return tissues.shares(self.leg, self._on_the_right(points), blur)

    def density(self, x: Array, y: Array, z: Array) -> Array:
        return tissues.density(self.leg, self._on_the_right((x, y, z)), self.blur)

    def cells(self) -> Iterator[Cells]:
        return self.grid.cells_of(self.density)

    def inertia(self) -> SegmentInertia:
        leg = self.leg
        if self.segment is Segment.FOOT:
            ends = [(0, leg.floor, leg.heel), (0, leg.floor, leg.toe)]
        else:
            ends = [(0, height, 0) for height in self.grid.edges[1][[-1, 0]]]
        joint, (proximal, distal) = _JOINTS[self.segment], np.array(ends, float)
        body, name = joined(cells.inertia() for cells in self.cells()), f"{self.segment.value}_{self.side.value[0]}"
        return SegmentInertia(body, proximal, distal, name, (joint, np.array([0.0, getattr(leg, joint), 0.0])))

    def tissue_masses(self) -> dict[str, float]:
        masses = dict.fromkeys(densities := tissues.densities(), 0.0)
        for _, slab in self.grid.slabs():
            for tissue, share in self.shares(slab.points(), self.blur).items():
                masses[tissue] += slab.cells(densities[tissue] * share).inertia().mass.m
        return masses

    def _on_the_right(self, points: Points) -> Points:
        return points if self.side is Side.RIGHT else (-points[0], *points[1:])

    def _box(self, bottom: float, top: float) -> tuple[Array, Array]:
        """Around the skin between two heights. Across, it ends on whole steps, so both sides get the same cells."""
        skin, foot = self.leg.skin.at(np.linspace(bottom, top, 100)), self.leg.foot_skin
        corners = [np.insert(skin[:2] + way * skin[2:], 1, bottom, axis=0).T for way in (-1, 1)]
        if foot.upper[1] > bottom:
            corners += [foot.lower, foot.upper]
        reach = np.vstack(corners) * (1 if self.side is Side.RIGHT else -1, 1, 1)
        lower = np.floor((reach.min(axis=0) - self.blur) / self.step) * self.step
        upper = np.ceil((reach.max(axis=0) + self.blur) / self.step) * self.step
        lower[1], upper[1] = bottom, top
        return lower, upper


def segment_inertia(
    person: Person, segment: Segment | str, side: Side | str = Side.RIGHT, step: Measure = "5 mm"
) -> SegmentInertia:
    """Estimates a leg segment's mass properties from a template. They are not measurements of the person.

    Args:
        person: Whom to fit the template to.
        segment: "thigh", "shank" or "foot", or a `bt.Segment`.
        side: "right" or "left", or a `bt.Side`.
        step: The width of an integration cell, from 2 to 20 mm, with its unit.

    Returns:
        The result in the leg frame. From the knee's joint line, +x is the body's right, +y proximal and +z anterior.
        That frame is left-handed; `in_frame`, `to_opensim` and `to_urdf` give right-handed ones.
    """
    return Cut(person, segment, side, step).inertia()

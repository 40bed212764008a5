import pickle
from xml.etree import ElementTree

import numpy as np
import pint
import pytest
from scipy.spatial import ConvexHull

import bittrue as bt
from bittrue.anatomy import de_leva, tissues
from bittrue.anatomy.segments import Cut
from bittrue.anatomy.template import LegTemplate, template

MALE, FEMALE = bt.Sex
THIGH, SHANK, FOOT = bt.Segment
# ANSUR II's means: stature in m, mass in kg, and in mm the girths of the calf, of the ball and from heel to ankle.
MEANS = {MALE: (1.7562, 85.524, 392.26, 252.02, 343.47), FEMALE: (1.6285, 67.758, 373.26, 228.11, 310.32)}
SIX_FEET = bt.Person("6 ft", MALE)


def average(sex):
    return bt.Person(f"{MEANS[sex][0]} m", sex)


@pytest.mark.parametrize("segment", bt.Segment)
@pytest.mark.parametrize("step", ["5 mm", "13 mm"])
def test_left_mirrors_right(segment, step):
    right, left = (bt.segment_inertia(SIX_FEET, segment, side, step) for side in bt.Side)
    mirror = np.diag([-1, 1, 1])
    assert left.mass.m == pytest.approx(right.mass.m, rel=1e-12)
    assert left.center.m == pytest.approx(mirror @ right.center.m, rel=1e-9)
    assert left.tensor.m == pytest.approx(mirror @ right.tensor.m @ mirror, rel=1e-9)
    assert abs(right.xy.m) > 1e-6


def test_segments_compose_to_the_whole_limb():
    parts = [bt.segment_inertia(SIX_FEET, segment) for segment in bt.Segment]
    assert (parts[0].distal == parts[1].proximal).all()
    leg = LegTemplate(SIX_FEET)
    box = (-0.13, leg.floor - 0.01, -0.16), (0.13, leg.hip, 0.23)
    whole = bt.integrate_density(lambda *points: tissues.density(leg, points, 0.0025), *box, 0.0025)
    mass = sum(part.mass.m for part in parts)
    center = sum(part.mass.m * part.center.m for part in parts) / mass
    arms = [part.center.m - center for part in parts]
    tensor = sum(p.tensor.m + p.mass.m * (d @ d * np.eye(3) - np.outer(d, d)) for p, d in zip(parts, arms, strict=True))
    assert whole.mass.m == pytest.approx(mass, rel=1e-3)
    assert whole.center.m == pytest.approx(center, abs=3e-4)
    assert whole.tensor.m == pytest.approx(tensor, rel=3e-3, abs=5e-5)
    assert sum(parts).tensor.m == pytest.approx(tensor, rel=1e-12)


@pytest.mark.parametrize("sex", bt.Sex)
@pytest.mark.parametrize("segment", bt.Segment)
def test_every_tensor_is_physical_and_mass_grows_with_stature(segment, sex):
    masses = []
    for stature in np.linspace(1.2, 2.5, 8):
        result = bt.segment_inertia(bt.Person(f"{stature} m", sex), segment, step="10 mm")
        small, middle, large = np.linalg.eigvalsh(result.tensor.m)
        assert small > 0 and small + middle > large
        masses.append(result.mass.m)
    assert masses == sorted(masses)


@pytest.mark.parametrize("segment", bt.Segment)
@pytest.mark.parametrize(
    ("stature", "sex"),
    [(1.2, FEMALE), (1.83, MALE)]
    + [pytest.param(round(h, 2), sex, marks=pytest.mark.slow) for h in np.linspace(1.2, 2.5, 14) for sex in bt.Sex],
)
def test_mass_hardly_depends_on_the_grid(segment, stature, sex):
    person = bt.Person(f"{stature} m", sex)
    fine, usual, *coarse = (bt.segment_inertia(person, segment, step=f"{mm} mm").mass.m for mm in (2, 5, 7, 14, 20))
    assert usual == pytest.approx(fine, rel=0.005)
    assert coarse == pytest.approx([fine] * 3, rel=0.02)


@pytest.mark.parametrize("segment", bt.Segment)
def test_the_dermis_does_not_alias_and_no_volume_counts_twice(segment):
    fine, coarse = (Cut(SIX_FEET, segment, "right", step) for step in ("3 mm", "20 mm"))
    masses = coarse.tissue_masses()
    assert masses["dermis"] == pytest.approx(fine.tissue_masses()["dermis"], rel=0.02)
    assert sum(masses.values()) == pytest.approx(coarse.inertia().mass.m, rel=1e-12)
    assert min(masses.values()) > 0
    shares = np.array(list(coarse.shares(coarse.grid.points(), coarse.blur).values()))
    assert shares.min() >= 0
    assert shares.sum(axis=0).max() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("sex", bt.Sex)
@pytest.mark.parametrize("segment", bt.Segment)
def test_against_de_leva(segment, sex):
    ours = de_leva.shares_of(bt.segment_inertia(average(sex), segment), segment, MEANS[sex][1])
    his = de_leva.PUBLISHED[sex, segment]
    assert ours.mass == pytest.approx(his.mass, rel=0.25 if segment is THIGH else 0.15)
    assert ours.center == pytest.approx(his.center, abs=0.06)


def girth(leg, across, upward, through):
    """Of a tape around the skin, in mm, in the plane through a point that x and (upward, across) span."""
    x, along = np.ix_(np.arange(-0.1, 0.1, 5e-4), np.arange(-0.15, 0.15, 5e-4))
    points = x, through[0] + upward * along, through[1] + across * along
    inside = np.nonzero(np.minimum(leg.skin.distance(points), leg.foot_skin.distance(points)) < 0)
    return ConvexHull(np.column_stack(inside)).area / 2


@pytest.mark.parametrize("sex", bt.Sex)
def test_the_skin_has_the_surveys_girths_and_the_bones_their_lengths(sex):
    leg = LegTemplate(average(sex))
    calf = girth(leg, 1, 0, (0.3 * leg.ankle, 0))
    ball = girth(leg, 0, 1, (leg.floor, leg.heel + 0.74 * (leg.toe - leg.heel)))
    heel = min(girth(leg, np.cos(a), np.sin(a), (leg.floor + 0.008, leg.heel + 0.01)) for a in np.radians([40, 45]))
    assert (calf, ball, heel) == pytest.approx(MEANS[sex][2:], rel=0.02)

    # Trotter and Gleser 1952: stature in cm is a times the bone's length, plus b.
    lines = {MALE: [(2.38, 61.41), (2.52, 78.62), (2.68, 71.78)], FEMALE: [(2.47, 54.1), (2.9, 61.53), (2.93, 59.61)]}
    spans = {part.name: part.loft.span for part in leg.parts}
    spans["femur"] = spans["femur"][0], spans["femoral neck and head"][1]
    lengths = [100 * np.ptp(spans[bone]) for bone in ("femur", "tibia", "fibula")]
    assert lengths == pytest.approx([(100 * MEANS[sex][0] - b) / a for a, b in lines[sex]], rel=0.08)


# De Leva 1996, Journal of Biomechanics 29(9), Table 4: shares of mass, of length to the centre, and radii of gyration.
DE_LEVA = {
    (MALE, THIGH): (0.1416, 0.4095, 0.329, 0.329, 0.149),
    (MALE, SHANK): (0.0433, 0.4459, 0.255, 0.249, 0.103),
    (MALE, FOOT): (0.0137, 0.4415, 0.257, 0.245, 0.124),
    (FEMALE, THIGH): (0.1478, 0.3612, 0.369, 0.364, 0.162),
    (FEMALE, SHANK): (0.0481, 0.4416, 0.271, 0.267, 0.093),
    (FEMALE, FOOT): (0.0129, 0.4014, 0.299, 0.279, 0.139),
}
# Lines fitted to the US Army's ANSUR II survey: intercept and slope against stature in mm, of men and of women.
ANSUR = {
    "mass": ([-85.309, 0.097273], [-80.886, 0.091278]),  # weightkg
    "hip_height": ([-169.93, 0.60976], [-126.9, 0.59703]),  # trochanterionheight
    "knee_height": ([-93.143, 0.33299], [-84.389, 0.33794]),  # lateralfemoralepicondyleheight
    "joint_line_height": ([-119.14, 0.33444], [-103.63, 0.33246]),  # tibialheight
    "ankle_height": ([4.9826, 0.038675], [6.0062, 0.034844]),  # lateralmalleolusheight
    "thigh": ([242.81, 0.2177], [168.07, 0.27515]),  # thighcircumference
    "lower_thigh": ([164.06, 0.13964], [112.7, 0.17686]),  # lowerthighcircumference
    "calf": ([189.86, 0.11525], [125.44, 0.15218]),  # calfcircumference
    "ankle": ([90.889, 0.078837], [76.654, 0.085409]),  # anklecircumference
    "bimalleolar_breadth": ([22.329, 0.029869], [19.649, 0.029106]),  # bimalleolarbreadth
    "foot_length": ([30.134, 0.13725], [18.498, 0.13988]),  # footlength
    "foot_breadth": ([41.512, 0.034362], [42.754, 0.030678]),  # footbreadthhorizontal
}


def test_the_typed_figures_are_the_published_ones():
    assert de_leva.PUBLISHED == DE_LEVA
    for k, sex in enumerate(("male", "female")):
        assert template()["survey"][sex] == {measure: lines[k] for measure, lines in ANSUR.items()}


def test_body_mass_and_girths_fit_the_template():
    def masses(**fit):
        person = bt.Person("1.7562 m", MALE, **fit)
        return np.array([bt.segment_inertia(person, segment, step="10 mm").mass.m for segment in bt.Segment])

    usual = masses()
    assert masses(mass="85.524 kg") == pytest.approx(usual, rel=1e-3)
    thigh, shank, foot = masses(mass="102.6 kg") / usual
    assert 1.2 > thigh > shank > foot > 1
    thigh, shank, foot = masses(girths={"calf": "44 cm"}) / usual
    assert shank > 1.1 and max(thigh, foot) < 1.001
    leg = LegTemplate(bt.Person("1.6 m", FEMALE, mass="50 kg", girths={"calf": "15 in"}))
    assert girth(leg, 1, 0, (0.3 * leg.ankle, 0)) == pytest.approx(381, rel=0.01)


@pytest.mark.parametrize(
    "stature",
    ["6ft", "6 feet", "72 in", "5 ft 12 in", "5'12\"", "182.88cm", " 1.8288 m ", pint.Quantity(2, "yard")],
    ids=str,
)
def test_lengths_in_any_unit(stature):
    assert bt.Person(stature, "Male").stature.m_as("m") == pytest.approx(1.8288)


def test_results_carry_units_and_can_be_stored():
    person = bt.Person(pint.UnitRegistry().Quantity(6, "ft"), MALE, mass="12 st 4 lb")
    assert person.mass.m_as("lb") == pytest.approx(172)
    assert pickle.loads(pickle.dumps(person)) in {person}
    foot = pickle.loads(pickle.dumps(bt.segment_inertia(person, FOOT)))
    assert foot.mass.to("g").m == pytest.approx(1000 * foot.mass.m)
    assert (foot.xx / foot.mass).to("m^2").m == pytest.approx(foot.gyration(foot.xx).m ** 2)
    assert foot.length.m_as("mm") == pytest.approx(30.134 + 0.13725 * 1828.8)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bt.segment_inertia(SIX_FEET, 0), "bt.Segment.THIGH, bt.Segment.SHANK, bt.Segment.FOOT, and not 0"),
        (lambda: bt.segment_inertia(SIX_FEET, FOOT, 1), "bt.Side.RIGHT"),
        (lambda: bt.segment_inertia(SIX_FEET, bt.Side.LEFT), "the segment is one of"),
        (lambda: bt.segment_inertia("6 ft", FOOT), "bt.Person"),
        (lambda: bt.segment_inertia(SIX_FEET, FOOT, step=5), "the step must be a number with its unit"),
        (lambda: bt.segment_inertia(SIX_FEET, FOOT, step="1.9 mm"), "from 2 to 20 mm"),
        (lambda: bt.segment_inertia(SIX_FEET, FOOT, step="2.1 cm"), "not 21 mm"),
        (lambda: bt.Person("6 ft", 0), "bt.Sex.MALE"),
        (lambda: bt.Person(1.8, MALE), "with its unit"),
        (lambda: bt.Person("1,80 m", MALE), "with its unit"),
        (lambda: bt.Person("5 ft 11", MALE), "with its unit"),
        (lambda: bt.Person("80 kg", MALE), "cannot take '80 kg' for the stature"),
        (lambda: bt.Person("5 ft 11½in", MALE), "with its unit"),
        (lambda: bt.Person("1.8 nan", MALE), "cannot take"),
        (lambda: bt.Person("6 hobbits", MALE), "hobbits"),
        (lambda: bt.Person(pint.Quantity(np.nan, "m"), MALE), "finite"),
        (lambda: bt.Person("1.19 m", MALE), "from 1.2 to 2.5 m"),
        (lambda: bt.Person("251 cm", MALE), "is 2.51 m"),
        (lambda: bt.Person("6 ft", MALE, girths={"calve": "1 m"}), "did you mean 'calf'"),
        (lambda: bt.segment_inertia(bt.Person("6 ft", MALE, mass="80 lb"), FOOT), "a body mass from 46.3 to"),
        (lambda: bt.segment_inertia(bt.Person("6 ft", MALE, girths={"calf": "38 mm"}), FOOT), "a calf girth from"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(bt.InputError, match=words):
        call()


@pytest.mark.parametrize("share", [0.75, 1.25])
@pytest.mark.parametrize("segment", bt.Segment)
def test_a_measured_length_changes_its_own_segment_alone(segment, share):
    usual = {one: bt.segment_inertia(SIX_FEET, one, step="20 mm") for one in bt.Segment}
    person = bt.Person("6 ft", MALE, lengths={segment: usual[segment].length * share})
    for one, before in usual.items():
        after, scale = bt.segment_inertia(person, one, step="20 mm"), share if one is segment else 1
        assert after.length.m == pytest.approx(scale * before.length.m, rel=1e-12)
        assert after.mass.m == pytest.approx(scale * before.mass.m, rel=0.08 if one is segment else 0.01)


def test_a_length_that_the_template_cannot_fit_is_refused():
    with pytest.raises(bt.InputError, match=r"fits a thigh length from 0\.3\d+ to 0\.5\d+ m, and not 0\.042"):
        bt.segment_inertia(bt.Person("6 ft", MALE, lengths={"thigh": "42 mm"}), THIGH)
    with pytest.raises(bt.InputError, match="unknown length 'calf'"):
        bt.Person("6 ft", MALE, lengths={"calf": "42 cm"})


def read_opensim(text):
    body = ElementTree.fromstring(text).find("Model/BodySet/objects/Body")
    return [np.array(body.findtext(tag).split(), float) for tag in ("mass", "mass_center", "inertia")]


def read_urdf(text):
    origin, mass, inertia = ElementTree.fromstring(text).find("link/inertial")
    entries = [inertia.get(name) for name in ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")]
    return [np.array(values, float) for values in ([mass.get("value")], origin.get("xyz").split(), entries)]


@pytest.mark.parametrize(("segment", "side", "joint"), [(THIGH, "left", "hip"), (FOOT, "right", "ankle")])
def test_the_right_handed_files_match_a_sum_over_points_in_their_own_axes(segment, side, joint):
    cut = Cut(SIX_FEET, segment, side, "5 mm")
    result, step = cut.inertia(), 0.004
    along = [np.linspace(edges[0], edges[-1], 2 * round(np.ptp(edges) / step) + 1)[1::2] for edges in cut.grid.edges]
    mass = cut.density(*np.ix_(*along)) * np.prod([axis[1] - axis[0] for axis in along])
    right, up, forward = np.meshgrid(along[0], along[1] - getattr(cut.leg, joint), along[2], indexing="ij")
    for found, axes in [
        (read_opensim(result.to_opensim()), (forward, up, right)),
        (read_urdf(result.to_urdf()), (forward, -right, up)),
    ]:
        center = [np.average(axis, weights=mass) for axis in axes]
        x, y, z = (axis - middle for axis, middle in zip(axes, center, strict=True))
        moments = [(mass * square).sum() for square in (y * y + z * z, x * x + z * z, x * x + y * y)]
        products = [(mass * product).sum() for product in (x * y, x * z, y * z)]
        assert found[0] == pytest.approx(mass.sum(), rel=0.01)
        assert found[1] == pytest.approx(center, abs=3e-4)
        assert found[2][:3] == pytest.approx(moments, rel=0.02)
        assert -found[2][3:] == pytest.approx(products, rel=0.05)


def test_every_result_states_its_frame_and_two_frames_do_not_join():
    thigh, shank = (bt.segment_inertia(SIX_FEET, one, step="20 mm") for one in (THIGH, SHANK))
    assert "left-handed" in repr(thigh) and "left-handed" in repr(thigh + shank)
    turned = thigh.in_frame("opensim")
    assert "right-handed, from the hip centre" in repr(turned) and turned.to_urdf() == thigh.to_urdf()
    assert turned.distal.m == pytest.approx([0, -thigh.length.m, 0])
    with pytest.raises(bt.InputError, match="add them in the leg frame"):
        turned + shank.in_frame("opensim")

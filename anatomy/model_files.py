"""One body as an OpenSim model or a URDF robot. Both take the tensor's own entries, about the centre of mass."""

import hashlib
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from bittrue.anatomy.inertia import ENTRIES, Inertia


def opensim_text(body: Inertia, name: str) -> str:
    root = Element("OpenSimDocument", Version="40000")
    bodies = SubElement(SubElement(SubElement(root, "Model", name=name), "BodySet", name="bodyset"), "objects")
    own = SubElement(bodies, "Body", name=name)
    SubElement(own, "mass").text = _numbers([body.mass.m])
    SubElement(own, "mass_center").text = _numbers(body.center.m)
    SubElement(own, "inertia").text = _numbers(body.tensor.m[place] for place in ENTRIES.values())
    return _text(root, body)


def urdf_text(body: Inertia, name: str) -> str:
    root = Element("robot", name=name)
    own = SubElement(SubElement(root, "link", name=name), "inertial")
    SubElement(own, "origin", xyz=_numbers(body.center.m), rpy="0 0 0")
    SubElement(own, "mass", value=_numbers([body.mass.m]))
    SubElement(own, "inertia", {f"i{entry}": _numbers([body.tensor.m[place]]) for entry, place in ENTRIES.items()})
    return _text(root, body)


def _numbers(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


def _text(root: Element, body: Inertia) -> str:
    ElementTree.indent(root)
    remark = f"<!-- Estimated from a template, in SI. In the {body.frame}. -->"
    text = f'<?xml version="1.0" encoding="UTF-8"?>\n{remark}\n{ElementTree.tostring(root, "unicode")}\n'
    return text + _seal(text.encode())


def _seal(data: bytes) -> str:
    return f"<!-- bittrue {hashlib.sha256(data).hexdigest()[:16]} -->\n"


def is_unedited(data: bytes) -> bool:
    """Whether it is one of these files, as it was written."""
    start = data[: -len(_seal(b""))]
    return data == start + _seal(start).encode()

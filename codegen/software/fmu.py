"""An FMI 2.0 co-simulation FMU around the C target."""

import hashlib
import io
import platform
import sys
import uuid
import zipfile
from collections.abc import Mapping
from typing import NamedTuple

from bittrue.base.version import bittrue_version
from bittrue.codegen.printing.module import Files
from bittrue.codegen.printing.printer import MARK, one_line
from bittrue.codegen.printing.templating import render
from bittrue.codegen.software.c import C
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Type
from bittrue.model.ir.ports import Port, element_names, element_ports

_KINDS = {Type.FLOAT: "Real", Type.INT: "Integer", Type.BOOL: "Boolean"}


class _Variable(NamedTuple):
    name: str
    kind: str
    is_input: bool
    unit: str
    description: str
    place: str  # in the C structs
    type: str


class _Arithmetic(C):
    """The C from which the GUID is made. It lacks what may change with no change in the state or its meaning."""

    GUARDS_PRODUCTS = False

    def sources(self) -> Files:
        mark = f"{MARK} {bittrue_version()}"
        return {name: text.replace(mark, f"{MARK} 0.1.0", 1) for name, text in super().sources().items()}


class Fmu:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._c = module = C(graph)
        self.name = module.stem
        ports = (*graph.inputs, *graph.outputs)
        places = [*module.elements("in.", module.inputs), *module.elements("out.", module.outputs)]
        self._variables = [
            _Variable(
                name,
                _KINDS[port.type],
                k < len(graph.arguments),
                one_line(port.unit),
                one_line(port.description),
                place,
                module.type_name(port.type),
            )
            for k, (name, port, place) in enumerate(zip(_names(ports), element_ports(ports), places, strict=True))
        ]
        self.sources = module.sources()
        # Users' saved states begin with the GUID, so it must stay the same from one release to the next.
        digest = hashlib.sha256(repr((_Arithmetic(graph).sources(), self._variables)).encode()).digest()
        self._guid = f"{{{uuid.UUID(bytes=digest[:16])}}}"
        self.sources[f"{self.name}_fmi.c"] = module.render("fmu/wrapper", variables=self._variables, guid=self._guid)

    def build_files(self) -> Files:
        """The sources, with the declarations that an importer who compiles them takes from the standard."""
        return self.sources | {"fmi2Functions.h": render("fmu/declarations")}

    def archive(self, library: bytes) -> bytes:
        description = render(
            "fmu/description",
            graph=self._graph,
            title=one_line(self._graph.name),
            summary=one_line(self._graph.description),
            name=self.name,
            guid=self._guid,
            version=bittrue_version(),
            variables=self._variables,
            sources=[name for name in self.sources if name.endswith(".c")],
        )
        members: Mapping[str, bytes] = {
            "modelDescription.xml": description.encode(),
            **{f"sources/{name}": text.encode() for name, text in self.sources.items()},
            **dict.fromkeys(_library_paths(self.name), library),
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.comment = MARK.encode()
            for name, content in members.items():
                member = zipfile.ZipInfo(name)  # with a fixed date
                member.external_attr = 0o644 << 16
                archive.writestr(member, content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


def _names(ports: tuple[Port, ...]) -> list[str]:
    """As in a trace, but importers keep `time` for their own clock."""
    wanted = [name for port in ports for name in element_names(one_line(port.name) or "_", port.shape)]
    taken, names = {"time"}, []
    for name in wanted:
        number, free = 0, name
        while free in taken or (number and free in wanted):
            number += 1
            free = f"{name}_{number}"
        taken.add(free)
        names.append(free)
    return names


def _library_paths(name: str) -> list[str]:
    system = platform.system().lower()
    short, suffix = {"darwin": ("darwin", "dylib"), "windows": ("win", "dll")}.get(system, ("linux", "so"))
    folders = [f"{short}{64 if sys.maxsize > 2**32 else 32}"]
    # The standard keeps those names for x86, but they are where FMPy looks on any processor.
    if platform.machine().lower() in ("arm64", "aarch64"):
        folders.append(f"aarch64-{system}")
    return [f"binaries/{folder}/{name}.{suffix}" for folder in folders]

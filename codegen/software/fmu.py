"""An FMI 2.0 co-simulation FMU around the C target."""

import hashlib
import io
import math
import platform
import re
import sys
import uuid
import zipfile
from collections.abc import Mapping

from bittrue.base.version import bittrue_version
from bittrue.codegen.printing.module import Files
from bittrue.codegen.printing.printer import MARK, one_line
from bittrue.codegen.printing.templating import render
from bittrue.codegen.software.c import C
from bittrue.codegen.software.fmu_variables import enumerations, variables_of
from bittrue.model.ir.fingerprint import fingerprint
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ops import Number

# A saved state starts with the GUID, and the GUID with the version of the state's format. Version 1 had no such mark.
_STATE_VERSION_2 = bytes.fromhex("b177e002")


class Fmu:
    def __init__(self, graph: Graph, named: Graph) -> None:
        """`named` is the same graph with named constants, which the C is printed from."""
        self._graph = graph
        self._c = module = C(named)
        self.name = module.stem
        self._variables = variables_of(module)
        self.sources = module.sources()
        # Not the C's text, so that a saved state outlives a change in how the same arithmetic is printed.
        layout = [(str(field.type), field.shape) for field in (*module.state, *module.derived)]
        facts = self.name, graph.dt, fingerprint(graph), layout, [(one.name, one.start) for one in self._variables]
        digest = _STATE_VERSION_2 + hashlib.sha256(repr(facts).encode()).digest()
        self._guid = f"{{{uuid.UUID(bytes=digest[:16])}}}"
        self.sources[f"{self.name}_fmi.c"] = module.render(
            "fmu/wrapper", variables=self._variables, guid=self._guid, positions=self._delay_line_positions()
        )

    def _delay_line_positions(self) -> dict[str, int]:
        """The members of the state that index a delay line with no check, and the lines' lengths."""
        code, places = self._c.code, self._c.places()
        lengths = {re.sub(r"(\[\d+\])+$", "", memory.name) + "#newest": memory.length for memory in code.memories}
        return {places[one.node]: lengths[one.name] for one in code.registers if one.name in lengths}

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
            enumerations=enumerations(self._variables),
            number=_xml_number,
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


def _xml_number(value: Number) -> str:
    if math.isfinite(value):
        return repr(value).lower()
    return "INF" if value > 0 else "-INF" if value < 0 else "NaN"


def _library_paths(name: str) -> list[str]:
    system = platform.system().lower()
    short, suffix = {"darwin": ("darwin", "dylib"), "windows": ("win", "dll")}.get(system, ("linux", "so"))
    folders = [f"{short}{64 if sys.maxsize > 2**32 else 32}"]
    # The standard keeps those names for x86, but they are where FMPy looks on any processor.
    if platform.machine().lower() in ("arm64", "aarch64"):
        folders.append(f"aarch64-{system}")
    return [f"binaries/{folder}/{name}.{suffix}" for folder in folders]

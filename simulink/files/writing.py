"""A model as a classic .mdl file, and as a script of add_block and add_line."""

from collections import defaultdict
from collections.abc import Iterator

from bittrue.simulink.files.document import Box, Document, Line, System

_VERSION = "9.3"  # R2019a
_PIECE = 100  # characters of a quotation on one line
_OF_THE_FILE = ("SourceBlock", "SourceType", "Ports")


def _quoted(key: str, text: str) -> Iterator[str]:
    for start in range(0, len(text) or 1, _PIECE):
        escaped = text[start : start + _PIECE].replace("\\", "\\\\").replace('"', '\\"')
        yield f'{"" if start else f"{key} "}"{escaped}"'


def _section(tag: str, *lines: str) -> list[str]:
    return [f"{tag} {{", *(f"  {line}" for line in lines), "}"]


def model_text(document: Document, name: str) -> str:
    settings = dict(document.parameters)
    description = settings.pop("Description")
    values = [
        line for key, text in (settings | {"Solver": settings["SolverName"]}).items() for line in _quoted(key, text)
    ]
    solver = _section("Simulink.SolverCC", "$ObjectID 2", *values)
    components = _section("Array", 'Type "Handle"', "Dimension 1", *solver, 'PropName "Components"')
    configuration = _section("Simulink.ConfigSet", "$ObjectID 1", *components, 'Name "Configuration"')
    lines = _section(
        "Model",
        *_quoted("Name", name),
        *_quoted("Description", description),
        f"Version {_VERSION}",
        'SavedCharacterEncoding "UTF-8"',
        *_section("Array", 'Type "Handle"', "Dimension 1", *configuration, 'PropName "ConfigurationSets"'),
        *_section("Simulink.ConfigSet", '$PropName "ActiveConfigurationSet"', "$ObjectID 1"),
        *_system(document.root, name),
    )
    return "\n".join(lines) + "\n"


def _system(system: System, name: str) -> list[str]:
    by_source: dict[tuple[Box, str], list[Line]] = defaultdict(list)
    for line in system.lines:
        by_source[line.source, line.output].append(line)
    body = [*_quoted("Name", name), *(text for box in system.boxes for text in _block(box))]
    for (box, port), lines in by_source.items():
        ends = [[*_quoted("DstBlock", line.destination.name), f"DstPort {line.input}"] for line in lines]
        branches = ends[0] if len(ends) == 1 else [text for end in ends for text in _section("Branch", *end)]
        body += _section("Line", *_quoted("SrcBlock", box.name), f"SrcPort {port}", *branches)
    return _section("System", *body)


def _block(box: Box) -> list[str]:
    body = [f"BlockType {box.type}", *_quoted("Name", box.name)]
    for key, text in box.parameters.items():
        body += [f"{key} {text}"] if key in ("Position", "Ports") else _quoted(key, text)
    return _section("Block", *body, *(_system(box.system, box.name) if box.system else ()))


def _text(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _pairs(parameters: dict[str, str]) -> str:
    own = {key: text for key, text in parameters.items() if key not in _OF_THE_FILE}
    return "".join(f", {_text(key)}, {text if key == 'Position' else _text(text)}" for key, text in own.items())


def script_text(document: Document, name: str) -> str:
    lines = [
        f"% {document.parameters['Description']}",
        "%",
        f"% Builds in memory the model that {name}.mdl holds, for a release of Simulink that does not take that file.",
        f"model = {_text(f'{name}_built')};",
        "new_system(model);",
        f"set_param(model{_pairs(document.parameters)});",
        *_commands(document.root, ""),
        "open_system(model);",
    ]
    return "\n".join(lines) + "\n"


def _commands(system: System, path: str) -> Iterator[str]:
    def escaped(box: Box) -> str:
        return box.name.replace("/", "//")

    for box in system.boxes:
        source, place = box.parameters.get("SourceBlock", f"built-in/{box.type}"), f"{path}/{escaped(box)}"
        yield f"add_block({_text(source)}, [model {_text(place)}]{_pairs(box.parameters)});"
        if box.system:
            yield from _commands(box.system, place)
    for line in system.lines:
        ends = (_text(f"{escaped(box)}/{port.capitalize()}") for box, port in (line[:2], line[2:4]))
        yield f"add_line([model {_text(path)}], {', '.join(ends)}, 'autorouting', 'on');"

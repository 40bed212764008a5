"""The variables of a Simulink model, as parameters that can be tuned."""

import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.host.setup.parameter_files import Given, Key, Sources
from bittrue.matlab.structs import is_parameter_object, with_field
from bittrue.matlab.values import Value, from_python, to_parameter
from bittrue.model.definition.block import Block
from bittrue.simulink.files.document import Document
from bittrue.simulink.files.reading import read_document
from bittrue.simulink.importer.importing import own_variables, translated


class ModelVariables:
    """It imports the model again with other values, which its scripts follow as they do those of `--set`."""

    def __init__(self, path: Path, sources: Sources) -> None:
        self._path, self._sources = path.absolute(), sources

    def __getstate__(self) -> dict[str, Any]:
        return {"_path": self._path, "_sources": self._sources}

    @functools.cached_property
    def _document(self) -> Document:
        return read_document(self._path)

    @functools.cached_property
    def _given(self) -> Given:
        return self._sources.gather()

    @functools.cached_property
    def _defaults(self) -> dict[Key, Value]:
        return dict(_doubles(self._workspace({})))

    @functools.cached_property
    def _helpers(self) -> set[str]:
        """Those that others may be computed from."""
        code = self._document.parameters.get("WSMATLABCode", "")
        return self._given.helpers | {key[0] for key in self._defaults if key[0] in code}

    def remade(self, change: Callable[[Key, Any], Any]) -> Block | None:
        tuned: dict[Key, Any] = {}
        current = self._defaults
        for key, default in self._defaults.items():
            if key not in current:  # it follows a tunable, and cannot be evaluated for that
                continue
            own = to_parameter(current[key])
            own = own.item() if own.size == 1 else own.ravel() if own.size == max(own.shape) else own
            if (new := change(key, own)) is not own:
                tuned[key] = np.reshape(new, default.shape)
                if key[0] in self._helpers:
                    current = dict(_doubles(self._workspace(tuned)))
        return translated(self._path, self._document, self._workspace(tuned)) if tuned else None

    def _workspace(self, tuned: Mapping[Key, Any]) -> dict[str, Value]:
        given = self._sources.gather(
            tuned={key: tuned[key] for key in tuned if key[0] in self._given.values}
        ).workspace()
        own = own_variables(self._document, given, {key: from_python(tuned[key]) for key in tuned})
        workspace = given | {name: value for name, value in own.items() if name not in given}
        for (name, *fields), value in tuned.items():
            workspace[name] = with_field(workspace[name], fields, from_python(value))
        return workspace


def _doubles(values: Mapping[str, Value], path: Key = ()) -> Iterator[tuple[Key, Value]]:
    """The real matrices, also in structs."""
    for name, value in values.items():
        if isinstance(value, dict) and not is_parameter_object(value):
            yield from _doubles(value, (*path, name))
        elif isinstance(value, np.ndarray) and value.size and value.dtype in (np.float64, object):
            yield (*path, name), value

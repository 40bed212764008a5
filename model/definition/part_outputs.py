"""What stepping a part returns."""

from collections.abc import Iterator
from typing import Any

from bittrue.base.errors import BlockError, unknown
from bittrue.model.signals.signal import Data, Signal, data_of, is_python_int


class PartOutputs(Signal):
    """A part's outputs: `out.name`, `out["name"]`, or unpacked in order. With one output, it is that signal too."""

    def __init__(self, part: str, outputs: dict[str, Signal]) -> None:
        self._part = part
        self._outputs = outputs

    @property
    def _data(self) -> Data:
        if len(self._outputs) != 1:
            raise BlockError(f"{self._part} has several outputs; pick one of {', '.join(self._outputs)}")
        return data_of(*self._outputs.values())

    @property
    def _python(self) -> bool:  # type: ignore[override]
        return all(map(is_python_int, self._outputs.values()))

    def __getattribute__(self, name: str) -> Any:
        outputs = object.__getattribute__(self, "_outputs")
        # An output may well be called T or max. Signal's own methods need `shape`.
        return outputs[name] if name in outputs and name != "shape" else object.__getattribute__(self, name)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{self._part} has an {unknown('output', name, self._outputs)}")

    def __getitem__(self, key: Any) -> Signal:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self._outputs:
            raise BlockError(f"{self._part} has an {unknown('output', key, self._outputs)}")
        return self._outputs[key]

    def __iter__(self) -> Iterator[Signal]:
        return super().__iter__() if len(self._outputs) == 1 and self.shape else iter(self._outputs.values())

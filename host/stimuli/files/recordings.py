"""The channels of recorders' binary files: WAV, LabVIEW's TDMS and ASAM's MDF."""

import functools
import logging
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bittrue.base.errors import InputError
from bittrue.base.extras import import_extra
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files.channels import Channel
from bittrue.host.stimuli.files.headings import names_time
from bittrue.model.ir.ports import Array

_SYNCHRONIZED_BY_TIME = 1  # and not by angle, distance or index


def wav_channels(path: Path, wanted: Sequence[str]) -> list[Channel]:
    """They are called 1, 2 and so on, and full scale is 1. A block's only input takes them all."""
    import scipy.io.wavfile  # slow to load

    with warnings.catch_warnings(record=True, action="always") as raised:
        rate, stored = scipy.io.wavfile.read(path)
    if any("prematurely" in str(one.message) for one in raised or ()):
        raise InputError(f"{path} is cut short: it has fewer samples than its header says")
    samples = stored.reshape(len(stored), -1).astype(float)
    if stored.dtype.kind != "f":
        half = 2.0 ** (8 * stored.dtype.itemsize - 1)
        samples = (samples - half if stored.dtype.kind == "u" else samples) / half
    columns: dict[str, Any] = {str(k + 1): np.s_[:, k] for k in range(samples.shape[1])}
    if len(wanted) == 1 and wanted[0].isidentifier():
        columns[wanted[0]] = np.s_[:]
    times = functools.partial(_counted, len(samples), 1 / rate)
    return [Channel(name, functools.partial(samples.__getitem__, part), times=times) for name, part in columns.items()]


def _counted(count: int, step: float, start: float = 0.0) -> Array:
    return start + np.arange(count) * step


def tdms_channels(path: Path) -> list[Channel]:
    nptdms = import_extra("nptdms", f"{path} is a TDMS file")
    file = nptdms.TdmsFile.read_metadata(path)
    if file.file_status.incomplete_final_segment:
        raise InputError(f"{path} is cut short: its last segment is not complete; defragment it in LabVIEW")

    def load(group: str, name: str) -> Any:
        with nptdms.TdmsFile.open(path) as opened:
            return opened[group][name][:]

    stamps = [one.properties.get("wf_start_time") for group in file.groups() for one in group.channels()]
    origin = min((stamp for stamp in stamps if _is_absolute(stamp)), default=None)
    channels = []
    for group in file.groups():
        has_times = any(names_time(one.name) for one in group.channels())
        for one in group.channels():
            step = one.properties.get("wf_increment")
            is_waveform = step and not (step == 1 and has_times)  # LabVIEW gives a step of 1 to what has no times
            times = functools.partial(_waveform_times, path, one, origin) if is_waveform else None
            unit = str(one.properties.get("unit_string") or one.properties.get("NI_UnitDescription") or "")
            channels.append(
                Channel(one.name, functools.partial(load, group.name, one.name), f"{group.name}/", unit, times)
            )
    return channels


def _is_absolute(stamp: Any) -> bool:
    """A waveform in relative time starts when LabVIEW's calendar does."""
    return isinstance(stamp, np.datetime64) and bool(stamp > np.datetime64("1905"))


def _waveform_times(path: Path, channel: Any, origin: Any) -> Array:
    properties = channel.properties
    unit = properties.get("wf_xunit_string") or "s"
    if not units.time_unit(unit):
        raise InputError(f"{path}: {channel.name!r} runs over {unit}, and not over time; say --stimulus t=none")
    factor, stamp = units.conversion(unit, "s").factor, properties.get("wf_start_time")
    start = factor * properties.get("wf_start_offset", 0.0)
    if _is_absolute(stamp):
        start += (stamp - origin) / np.timedelta64(1, "s")
    return _counted(len(channel), units.as_defined(factor * properties["wf_increment"]), start)


def mdf_channels(path: Path) -> list[Channel]:
    """Their values are the physical ones. Those that stand for texts keep their numbers."""
    asammdf = import_extra("asammdf", f"{path} is an MDF file")
    logging.getLogger("asammdf").disabled = True  # it also raises what it logs
    path.open("rb").close()  # for the system's own words

    @functools.lru_cache(maxsize=1)
    def signal(group: int, index: int) -> Any:
        with asammdf.MDF(path) as opened:
            return opened.select([(None, group, index)], ignore_value2text_conversions=True, validate=True)[0]

    def part(name: str, group: int, index: int) -> Any:
        return getattr(signal(group, index), name)

    def channels(file: Any) -> Iterator[Channel]:
        for g, group in enumerate(file.groups):
            master = file.masters_db.get(g)
            sync = None if master is None else getattr(group.channels[master], "sync_type", _SYNCHRONIZED_BY_TIME)
            for k, one in enumerate(group.channels):
                if k != master or sync != _SYNCHRONIZED_BY_TIME:
                    samples, times = (functools.partial(part, name, g, k) for name in ("samples", "timestamps"))
                    unit = file.get_channel_unit(group=g, index=k)
                    yield Channel(one.name, samples, f"{g}/", unit, times if sync == _SYNCHRONIZED_BY_TIME else None)

    with asammdf.MDF(path) as file:
        return list(channels(file))

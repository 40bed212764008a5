import sys
import wave
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import bittrue as bt
from bittrue.host.setup.block_loading import load_block
from support.stimuli import read, taking

T, U = np.array([[0.0], [0.01], [0.02]]), np.array([[1.0], [2.0], [3.0]])
READ = (0.01, [1, 2, 3])


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mat(**variables):
    scipy.io.savemat("in.mat", variables)
    return "in.mat"


def logged(time=T, values=U):
    return {"time": time, "signals": {"values": values, "dimensions": 1, "label": ""}}


def test_a_logged_signal_has_its_own_times():
    assert read(mat(u=logged(), time=1000 * T)) == READ
    assert read(mat(u=logged(), v=logged(2 * T))) == read(mat(u_kg=logged(), t=5 * T), "kg") == READ
    assert read(mat(out={"u": logged(time=np.zeros((0, 0))), "tout": T}, t=5 * T)) == READ
    assert read(mat(a={"t": T, "x": U}, b={"t": 2 * T, "x": -U}), u="a.x") == READ
    with pytest.raises(bt.InputError, match=r"2 arrays for 'x'; say --stimulus u=column:a.x or u=column:b.x"):
        read("in.mat", u="x")
    with pytest.raises(bt.InputError, match="the input needs"):
        read(mat(u=logged()), block=taking(shape=3))


def test_signals_with_different_times_need_resampling():
    file, block = mat(u=logged(), v=logged(np.array([[0.005], [0.025]]), 10 * U[:2])), taking("u v")
    with pytest.raises(bt.InputError, match=r"'u' has other times than .*'v'; --resample"):
        read(file, block=block)
    assert read(file, block=block, resample="hold") == (0.01, [[1, 10], [2, 10], [3, 10]])
    assert np.allclose(read(file, block=block, resample="linear").values, [[1, 10], [2, 12.5], [3, 17.5]])


def test_a_matrix_from_to_file():
    assert read(mat(u=np.hstack([T, U]).T)) == READ
    with pytest.raises(bt.InputError, match="if that is a signal, say --stimulus t=none"):
        read("in.mat", block=taking(shape=2))
    assert read("in.mat", block=taking(shape=2), t="none").values == np.hstack([T, U]).tolist()
    with pytest.raises(bt.InputError, match=r"'u\[0\]' may be the time"):
        read("in.mat", u="u[1]")
    assert read("in.mat", t="u[0]", u="u[1]") == READ


def test_a_row_or_a_column_of_a_matrix():
    wide = np.hstack([-U, U, 0 * U, 0 * U])
    assert read(mat(tout=T, simout=wide), u="simout[1]") == read("in.mat", u="simout[:,1]") == READ
    assert read(mat(tout=T, simout=wide.T), u="simout[1]") == read("in.mat", u="simout[1,:]") == READ
    assert read("in.mat", "V", u="simout[1] [kV]").values == [1000, 2000, 3000]
    with pytest.raises(bt.InputError, match="indices count from 0"):
        read("in.mat", u="simout[4]")
    with pytest.raises(bt.InputError, match="is square"):
        read(mat(m=np.eye(3)), u="m[1]")


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_wav(width):
    half = 1 << (8 * width - 1)
    counts = [-half, 0, half // 2, 1, half - 1, -1]
    with wave.open("in.wav", "wb") as file:
        file.setparams((2, width, 44_100, 0, "NONE", ""))
        file.writeframes(
            b"".join((n + half * (width == 1)).to_bytes(width, "little", signed=width > 1) for n in counts)
        )
    rows = np.reshape(counts, (3, 2)) / half
    assert read("in.wav", u="2") == (1 / 44_100, rows[:, 1].tolist())
    assert read("in.wav", block=taking(shape=2)).values == rows.tolist()
    Path("in.wav").write_bytes(Path("in.wav").read_bytes()[: -2 * width])
    with pytest.raises(bt.InputError, match=r"cut short|not a readable"):
        read("in.wav", u="2")


@pytest.mark.parametrize(("name", "module"), [("in.tdms", "nptdms"), ("in.mf4", "asammdf"), ("in.mat", "matio")])
def test_a_missing_extra_is_named(name, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    Path(name).write_bytes(b" " * 124 + b"\0\2IM")
    with pytest.raises(bt.ToolError, match=f"pip install {module.replace('matio', 'mat-io')}"):
        read(name)


@pytest.mark.full
@pytest.mark.parametrize("name", ["in.tdms", "in.mf4", "in.wav", "in.mat"])
def test_a_damaged_recording(name):
    Path(name).write_bytes(b"x" * 124 + b"\0\2IM" + b"x" * 400)
    with pytest.raises(bt.InputError, match="is not a readable"):
        read(name)
    with pytest.raises(bt.InputError, match="cannot read"):
        read(f"no-{name}")


@pytest.mark.full
def test_tdms():
    from nptdms import ChannelObject, TdmsWriter

    start = np.datetime64("2024-03-01T10:00:00", "us")
    waveform = {"wf_increment": 0.01, "wf_start_offset": 0.0, "wf_start_time": start, "unit_string": "kV"}
    later = waveform | {"wf_start_time": start + np.timedelta64(10, "ms")}
    with TdmsWriter("in.tdms") as file:
        file.write_segment(
            [
                ChannelObject("Rig", "u", U.ravel(), waveform),
                ChannelObject("Rig", "v", U.ravel(), later),
                ChannelObject("Log", "Time", start + np.arange(3) * np.timedelta64(2, "s")),
                ChannelObject("Log", "v", U.ravel(), {"wf_increment": 1.0}),
                ChannelObject("Spectrum", "p", U.ravel(), {"wf_increment": 5.0, "wf_xunit_string": "Hz"}),
            ]
        )
    assert read("in.tdms", "V") == (0.01, [1000, 2000, 3000])
    assert read("in.tdms", u="Log/v") == (2, [1, 2, 3])
    assert read("in.tdms", block=taking("u v"), v="Rig/v", resample="hold").values == [[1, 1], [2, 1], [3, 2], [3, 3]]
    with pytest.raises(bt.InputError, match="runs over Hz"):
        read("in.tdms", u="p")
    Path("in.tdms").write_bytes(Path("in.tdms").read_bytes()[:-8])
    with pytest.raises(bt.InputError, match="cut short"):
        read("in.tdms")


@pytest.mark.full
def test_mdf():
    from asammdf import MDF, Signal

    counts, texts = np.array([2, 4, 6], np.uint8), {"val_0": 2, "text_0": "low", "val_1": 4, "text_1": "high"}
    with MDF(version="4.10") as file:
        scaled = Signal(counts, 7 + T.ravel(), "km", "u", conversion={"a": 0.5, "b": 0})
        file.append([scaled, Signal(counts, 7 + T.ravel(), name="gear", conversion=texts)])
        file.append([Signal(counts[:2], np.array([7, 7.02]), "m", "slow")])
        file.save("in.mf4")
    assert read("in.mf4", "m") == (0.01, [1000, 2000, 3000])
    assert read("in.mf4", u="gear") == (0.01, [2, 4, 6])
    assert read("in.mf4", block=taking("u slow", "m"), resample="hold").values == [[1000, 2], [2000, 2], [3000, 4]]


def matlab_object(kind, **properties):
    from matio.utils.matclass import MatlabOpaque

    plain = {name: np.array([one]) if isinstance(one, str) else one for name, one in properties.items()}
    return MatlabOpaque(plain, kind)


def timeseries(name="", unit="", *, to_file=False):
    """With the properties that MATLAB saves: To Workspace keeps a start and a step, and To File a storage object."""
    one, empty, yes = np.ones((1, 1)), np.zeros((0, 0)), np.array([[True]])
    if to_file:
        time = {"Time_": 1000 * T, "Increment_": empty, "Start_": empty, "Length": 0 * one, "Units": "milliseconds"}
        storage = matlab_object("tsdata.StreamingStorage", Data=U.T, IsTimeStorageFirst=~yes)
    else:
        time = {"Time_": empty, "Increment_": 0.01 * one, "Start_": 4 * one, "Length": 3 * one, "Units": "seconds"}
    return matlab_object(
        "timeseries",
        Name=name,
        TimeInfo=matlab_object("tsdata.timemetadata", **time),
        DataInfo=matlab_object("tsdata.datametadata", Units=unit),
        Data_=empty if to_file else U,
        Storage_=storage if to_file else empty,
        IsTimeFirst_=yes,
    )


@pytest.mark.full
@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_version_7_3_and_simulinks_objects(version):
    import matio

    def saved(**variables):
        matio.save_to_mat("in.mat", variables, version=version)
        return "in.mat"

    assert read(saved(t=T, u=U)) == READ
    assert read(saved(ans=timeseries(unit="kV", to_file=True)), "V", u="ans") == (0.01, [1000, 2000, 3000])
    data = np.array([[(timeseries("speed"), 9 * T)]], [("u", "O"), ("tout", "O")])
    assert read(saved(out=matlab_object("Simulink.SimulationOutput", Data=data))) == READ
    assert read("in.mat", u="speed") == read("in.mat", u="out.u") == READ
    assert load_block("gain", [saved(gain=matlab_object("Simulink.Parameter", Value=4 * np.ones((1, 1))))]).gain == 4
    with pytest.raises(bt.InputError, match="it is a tf, which only MATLAB can read"):
        load_block("gain", [saved(gain=matlab_object("tf", Ts=T))])

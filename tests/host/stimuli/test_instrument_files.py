import math

import numpy as np
import pytest

import bittrue as bt
from bittrue.host.stimuli import units
from support.stimuli import prepared, read, taking

TIMED = "-2e-06,1\n0,2\n2e-06,3\n"
BOTH = "-2e-06,9,1\n0,9,2\n2e-06,9,3\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labview(columns, rows, *, unit="mV", again=False):
    segment = f"Channels,1,\nTime,12:00:00.5,\nY_Unit_Label,{unit},\nX_Dimension,Time,\nDelta_X,2E-6,\n"
    segment += "***End_of_Header***,,\nX_Value,Force,Comment\n"
    text = f"LabVIEW Measurement,\nX_Columns,{columns}\nTime,12:00:00\n***End_of_Header***,\n,\n"
    return (text + "".join(f"{segment if again or not k else ''}{row}\n" for k, row in enumerate(rows))).replace(
        ",", "\t"
    )


SCOPES = {
    "Rigol, with a start and an increment": (
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,mV,-1e-03,2.0e-06,\n0,9,1,\n1,9,2,\n2,9,3,\n",
        "CH2 3",
    ),
    "Rigol, with no sequence": ("CH1,Start,Increment,\nmV,-1e-03,2.0e-06\n1,\n2,\n3,\n", "CH1 1"),
    "Rigol, reordered": ("increment,start,CH1,X\n2e-6,0,mV,Sequence\n,,1,0\n,,2,1\n,,3,2\n", "CH1"),
    "Rigol, with tInc": ("CH4mV,t0 =-2.0e+00, tInc = 2.0e-06,\n1,,\n2,,\n3,,\n", "CH4 CH4mV 1"),
    "Rigol, with times": ("Time(s),CH1(mV),t0 = -2e-06s, tInc = 2e-06s,\n" + TIMED.replace("\n", ",,\n"), "CH1 2"),
    "Rigol, older": ("X,CH1,\nSecond,mV,\n" + TIMED.replace("\n", ",\n"), "CH1 2"),
    "Keysight": ("x-axis,1,4\nsecond,Volt,mV\n" + BOTH, "4 #3"),
    "Siglent": (
        "Record Length,Analog:3\nSample Interval,CH1:0.000002 CH2:0.000002\nVertical Units,CH1:V CH2:mV,,\n"
        "Horizontal Units,us,,\nSource,CH1,CH2\nSecond,Value,Value\n" + BOTH,
        "CH2 3",
    ),
    "Tektronix": ("Model,MSO\nHorizontal Units,s,\nVertical Units,V,mV\nLabel,,\nTIME,CH1,CH2\n" + BOTH, "CH2 3"),
    "Tektronix, side by side": (
        "Channel,CH1,,Channel,CH2\nVertical Units,V,,Vertical Units,mV\nTIME,CH1,,TIME,CH2\n"
        "0,9,,-2e-06,1\n1,9,,0,2\n2,9,,2e-06,3\n",
        "CH2 5",
    ),
    "Tektronix, older": ("Record Length,3,,-2e-06,1,\nSource,CH2,,0,2,\nVertical Units,mV,,2e-06,3,\n", "CH2 5"),
    "LabVIEW": (labview("One", ["0,1", "2E-6,2,a remark", "4E-6,3"]), "Force 2"),
    "LabVIEW, with no times": (labview("No", [",1", ",2", ",3"]), "Force 2"),
    "LabVIEW, in segments": (labview("One", ["0,1", "2E-6,2", "4E-6,3"], again=True), "Force"),
    "Campbell": (
        'TOA5,Mast,CR1000\nTIMESTAMP,RECORD,Batt\nTS,RN,mV\n,,Avg\n"2024-03-01 00:00:00",0,1\n'
        '"2024-03-01 00:00:00.000002",1,2\n"2024-03-01 00:00:00.000004",2,3\n',
        "Batt 3",
    ),
    "units by their column's name": ("Time unit,us\nx unit: mV\ntime,x\n0,1\n2,2\n4,3\n", "x"),
    "units in a list": ("# Units: us, mV\ntime;x\n0;1\n2;2\n4;3\n", "x 2"),
    "units after a remark": ("time,x\n# a remark\n# us,mV\n0,1\n2,2\n4,3\n", "x"),
    "units in a legend": ("# t [us], x [mV]\nt,x\n0,1\n2,2\n4,3\n", "x"),
    "units in titles": ("Time in us\nx in mV\nt,x\n0,1\n2,2\n4,3\n", "x"),
    "units above the header": ("us,mV\ntime,x\n0,1\n2,2\n4,3\n", "x"),
}


@pytest.mark.parametrize("kind", SCOPES)
def test_an_instruments_file_by_name_and_by_number(kind):
    text, columns = SCOPES[kind]
    for column in columns.split():
        assert read(text, "V", u=column) == (2e-6, [0.001, 0.002, 0.003]), column


def test_what_an_instruments_file_leaves_in_doubt():
    with pytest.raises(bt.InputError, match="has no column '3'; its 3 columns are #1 to #3"):
        read(SCOPES["Keysight"][0], u="3")
    with pytest.raises(bt.InputError, match="line 5: times must rise in equal steps"):
        read(SCOPES["Rigol, with a start and an increment"][0].replace("\n2,9", "\n3,9") + "4,9,4,\n", u="CH2")
    with pytest.raises(bt.InputError, match="another segment begins, and no column has the times"):
        read(labview("No", [",1", ",2"], again=True), u="Force")
    with pytest.raises(bt.InputError, match="this segment has other channels"):
        read(labview("One", ["0,1", "1,2"], again=True).replace("mV", "V", 1), u="Force")
    with pytest.raises(bt.InputError, match="is in Frequency, and must be in s"):
        read(labview("One", ["0,1", "1,2"]).replace("Dimension\tTime", "Dimension\tFrequency"), u="Force")
    with pytest.raises(bt.InputError, match="have different times; say --stimulus t=column:#1 or t=column:#4"):
        read(SCOPES["Tektronix, side by side"][0], block=taking("a b"), a="CH1", b="CH2")


@pytest.mark.parametrize("text", ["0,1\n0.5,2\n1,3\n", "Run 7\n0;1,0\n0,5;2,0\n1;3,0\n", "0 1\n.5 2\n1 3\n"])
def test_a_file_without_a_header(text):
    assert read(text, t="1", u="2") == (0.5, [1, 2, 3])
    assert read(text, "V", t="#1 [ms]", u="#2 [kV]") == (0.0005, [1000, 2000, 3000])
    with pytest.raises(bt.InputError, match="column '#1' may be the time"):
        read(text, u="2")


@pytest.mark.parametrize(
    "text", ["0,\n0.5,2\n1,3\n1.5,4\n", "0,1\n0.5\n1,3\n1.5,4\n", "0\n0.5,2\n1,3\n1.5,4\n", "n/a,1\n0.5,2\n1,3\n"]
)
def test_no_row_of_a_file_without_a_header_is_passed_over(text):
    with pytest.raises(bt.InputError, match=r"line [12]"):
        read(text, t="1", u="2")


def test_opensim_says_how_its_angles_are_written():
    text = "Gait\ninDegrees=yes\n\nUnits are S.I. units (second, meters)\nendheader\ntime\tknee\tpelvis_tx\n0\t-90\t2\n"
    assert read(text, "rad", u="knee").values == read(text, "rad/s", u="knee").values == [-math.pi / 2]
    assert read(text.replace("tx\n", "tx\n-\t-\t-\n"), "rad", u="knee").values == [-math.pi / 2]
    assert read(text, "deg", u="knee").values == [-90]
    assert read(text, "m", u="pelvis_tx").values == [2]
    assert read(text.replace("yes", "no"), "deg", u="pelvis_tx").values == [math.degrees(2)]
    assert "is in deg, and the input u has no unit" in prepared(text, u="knee")[2][0]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("alt_ft\n1\n", "alt_ft"),
        ("Altitude in ft\nalt\n1\n", "alt"),
        ("Height units,ft\nh\n1\n", "h"),
        ("ft,Vertical Units\nh\n1\n", "h"),
    ],
)
def test_a_unit_that_may_be_the_columns_is_not_dropped(text, column):
    with pytest.raises(bt.InputError, match=rf"may be in ft; say --stimulus 'u=column:{column} \[ft\]'"):
        read(text, "m", u=column)
    assert read(text, "m", u=f"{column} [ft]").values == [0.3048]
    assert read(text, "kg", u=column).values == [1]


def test_the_users_unit_may_not_contradict_the_files():
    with pytest.raises(bt.InputError, match="is in mV, and not in V"):
        read("x [mV]\n1\n", "V", u="x [V]")
    assert read("x [counts]\n1\n", "V", u="x [mV]").values == [0.001]
    assert read("Unit,7\nUnits: SI\nx_in\n1\n", "m", u="x_in").values == [1]


@pytest.mark.parametrize(
    ("given", "wanted", "factor"),
    [
        ("N-m", "N m", 1),
        ("NM", "N m", 1),
        ("NM", "m", 1852),
        ("ft-lb", "N m", 1.3558179483314004),
        ("oz-in", "N m", 0.007061551814226),
        ("ms-1", "km/h", 3.6),
        ("m s-2", "cm/s^2", 100),
        ("kgm-3", "g/cm^3", 0.001),
        ("W/m K", "W/(cm K)", 0.01),
        ("W/m2K", "W/(cm^2 K)", 1e-4),
        ("J/kg-K", "kJ/(kg K)", 0.001),
        ("psig", "Pa", 6894.757293168),
        ("bar(a)", "kPa", 100),
        ("KPA", "Pa", 1000),
        ("Volts", "mV", 1000),
        ("Deg C", "degC", 1),
        ("mg", "m/s^2", 0.00980665),
        ("U/min", "rpm", 1),
    ],
)
def test_the_usual_spellings(given, wanted, factor):
    assert units.conversion(given, wanted)(np.ones(1))[0] == pytest.approx(factor, rel=1e-12)


@pytest.mark.parametrize(("given", "wanted"), [("Nm", "m"), ("NM", "nm"), ("MV", "V"), ("psig", "psia"), ("ｵm", "m")])
def test_spellings_in_doubt(given, wanted):
    with pytest.raises(bt.InputError):
        units.conversion(given, wanted)


def test_a_gauge_pressure_stays_one():
    assert "no atmosphere is added" in prepared("u [psig]\n1\n", "Pa")[2][0]


def test_a_label_that_starts_as_a_comment_does_keeps_its_row():
    text = 'Tag,u\n#1,1\nok,2\n# a pause\n% load,3\n# so, then\n// x,4\n"#N/A",5\n#6,"6"\n#Total,21\n'
    assert read(text).values == [1, 2, 3, 4, 5, 6]
    assert read("n,u\n1,1\n#2,9\n2,2\n").values == read("t,u\n0,1\n#0.5,9\n1,2\n").values == [1, 2]

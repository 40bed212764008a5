import datetime

import numpy as np
import openpyxl
import pytest

import bittrue as bt
from support.stimuli import prepared, read, taking


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(heading, *times):
    return f"{heading},u\n" + "".join(f"{time},{k}\n" for k, time in enumerate(times))


@pytest.mark.parametrize(
    ("heading", "dt"),
    [
        ("Zeit", 4),
        ("Temps (ms)", 0.004),
        ("Tiempo [min]", 240),
        ("時間 [ms]", 0.004),
        ("时间(秒)", 4),
        ("Время [мс]", 0.004),
        ("T [s]", 4),
        ("t/ms", 0.004),
        ("TimeUS", 4e-6),
        ("time_usec", 4e-6),
        ("timestamp_ns", 4e-9),
        ("Test Time (µs)", 4e-6),
        ("millis", 0.004),
        ("Seconds", 4),
        ("x [ms]", 0.004),
    ],
)
def test_time_is_known_by_its_name_or_its_unit(heading, dt):
    assert read(table(heading, 8, 12, 16)) == (dt, [0, 1, 2])


@pytest.mark.parametrize(
    ("text", "label", "dt"),
    [
        (table("timestamp", 7_000_000, 7_002_000, 7_004_000), "timestamp", 2),
        (table("T", 0, 10, 20), "T", 0.01),
        (table("Temps", 0, 10, 20), "Temps", 0.01),
        (table("Laufwert", 0, 10, 20), "Laufwert", 0.01),
        ("u,uptime\n0,5\n1,6\n2,7\n", "uptime", 0.001),
        ("u,Dauer [ms]\n0,5\n1,6\n2,7\n", "Dauer", 0.001),
    ],
)
def test_what_may_be_the_time_never_falls_to_the_default_dt(text, label, dt):
    with pytest.raises(bt.InputError, match=f"column '{label}' may be the time.* --stimulus 't=column:{label}"):
        read(text)
    assert read(text, t=f"{label} [ms]") == (dt, [0, 1, 2])
    assert read(text, t="none") == (0.1, [0, 1, 2])
    assert read(text, dt=0.5) == (0.5, [0, 1, 2])


@pytest.mark.parametrize(
    "text",
    [
        table("T", 20, 25, 21),
        table("T [K]", 20, 25, 30),
        table("Tempo [km/h]", 20, 25, 30),
        table("index", 1, 2, 3),
        table("CAS [kt]", 120, 125, 130),
        table("Date", *["2024-03-01"] * 3),
        table("Latency [ms]", 3, 1, 2),
        "Date,2024-03-01\nTime,12:00:00\n" + table("index", 0, 1, 2),
    ],
)
def test_what_is_no_time_raises_no_alarm(text):
    assert read(text) == (0.1, [0, 1, 2])


def test_a_flaw_in_the_times_does_not_hide_them():
    with pytest.raises(bt.InputError, match=r"line 14, .* times must not fall"):
        read(table("millis", *range(12), 0, 1))
    with pytest.raises(bt.InputError, match=r"line 3, .* the cell is empty"):
        read(table("x [ms]", 0, "", 2))


@pytest.mark.parametrize(
    "text", ["Month,Day,Time,u\n1,5,10:00:00,1\n{},5,10:00:01,2\n", "Day,Month,u\n5,1,1\n6,{},2\n"]
)
def test_a_month_in_a_column_of_its_own_is_not_overlooked(text):
    read(text.format(1))
    with pytest.raises(bt.InputError, match="'Month' changes"):
        read(text.format(2))


def test_a_stamp_needs_its_unit_even_when_it_is_named():
    with pytest.raises(bt.InputError, match="its unit is not stated"):
        read(table("timestamp", 0, 4000), t="timestamp")
    with pytest.raises(bt.InputError, match="may be the time"):
        read("year,hour,minute,second,u\n2024,10,0,0,1\n2024,10,1,1,2\n")


@pytest.mark.parametrize(
    ("heading", "times", "dt"),
    [
        ("Date,Time", ["2024-02-28,10:00:00", "2024-02-29,10:00:01", "2024-03-01,10:00:02"], 86_401),
        ("Time,Datum", ["23:59:59,01.02.2024", "00:00:00,02.02.2024", "00:00:01,02.02.2024"], 1),
        ("Jour,H", ["1 Feb 2024,23:30", "2 Feb 2024,00:00", "2 Feb 2024,00:30"], 1800),
        ("Date,Time", ["20240101,06:00:00", "20240102,06:00:00", "20240103,06:00:00"], 86_400),
        ("Date", ["2023-12-31", "2024-01-01", "2024-01-02"], 86_400),
        ("Time", ["1/31/2024 11:59 PM", "2/1/2024 12:00 AM", "2/1/2024 12:01 AM"], 60),
        ("Time [dd/mm/yy]", ["1/3/24 23:59:59", "2/3/24 00:00:00", "2/3/24 00:00:01"], 1),
        ("Time", ["00:59.5", "01:00.0", "01:00.5"], 0.5),
        ("Time [hh:mm]", ["12:01", "12:02", "12:03"], 60),
        ("Time [mm:ss]", ["12:01", "12:02", "12:03"], 1),
        ("When", ["2024-03-31T01:00:00+01:00", "2024-03-31T03:00:00+02:00", "2024-03-31T02:00:00Z"], 3600),
        ("Time [s]", [f"2024-03-01T10:00:0{s}Z" for s in ("0.999999980", "1.000000000", "1.000000020")], 2e-8),
        ("time", [f"1700000000.0000000{k}" for k in (10, 30, 50)], 2e-8),
        ("time [ns]", [f"17000000000000000{k}" for k in (10, 30, 50)], 2e-8),
    ],
)
def test_dates_and_nanoseconds(heading, times, dt):
    assert read(table(heading, *times)) == (dt, [0, 1, 2])


def test_dates_in_doubt_are_refused_with_the_way_to_settle_them():
    with pytest.raises(bt.InputError, match=r"line 2, .* say --stimulus 't=column:Time \[hh:mm\]' or"):
        read(text := table("Time", "12:01", "12:02"))
    assert read(text, t="Time [hh:mm]").dt == 60
    with pytest.raises(bt.InputError, match=r"line 3, .* order of day and month .* 't=column:Time \[dd/mm/yy\]'"):
        read(text := table("Date,Time", "01/02/2024,10:00:00", "02/02/2024,10:00:00"))
    assert [read(text, t=f"Time [{form}]").dt / 86_400 for form in ("dd/mm/yy", "mm/dd/yy")] == [1, 31]


def test_seconds_of_the_day_do_not_hide_the_days():
    with pytest.raises(bt.InputError, match="'Date' spans more days than the times do"):
        read(table("Date,Time", "2024-01-01,36000", "2024-01-02,36001", "2024-01-03,36002"))
    assert read(table("Date,Time", "2024-01-01,0", "2024-01-02,1", "2024-01-02,2")).dt == 1


def test_a_workbooks_date_and_time_of_day():
    book = openpyxl.Workbook()
    book.active.append(["Date", "Time", "u"])
    for k in range(3):
        book.active.append([datetime.date(2024, 1, 1 + k), datetime.time(10, 0, k), k])
    book.save("in.xlsx")
    assert read("in.xlsx") == (86_401, [0, 1, 2])


def test_whole_nanoseconds_in_an_array():
    np.savez("in.npz", time_ns=1_700_000_000_000_000_000 + 20 * np.arange(3), u=np.arange(3))
    assert read("in.npz") == (2e-8, [0, 1, 2])
    np.savez("in.npz", fs=1000, u=np.arange(3))
    with pytest.raises(bt.InputError, match=r"by 'fs'.* --dt"):
        read("in.npz")


@pytest.mark.parametrize(
    ("rate", "form", "count", "start"),
    [
        (600, ".4f", 13, 0),
        (60, ".3f", 200, 0.15),
        (1024, ".4f", 3000, -1),
        (44_100, ".6f", 900, 0),
        (300, "g", 999, 99),
    ],
)
def test_times_that_were_rounded_in_print(rate, form, count, start):
    text = table("time", *(format(start + k / rate, form) for k in range(count)))
    assert read(text) == read(text, resample="hold") == (1 / rate, list(range(count)))


def test_times_in_binary32():
    np.savez("in.npz", t=(1000 + np.arange(5000) / 1000).astype(np.float32), u=np.arange(5000))
    assert read("in.npz").dt == 0.001


@pytest.mark.parametrize("rate", [600, 1000, 2500, 5000, 10_000])
def test_a_lost_sample_does_not_pass_for_rounding(rate):
    with pytest.raises(bt.InputError, match="equal steps"):
        read(table("time", *(f"{k / rate:.4f}" for k in range(500) if k != 250)))


@pytest.mark.parametrize(
    "preamble",
    ["Sample Interval,2,ms", "# Sampling rate: 0.5 kHz", "Sample Rate [Hz],500", "Horizontal Units,s\ndt,2e-3"],
)
def test_a_step_or_a_rate_in_the_preamble(preamble):
    assert read(f"{preamble}\nindex,u\n0,5\n1,6\n") == (0.002, [5, 6])


@pytest.mark.parametrize("preamble", ["Sample Interval,2", "Sample rate: 1,000 Hz", "dt,1 s\nfs,2 Hz"])
def test_a_step_in_doubt_is_refused(preamble):
    with pytest.raises(bt.InputError, match="give the step in seconds as --dt"):
        read(f"{preamble}\nindex,u\n0,5\n1,6\n")


def test_a_dt_that_contradicts_the_times_is_refused():
    text = table("t", 0, 0.5, 1)
    with pytest.raises(bt.InputError, match=r"0.5 s apart, and dt is 0.25 s; --resample hold .* t=none"):
        read(text, dt=0.25)
    assert read(text, dt=0.25, resample="hold") == (0.25, [0, 0, 1, 1, 2])
    assert read(text, dt=0.25, t="none") == (0.25, [0, 1, 2])
    with bt.connect(taking(), target="reference") as running, pytest.raises(bt.InputError, match=r"dt is 0\.1 s"):
        running.run({"t": [0, 1], "u": [0, 1]})


def test_the_command_line_names_the_time(cli):
    prepared(table("stamp", 0, 4000), dt=1)
    done = cli("run", "gain", "--stimulus", "in.csv", "--stimulus", "t=column:stamp [us]")
    assert done.out.split()[2].startswith("0.004,")
    assert cli("run", "gain", "--stimulus", "in.csv", "--stimulus", "t=none").out.split()[2].startswith("0.1,")
    assert "t is column:NAME" in cli("run", "gain", "--stimulus", "in.csv", "--stimulus", "t=3").err


def test_inputs_that_fall_to_random_are_listed():
    assert not bt.run(taking("a b c")).warnings
    warnings = bt.verify(taking("a b c"), {"*": None, "b": 1}, on="python").warnings
    assert "no stimulus is given for a, c, so random numbers stand in" in warnings

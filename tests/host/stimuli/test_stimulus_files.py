import datetime
import math
import os
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import openpyxl
import pytest
import scipy.interpolate
import scipy.io
from pi import Pi

import bittrue as bt
from bittrue.host.setup.job import prepare
from bittrue.host.setup.options import RunOptions
from bittrue.host.stimuli import units
from bittrue.host.stimuli.files import arrays, grids
from support.agreement import same_bits
from support.blocks import Mixed, computing

CLEAN = "t,setpoint,measured\n0,1.5,-0.25\n0.02,2,1e-3\n0.04,2.5,0\n"
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = [HEADER.split(","), [0, 1.5, -0.25], [0.02, 2, 1e-3], [0.04, 2.5, 0]]
ARRAYS = {name: np.array(column, float) for name, *column in zip(*ROWS, strict=True)}
READ = (0.02, [1.5, 2, 2.5], [-0.25, 1e-3, 0])


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(stimulus, **options):
    result = bt.run(Pi(), stimulus, target="reference", **options)
    return result.dt, result["setpoint"].tolist(), result["measured"].tolist()


def saved(data, name="in.csv"):
    with open(name, "wb") as file:
        file.write(data.encode() if isinstance(data, str) else data)
    return name


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("in.xlsx")
    return "in.xlsx"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " ").replace("t s", "# t s"),
        "t [s]  setpoint (rad/s)  measured\n" + BODY.replace(",", "   "),
        "t setpoint measured\n" + BODY.replace(",", " \t"),
        HEADER + '\n0,"1,5","-0,25"\n"0,02",2,"0,001"\n"0,04","2,5",0\n',
        ("Rig 3, caf\xe9\n# setpoint sweep\n\n" + CLEAN + ",,\n").encode("cp1252"),
        CLEAN.replace("\n0.02", '\n# pause,"here\n% and\n// more\n0.02'),
        '"Time (s)", Setpoint [RAD/S],MEASURED\n' + BODY,
        "t / s,setpoint in rad/s,measured_rad_s\n" + BODY,
        CLEAN.replace("\n", ",note\n"),
        f"{HEADER},comment\n{BODY}",
        f"{HEADER}\ns,rad/s,[rad/s]\n{BODY}",
        f"{HEADER}\n-,,-\n{BODY}",
        f"# {HEADER}\n# s,rad/s,rad/s\n{BODY}",
        "T [\N{DEGREE SIGN}C],time [ms],setpoint,measured\n21,0,1.5,-0.25\n20,20,2,1e-3\n22,40,2.5,0\n",
        "time_ms,setpoint,measured\n500,1.5,\N{MINUS SIGN}0.25\n520,2,1e-3\n540,2.5,0\n",
        CLEAN.replace("\n0.0", "\n1700000000.0").replace("\n0,", "\n1700000000,"),
        CLEAN.replace("\n0.0", "\n9:30:00.0").replace("\n0,", "\n9:30:00,"),
        CLEAN.replace("\n0.0", "\n3/1/2024 12:30:00.0").replace("\n0,", "\n3/1/2024 12:30:00,"),
        CLEAN.replace("\n0.0", "\n45352.0").replace("\n0,", "\n45352,"),
        "timestamp" + CLEAN[1:].replace("\n0.0", "\n2024-03-01T00:00:00.0").replace("\n0,", "\n2024-03-01 00:00:00,"),
    ],
)
def test_text_as_people_save_it(data):
    assert read(saved(data)) == READ


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('setpoint,measured\n"1,250.5",1\n"12,000",2\n', [1250.5, 12000]),
        ("setpoint;measured\n1.250,5;1\n12.000;2\n", [1250.5, 12000]),
        ("setpoint;measured\n1 250,5;1\n12\N{NO-BREAK SPACE}000;2\n", [1250.5, 12000]),
        ("setpoint;measured\n1,250;1\n12,000;2\n", [1.25, 12]),
        ("setpoint\tmeasured\n1,250\t1\n12,000\t0,5\n", [1.25, 12]),
    ],
)
def test_grouped_digits_where_the_file_shows_what_they_mean(text, values):
    assert read(saved(text))[1] == values


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        (BODY, "a row above the numbers must name the inputs"),
        ("setpoint,measured\n", "no samples"),
        (CLEAN.replace("measured", "measurd"), "no column 'measured'; is 'measurd' meant"),
        (CLEAN.replace("measured", "measured_rpm"), r"Rename it, as 'measured' or 'measured \[unit\]'"),
        (CLEAN.replace("2.5", "high"), "in.csv, line 4, column 'setpoint': 'high' is not a number"),
        ("setpoint,measured\nn/a,n/a\n1,2\n", "line 2, column 'setpoint': 'n/a' is not a number"),
        (CLEAN.replace("0.02", "#DIV/0!"), "line 3, column 't': '#DIV/0!' is not a number"),
        ("setpoint,measured\n1,2\n#####,3\n", "line 3, column 'setpoint': '#####' is not a number"),
        ("setpoint;measured\n0,5;1.234\n", "has a point in a file with decimal commas"),
        ("setpoint\tmeasured\n1,234\t5\n", "line 2, column 'setpoint': '1,234' may have a decimal mark or a thousands"),
        (CLEAN.replace("2.5", "2_5"), "not a number"),
        (CLEAN.replace("2.5", "10\N{SUPERSCRIPT TWO}"), "not a number"),
        (CLEAN.replace("2.5", ""), "line 4, column 'setpoint': the cell is empty"),
        (CLEAN.replace("2.5", "2,5"), "line 4: 4 cells"),
        ('setpoint,measured,note\n1,2,"5 inch\n3,4,x\n5,6,y"\n', "line 2: a quotation opens here"),
        ("run,setpoint,measured\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: this 'Total' row is no sample"),
        (CLEAN.replace("t,", "setpoint,", 1), "2 columns for 'setpoint'"),
        (CLEAN.replace("measured", "measured [kg]"), "is in kg, and must be in rad/s: they measure different things"),
        (CLEAN.replace("measured", "measured [Hz]"), "must be in rad/s: only one of them is an angle"),
        (CLEAN.replace("measured", "measured [counts2x]"), "'counts2x' is not a known unit"),
        (CLEAN.replace("measured", "measured [9**9**9**9]"), "is not a known unit"),
        (f"{HEADER} [rpm]\ns,rad/s,rad/s\n{BODY}", "line 2, .* the unit rad/s is not the heading's, rpm"),
        (CLEAN + "\n0.1,0,0\n", "line 6, column 't': times must rise in equal steps, and sample 3 .* --resample"),
        (f"{HEADER}\n45352.41666667,1,2\n45352.41667824,1,2\n", r"may count days, .* 't \[day\]' or 't \[s\]'"),
        (f"{HEADER}\n1700000000000,1,2\n1700000000010,1,2\n", "may count milliseconds"),
        (f"{HEADER}\n1/3/24 11:59:59 PM,1,2\n2/3/24 12:00:00 AM,1,2\n", "line 3, column 't': .* is on another day"),
        (CLEAN + "0.01,0,0\n", "line 5, column 't': times must not fall"),
        (b"PK\x03\x04\x00\x00\x81", "is not a text file"),
    ],
)
def test_bad_text_is_refused(text, words):
    with pytest.raises(bt.InputError, match=words):
        read(saved(text))


@pytest.mark.parametrize("rows", [1, 400])
@pytest.mark.parametrize(
    ("title", "unit", "kelvin", "encoding"),
    [
        ("", "°C", 274.15, "cp1252"),
        ("", "µK", 1e-6, "cp1252"),
        ("Länge, Größe, Durée", "µK", 1e-6, "cp1252"),
        ("", "µK", 1e-6, "utf-16"),
        ("", "mK", 1e-3, "utf-16-le"),
        ("", "°C", 274.15, "utf-16-be"),
        ("測定データ", "μK", 1e-6, "cp932"),
        ("", "℃", 274.15, "cp932"),
    ],
)
def test_units_in_each_encoding(title, unit, kelvin, encoding, rows):
    text = f"{title}\nt,a [{unit}]\n" + "".join(f"{k / 8},1\n" for k in range(rows))
    assert bt.run(computing(abs, (), unit="K"), saved(text.encode(encoding)))["a"].tolist() == [kelvin] * rows


def test_a_row_of_metadata_that_names_the_input_is_no_header():
    assert bt.run(computing(abs, ()), saved("a,1500\nrun,a\n# x, so on\nx,-2\n"))["y"].tolist() == [2]


def test_times_that_drift_are_uneven():
    times = np.cumsum([0.0] + [0.0099] * 200 + [0.01] + [0.0101] * 200)
    with pytest.raises(bt.InputError, match="without drifting"):
        read({"t": times, "setpoint": 0, "measured": 0})


@pytest.mark.parametrize(
    ("given", "wanted", "number", "converted"),
    [
        ("ft", "m", 10_000, 3048),
        ("ms", "s", 9, 0.009),
        ("g", "kg", 1500, 1.5),
        ("g", "m/s^2", 2, 19.6133),
        ("lbm/s", "kg/s", 1, 0.45359237),
        ("\N{DEGREE SIGN}C", "K", 15, 288.15),
        ("deg F", "degC", 212, pytest.approx(100, rel=1e-14)),
        ("rpm", "rad/s", 60, pytest.approx(math.tau, rel=1e-15)),
        ("kNm", "N m", 2, 2000),
        ("kg\N{MIDDLE DOT}m\N{SUPERSCRIPT TWO}", "kg m^2", 3, 3),
        ("km/s2", "m/s^2", 1, 1000),
        ("FT", "m", 1, 0.3048),
        ("%", "-", 7, 0.07),
    ],
)
def test_conversions(given, wanted, number, converted):
    assert units.conversion(given, wanted)(np.array([float(number)]))[0] == converted


@pytest.mark.parametrize(("given", "wanted"), [("MW", "mW"), ("dBm", "W"), ("1/min", "rad/s"), ("deg", "-")])
def test_doubtful_conversions_are_refused(given, wanted):
    with pytest.raises(bt.InputError):
        units.conversion(given, wanted)


def test_a_unit_is_converted_and_the_user_told(cli):
    done = cli("run", "atmosphere", "--stimulus", saved("Altitude\nft\n10000\n20000\n"))
    assert [line.split(",")[1] for line in done.out.split()] == ["altitude", "3048.0", "6096.0"]
    assert "column 'Altitude' is in ft, and is converted to m" in done.err


def test_a_port_without_a_unit_never_ignores_one():
    with pytest.warns(bt.BittrueWarning, match="is in V, and the input a has no unit"):
        bt.run(computing(abs, ()), saved("a [V]\n1\n"))
    with pytest.raises(bt.InputError, match="it may take % or a fraction"):
        bt.run(computing(abs, ()), saved("a [%]\n1\n"))


def test_equal_units_load_no_library():
    stimulus = saved("t [sec],mass [kg],mass_dot (kg/s)\n0,1,2\n")
    script = f"import sys, bittrue as bt; bt.run(bt.EstimateInertiaTensor(), {stimulus!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pint", "openpyxl", "scipy", "distributed"} & set(loaded)


def test_a_column_of_another_name(cli):
    stimulus = saved(CLEAN.replace("measured", "Tacho 1 [rad/s]"))
    assert read({"*": stimulus, "measured": "column:Tacho 1"}) == READ
    assert cli("run", "pi:Pi", "--stimulus", stimulus, "--stimulus", "measured=column:Tacho 1").status == 0


@pytest.mark.parametrize("name", ["Tacho", "Tacho [rpm]"])
def test_a_column_of_another_name_is_converted_however_it_is_named(name):
    stimulus = saved("setpoint,Tacho [rpm]\n0,60\n")
    assert read({"*": stimulus, "measured": f"column:{name}"})[2] == [pytest.approx(2 * math.pi)]


def test_columns_are_told_apart_by_what_is_in_brackets():
    stimulus = saved('w (left),w (right),v [rpm],v [deg/s],"a, b"\n1,2,60,180,3\n')
    for names, values in [
        (("w (left)", "w (right)"), [1, 2]),
        (("v [rpm]", "v [deg/s]"), [2 * math.pi, math.pi]),
        (("a, b", "w (left)"), [3, 1]),
    ]:
        _, (setpoint,), (measured,) = read(
            {"*": stimulus, "setpoint": f"column:{names[0]}", "measured": f"column:{names[1]}"}
        )
        assert [setpoint, measured] == pytest.approx(values)


class Phases(bt.Block):
    currents = bt.Input(shape=3, unit="A")
    total = bt.Output()

    def step(self):
        self.total = self.currents.sum()


def test_an_array_takes_a_column_for_each_element():
    def currents(file, names):
        return bt.run(Phases(), {"*": file, "currents": f"column:{names}"})["currents"].tolist()

    stimulus = saved("Ic [mA],Ia [Adc],Ib\n3000,1,2\n3000,4,5\n")
    np.savez("in.npz", Ia=[1, 4], Ib=[2, 5], Ic=3, long=[1, 2, 3])
    for file, names in [(stimulus, "Ia, Ib, Ic [mA]"), ("in.npz", "Ia,Ib,Ic")]:
        assert currents(file, names) == [[1, 2, 3], [4, 5, 3]]
    with pytest.raises(bt.InputError, match="currents has 3 entries, and is given 2 columns"):
        currents(stimulus, "Ia,Ib")
    with pytest.raises(bt.InputError, match="the arrays Ia, Ib, long differ in length"):
        currents("in.npz", "Ia,Ib,long")
    with pytest.raises(bt.InputError, match=r"no column 'currents\[0\]'.* say --stimulus currents=column:NAME,NAME"):
        bt.run(Phases(), stimulus)


@pytest.mark.parametrize("words", ["yes no", "Off On", "WAHR FALSCH", "FAUX VRAI", "no TRUE"])
def test_a_boolean_may_be_a_word(words):
    block, stimulus = computing(lambda a: ~a, (), dtype=bool), saved("\n".join(["a", *words.split(), "1"]))
    truths = [word in ("yes", "On", "WAHR", "VRAI", "TRUE") for word in words.split()]
    assert bt.run(block, stimulus)["a"].tolist() == [*truths, True]
    with pytest.raises(bt.InputError, match="is not a number"):
        bt.run(computing(abs, ()), stimulus)
    with pytest.raises(bt.InputError, match="line 3, column 'a': 'maybe' is neither true nor false"):
        bt.run(block, saved("a\n1\nmaybe\n"))


def test_a_bad_integer_is_placed():
    with pytest.raises(bt.InputError, match=r"in.csv, line 4, column 'a': input a takes whole numbers"):
        bt.run(computing(abs, (), dtype=int), saved("title\na\n1\n2.5\n"))


def test_a_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=saved, args=(CLEAN, "pipe"), daemon=True).start()
    assert read("pipe") == READ


def test_a_long_file_is_not_held_in_memory():
    padding = "x" * 1000
    saved("setpoint,measured,note\n" + "".join(f"{k},0.5,{padding}\n" for k in range(50_000)))
    tracemalloc.start()
    samples = prepare(Pi(), "in.csv", RunOptions())[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(samples), samples[49_999:].tolist()) == (50_000, [[49_999, 0.5]])
    assert peak < os.path.getsize("in.csv") / 2


def test_workbooks():
    notes = [["Rig 3"], ["setpoint is the command"]]
    assert read(workbook(Notes=notes, Log=[["Run 7"], [], *([None, *row] for row in ROWS)])) == READ
    start = datetime.datetime(2024, 3, 1)
    stamped = [["Time", "setpoint", "measured"], [None, "rad/s", "rad/s"]]
    stamped += [[start + datetime.timedelta(seconds=t), str(a).replace(".", ","), b] for t, a, b in ROWS[1:]]
    assert read(workbook(Log=stamped)) == READ


def test_the_inputs_on_two_sheets_need_a_choice():
    workbook(One=[*ROWS[:2]], Two=ROWS)
    with pytest.raises(bt.InputError, match=r"name one: in.xlsx:One or in.xlsx:Two"):
        read("in.xlsx")
    assert read("in.xlsx:Two") == READ
    with pytest.raises(bt.InputError, match="unknown sheet 'Twoo'; did you mean 'Two'"):
        read("in.xlsx:Twoo")


def test_bad_workbooks_are_refused(monkeypatch):
    with pytest.raises(bt.InputError, match=r"in.xlsx:Log, row 5, column 't': '=A4\+0.02' is not a number; open"):
        read(workbook(Log=[*ROWS, ["=A4+0.02", "=B4", "=C4"]]))
    with pytest.raises(bt.InputError, match="row 3, column 'measured': the cell is empty"):
        read(workbook(Log=[*ROWS[:2], ROWS[2][:2]]))
    with pytest.raises(bt.InputError, match="not a readable workbook"):
        read(saved(CLEAN, "text.xlsx"))
    with pytest.raises(bt.InputError, match=r"save it as CSV, \.xlsx"):
        read(saved(CLEAN, "old.xls"))
    monkeypatch.setattr(grids, "MAX_UNPACKED", 1000)
    with pytest.raises(bt.InputError, match="unpacks to over"):
        read("in.xlsx")


def test_arrays():
    np.savez_compressed("in.npz", **ARRAYS, note=np.array(["kept out"]))
    assert read("in.npz") == READ
    for options in ({}, {"oned_as": "column", "do_compression": True}):
        scipy.io.savemat("in.mat", ARRAYS | {"note": "kept out"}, **options)
        assert read("in.mat") == READ
    scipy.io.savemat(
        "in.mat",
        {"log": {name.upper(): values for name, values in ARRAYS.items() if name != "t"} | {"TIME": ARRAYS["t"]}},
    )
    assert read("in.mat") == READ
    signals = np.array(
        [(ARRAYS[name][:, None], name) for name in ("setpoint", "measured")], [("values", "O"), ("label", "O")]
    )
    scipy.io.savemat("in.mat", {"simout": {"time": ARRAYS["t"], "signals": signals}})
    assert read("in.mat") == READ


def test_arrays_of_every_shape():
    trace = bt.run(Mixed(), steps=5)
    np.savez("in.npz", **trace)
    scipy.io.savemat("in.mat", {**trace, "grid": np.moveaxis(trace["grid"], 0, 2), "flags": trace["flags"].T})
    for name in ("in.npz", "in.mat"):
        assert same_bits(bt.run(Mixed(), name)["cube"], trace["cube"])
    scipy.io.savemat("in.mat", {"setpoint": [1.0, 2.0], "measured": 3.0})
    assert read("in.mat")[1:] == ([1, 2], [3, 3])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"measured": np.array([{}, {}, {}])}, "not a readable .npz file: Object arrays"),
        ({"measured": np.ones(3) * 1j}, "'measured' is not an array of real numbers"),
        ({"measured": np.ones((3, 2))}, r"'measured' has shape \(3, 2\), and the input needs \(samples\)"),
        ({"measured": np.ones(4)}, "in.npz: the inputs differ in length"),
        ({"t": np.array([0, 1, 5])}, "array 't', entry 1: times must rise in equal steps"),
    ],
)
def test_bad_arrays_are_refused(changes, words):
    np.savez("in.npz", **ARRAYS | changes)
    with pytest.raises(bt.InputError, match=words):
        read("in.npz")


@pytest.mark.parametrize(
    ("name", "save"),
    [("in.npz", lambda f, a: np.savez(f, **a)), ("in.mat", lambda f, a: scipy.io.savemat(f, a, do_compression=True))],
)
def test_damaged_and_huge_arrays_are_refused(name, save, monkeypatch):
    save(name, ARRAYS)
    with open(name, "rb") as file:
        whole = file.read()
    with pytest.raises(bt.InputError, match="not a readable"):
        read(saved(whole[:-9], f"cut-{name}"))
    monkeypatch.setattr(arrays, "MAX_UNPACKED", 20)
    with pytest.raises(bt.InputError, match="unpacks to over"):
        read(name)


@pytest.mark.parametrize(("way", "kind"), [("hold", "previous"), ("linear", "linear")])
def test_resampling_against_scipy(way, kind):
    generator = np.random.default_rng(2)
    times, values = 5 + np.cumsum(generator.uniform(0.001, 0.02, 900)), generator.normal(size=900)
    np.savetxt("in.csv", np.column_stack([times, values, values]), delimiter=",", header=HEADER)
    dt, got, _ = read("in.csv", resample=way, dt=0.004)
    grid = times[0] + np.arange(int((times[-1] - times[0]) / dt) + 1) * dt
    assert got == pytest.approx(scipy.interpolate.interp1d(times, values, kind)(grid), abs=1e-10)


def test_resampling_keeps_edges_and_whole_numbers(cli):
    stimulus = saved("t,setpoint,measured\n0,0,0\n0.1,0,1\n0.3,0,3\n0.3,1,3\n0.4,1,inf\n0.5,1,5\n")
    assert read(stimulus, resample="linear") == (0.1, [0, 0, 0, 1, 1, 1], [0, 1, 2, 3, math.inf, 5])
    assert read(stimulus, resample="hold")[2] == [0, 1, 1, 3, math.inf, 5]
    counted = bt.run(computing(abs, (), dtype=int), {"t": [0, 1, 3], "a": [0, 5, 9]}, resample="linear", dt=1)
    assert counted["a"].tolist() == [0, 5, 5, 9]
    assert cli("run", "pi:Pi", "--stimulus", stimulus).status == 2
    done = cli("run", "pi:Pi", "--stimulus", stimulus, "--resample", "hold", "--dt", 0.05)
    assert "6 samples are resampled (hold) to 11, 0.05 s apart" in done.err


class Lagging(bt.Block):
    T: float = 2.0
    Y: float = 0.0
    u, y = bt.Input(), bt.Output()

    def step(self):
        self.y = self.T * self.u + self.Y


@pytest.mark.parametrize(
    ("header", "columns", "expected"),
    [
        ("t,u,other", {}, [2, 2, 2]),
        ("t,u,y", {}, [2, 2, 2]),
        ("t,u,T", {}, [3, 5, 4]),
        ("time,u,T", {}, [3, 5, 4]),
        ("T,u,other", {"t": "column:T [s]"}, [2, 2, 2]),
        ("t,Y,other", {"u": "column:Y"}, [2, 2, 2]),
    ],
)
def test_a_tunable_takes_its_own_column_and_never_that_of_the_time_or_a_port(header, columns, expected):
    file = saved(f"{header}\n0,1,3\n0.5,1,5\n1,1,4\n")
    result = bt.run(Lagging(), {"*": file, **columns}, tunable="all", resample="hold", target="reference")
    assert (result.dt, result["y"].tolist()) == (0.5, expected)


def test_an_input_T_leaves_the_column_t_to_be_the_time():
    class Heated(bt.Block):
        T, y = bt.Input(), bt.Output()

        def step(self):
            self.y = self.T

    result = bt.run(Heated(), saved("t,T\n0,3\n0.5,5\n1,4\n"), target="reference")
    assert (result.dt, result["y"].tolist()) == (0.5, [3, 5, 4])


class Latch(bt.Block):
    frame, y = bt.Input(dtype=np.uint64), bt.Output()

    def step(self):
        self.y = self.frame


def test_words_may_be_written_in_hexadecimal_or_binary():
    result = bt.run(Latch(), saved("frame\n0x1E\n0XFFFFFFFFFFFFFFFE\n0b101\n7\n"), target="reference")
    assert result["y"].tolist() == [30, 2**64 - 2, 5, 7]


def test_a_wave_saturates_an_int_as_it_does_a_word():
    class Count(Latch):
        frame = bt.Input(dtype=int)

    result = bt.run(Count(), "square:amplitude=1e12", dt=0.5, steps=4, target="reference")
    assert result["y"].tolist() == [2**31 - 1, 2**31 - 1, -(2**31), -(2**31)]

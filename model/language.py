"""The names that blocks are written with. The package's top level offers the same ones."""

from bittrue.model.charts.chart import Chart
from bittrue.model.charts.states import ChartState
from bittrue.model.definition.block import Block, Rates, Stimulus
from bittrue.model.definition.declarations import DelayLine, Input, Numbered, Output, Probe, State
from bittrue.model.diagrams.diagram import Diagram, Wires
from bittrue.model.ir.ports import Array
from bittrue.model.signals.arrays import array, eye, solve, take, zeros
from bittrue.model.signals.dtypes import SInt, UInt
from bittrue.model.signals.elementary.exponential import exp, tanh
from bittrue.model.signals.elementary.inverse_trigonometry import acos, asin, atan, atan2
from bittrue.model.signals.elementary.logarithm import log, log10
from bittrue.model.signals.elementary.powers import hypot, pow
from bittrue.model.signals.elementary.remainders import mod
from bittrue.model.signals.elementary.rounding import ceil, round, sign
from bittrue.model.signals.elementary.trigonometry import cos, sin, tan
from bittrue.model.signals.lookup import interp, interp2
from bittrue.model.signals.loops import loop
from bittrue.model.signals.primitives import clip, floor, maximum, minimum, sqrt, where
from bittrue.model.signals.signal import Signal
from bittrue.model.tracing.monitors import warn_if
from bittrue.model.tracing.requirements import require

__all__ = [
    "Array", "Block", "Chart", "ChartState", "DelayLine", "Diagram", "Input", "Numbered", "Output", "Probe", "Rates",
    "SInt", "Signal", "State", "Stimulus", "UInt", "Wires",
    "acos", "array", "asin", "atan", "atan2", "ceil", "clip", "cos", "exp", "eye", "floor", "hypot", "interp",
    "interp2", "log", "log10", "loop", "maximum", "minimum", "mod", "pow", "require", "round", "sign", "sin", "solve",
    "sqrt", "take", "tan", "tanh", "warn_if", "where", "zeros",
]  # fmt: skip

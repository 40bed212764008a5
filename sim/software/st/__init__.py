"""A strict machine for portable Structured Text: it runs what every PLC runs alike, and refuses the rest."""

from bittrue.sim.software.st.diagnostics import StError
from bittrue.sim.software.st.machine import compile_st

__all__ = ["StError", "compile_st"]

"""A strict machine for portable Structured Text: it runs what every PLC runs alike, and refuses the rest."""

from bittrue.sim.software.st.diagnostics import StError, StWarning
from bittrue.sim.software.st.machine import Instance, Library, Port, compile_st
from bittrue.sim.software.st.program import Type

__all__ = ["Instance", "Library", "Port", "StError", "StWarning", "Type", "compile_st"]

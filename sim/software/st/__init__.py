"""A strict machine for portable Structured Text: it runs what every PLC runs alike, and refuses the rest."""

from bittrue.sim.software.st.diagnostics import StError, StWarning
from bittrue.sim.software.st.machine import CompiledText, Instance, PortVariable, compile_st
from bittrue.sim.software.st.program import DataType

__all__ = ["CompiledText", "DataType", "Instance", "PortVariable", "StError", "StWarning", "compile_st"]

"""The names of the exported top's signals, legal in Verilog, SystemVerilog, VHDL and Python alike."""

import keyword
from collections.abc import Sequence

from bittrue.base.identifiers import Namer, ascii_name, snake_case
from bittrue.model.ir.graph import Graph
from bittrue.model.ir.ports import Port

HANDSHAKE = ("in_valid", "in_ready", "out_valid", "out_ready")
TUNE = "tune"  # the strobe of a top that has tunables
FLAGS = ("saturated", "nan")
SUPPORT = "support"  # the part that is VHDL's package
MODES = "modes"  # the package of named constants

_VERILOG = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins
binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const
constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge
else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule
endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect
export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global
highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input
inside instance int integer interconnect interface intersect join join_any join_none large let liblist library local
localparam logic longint macromodule mailbox matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority process
program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc
randcase randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0
rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared semaphore sequence shortint shortreal
showcancelled signed small soft solve specify specparam static string strong strong0 strong1 struct super supply0
supply1 sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0
tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until until_with untyped use
uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard wire with within wone wor wreal
xnor xor
"""
_VHDL = """
abs access after all architecture array assume_guarantee attribute block body buffer bus component configuration
constant disconnect downto elsif entity exit fairness file generic group guarded ieee impure in inertial inherit is
label linkage literal loop map mod natural next of on open others out port postponed private procedure range record
register reject rem report restrict_guarantee rol ror select severity shared signal sla sll sra srl std std_logic
std_logic_vector subtype then to transport unaffected units variable view vmode vpkg vprop vunit when work
"""
# A signal with one of these names would hide what the VHDL calls.
_VHDL_CALLS = """
bt_all bt_any bt_at_least bt_at_most bt_equal bt_greater bt_less bt_parity bt_unequal falling_edge last_address mux
nonzero resize rising_edge shift_left shift_right to_integer
"""
_LANGUAGES = frozenset(f"{_VERILOG} {_VHDL} {_VHDL_CALLS}".split())
_TOP = frozenset(["clk", "rst", "elaborate", "metadata", "signature", "src_loc", *HANDSHAKE])


def is_reserved(name: str) -> bool:
    return name.lower() in _LANGUAGES


def _is_taken(name: str) -> bool:
    return is_reserved(name) or name.lower() in _TOP or keyword.iskeyword(name)


def strobes(inputs: Sequence[Port]) -> list[str]:
    return [TUNE] if any(port.tunable for port in inputs) else []


def inner_name(top: str, part: str) -> str:
    """The letters between keep the engine of a block Turbofan apart from a block TurbofanEngine."""
    return f"{top}_bt_{part}"


def module_name(graph: Graph) -> str:
    """Simulators confuse a module with a port of the same name."""
    name = snake_case(graph.name)
    buses = {bus.lower() for bus in bus_names(graph.inputs, graph.outputs).values()}
    buses |= {f"{bus}_{flag}" for bus in buses for flag in FLAGS} | set(strobes(graph.inputs))
    while buses & {name, f"{name}_example"} or _is_taken(name):
        name += "_top"
    return name


def bus_names(inputs: Sequence[Port], outputs: Sequence[Port]) -> dict[str, str]:
    """By port name. An output's flags are its bus's name with _saturated and _nan."""
    namer = Namer(_is_taken)
    namer.take(strobes(inputs))
    suffixes = {port.name: () for port in inputs} | {port.name: tuple(f"_{f}" for f in FLAGS) for port in outputs}
    # Names that are legal as they stand go first, so that none is lost to another's respelling.
    order = sorted(suffixes, key=lambda name: ascii_name(name) != name or _is_taken(name))
    return {name: namer.claim(name, suffixes[name]) for name in order}

"""The instantiation example: a small design of its own, which compiles as it is."""

from bittrue.base.identifiers import Namer
from bittrue.codegen.hdl import verilog, vhdl
from bittrue.codegen.hdl.interface import Interface
from bittrue.codegen.hdl.text import code, listed, paragraphs
from bittrue.codegen.printing.printer import indented
from bittrue.hw.tops.hdl_names import is_reserved


def _assignments(values: dict[str, str]) -> list[str]:
    return [f"{name} <= {value};" for name, value in values.items()]


class Example:
    def __init__(self, top: Interface) -> None:
        self._top = top
        self.name = f"{top.name}_example"
        taken = {"clk", "rst", self.name, *top.strobes, *(name.lower() for name, _ in top.data_signals())}
        claim = Namer(lambda name: is_reserved(name) or name.lower() in taken).claim
        self._sample, self._ready, self._done, self._trouble, self._instance = map(
            claim, ("sample", "ready", "done", "out_of_range", "model")
        )
        self._fresh = {bus.name: claim(f"{bus.name}_next") for bus in top.outputs}
        self._flags = [flag for bus in top.outputs for flag in bus.flags]
        self._inputs = dict.fromkeys(["clk", "rst", self._sample, *top.strobes], 1)
        self._inputs |= {bus.name: bus.width for bus in top.inputs}
        self._registers = {bus.name: bus.width for bus in top.outputs} | {self._trouble: 1}
        self._wires = {self._done: 1} | {self._fresh[bus.name]: bus.width for bus in top.outputs}
        self._wires |= dict.fromkeys(self._flags, 1)

    @property
    def description(self) -> str:
        return (
            f"How to instantiate {self._top.name}; copy what you need. Pulse {self._sample} for a cycle while "
            f"{self._ready} is high. The block's own outputs change while it works, so registers take them when it is "
            f"done, and hold them until the next results. {self._trouble} tells whether any saturated or was NaN. "
            "All are zero from power-on and from a reset, until the first results."
            + (" Pulse tune for a cycle, at any time, to load all the tunables." if self._top.strobes else "")
        )

    def _connections(self, high: str) -> dict[str, str]:
        handshake = {"in_valid": self._sample, "in_ready": self._ready, "out_valid": self._done, "out_ready": high}
        handshake |= {name: name for name in self._top.strobes}
        data = {name: self._fresh.get(name, name) for name, _ in self._top.data_signals()}
        return {"clk": "clk", "rst": "rst", **handshake, **data}

    def _updates(self, either: str) -> list[str]:
        return _assignments(self._fresh | {self._trouble: f" {either} ".join(self._flags)})

    def verilog(self, *, system: bool) -> str:
        wire, register, always = ("logic", "logic", "always_ff") if system else ("wire", "reg", "always")
        ports = [verilog.declared(f"input {wire}", width, name) for name, width in self._inputs.items()]
        ports.append(f"output {wire} {self._ready}")
        zeros = {name: verilog.literal(0, width) for name, width in self._registers.items()}
        for name, width in self._registers.items():
            ports.append(f"{verilog.declared(f'output {register}', width, name)} = {zeros[name]}")
        clearing = ["if (rst) begin", *indented(_assignments(zeros))]
        taking = [*clearing, f"end else if ({self._done}) begin", *indented(self._updates("|")), "end"]
        body = [
            [f"{verilog.declared(wire, width, name)};" for name, width in self._wires.items()],
            verilog.instance(self._top.name, self._instance, self._connections("1'b1")),
            [f"{always} @(posedge clk) begin", *indented(taking), "end"],
        ]
        opening = [verilog.WAIVER, "", f"module {self.name} (", *indented(listed(ports)), ");"]
        return code([*opening, *indented(paragraphs(body)), "endmodule"])

    def vhdl(self) -> str:
        ports = [f"{name} : in {vhdl.type_of(width)}" for name, width in self._inputs.items()]
        ports.append(f"{self._ready} : out {vhdl.type_of(1)}")
        zeros = {name: "(others => '0')" if width > 1 else "'0'" for name, width in self._registers.items()}
        ports += [f"{name} : out {vhdl.type_of(width)} := {zeros[name]}" for name, width in self._registers.items()]
        clearing = ["if rst = '1' then", *indented(_assignments(zeros))]
        taking = [*clearing, f"elsif {self._done} = '1' then", *indented(self._updates("or")), "end if;"]
        clocked = ["if rising_edge(clk) then", *indented(taking), "end if;"]
        body = [
            vhdl.instance(self._top.name, self._instance, self._connections("'1'")),
            ["process (clk)", "begin", *indented(clocked), "end process;"],
        ]
        signals = [f"signal {name} : {vhdl.type_of(width)};" for name, width in self._wires.items()]
        entity = vhdl.entity(self.name, ports, [], signals, paragraphs(body))
        return code([*vhdl.LIBRARIES[:2], "", *entity])

"""Where translated code keeps things. Its names are made from numbers, so no text of the program becomes Python."""

from collections.abc import Iterable

from bittrue.sim.software.st.program import Child, Pou, Role, Variable


def ports(block: Pou) -> list[Variable]:
    """An instance keeps these in one flat list, in this order, which its caller reads and writes."""
    return block.having(Role.INPUT) + block.having(Role.OUTPUT)


def unit_name(unit: Pou) -> str:
    return f"unit{unit.number}"


def variable_name(variable: Variable) -> str:
    return f"v{variable.number}"


def child_ports(child: Child) -> str:
    return f"ports{child.number}"


def child_scan(child: Child) -> str:
    return f"scan{child.number}"


class Storage:
    def __init__(self, units: Iterable[Pou]) -> None:
        self.data: dict[str, object] = {}
        self.port_offsets: dict[Variable, int] = {}
        self._data_names: dict[int, str] = {}
        for block in (unit for unit in units if not unit.result):
            offset = 0
            for port in ports(block):
                self.port_offsets[port] = offset
                offset += port.size

    def share(self, value: object) -> str:
        """A name under which translated code finds the object."""
        name = self._data_names.setdefault(id(value), f"data{len(self.data)}")
        self.data[name] = value
        return name

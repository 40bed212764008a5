"""About how much logic a program's core takes, without synthesis. It serves to rank machines."""

from bittrue.hw.fast.microcode import Microcode
from bittrue.hw.fast.paths import Path
from bittrue.hw.schedule.description import UnitKind
from bittrue.hw.schedule.program import Place, Program
from bittrue.hw.units.actions import Action, Transfer, Variant
from bittrue.hw.units.adder import Adder
from bittrue.hw.units.converter import Converter
from bittrue.hw.units.divider import Divider, NarrowDivider
from bittrue.hw.units.multiplier import Multiplier
from bittrue.hw.units.simple import Shifter
from bittrue.model.ir.ops import Op

# 4-input LUTs for each bit of a word, from synthesis for the ECP5.
_UNITS: dict[type | None, float] = {
    Adder: 19,
    Multiplier: 19,
    Divider: 24,
    NarrowDivider: 20,
    Converter: 10,
    Shifter: 5,
}
_OTHER_UNIT = 2
_EXTRAS: dict[Action, float] = {Variant.DIV_HIGH: 2, Op.SQRT: 3}
_PORT_CONVERTER = 12
_LUT_RAM = 2  # for each 16 words
_BLOCK_RAM = 4  # what one is worth, with the logic around it


def estimated_luts(program: Program) -> int:
    microcode, bits = Microcode(program), program.machine.word_bits
    total = sum(path.bits * _path(path, program) for path in microcode.paths)
    for lane, operations in microcode.operations.items():
        used = [one for one in operations if one]
        kinds = [kind for kind in program.machine.lanes[lane].units if any(unit == kind.name for unit, _ in used)]
        total += bits * (sum(map(_unit, kinds)) + sum(_EXTRAS.get(action, 0) for _, action in used))
    row_bits = sum(microcode.widths.values())
    return round(total + row_bits * (_BLOCK_RAM if microcode.in_block_ram else len(program.rows) / 12))


def _unit(kind: UnitKind) -> float:
    if Transfer.READ in kind.actions or Transfer.WRITE in kind.actions:
        return _PORT_CONVERTER if kind.delay > 0 else 0
    return 0 if Op.AND in kind.actions else _UNITS.get(kind.circuit, _OTHER_UNIT)


def _path(path: Path, program: Program) -> float:
    if path.is_wire:
        return 0
    in_lut_ram = [source.lane for source in path.sources if source.place is Place.BANK and source.address is None]
    rams = sum(_LUT_RAM * -(-program.bank_sizes[lane] // 16) - 0.5 for lane in in_lut_ram)
    rom = min(len(path.constants) ** 2 / 36, -(-len(path.constants) // 16)) if path.has_rom and not path.blocks else 0
    merging = sum(len(group) - 1 for link in path.links for group in link)
    return len(path.links) + 0.7 * merging + rams + rom + _BLOCK_RAM * len(path.blocks)

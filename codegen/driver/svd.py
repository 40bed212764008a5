"""The register map as a CMSIS-SVD file, for debuggers and for generators such as svd2rust."""

from bittrue.codegen.printing.printer import MARK, one_line
from bittrue.codegen.printing.templating import render
from bittrue.hw.tops.bus.register_map import EVENTS, WORD_BITS, WORD_BYTES, Kind, Register, RegisterMap, Word


def svd_text(registers: RegisterMap, top: str) -> str:
    """Each word is a register of its own, since each has its own first value."""
    return render(
        "driver/device.svd",
        mark=MARK,
        name=top.upper(),
        map=registers,
        size=WORD_BYTES * registers.word_count,
        Kind=Kind,
        events=EVENTS,
        description=_description,
        word_bits=WORD_BITS,
    )


def _description(register: Register, word: Word) -> str:
    port = register.port
    about = [port.name, port.format, port.unit] if port else []
    text = one_line(", ".join(filter(None, [*about, word.label, register.description])))
    return text.replace("\\n", "\\ n")  # in SVD those two characters break the line

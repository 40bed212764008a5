"""Spares a CXXRTL model the logic of pipeline stages that have no work.

CXXRTL computes every shared wire in every cycle. Most feed only registers that are not enabled, and the C++ compiler
does not see that. Lines of any form that is not known here stay as they are, and count as needing all that they name.
"""

import re
from collections import Counter, defaultdict

_NAME = re.compile(r"\b[pi]_\w+")
_LOCAL = re.compile(r"\tvalue<\d+> (\w+);")
_WIRE = re.compile(r"\t(\w+) = (.*);")
_REGISTER = re.compile(r"\t\t(\w+)\.next = \((\w+(?:\.curr)?) \? (.*) : (?:(\1\.curr)|value<\d+>\{[0u,]*\})\);")
_WRITE = re.compile(r"(\t+)(memory_\w+\.update\(.*), (\w+(?:\.curr)?)\.repeat<\d+>\(\)\.val\(\), \d+\);")
_ALWAYS = ""
_MOST_GUARDS = 2


def _reads_registers_alone(expression: str) -> bool:
    names = re.findall(r"\b(?:[pi]_|tmp_|memory_)\w+(\.curr)?", expression)
    return bool(names) and all(names)


def guarded(source: str) -> str:
    """Registers and memories are written only when enabled, and the wires that feed them are computed only then."""
    head, marker, body = source.partition("bool p_top::eval(")
    lines = body.split("\n")
    local = {found[1] for line in lines if (found := _LOCAL.fullmatch(line))}
    assigned = Counter(re.findall(r"^\t+(\w+)(?:\.slice<[\d,]+>\(\))* = ", body, re.MULTILINE))
    wires = {k: found for k, line in enumerate(lines) if (found := _WIRE.fullmatch(line))}
    wires = {k: found for k, found in wires.items() if found[1] in local and assigned[found[1]] == 1}
    # An enable that reads registers alone is known from the start, wherever its own line is.
    direct = {found[1]: found[2] for found in wires.values() if _reads_registers_alone(found[2])}
    known_after = {found[1]: k for k, found in wires.items()}

    guards: dict[str, set[str]] = defaultdict(set)
    for k, line in reversed(list(enumerate(lines))):
        read, under = line, {_ALWAYS}
        if register := _REGISTER.fullmatch(line):
            guards[register[2]].add(_ALWAYS)
            read, under = register[3], {direct.get(register[2], register[2])}
            if register[4]:  # a commit leaves `next` equal to `curr`, so holding takes no work
                lines[k] = f"\t\tif ({register[2]}) {register[1]}.next = {read};"
        elif write := _WRITE.fullmatch(line):
            guards[write[3]].add(_ALWAYS)
            read, under = write[2], {direct.get(write[3], write[3])}
            lines[k] = f"{write[1]}if ({write[3]}) {line.strip()}"
        elif wire := wires.get(k):
            read, needed = wire[2], guards[wire[1]]
            known = all(_reads_registers_alone(guard) or known_after.get(guard, k) < k for guard in needed)
            if known and 0 < len(needed) <= _MOST_GUARDS:
                lines[k], under = f"\tif ({' || '.join(sorted(needed))}) {line.strip()}", needed
        for name in _NAME.findall(read):
            guards[name] |= under
    return head + marker + "\n".join(lines)

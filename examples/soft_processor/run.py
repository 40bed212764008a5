"""One block as firmware and as hardware, side by side on a simulated RISC-V processor. Run it with Python.

It needs Icarus Verilog, a RISC-V compiler with C headers, and PicoRV32:

    apt-get install iverilog gcc-riscv64-unknown-elf libnewlib-dev
    pip install pythondata-cpu-picorv32
"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import bittrue as bt

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from pi import Pi  # noqa: E402

GCC, OBJCOPY = "riscv64-unknown-elf-gcc", "riscv64-unknown-elf-objcopy"
HEADERS = "/usr/include/newlib"  # Debian's compiler has none of its own


def main() -> int:
    processor = importlib.util.find_spec("pythondata_cpu_picorv32")
    if not processor or not processor.origin or not all(map(shutil.which, [GCC, OBJCOPY, "iverilog", "vvp"])):
        sys.exit(__doc__)
    picorv32 = Path(processor.origin).with_name("verilog") / "picorv32.v"

    with tempfile.TemporaryDirectory() as folder:

        def run(*command: str | Path) -> None:
            if subprocess.run(command, cwd=folder).returncode:
                sys.exit(f"{command[0]} failed")

        # Float ports carry the C's own doubles, so the two must agree in every bit.
        bt.export(Pi(), "c,verilog", folder, bus="wishbone", tunable="kp,ki", format="float", dt=0.01)
        options = ["-march=rv32im", "-mabi=ilp32", "-O2", "-ffreestanding", "-nostdlib", "-idirafter", HEADERS, "-I."]
        sources = [HERE / "firmware.c", "pi.c", "pi_driver.c"]
        run(GCC, *options, "-T", HERE / "firmware.ld", *sources, "-lgcc", "-o", "firmware.elf")
        run(OBJCOPY, "-O", "verilog", "firmware.elf", "firmware.hex")
        run("iverilog", "-s", "system", "-o", "system.vvp", picorv32, HERE / "system.v", "pi.v")
        run("vvp", "-n", "system.vvp")
    return 0


if __name__ == "__main__":
    sys.exit(main())

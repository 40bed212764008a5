"""Boards on USB, as a stand-in for openFPGALoader sees them, and as pyserial 3.5 lists their ports on each system."""

import json
import sys
from pathlib import Path

from support import fake_loader

# Each board's USB id, its ports, the names in its USB descriptors, and the maker that its JTAG chain reports.
MODELS = {
    "icebreaker": ("0403:6010", 2, "1BitSquared", "iCEBreaker V1.0e", None),
    "icestick": ("0403:6010", 2, "Lattice", "Lattice FTUSB Interface Cable", None),
    "ulx3s": ("0403:6015", 1, "FER-RADIONA-EMARD", "ULX3S FPGA 12K v3.0.8", "lattice"),
    "ecpix5": ("0403:6010", 2, "FTDI", "Dual RS232-HS", "lattice"),
    "ecpix5_r03": ("0403:6011", 4, "FTDI", "Quad RS232-HS", "lattice"),
    "tang_nano_9k": ("0403:6010", 2, "SIPEED", "JTAG Debugger", "Gowin"),
    "arty_a7": ("0403:6010", 2, "Digilent", "Digilent USB Device", "xilinx"),
}
SYSTEMS = ("linux", "macos", "windows")


class Programmer:
    """Puts the stand-in first on PATH."""

    def __init__(self, folder, monkeypatch, lab):
        self._folder, self._lab = folder, lab
        self._state = {"version": [0, 13], "devices": [], "failure": None}
        self.system, self.programming_ports = "linux", set()
        folder.mkdir()
        script = folder / "openFPGALoader"
        script.write_text(f"#!{sys.executable} -S\n{Path(fake_loader.__file__).read_text()}")
        script.chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=":")
        monkeypatch.delenv("OPENFPGALOADER", raising=False)
        self.set()

    def set(self, **state):
        """A `version` such as [0, 10], or a `failure`: the exit status and the words of each write."""
        self._state |= state
        if "version" in state:
            (self._folder / "openFPGALoader").touch()
        (self._folder / "usb.json").write_text(json.dumps(self._state))

    def attach(self, model, board=None, *, serial=None, bus=1, openable=True, **options):
        """Returns the name of the port of its link, on which `board` answers."""
        usb_id, channels, maker, product, jtag = MODELS[model]
        number = len(self._state["devices"]) + 1
        serial = f"ft{number}x" if serial is None else serial
        device = {"usb_id": usb_id, "maker": maker, "product": product, "serial": serial, "jtag": jtag}
        device |= {"bus": bus, "address": 9 + number, "openable": openable}
        for channel in reversed(range(channels)):
            name, facts = getattr(self, f"_on_{self.system}")(device, number, channel, channels)
            is_link = channel == min(channels - 1, 1)
            self._lab.plug(name, board if is_link else None, usb_id=usb_id, **options)
            vars(self._lab.listed[name]).update(facts)
            if is_link:
                device["link"] = name
            elif channel == 0:
                self.programming_ports.add(name)
        self.set(devices=[*self._state["devices"], device])
        return device["link"]

    def _on_linux(self, device, number, channel, channels):
        (folder := self._folder / f"usb{number}").mkdir(exist_ok=True)
        (folder / "busnum").write_text(f"{device['bus']}\n")
        (folder / "devnum").write_text(f"{device['address']}\n")
        location = f"{device['bus']}-{number}" + (f":1.{channel}" if channels > 1 else "")
        facts = {"location": location, "serial_number": device["serial"] or None, "usb_device_path": str(folder)}
        return f"ttyUSB{4 * number + channel}", facts

    def _on_macos(self, device, number, channel, channels):
        facts = {"location": f"{device['bus']}-{number}", "serial_number": device["serial"] or None}
        return f"/dev/cu.usbserial-{number}0{channel}", facts

    def _on_windows(self, device, number, channel, channels):
        """FTDI's driver hides the location, and puts a made-up id in place of a serial number that is missing."""
        serial = device["serial"].upper().replace(" ", "_")
        return f"COM{4 * number + 3 - channel}", {"serial_number": serial + "ABCD"[channel] if serial else "6"}

    @property
    def calls(self):
        """Of each write: the loader's name for the board, the link of the device that it opened, and the memory."""
        return [json.loads(path.read_text()) for path in sorted(self._folder.glob("call-*.json"))]

    @property
    def bitstream(self):
        return (self._folder / "bitstream").read_bytes()

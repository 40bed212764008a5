"""The cocotb test that `cosimulation.simulate` runs, in the folder that holds its job."""

import json
from pathlib import Path
from typing import Any

import cocotb
import numpy as np

from bittrue.sim.hdl.word_driver import TopPort, TopPorts, WordDriver


@cocotb.test()
async def stream_samples(dut: Any) -> None:
    job = json.loads(Path("job.json").read_text(encoding="utf-8"))
    inputs, outputs, patience = job["ports"]
    ports = TopPorts([TopPort(*bus) for bus in inputs], [TopPort(*bus) for bus in outputs], patience)
    driver = WordDriver(dut, ports, stall=0.5, seed=job["seed"])
    await driver.start()
    np.savez("answers.npz", *await driver.run(np.load("words.npy")))

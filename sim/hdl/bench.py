"""The cocotb test that `cosimulation.simulate` runs, in the folder that holds its job."""

import pickle
from pathlib import Path
from typing import Any

import cocotb
import numpy as np

from bittrue.sim.hdl.word_driver import WordDriver


@cocotb.test()
async def stream_samples(dut: Any) -> None:
    ports, seed, words = pickle.loads(Path("job.pickle").read_bytes())
    driver = WordDriver(dut, ports, stall=0.5, seed=seed, untouched=True)
    await driver.start()
    np.savez("answers.npz", *await driver.run(words))

"""HDL simulators, under cocotb."""

"""An Amaranth design as a circuit that each HDL can print."""

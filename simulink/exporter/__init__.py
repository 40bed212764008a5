"""From a block to a Simulink model."""

"""From a Simulink model to a diagram."""

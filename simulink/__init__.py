"""The Simulink bridge: model files to diagrams, and back."""

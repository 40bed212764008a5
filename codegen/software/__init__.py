"""The targets for processors, and the FMU."""

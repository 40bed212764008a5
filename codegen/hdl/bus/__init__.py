"""The files of an export with a bus top."""

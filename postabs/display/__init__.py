"""The report and the notebook widgets."""

"""Pure functions from a DataFrame or a Trace to a figure."""

"""Questions asked of trained runs, answered as DataFrames and sentences."""

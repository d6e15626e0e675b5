"""Heatmaps as plain records and as pictures. It lies below Trace, which draws itself with it."""

"""Every picture: heatmaps, curves and bars. It lies below Trace, which draws itself with it."""

"""Training: one update, the loop around it, sweeps and background jobs."""

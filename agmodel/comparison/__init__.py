"""Is one model better than another? Planning runs, pooling them, the verdict and its report."""

"""Many runs: one runner, for sweeps, comparisons and the jobs that the Train page starts."""

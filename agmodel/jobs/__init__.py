"""Many runs: sweeps, and the jobs that the Train page starts."""

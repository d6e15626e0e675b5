"""Which attention heads matter: measuring them, ranking them, and showing that."""

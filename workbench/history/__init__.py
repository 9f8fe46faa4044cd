"""experiments.db: every line of SQL in the host is in this package."""

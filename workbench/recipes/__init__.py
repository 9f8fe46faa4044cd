"""From a recipe or a single command to queued runs."""

"""N-best lists, their features, and weights tuned by MERT."""

"""The word translation probe, and the fastText embeddings that are its baseline."""

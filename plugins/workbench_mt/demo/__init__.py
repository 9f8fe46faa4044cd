"""The demo: a synthetic corpus, and the whole pipeline run on it."""

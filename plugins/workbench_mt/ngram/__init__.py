"""Stupid Backoff language models: counting, the store and scoring."""

"""The host: runs and their records.

Plugins may import `workbench.stage`, `.settings`, `.records`, `.exhibits`, `.errors` and `.files`.
"""

"""How each state of a run looks. The symbol alone tells them apart."""

SYMBOLS = {
    "done": "✓",
    "running": "▶",
    "queued": "·",
    "stopped": "■",
    "blocked": "⊘",
    "failed": "✗",
    "lost": "?",
}
STYLES = {
    "done": "green",
    "running": "cyan",
    "queued": "dim",
    "stopped": "yellow",
    "blocked": "yellow",
    "failed": "bold red",
    "lost": "red",
}

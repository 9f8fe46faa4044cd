"""The history's commands in a workspace of 10,000 runs and 10 million points."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from _timing import seconds
from _workspaces import build

COMMANDS = (
    "--help",
    "runs",
    "runs --limit 0",
    "runs --json",
    "runs --csv",
    "runs --where dropout=0.3 --sort valid_bleu --reverse",
    "runs --experiment study77",
    "show 5000",
    "show study77/finetune/seed=3 --json",
    "query 'SELECT * FROM experiment_hours'",
    "query 'SELECT * FROM lineage WHERE run_id = 5000'",
    "query 'SELECT * FROM setting_differences WHERE run_a = 10 AND run_b = 5000'",
)
REFUSED = {
    "huge.toml": f"[steps.pretrain]\nseeds = {[*range(1000)]}\nsweep.steps = {[*range(1, 1000)]}",
    "cycle.toml": "[steps.pretrain]\ninit = 'finetune'\n[steps.finetune]\ninit = 'pretrain'",
}


def main(folder: Path) -> None:
    build(folder)
    for command in COMMANDS:
        print(f"{seconds(folder, *shlex.split(command), repeats=9):.2f} s  {command}")
    for name, text in REFUSED.items():
        (folder / name).write_text(text)
        print(f"{seconds(folder, 'run', name, repeats=9, ok=False):.2f} s  run {name} (refused)")


if __name__ == "__main__":
    with TemporaryDirectory() as made:
        main(Path(made))

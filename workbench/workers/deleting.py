"""Deleting runs, and finding the space that finished ones can spare."""

from pathlib import Path

from workbench.errors import ConfigError
from workbench.files import members, remove_tree
from workbench.history import piped, runs
from workbench.history.database import History
from workbench.history.model import Run


def remove(history: History, *targets: Run) -> None:
    """Delete the records and folders of all of these runs, or of none."""
    folders: list[Path] = []
    files: list[Path] = []
    with history.writing():
        for run in reversed(runs.by_ids(history, (target.id for target in targets))):
            folders.append(_own_folder(run))
            if run.status == "running":
                raise ConfigError(f"{run.label} is running; `workbench stop {run.id}` first.")
            if readers := runs.dependents(history, run):
                listed = ", ".join(f"{reader.id} ({reader.label})" for reader in readers[:5])
                more = f" and {len(readers) - 5} more" if len(readers) > 5 else ""
                remedy = "remove those too, as --cascade does"
                raise ConfigError(f"{run.label} is an input of {listed}{more}; {remedy}.")
            files += [history.workspace / i.path for i in runs.inputs(history, run) if i.path]
            runs.delete(history, run)
    piped.release(history, files)
    for folder in folders:
        remove_tree(folder)


def _own_folder(run: Run) -> Path:
    """The database is open to other tools, so a path from it is checked before any deletion."""
    folder = run.folder
    if folder.parent != run.workspace / "runs" or not folder.name.startswith(f"{run.id}-"):
        raise ConfigError(f"run {run.id} names {folder} as its folder, which is not its own.")
    return folder


def spare_checkpoints(history: History) -> list[tuple[Run, Path, int]]:
    """The `checkpoints` folders of finished runs, which only resuming needed, with their sizes."""
    spare = []
    for run in runs.with_status(history, "done"):
        folder = _own_folder(run) / "checkpoints"
        linked = folder.is_symlink() or folder.parent.is_symlink()
        if folder.is_dir() and not linked and not run.output.is_relative_to(folder):
            spare.append((run, folder, sum(path.lstat().st_size for path in members(folder))))
    return spare

"""Add a workspace in today's formats to this folder: PYTHONPATH=tests python make.py RELEASE.

Do it for each release that changes a format. The archives of earlier releases are never remade.
"""

import json
import os
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from driving import Workspace, wait_until
from miniature import write_experiment
from workbench.files import remove_tree
from workbench.history.database import History

UNFINISHED = "pretrain --corpus corpus --objective mass --init pretrain/mass+sub --steps 300"
UNFINISHED += " --batch-tokens 128 --threads 1 --name unfinished --detach"


def fill(workspace):
    workspace.call("run", write_experiment(workspace), "--set", "steps=100")
    workspace.call("lm-score", "--lm", "lm", "--input", "test.zh", "--raw", "--name", "lm-scores")
    workspace.call("label", "corpus", "--tag", "kept", "--note", "ياخشىمۇسىز 你好")
    folder = workspace.path / workspace.json(*UNFINISHED.split())["folder"]
    wait_until(lambda: list(folder.glob("checkpoints/step-*")))
    assert workspace.json("stop", "unfinished")["status"] == "stopped"
    workspace.call("gc", "--yes")
    wait_until(lambda: not workspace.processes())
    remove_tree(workspace.path / "runs" / ".workers")
    with History(workspace.path) as history:
        history.read("UPDATE runs SET host = 'box'")
        history.read("VACUUM")
        points = history.read("SELECT count(*), total(step) FROM metrics")
    workspace.write("expected.json", json.dumps({"runs": workspace.json("runs"), "points": points}))


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def pack(folder, target):
    """Without the weights that no command reads, which would double its size."""
    spare = sorted(folder.glob("runs/*/checkpoints/step-*"))[:-1]
    for path in (*spare, *folder.glob("runs/*/last.safetensors")):
        path.unlink()
    with tarfile.open(target, "x:xz") as archive:
        archive.add(folder, ".", filter=anonymous)


if __name__ == "__main__":
    os.environ.pop("WORKBENCH_HOME", None)
    with TemporaryDirectory() as made:
        fill(Workspace(Path(made)))
        pack(Path(made), Path(__file__).with_name(f"{sys.argv[1]}.tar.xz"))

"""The process that torchrun starts for each further device: `follower FOLDER [beside-leader]`."""

import os
import sys
from pathlib import Path

import torch

from workbench_mt.neural.hardware import tune_process
from workbench_mt.neural.learner import Learner
from workbench_mt.neural.model import Network
from workbench_mt.neural.team import Plan, Team


def main(folder: Path, is_beside_leader: bool) -> None:
    tune_process()
    plan, rank = Plan.read(folder), int(os.environ["RANK"]) + 1
    if plan.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) + is_beside_leader)
    learner = Learner(Network(plan.shape).to(plan.device), plan.method, rank, plan.size)
    (folder / f"ready-{rank}").touch()
    team = Team(folder, plan, learner)
    for step, batch in team.receive():
        learner.learn(batch, step, team.add_up)
    os._exit(0)  # taking the group down in order would wait for a leader that has gone


if __name__ == "__main__":
    main(Path(sys.argv[1]), "beside-leader" in sys.argv[2:])

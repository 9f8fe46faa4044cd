"""`fairseq-train`, held after every update for the workbench's orders.

This script takes that command's arguments, and runs in fairseq's interpreter. It answers in lines
of JSON on standard output; all that fairseq prints goes to standard error. The order `save` writes
`checkpoint_last.pt`, `update` goes on, and the end of standard input ends the process, so it never
outlives its run by more than an update.
"""

import json
import math
import multiprocessing
import os
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO


def train(answers: TextIO) -> None:
    import_module("adjustments").install()  # from this script's folder
    import torch
    from fairseq_cli import train as program

    report: dict[str, Any] = {}
    started = None

    class Trainer(program.Trainer):
        def train_step(self, samples: list[dict[str, Any]], raise_oom: bool = True) -> Any:
            nonlocal started
            started, learning_rate = started or time.monotonic(), self.get_lr()
            logged = super().train_step(samples, raise_oom)
            if logged:  # or else fp16 overflowed, and fairseq tries a lower scale on the next batch
                samples = [piece for s in samples for piece in s.get("pieces", [s])]
                report.update(
                    loss=float(logged["loss"]) * math.log(2) * logged["sample_size"],
                    learning_rate=learning_rate,
                    source_tokens=sum(int(s["net_input"]["src_lengths"].sum()) for s in samples),
                    target_tokens=sum(s["ntokens"] for s in samples),
                    sentences=sum(s["nsentences"] for s in samples),
                    seconds=time.monotonic() - started,
                )
            return logged

    def obey(cfg: Any, trainer: Trainer, task: Any, batches: Any, *_: Any) -> Any:
        """Stands in for fairseq's own choice of when to validate, save and stop."""
        nonlocal started
        if report:
            print(json.dumps(report), file=answers)
            report.clear()
            while (order := sys.stdin.readline().strip()) == "save":
                path = Path(cfg.checkpoint.save_dir, "checkpoint_last.pt")
                trainer.consolidate_optimizer()
                trainer.save_checkpoint(str(path), {"train_iterator": batches.state_dict()})
                print("{}", file=answers)
            if order != "update":
                sys.exit()
            started = time.monotonic()
        return [None], False

    # A data loader ends with its parent, which would otherwise be a server that waits for it.
    multiprocessing.set_start_method("fork", force=True)
    torch.set_flush_denormal(True)  # as in the native engine
    program.Trainer, program.validate_and_save = Trainer, obey
    program.cli_main()


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    try:
        train(answers)
    except Exception as error:
        # fairseq's search for the origin of a NaN can itself fail, on today's torch.
        cause = error.__context__ if isinstance(error.__context__, FloatingPointError) else error
        failure = {"error": type(cause).__name__, "message": str(cause)}
        print(json.dumps({**failure, "traceback": traceback.format_exc()}), file=answers)
        raise


if __name__ == "__main__":
    main()

"""A run's settings as options of `fairseq-train`."""

from collections.abc import Mapping
from typing import Any

from workbench.stage import Context
from workbench_mt.directions import split_direction
from workbench_mt.fairseq_engine import USER_DIR
from workbench_mt.neural.batches import Packer, Position
from workbench_mt.neural.engine import Task
from workbench_mt.neural.optimizer import warmup_steps
from workbench_mt.neural.settings import (
    FinetuneSettings,
    PretrainSettings,
    TrainingSettings,
    settled,
)

DATA, LEXICON, NOISE, START = "data", "lexicon", "noise.py", "start.pt"
"""The inputs, in the folder where fairseq runs."""
_MEASURED_BATCHES = 100


def train_options(settings: TrainingSettings, task: Task, context: Context) -> dict[str, Any]:
    """All but the options of the model."""
    steps, on_gpu = settled(settings.steps), context.device == "cuda"
    schedules = {
        "linear": {"lr_scheduler": "polynomial_decay", "total_num_update": steps},
        "inverse-sqrt": {"lr_scheduler": "inverse_sqrt", "warmup_init_lr": 0},
    }
    return {
        **_task_options(settings),
        "seed": settings.seed % 4_000_000_000,  # fairseq adds the epoch, and numpy takes 32 bits
        "dropout": settings.dropout,
        "max_tokens": max(_batch_tokens(settings, task), *task.dataset.longest),
        "required_batch_size_multiple": 8 if on_gpu else 1,
        "max_update": steps,
        "optimizer": "adam",
        "adam_betas": str(tuple(settings.adam_betas)),
        "clip_norm": settings.clip_norm,
        "lr": settings.learning_rate,
        "warmup_updates": warmup_steps(steps, settings.warmup),
        **schedules[settings.decay],
        "cpu": not on_gpu,
        "fp16": on_gpu and settings.precision != "fp32",
        "distributed_world_size": 1,
        "num_workers": context.threads - 1 if on_gpu else 0,
        "finetune_from_model": START,
        "save_dir": ".",
        "disable_validation": True,
        "log_format": "simple",
    }


def _batch_tokens(settings: TrainingSettings, task: Task) -> int:
    """The setting counts slots. Shuffled updates get as many tokens as our packer fits in."""
    if settings.fairseq_batches == "sorted":
        return settled(settings.batch_tokens)
    packer, position = Packer(task.dataset, settled(settings.batch_tokens)), Position()
    batches = (packer.take(position) for _ in range(_MEASURED_BATCHES))
    sides = zip(*((batch.source_tokens, batch.target_tokens) for batch in batches), strict=True)
    return max(map(sum, sides)) // _MEASURED_BATCHES


def _task_options(settings: TrainingSettings) -> dict[str, Any]:
    shuffles = settings.fairseq_batches == "shuffled"
    plugin = {"user_dir": USER_DIR, "shuffle_sentences": shuffles}
    if isinstance(settings, FinetuneSettings):
        source, target = split_direction(settings.direction, settings.corpus)
        return {
            **({**plugin, "task": "mixed_finetune"} if shuffles else {"task": "translation"}),
            "source_lang": source,
            "target_lang": target,
            "criterion": "label_smoothed_cross_entropy",
            "label_smoothing": settings.label_smoothing,
        }
    assert isinstance(settings, PretrainSettings)
    return {
        **plugin,
        "task": f"mixed_{settings.objective}",
        "criterion": "cross_entropy",
        "lexicon": LEXICON if settings.lexicon else False,
        "noise": f"{NOISE}:{settings.noise.member}" if settings.noise else False,
        "mask_rate": settings.mask_rate,
        "random_share": settings.random_share,
        "keep_share": settings.keep_share,
        "span_first": settings.span_edges[0],
        "span_last": settings.span_edges[1],
        "substitute_sentences": settings.substitute_sentences,
        "substitute_words": settings.substitute_words,
    }


def as_flags(options: Mapping[str, Any]) -> list[str]:
    """`True` is a flag alone, and `False` is none."""
    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return [f if v is True else f"{f}={v}" for f, v in flags.items() if v is not False]

"""Named sizes of network, with the training settings that suit them."""

from typing import Any

SHAPE_SETTINGS = ("layers", "width", "heads", "feed_forward")
DEFAULT_PRESET = "tiny"
MASK_RATES = {"xlm": 0.15, "mass": 0.5}

_SHAPES = {"tiny": (2, 128, 4, 512), "small": (4, 256, 4, 1024), "base": (6, 512, 8, 2048)}
_TRAINING_SETTINGS = ("learning_rate", "dropout", "batch_tokens", "steps")
_TRAINING = {
    ("tiny", "pretrain"): (3e-3, 0.0, 4096, 3_000),
    ("tiny", "finetune"): (2e-3, 0.2, 2048, 3_000),
    ("small", "pretrain"): (1.5e-3, 0.1, 4096, 20_000),
    ("small", "finetune"): (1e-3, 0.3, 4096, 15_000),
    ("base", "pretrain"): (1e-4, 0.1, 4096, 200_000),
    ("base", "finetune"): (5e-4, 0.3, 4096, 50_000),
}


def preset_values(preset: str, stage: str) -> dict[str, Any]:
    """The settings that a preset gives to `pretrain` or `finetune`."""
    values = (*_SHAPES[preset], *_TRAINING[preset, stage])
    return dict(zip(SHAPE_SETTINGS + _TRAINING_SETTINGS, values, strict=True))

"""The task `mixed_finetune`: stock translation, which can start from a `mixed_transformer`."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from workbench.errors import ConfigError
from workbench_mt.fairseq_engine.conversion import ARCHITECTURE, fold_languages, load_checkpoint

from . import shuffling
from .pretraining import option

_SIZES = ("layers", "_dim", "attention_heads", "max_source_positions", "max_target_positions")


@dataclass
class FinetuneConfig(TranslationConfig):
    pretrained: str = option("", "a checkpoint of mixed_xlm or mixed_mass, whose shape is taken")
    shuffle_sentences: bool = option(False, shuffling.HELP)


@register_task("mixed_finetune", dataclass=FinetuneConfig)
class FinetuneTask(shuffling.ShufflingTask, TranslationTask):
    def build_model(self, cfg: Namespace, from_checkpoint: bool = False) -> Any:
        if from_checkpoint or not self.cfg.pretrained:
            return super().build_model(cfg, from_checkpoint)
        saved = load_checkpoint(Path(self.cfg.pretrained))
        facts = saved.get("task_state", {})
        if facts.get("subwords") != "\n".join(self.source_dictionary.symbols):
            raise ConfigError(
                "--pretrained must be a checkpoint of mixed_xlm or mixed_mass, on the corpus from "
                "which this data-bin was exported."
            )
        sizes = {k: v for k, v in vars(saved["cfg"]["model"]).items() if k.endswith(_SIZES)}
        vars(cfg).update(sizes | ARCHITECTURE)
        model = super().build_model(cfg, from_checkpoint)

        state = saved["model"]
        # After XLM, the decoder starts as the encoder, but for its cross-attention.
        state = {name.replace("encoder.", "decoder.", 1): w for name, w in state.items()} | state
        state["decoder.output_projection.weight"] = state["encoder.embed_tokens.weight"]
        source, target = map(facts["languages"].index, (self.cfg.source_lang, self.cfg.target_lang))
        state = fold_languages(state, (source, target))
        model.load_state_dict({name: state.get(name, w) for name, w in model.state_dict().items()})
        return model

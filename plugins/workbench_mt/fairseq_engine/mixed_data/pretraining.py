"""The tasks `mixed_xlm` and `mixed_mass`, which read the folder of a `prepare` run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import register_task
from omegaconf import II

from workbench.errors import ConfigError, suggest
from workbench.settings import Source, convert, describe
from workbench_mt.corpus.store import MANIFEST, MASK, Corpus
from workbench_mt.neural.pretraining_data import read_entries, training_text, validation_texts
from workbench_mt.neural.settings import PretrainSettings
from workbench_mt.neural.stages import resolve_pretrain

from . import shuffling
from .noised import LONGEST_EPOCH, NoisedDataset

_SETTINGS = describe(PretrainSettings)
_RATES = ("mask_rate", "random_share", "keep_share", "substitute_sentences", "substitute_words")


def option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


def _as_in_pretrain(name: str) -> Any:
    return option(_SETTINGS[name].default, _SETTINGS[name].help)


@dataclass
class MixedDataConfig(FairseqDataclass):
    # fairseq reads these annotations, and does not know `X | None`.
    data: Optional[str] = option(None, "the folder of a `workbench prepare` run")  # noqa: UP045
    lexicon: str = option("", "substitute words from this TSV file")
    noise: str = option("", "your own noise, as FILE:FUNCTION")
    mask_rate: Optional[float] = _as_in_pretrain("mask_rate")  # noqa: UP045
    random_share: float = _as_in_pretrain("random_share")
    keep_share: float = _as_in_pretrain("keep_share")
    span_first: float = option(_SETTINGS["span_edges"].default[0], "share of spans at the start")
    span_last: float = option(_SETTINGS["span_edges"].default[1], "share of spans at the end")
    substitute_sentences: float = _as_in_pretrain("substitute_sentences")
    substitute_words: float = _as_in_pretrain("substitute_words")
    shuffle_sentences: bool = option(False, shuffling.HELP)
    seed: int = II("common.seed")


class MixedDataTask(shuffling.ShufflingTask):
    objective: str

    def __init__(self, cfg: MixedDataConfig) -> None:
        super().__init__(cfg)
        manifest = Path(cfg.data or "", MANIFEST)
        if not manifest.exists():
            raise ConfigError(
                f"{cfg.data} is not a prepared corpus; give the folder that `workbench show` names "
                "for one. A data-bin lacks the words that substitution needs."
            )
        self.corpus = Corpus(manifest.parent)
        given = {name: getattr(cfg, name) for name in (*_RATES, "seed")}
        given |= {"span_edges": (cfg.span_first, cfg.span_last), "objective": self.objective}
        checked = convert(PretrainSettings, {**given, "corpus": cfg.data})
        checked["corpus"] = Source(manifest)
        checked["lexicon"] = Source(Path(cfg.lexicon)) if cfg.lexicon else None
        file, _, function = cfg.noise.rpartition(":")
        checked["noise"] = Source(Path(file), member=function) if cfg.noise else None
        self.settings = resolve_pretrain(PretrainSettings(**checked))
        self.dictionary = Dictionary()
        for piece in self.corpus.subwords[MASK:]:
            self.dictionary.add_symbol(piece)
        # Saved in checkpoints, for `mixed_finetune`.
        self.state.merge_state_dict(
            {"languages": list(self.corpus.languages), "subwords": "\n".join(self.corpus.subwords)}
        )

    @property
    def source_dictionary(self) -> Dictionary:
        return self.dictionary

    target_dictionary = source_dictionary

    def has_sharded_data(self, split: str) -> bool:
        return False

    def load_dataset(self, split: str, **_: Any) -> None:
        """`train`, `valid`, or one language's part of that, such as `valid.ug`."""
        if split == "train":
            lexicon = read_entries(self.settings, self.corpus)
            text = training_text(self.settings, self.corpus, lexicon)
            self.datasets[split] = NoisedDataset([text], LONGEST_EPOCH)
            return
        texts = validation_texts(self.objective, self.corpus)
        splits = {"valid": list(texts.values())} | {f"valid.{n}": [t] for n, t in texts.items()}
        if split not in splits:
            raise ConfigError(f"there is no subset '{split}'; {suggest(split, splits)}")
        self.datasets[split] = NoisedDataset(splits[split])


@register_task("mixed_xlm", dataclass=MixedDataConfig)
class MixedXlmTask(MixedDataTask):
    objective = "xlm"


@register_task("mixed_mass", dataclass=MixedDataConfig)
class MixedMassTask(MixedDataTask):
    objective = "mass"

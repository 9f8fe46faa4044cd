"""The command `export`. It needs no fairseq."""

import json
import shutil
from pathlib import Path

from workbench.errors import ConfigError
from workbench.files import atomic_path
from workbench.settings import Source
from workbench.stage import Host
from workbench_mt.corpus.store import SUBWORD_MODEL, Corpus
from workbench_mt.directions import split_direction
from workbench_mt.fairseq_engine import data_bin
from workbench_mt.fairseq_engine.commands import ExportSettings
from workbench_mt.lineage import corpus_of, upstream


def write_corpus(given: Source, folder: Path) -> None:
    """A `data-bin` for either direction, with the monolingual text beside it."""
    corpus = Corpus(given.folder)
    _write_vocabulary(corpus, folder)
    data_bin.write_pairs(corpus, folder, ("train", "valid", "test"))
    for language in corpus.languages:
        if corpus.text("mono", language).rows:
            data_bin.write_text(corpus, "mono", language, folder / f"mono.{language}")


def write_model(given: Source, folder: Path) -> None:
    """A checkpoint of the stock `transformer`, with the dictionaries that loading it takes."""
    from workbench_mt.fairseq_engine.conversion import save_checkpoint
    from workbench_mt.neural.checkpoints import load_network

    prepared = corpus_of(given)
    corpus = Corpus(prepared.folder)
    source, target = split_direction(upstream(given).settings["direction"], prepared)
    _write_vocabulary(corpus, folder)
    save_checkpoint(
        folder / "model.pt",
        load_network(given.path),
        corpus.numbers((source, target)),
        source_lang=source,
        target_lang=target,
    )


def _write_vocabulary(corpus: Corpus, folder: Path) -> None:
    data_bin.write_dictionaries(corpus, folder)
    shutil.copyfile(corpus.folder / SUBWORD_MODEL, folder / SUBWORD_MODEL)


_KINDS = {"corpus": (write_corpus, "data-bin"), "model": (write_model, "fairseq-model")}


def export(settings: ExportSettings, host: Host) -> int:
    given = host.find(settings.run)
    run = upstream(given)
    if run.kind not in _KINDS:
        raise ConfigError(f"'{run.name}' is a run of {run.stage}; give one of prepare or finetune.")
    if not run.done:
        raise ConfigError(f"'{run.name}' is not done; wait for it, or resume it.")
    write, default = _KINDS[run.kind]
    folder = Path(settings.output or default).resolve()
    if folder.exists() and (folder.is_file() or any(folder.iterdir()) or folder == Path.cwd()):
        raise ConfigError(f"{folder} exists; name a new folder with --output.")
    with atomic_path(folder) as partial:
        partial.mkdir(parents=True)
        write(given, partial)
    files = sorted(path.name for path in folder.iterdir())
    if settings.json:
        print(json.dumps({"folder": str(folder), "files": files}))
    else:
        print(f"Wrote {folder}: {' '.join(files)}")
    return 0

"""What the runs behind some translations say about them, even before those runs are done."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import ConfigError, DataError
from workbench.settings import Source, Upstream
from workbench_mt.corpus.lines import check_parallel, count_lines
from workbench_mt.directions import translated_direction
from workbench_mt.evaluate.fairseq_log import Sentence, is_log, read_log
from workbench_mt.lineage import corpus_of, model_of, prepared_corpus


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where translations came from, if from a run, and what they are judged against."""

    references: tuple[Source, ...]
    encoding: str
    """That of `references`."""
    language: str | None
    source_language: str | None = None
    corpus: Path | None = None
    """The folder of a `prepare` run, even if the model was trained on a subset."""
    split: str | None = None
    input: Source | None = None
    input_encoding: str = "utf-8"
    log: Sequence[Sentence] = ()
    """What fairseq printed, if the translations are a log of it. That may hold references."""

    @property
    def has_references(self) -> bool:
        has_own = self.split or self.test_set or any(s.reference for s in self.log)
        return bool(self.references or has_own)

    @property
    def test_set(self) -> Upstream | None:
        """The `testset` run that was translated, if one was."""
        run = self.input.run if self.input else None
        return run if run and run.kind == "testset" else None

    def count_references(self) -> int | None:
        """The number of lines in each reference file, if any was given."""
        paths = [reference.path for reference in self.references]
        if not paths:
            return None
        count = check_parallel(*paths, encoding=self.encoding)
        if not count:
            raise DataError(f"{paths[0]} is empty; give one reference line for each sentence.")
        return count

    def count_sources(self) -> int | None:
        """The number of lines that the decoder is given, where a file of the user's shows it."""
        if self.input and self.input.path.is_file():
            return count_lines(self.input.path, self.input_encoding)
        return None

    def require_sentences(self, count: int | None, name: object) -> None:
        """Refuse references that do not pair off with the `count` sentences of `name`."""
        expected = self.count_references()
        if None not in (count, expected) and count != expected:
            raise DataError(
                f"{name} has {count:,} sentences but {self.references[0].path} has {expected:,} "
                "lines; give one reference line for each sentence."
            )


def trace(
    translations: Source, references: tuple[Source, ...], language: str | None, encoding: str
) -> Origin:
    """Follow translations back to their corpus. What the user gives comes before what is found."""
    run = translations.run
    if run is None:
        path = translations.path
        log = read_log(path, encoding) if is_log(path, encoding) else ()
        return Origin(references=references, encoding=encoding, language=language, log=log)
    if run.kind == "reranking":
        if not references:
            references = tuple(run.inputs.get("references", ()))
            encoding = run.settings["encoding"]
        language, lists = language or run.settings["language"], run.inputs["nbest"][0]
        if references and not lists.run:  # the file has nothing to add, and may be gone by now
            return Origin(references=references, encoding=encoding, language=language)
        return trace(lists, references, language, encoding)
    source, target = translated_direction(translations)
    if language not in (None, target):
        raise ConfigError(f"{run.name} translates into {target}, not {language}; drop --language.")
    return Origin(
        references=references,
        encoding=encoding,
        language=target,
        source_language=source,
        corpus=prepared_corpus(corpus_of(model_of(translations))).folder,
        split=None if run.settings["split"] == "mono" else run.settings["split"],
        input=next(iter(run.inputs.get("input", ())), None),
        input_encoding=run.settings.get("encoding", "utf-8"),
    )

"""The driver for a cluster: the same map and reduce, as tasks of Spark.

Executors read files of the user's with our own reader, so they need them at the same path.
Addresses, such as `hdfs://…`, are read by Spark, which splits large files among its tasks.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any
from urllib.parse import unquote

import numpy as np
from py4j.protocol import Py4JError
from pyspark import RDD, Broadcast, StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from workbench.errors import DataError, WorkbenchError
from workbench_mt.corpus.lines import clean_tabbed_line
from workbench_mt.ngram.counting import Counted, Job, map_blocks, reduce_parts
from workbench_mt.ngram.sources import Block, Input, blocks_of, bundles
from workbench_mt.ngram.table import Shard
from workbench_mt.ngram.tally import SHARDS

_BUNDLE_CHARACTERS = 1 << 22
_BLOCK_LINES = 4096
_TASK_BYTES = 8 << 20
"""Of input as stored, for each task of the reduce."""
_TOKENS = -1
"""The key under which mappers send their number of tokens. Shards are numbered from 0."""
_OUR_ERROR = re.compile(r"workbench\.errors\.\w+: (.*)")

Row = tuple[str, int, bytes]
"""A file, the byte at which this task's share of it starts, and a line."""


@dataclass(frozen=True)
class Spark:
    """Counts on a cluster. `memory` bounds each reducer, and `encoding` is that of addresses."""

    session: SparkSession
    memory: int
    encoding: str = "utf-8"

    def files_at(self, address: str) -> list[Input]:
        """The files that a file's or folder's address, or a pattern, stands for."""
        files = self.session.read.format("binaryFile").load(address, recursiveFileLookup=True)
        rows = files.select("_metadata.file_path", "length").collect()
        return [Input(unquote(name), size, None) for name, size in rows]

    @contextmanager
    def count(self, job: Job, inputs: Sequence[Input]) -> Iterator[Counted]:
        context = self.session.sparkContext
        shared, shards = context.broadcast(job), job.order * SHARDS
        by_size = sum(given.size for given in inputs) // _TASK_BYTES
        tasks = min(max(context.defaultParallelism, by_size), shards)
        # Every key is sent once at least, so that a shard with no n-grams is reduced too.
        blanks = context.parallelize([(key, b"") for key in range(_TOKENS, shards)], 1)
        reduced = (
            self._bundles(inputs, tasks)
            .flatMap(partial(_map, shared))
            .union(blanks)
            .repartitionAndSortWithinPartitions(tasks, lambda key: max(key, 0) * tasks // shards)
            .mapPartitions(partial(_reduce, shared, self.memory))
            .persist(StorageLevel.DISK_ONLY)
        )
        reduced.foreach(lambda result: None)  # Fetching alone would run the tasks one at a time.
        results: Iterator[Any] = reduced.toLocalIterator(prefetchPartitions=True)
        yield Counted(next(results), results)
        reduced.unpersist()

    def _bundles(self, inputs: Sequence[Input], tasks: int) -> RDD[list[Block]]:
        context = self.session.sparkContext
        if any(given.read is None for given in inputs):
            paths = [re.sub(r"([\\*?\[\]{}])", r"\\\1", given.name) for given in inputs]
            rows = self.session.read.text(paths, lineSep="\n").selectExpr(
                "_metadata.file_path", "_metadata.file_block_start", "cast(value as binary)"
            )
            return rows.rdd.mapPartitions(partial(_decode, self.encoding))
        numbered = context.parallelize(inputs, max(len(inputs), 1)).flatMap(_read)
        is_few = len(inputs) < context.defaultParallelism
        return (numbered.partitionBy(tasks) if is_few else numbered).values()


@contextmanager
def connect(master: str, options: Mapping[str, str]) -> Iterator[SparkSession]:
    """A session whose failures are errors of ours. One on this machine uses loopback alone."""
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    usual: dict[str, Any] = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    if master.startswith("local"):
        os.environ["SPARK_LOCAL_IP"] = os.environ["SPARK_LOCAL_HOSTNAME"] = "127.0.0.1"
        usual["spark.driver.host"] = "127.0.0.1"
    builder = SparkSession.builder.master(master).appName("workbench lm")
    try:
        with builder.config(map={**usual, **options}).getOrCreate() as session:
            yield session
    except (Py4JError, PySparkException) as error:
        report = str(error)
        if ours := _OUR_ERROR.search(report):
            raise DataError(ours[1]) from None
        print(report, file=sys.stderr)
        causes = re.findall(r"(?:Error|Exception): (.*)", report) or [report]
        raise WorkbenchError(
            f"Spark failed ({' '.join(causes[-1].split())[:300]}); its report is in the run's log."
        ) from None


def _read(given: Input) -> Iterable[tuple[int, list[Block]]]:
    return enumerate(bundles(blocks_of(given, _BUNDLE_CHARACTERS), _BUNDLE_CHARACTERS))


def _decode(encoding: str, rows: Iterable[Row]) -> Iterator[list[Block]]:
    def blocks() -> Iterator[Block]:
        for (file, start), share in groupby(rows, itemgetter(0, 1)):
            name = unquote(file) + (f", in the lines after byte {start:,}" if start else "")
            line = 1
            while lines := [row[2] for row in islice(share, _BLOCK_LINES)]:
                yield Block(_as_read(b"\n".join([*lines, b""]), encoding, name, line), name, line)
                line += len(lines)

    return bundles(blocks(), _BUNDLE_CHARACTERS)


def _as_read(data: bytes, encoding: str, name: str, line: int) -> str:
    """Lines as the reader of files would give them."""
    try:
        lines = data.decode(encoding).split("\n")
    except UnicodeDecodeError as error:
        line += data.count(b"\n", 0, error.start)
        raise DataError(
            f"{name}, line {line:,}, is not {encoding} text; name its encoding in --encoding, "
            "and compress it in a way that Spark reads, such as gzip."
        ) from None
    return "\n".join(map(clean_tabbed_line, lines))


def _map(job: Broadcast[Job], blocks: list[Block]) -> Iterator[tuple[int, bytes]]:
    mapped = map_blocks(job.value, blocks)
    yield _TOKENS, str(mapped.tokens).encode()
    for n, parts in enumerate(mapped.parts):
        for shard in np.flatnonzero(np.diff(parts.offsets)).tolist():
            yield n * SHARDS + shard, parts.of(shard).tobytes()


def _reduce(
    job: Broadcast[Job], memory: int, records: Iterable[tuple[int, bytes]]
) -> Iterator[int | Shard]:
    for key, same in groupby(records, itemgetter(0)):
        if key == _TOKENS:
            yield sum(int(data or 0) for _, data in same)
        else:
            parts = (np.frombuffer(data, np.uint64) for _, data in same)
            yield reduce_parts(job.value, key // SHARDS + 1, key % SHARDS, parts, memory)

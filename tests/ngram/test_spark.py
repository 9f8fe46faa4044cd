"""Real Spark, with two executor processes on loopback."""

import gzip

import numpy as np
import pytest

from direct import run_stage
from driving import descendants
from random_text import check_counts, check_text, zipf_lines
from workbench.errors import DataError, WorkbenchError
from workbench_mt.ngram.build import build_model
from workbench_mt.ngram.counting import Job
from workbench_mt.ngram.spark import Spark, connect
from workbench_mt.ngram.stages import LM, resolve_lm


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


@pytest.mark.long
def test_two_executors_build_the_models_that_one_machine_does(tmp_path):
    """One test, since a cluster takes long to start."""
    options = {"spark.default.parallelism": "2", "spark.sql.files.maxPartitionBytes": "40000"}
    with connect("local-cluster[2,1,1024]", options) as session:
        spark = Spark(session, 1 << 30)

        rng, queries = np.random.default_rng(0), zipf_lines(1, 50)
        entries = [
            (rng.choice(["a", "b", "7", "<S>", "</s>"], n), rng.choice([0, 1, 256, 1 << 40]))
            for n in rng.integers(1, 5, 200)
        ]
        check_text(tmp_path / "m", spark, zipf_lines(2, 300), queries, 4, (1,), True, True)
        check_counts(tmp_path / "m", spark, entries, 3, (1, 2), False)

        write(tmp_path / "text [1]" / "a b", "\ufeff" + "\r\n".join(zipf_lines(0, 2000)))
        write(tmp_path / "text [1]" / "more" / "c.gz", "我\tw1\rw2\u2028e\u0301\0\n\nw1")
        files = [path for path in (tmp_path / "text [1]").rglob("*") if path.is_file()]
        local = run_stage(LM, tmp_path / "local", text=files, min_counts=(2, 1))
        inputs = spark.files_at(f"file://{tmp_path}/text*")
        build_model(tmp_path / "m", inputs, Job(order=5, min_counts=(2, 1)), spark)
        assert (tmp_path / "m").read_bytes() == local.path.read_bytes()

        commands = descendants(lambda process: str(process.cmdline())).values()
        executors = [command for command in commands if "CoarseGrainedExecutorBackend" in command]
        assert len(executors) == 2
        connections = descendants(lambda process: process.net_connections()).values()
        bound = {c.laddr.ip for of_one in connections for c in of_one}
        assert bound <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@pytest.mark.long
def test_the_stage_reads_web1t_at_an_address_and_names_what_is_wrong(tmp_path):
    web, on_spark = tmp_path / "web", {"spark": "local[1]", "order": 2}
    for name in ("vocab.gz", "vocab_cs.gz"):
        write(web / "1gms" / name, "</S>\t10\n<S>\t10\n<UNK>\t9000000000\nthe\t6\n")
    write(web / "2gms" / "2gm-0000.gz", "<S> the\t4\nthe </S>\t2\n")
    write(web / "2gms" / "2gm.idx", "2gm-0000.gz\t<S> the\n")
    local = run_stage(LM, tmp_path / "local", counts=[web], order=2)
    remote = run_stage(LM, tmp_path / "remote", count_urls=[web.as_uri()], **on_spark)
    assert remote.path.read_bytes() == local.path.read_bytes()

    write(web / "2gms" / "2gm-0001.gz", "the the\t1\n\nthe the\n")
    for source in ({"count_urls": [web.as_uri()]}, {"counts": [web]}):
        with pytest.raises(DataError, match=r"2gm-0001.gz, line 3: 'the the' is not"):
            run_stage(LM, tmp_path, **source, **on_spark)
    with pytest.raises(WorkbenchError, match=r"Spark failed .*nothing"):
        run_stage(LM, tmp_path, text_urls=[(tmp_path / "nothing").as_uri()], **on_spark)


def test_content_at_an_address_is_reused_only_under_a_label():
    def snapshot(**given):
        return resolve_lm(LM.settings(spark="yarn", text_urls=("hdfs:///text",), **given)).snapshot

    assert snapshot() != snapshot()
    assert snapshot(snapshot="march") == "march"

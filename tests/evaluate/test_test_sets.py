"""Reading a test set, and looking for it in a corpus."""

import gzip
import html
import random

import pytest

from direct import run_stage
from miniature import write_texts
from workbench import records
from workbench.errors import WorkbenchError
from workbench_mt.corpus.stages import PREPARE
from workbench_mt.evaluate.pairing import read_test_set
from workbench_mt.evaluate.stages import TEST_SET

SRCSET = """<srcset setid="news" srclang="any">
<doc sysid="ref" docid="a" origlang="de"><p>
<seg id="1">Salz & Brot</seg>
<seg id="2">1 < 2 &amp;amp; &#252;ber
   zwei Zeilen</seg>
</p></doc>
<!-- <seg id="9">nichts</seg> -->
<DOC docid=b><seg id=1>Ende</seg></DOC>
</srcset>"""
REFSET = """<?xml version="1.0" encoding="UTF-8"?>
<refset setid="news" trglang="en">
<DOC docid="b" site="1"><seg id="1">end</seg></DOC>
<DOC docid="a" site="1"><seg id="2">two</seg><seg id="1"><![CDATA[salt &amp; <b>]]></seg></DOC>
<DOC docid="a" site="2"><seg id="1">salt</seg><seg id="2"/></DOC>
</refset>"""
DATASET = """<?xml version='1.0' encoding='utf-8'?>
<dataset id="wmt"><collection id="general">
<doc id="a" origlang="de">
<src lang="de"><p><seg id="1">eins</seg></p></src>
<ref lang="en" translator="A"><p><seg id="1">one</seg></p></ref>
<ref lang="fr" translator="A"><p><seg id="1">un</seg></p></ref>
<ref lang="en" translator="B"><p><seg id="1">1</seg></p></ref>
<hyp system="x" lang="en"><p><seg id="1">won</seg></p></hyp>
</doc>
<doc id="suite"><src lang="de"><p><seg id="1">zwei</seg></p></src></doc>
</collection></dataset>"""
SOURCES = ["Salz & Brot", "1 < 2 &amp; über zwei Zeilen", "Ende"]


@pytest.fixture
def read(tmp_path):
    def read(*texts, languages=("de", "en"), save=str.encode, encoding="utf-8"):
        paths = [tmp_path / f"file{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(save(text))
        return read_test_set(paths[0], paths[1:], languages, encoding)

    return read


@pytest.mark.parametrize(
    "saving",
    [
        {},
        {"save": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")},
        {"save": lambda text: gzip.compress(text.encode())},
        {"save": lambda text: text.encode("gb18030"), "encoding": "gb18030"},
    ],
)
def test_sgml_is_paired_by_ids(read, saving):
    references = [["salt &amp; <b>", "two", "end"], ["salt", "two", "end"]]
    assert read(SRCSET, REFSET, **saving) == (SOURCES, references, 0)


def test_plain_references_go_with_markup_by_order(read):
    assert read(SRCSET, "a\nb\nc", "d\n\nf\n") == (SOURCES, [["a", "b", "c"], ["d", "b", "f"]], 0)


def test_blank_lines_at_the_end_are_no_sentences(read):
    expected = ["a", "", "c"], [["x", "y", ""]], 0
    assert read("a\n\nc\n \n", "x\ny\n\n") == read("a\n\nc", "x\ny\n\n\n\n") == expected


def test_wmts_xml_has_its_own_references(read):
    assert read(DATASET) == (["eins"], [["one"], ["1"]], 1)


def test_any_escaped_text_comes_back(read):
    rng = random.Random(1)
    pieces = ["<seg>", "</seg>", "&", "&lt;", "<!--", "]]>", '"', "'", "a", "文", "</srcset>"]
    lines = ["".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(200)]
    segments = "".join(f'<seg id="{i}">{html.escape(line)}</seg>' for i, line in enumerate(lines))
    assert read(f"<srcset>{segments}</srcset>", "x\n" * 200).sources == lines


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([SRCSET], "holds no references"),
        ([SRCSET, "a\nb\n"], "has 3 sentences but .* has 2"),
        ([SRCSET, REFSET.replace('"b"', '"c"')], "segment 1 of document 'b'"),
        ([SRCSET.replace("Brot</seg>", "Brot"), REFSET], "line 3, has a <seg> with no </seg>"),
        ([SRCSET.removesuffix("</srcset>"), REFSET], "ends before its </srcset>"),
        ([REFSET, SRCSET], "give each source once"),
        ([DATASET.replace('"de"', '"en"')], "give --direction en-de"),
        (["\n\n", "a\nb\n"], "blank"),
    ],
)
def test_what_cannot_be_paired_is_refused(read, texts, cause):
    with pytest.raises(WorkbenchError, match=cause):
        read(*texts)


def test_overlap_is_found_on_either_side_whatever_the_spacing(tmp_path):
    write_texts(tmp_path)
    parts = ("train", "valid", "test", "mono")
    files = {part: [tmp_path / f"{part}.{side}" for side in ("ug", "zh")] for part in parts}
    corpus = run_stage(PREPARE, tmp_path / "corpus", languages=("ug", "zh"), merges=50, **files)
    first = {p.name: p.read_text("utf-8").split("\n")[0] for pair in files.values() for p in pair}
    pairs = [
        (first["train.ug"].replace(" ", "  "), "熊猫。"),
        (first["train.ug"] + " يوق", "熊猫" + first["train.zh"]),
        ("يوق", " ".join(first["mono.zh"])),
        (first["valid.ug"], first["valid.zh"]),
        ("", "大象。"),
        ("بار", "有。"),
    ]
    new = [tmp_path / "new.ug", tmp_path / "new.zh"]
    for path, lines in zip(new, zip(*pairs, strict=True), strict=True):
        path.write_text("\n".join(lines) + "\n", "utf-8")
    given = {"corpus": corpus, "source": new[0], "references": new[1:]}
    made = run_stage(TEST_SET, tmp_path / "set", direction="ug-zh", **given)
    assert made.run.results["overlap"] == 3
    seen = records.load(made.folder, records.Table, "seen").rows
    assert [row[:2] for row in seen] == [[1, "train.ug"], [3, "mono.zh"], [4, "valid.ug valid.zh"]]
    with pytest.raises(WorkbenchError, match="give --direction ug-zh"):
        run_stage(TEST_SET, tmp_path / "swapped", direction="zh-ug", **given)

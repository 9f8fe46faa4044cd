import bz2
import gzip
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.errors import ConfigError, DataError
from workbench_mt.corpus import lines
from workbench_mt.corpus.lines import (
    MAX_LINE,
    check_parallel,
    clean_line,
    count_lines,
    read_lines,
    read_texts,
    write_lines,
)

CLEAN = ["مەن مەكتەپكە باردىم.", "", "我 去了 学校。"]
TEXT = "".join(f"{line}\n" for line in CLEAN)

SAVED_AS = {
    "plain.txt": TEXT.encode(),
    "bom.txt": TEXT.encode("utf-8-sig"),
    "joined-files.txt": TEXT.replace("我", "\ufeff我").encode(),
    "crlf.txt": TEXT.replace("\n", "\r\n").encode(),
    "no-final-newline.txt": TEXT[:-1].encode(),
    "nbsp.txt": TEXT.replace(" ", "\u00a0").encode(),
    "tabs.txt": TEXT.replace(" ", "\t").encode(),
    "padded.txt": (" " + TEXT.replace(" ", "  ").replace("\n", " \n")).encode(),
    "nul.txt": TEXT.replace("学", "学\0").encode(),
    "text.gz": gzip.compress(TEXT.encode()),
    "text.xz": lzma.compress(TEXT.encode()),
    "text.bz2": bz2.compress(TEXT.encode()),
}


@pytest.fixture(params=[3, 1 << 20], ids=["tiny blocks", "one block"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", request.param)


def saved(folder, content, name="text"):
    (folder / name).write_bytes(content)
    return folder / name


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, any_block_size, name):
    path = saved(tmp_path, SAVED_AS[name], name)
    assert list(read_lines(path)) == CLEAN
    assert "".join(read_texts(path)) == TEXT
    assert count_lines(path) == 3


@pytest.mark.parametrize("stray", ["\r", "\u2028", "\u2029", "\x85", "\f", "\v", "\x1c"])
def test_only_lf_ends_a_line(tmp_path, stray):
    assert list(read_lines(saved(tmp_path, f"a{stray}b\nc\n".encode()))) == ["a b", "c"]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("a中 \t\r\0\ufeff\u3000\x85")))
def test_blocks_are_cleaned_as_single_lines_are(tmp_path_factory, rows):
    path = saved(tmp_path_factory.getbasetemp(), "".join(f"{row}\n" for row in rows).encode())
    assert list(read_lines(path)) == [clean_line(row) for row in rows]


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_another_encoding_is_read_only_when_named(tmp_path, any_block_size, encoding):
    path = saved(tmp_path, TEXT.encode(encoding))
    assert list(read_lines(path, encoding)) == CLEAN
    with pytest.raises(DataError, match=r"line 1, is not utf-8 text.*encoding"):
        count_lines(path)


@pytest.mark.parametrize("ending", [b"\xff\nmore\n", "中".encode()[:2]])
def test_a_bad_byte_is_reported_with_its_file_and_line(tmp_path, any_block_size, ending):
    with pytest.raises(DataError, match=r"corpus\.zh, line 4,"):
        count_lines(saved(tmp_path, TEXT.encode() + ending, "corpus.zh"))


@pytest.mark.parametrize("encoding", ["utf-9", "hex", ""])
def test_an_unknown_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(ConfigError, match="no text encoding"):
        count_lines(saved(tmp_path, b"a\n"), encoding)


def test_missing_and_truncated_files_are_refused(tmp_path):
    truncated = saved(tmp_path, SAVED_AS["text.gz"][:-12], "cut.gz")
    for path in (truncated, tmp_path / "absent", tmp_path):
        with pytest.raises(DataError, match="cannot be read"):
            count_lines(path)


def test_a_file_with_only_cr_line_ends_is_not_read_as_one_line(tmp_path):
    with pytest.raises(DataError, match="CR alone"):
        count_lines(saved(tmp_path, b"a\rb\r"))


def test_an_endless_line_is_refused(tmp_path):
    assert count_lines(saved(tmp_path, b"a\n" + b"b" * MAX_LINE + b"\nc")) == 3
    with pytest.raises(DataError, match="line 2, has over 100,000 characters"):
        count_lines(saved(tmp_path, b"a\n" + b"b" * (MAX_LINE + 1) + b"\nc"))


def test_unequal_files_are_refused_with_both_counts(tmp_path):
    two, three = saved(tmp_path, b"a\nb", "two"), saved(tmp_path, b"a\nb\n\n", "three")
    assert check_parallel(two, two) == 2
    with pytest.raises(DataError, match=r"two has 2 lines but .*three has 3; realign"):
        check_parallel(two, three)


def test_written_lines_read_back(tmp_path):
    write_lines(tmp_path / "out", CLEAN)
    assert (tmp_path / "out").read_bytes() == TEXT.encode()

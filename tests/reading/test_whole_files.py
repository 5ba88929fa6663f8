"""Files that parse, and yet are not what was sent."""

import gzip
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from extracts import write_tables

from ehrvec.pipeline.errors import CheckFailedError

HEADER = ["person_id", "drug_concept_id", "drug_exposure_start_date", "drug_exposure_end_date", "sig"]


@pytest.fixture
def source(tmp_path):
    return write_tables(tmp_path / "source", "omop")


def drugs(rows, sigs=None, delimiter=",", sig_at=4, newline="\n"):
    """A row a drug, numbered from 1, with free text in a column that is not kept."""
    cells = [HEADER, *(["1", str(n), "2011-01-01", "", (sigs or {}).get(n, "daily")] for n in range(1, rows + 1))]
    return "".join(delimiter.join([*row[:sig_at], row[4], *row[sig_at:4]]) + newline for row in cells).encode()


def rows_read(built):
    return built.statistics("extract")["tables"]["drug_exposure"]["rows"]


def refusal(built):
    with pytest.raises(CheckFailedError) as raised:
        built.make("extract")
    assert raised.value.check == "files_are_whole"
    return str(raised.value)


@pytest.mark.parametrize(
    ("sig_at", "closes_in", "newline"), [(4, 15, "\n"), (4, 4, "\r\n"), (0, 4, "\n"), (2, 9, "\n")]
)
def test_stray_quotes_in_a_column_that_is_not_kept_lose_no_row(source, build_from, sig_at, closes_in, newline):
    sigs = {3: '"as needed', closes_in: 'needle 5/16"'}
    (source / "drug_exposure.csv").write_bytes(drugs(20, sigs, "\t", sig_at, newline))
    assert build_from(source).rows("events", "token") == sorted(f"rx/OMOP/{n}" for n in range(1, 21))
    (source / "drug_exposure.csv").write_bytes(drugs(20, sigs, ",", sig_at, newline))
    assert "column sig, first in row 3 below the header: a value opens with a quote" in refusal(build_from(source))


def test_stray_quotes_beside_quoted_values_are_refused(source, build_from):
    text = drugs(20, {3: '"as needed', 9: '5/16"'}, "\t").replace(b"\t15\t", b'\t"15"\t')
    (source / "drug_exposure.tsv").write_bytes(text)
    assert "opens with a quote" in refusal(build_from(source))


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize("sig_at", [0, 4])
def test_quoted_text_of_several_lines_is_one_value(source, build_from, delimiter, sig_at):
    prose = '"Take 1, 2, 3, 4, or 5\nat 8, 12, 16, 20, and 24\n\nthen rest, eat, drink, sleep, repeat\nStop"'
    (source / "drug_exposure.csv").write_bytes(drugs(9, {2: prose.replace(",", delimiter)}, delimiter, sig_at))
    assert rows_read(build_from(source)) == 9


def test_rows_that_were_swallowed_before_a_conversion_to_parquet_block(build_from, tmp_path):
    orders = [("Gauze,2101-01-01,,1,1,0,MAIN\nNeedle", "2101-01-01")]
    source = write_tables(tmp_path / "source", "mimic3", prescriptions=orders)
    pd.read_csv(source / "prescriptions.csv").to_parquet(source / "prescriptions.parquet")
    (source / "prescriptions.csv").unlink()
    assert "runs on over other rows" in refusal(build_from(source))


@pytest.mark.parametrize(
    ("written", "name"),
    [(r'"Pad 4\" wide, dry"', 'Pad 4" wide, dry'), (r'"Pad 4\""', 'Pad 4"'), ('"Pad, a\\"', "Pad, a\\")],
)
def test_a_backslash_escapes_a_quote_only_where_it_must(build_from, tmp_path, written, name):
    concepts = [(7, "Condition", "SNOMED", "7", "NAME"), (8, "Condition", "SNOMED", "8", "NAME")]
    source = write_tables(tmp_path / "source", "omop", concept=concepts, condition_occurrence=[(8, "2011-01-01")])
    (source / "concept.csv").write_text((source / "concept.csv").read_text().replace("NAME", written))
    assert build_from(source).rows("codes", "name") == [name]


@pytest.mark.parametrize("free_bytes", [0, 1 << 50])
@pytest.mark.parametrize("rows", [10, 100_000])
def test_a_gzips_checksum_is_verified(source, build_from, monkeypatch, rows, free_bytes):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free_bytes))
    whole = gzip.compress(drugs(rows), compresslevel=0)
    (source / "drug_exposure.csv.gz").write_bytes(whole)
    assert rows_read(build_from(source)) == rows
    (source / "drug_exposure.csv.gz").write_bytes(b"2012-".join(whole.rsplit(b"2011-", 1)))
    assert refusal(build_from(source)).startswith("drug_exposure.csv.gz: the compressed file is cut short or damaged")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("first_row", "last_row"), [(3, 90), (9000, 9100), (9000, None), (10_000, None)])
def test_an_unwritten_hole_or_tail_blocks(source, build_from, first_row, last_row, encoding):
    text = drugs(10_000, {first_row: "da<", last_row: ">ly"}).decode()
    start, end = text.index("<"), text.index(">") if last_row else len(text)
    (source / "drug_exposure.csv").write_text(text[:start] + "\0" * (end - start) + text[end:])
    for path in source.iterdir():
        path.write_bytes(path.read_text().encode(encoding))
    said = refusal(build_from(source, reading={"encoding": encoding}))
    assert said.startswith("drug_exposure.csv: part of the file is filled with zero bytes")


@pytest.mark.parametrize("compression", ["snappy", None])
def test_a_hole_in_a_parquet_page_blocks(source, build_from, compression):
    ids = np.random.default_rng(0).integers(1, 1 << 62, 5000)
    ids[0] = 1
    table = pd.DataFrame(dict(zip(HEADER, [ids, 0, "2011-01-01", "", ""], strict=True)))
    whole = table.to_parquet(compression=compression, use_dictionary=False)
    (source / "drug_exposure.parquet").write_bytes(whole)
    assert rows_read(build_from(source)) == 5000
    (source / "drug_exposure.parquet").write_bytes(whole[:8192] + bytes(4096) + whole[12_288:])
    assert "filled with zero bytes" in refusal(build_from(source))


@pytest.mark.parametrize(("limit", "sigs"), [(65_536, {}), (65_536, {5: '"two\nlines"'}), (1_048_576, {})])
def test_a_file_that_ends_at_a_spreadsheets_last_row_blocks(source, build_from, limit, sigs):
    (source / "drug_exposure.csv").write_bytes(drugs(limit - 1, sigs))
    assert f"exactly {limit:,} rows" in refusal(build_from(source))


@pytest.mark.parametrize(("rows", "ending"), [(65_534, b""), (65_536, b""), (65_535, b"\n")])
def test_a_row_more_or_fewer_or_an_added_empty_line_passes(source, build_from, rows, ending):
    (source / "drug_exposure.csv").write_bytes(drugs(rows) + ending)
    assert rows_read(build_from(source)) == rows

"""Packed rows give what a list would, all the way into the ledger."""

import csv
import io
import random

import msgspec
import pytest

from kontextual import DocumentBuilder, Rows, Source, ValidatorInfo, Workspace
from kontextual.extraction import rows as packing
from kontextual.extraction.encoded import encode
from kontextual.ledger.queries import extractions
from kontextual.rules.validation import judge
from kontextual_plugins.extractors.delimited import Delimited, records
from tests.formats.support import extract

LONG = packing.FEW + 3 * packing.PAGE + 7


def table(count):
    chance = random.Random(count)
    cells = ["", "a\tb", "two\nlines", 'say "é"', "\\", "[\r]", "7"]
    return [[str(n), *chance.choices(cells, k=chance.randint(1, 2))] for n in range(count)]


def test_rows_behave_as_a_list():
    plain, chance = table(LONG), random.Random(0)
    packed = Rows(plain[:-600])
    for row in plain[-600:]:
        packed.append(row)
    for place in (0, 777, -1):
        plain[place] = packed[place] = ["changed"]
    assert list(packed) == plain and packed[::-997] == plain[::-997]
    for _ in range(20):
        start, stop = chance.randrange(1200), chance.choice([1200, LONG - chance.randrange(600)])
        part = packed.part(start, stop)
        assert list(part) == packed[start:stop] == plain[start:stop]
        assert part[-1] == plain[stop - 1] and part.widths().total() == len(part)
    with pytest.raises(IndexError):
        packed[LONG]


def built(kind):
    source = Source(b"x", "text/csv")
    document = DocumentBuilder(source, Delimited.info)
    document.table(kind([*table(LONG), ["Total", "9"]]), ["n", "a"], header_rows=1)
    document.table(kind(table(3)))
    document.table(kind(table(LONG)))
    return source, document.build()


def test_a_document_with_packed_rows_has_the_same_json():
    (source, packed), (_, plain) = built(Rows), built(list)
    encoded = encode(packed)
    assert len(encoded.outline) < 2000
    assert encoded.whole().outline == msgspec.json.encode(plain)
    assert encoded.sha256() == encode(plain).sha256()
    assert judge(encoded, source.sha256, 1)[1] == []


def test_packed_rows_are_judged_too():
    source, document = built(Rows)
    document.tables[2].rows[5] = ["short"]
    [problem] = judge(encode(document), source.sha256, 1)[1]
    assert "table 2 has 3 columns, and 1 cells in rows[5]" in problem.message


@pytest.mark.parametrize("stride", [1, 30])
def test_a_csv_is_the_same_wherever_its_strides_end(stride, monkeypatch):
    text = 'Title, in prose\n\na,b,c\n1,"two\n\nlines",3\n4,"open,6\n7,8,9\n\n\nA note, apart\n'
    whole = extract(Delimited(), text)
    monkeypatch.setattr(records, "_STRIDE", stride)
    assert extract(Delimited(), text) == whole


class WantsLists:
    info = ValidatorInfo(name="lists", version="1")

    def validate(self, document):
        assert type(document.tables[0].rows) is list


@pytest.mark.parametrize("plugins", [[], [WantsLists()]])
def test_a_long_csv_is_stored_whole(plugins, tmp_path, monkeypatch):
    monkeypatch.setattr(extractions, "LARGE", 1000)
    rows = [[str(n), f"a, {n}" if n % 4000 == 0 else "b", "2024-01-31"] for n in range(LONG)]
    text = io.StringIO()
    csv.writer(text).writerows([["n", "name", "day"], *rows])
    (path := tmp_path / "long.csv").write_bytes(text.getvalue().encode())
    with Workspace(tmp_path / "workspace", plugins=plugins) as workspace:
        workspace.ingest(path)
        [found] = workspace.asset(path).document.tables
        assert found.rows == rows
        assert [column.type for column in found.columns] == ["integer", "text", "date"]

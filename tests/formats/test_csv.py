"""How a CSV file is decoded and split into cells."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.delimited import Delimited
from tests.formats.support import extract

ROWS = [
    ["Name", "City", "Amount"],
    ["Zoë Müller", "Köln", "3,75"],
    ["Smith, Ann", "Besançon; France", "12,5"],
    ['René "Ren" Faß', "Düsseldorf | Nord", "0,5"],
]


def written(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def read(data, **options):
    return extract(Delimited(), data, options=options)


def grid(result):
    (table,) = result.document.tables
    return [table.header, *table.rows]


def warning(text):
    """The one warning's message, which `extract` does not keep."""
    source = Source(text.encode(), "text/csv")
    assert Delimited().extract(source).confidence == 0.8
    (found,) = source._findings.warnings
    return found.code, found.message


@pytest.mark.parametrize("delimiter", ",;\t|\x01\x1f")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_the_delimiter_is_found(delimiter, quoting):
    result = read(written(delimiter=delimiter, quoting=quoting))
    assert grid(result) == ROWS
    assert result.document.extractor.metadata["dialect"]["delimiter"] == delimiter
    assert (result.warnings, result.document.confidence) == ([], 1)


@pytest.mark.parametrize(
    "dialect",
    [
        {"lineterminator": "\n"},
        {"lineterminator": "\r"},
        {"lineterminator": "\r\r\n"},
        {"quotechar": "'"},
        {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL},
    ],
)
def test_line_ends_and_quoting_make_no_difference(dialect):
    assert grid(read(written(**dialect))) == ROWS


def test_empty_cells_at_the_end_of_each_row_make_no_difference():
    assert grid(read(written(lineterminator="\r\r\n").replace("\r\r\n", ",,\n"))) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(encoding):
    result = read(written(delimiter=";").encode(encoding))
    assert grid(result) == ROWS
    assert ("extraction.encoding_guessed" in result.warnings) == (encoding[-2:] in ("le", "52"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Flour;Sugar\n3,75;12,5\n1,5;2,5", [["Flour", "Sugar"], ["3,75", "12,5"], ["1,5", "2,5"]]),
        ("1,5;2,5\n3,5;4,5", [None, ["1,5", "2,5"], ["3,5", "4,5"]]),
        ("id;tags\n1;a,b,c\n2;d,e,f", [["id", "tags"], ["1", "a,b,c"], ["2", "d,e,f"]]),
        ('a, b\n1, "x, y"\n2, z', [["a", "b"], ["1", "x, y"], ["2", "z"]]),
        ("x y z\n1 2 3\n4 5 6", [["x", "y", "z"], ["1", "2", "3"], ["4", "5", "6"]]),
        ("Part\nCopper wire\nBrass hinge", [["Part"], ["Copper wire"], ["Brass hinge"]]),
        ('a,b\r\n1,"two\r\nlines"\r\n\x1a', [["a", "b"], ["1", "two\nlines"]]),
        ('id,size\n1,5" nail\n2,6" nail', [["id", "size"], ["1", '5" nail'], ["2", '6" nail']]),
    ],
)
def test_files_that_mislead_a_guess(text, expected):
    result = read(text)
    assert (grid(result), result.warnings) == (expected, [])


@pytest.mark.parametrize(
    "rows",
    [
        [["hh:mm:ss"], ["08:30:00"], ["17:05:10"]],
        [["Start (h:m:s)"], ["2025-01-31T08:30:00Z"], ["2025-01-31T17:05:10Z"]],
        [None, ["31/01/2025 08:30:00 +0100"], ["31/01/2025 17:05:10 +0100"]],
        [["id", "tags"], ["1", "red;tall;old;dry"], ["2", "green;low;new;wet"]],
        [["tags", "id"], ["red|tall|old", "1"], ["green", "2"], ["low|new|wet", "3"]],
        [["id", "log"], ["1", "\n".join(["a;b;c"] * 300)], ["2", "d\te"]],
        [["id", "log"], ["1", "\n".join(["a|b|c"] * 30_000)]],
    ],
    ids=["times", "moments", "zones", "lists", "ragged lists", "lines", "lines past the sample"],
)
def test_marks_inside_cells_are_no_delimiter(rows):
    result = read(written(list(filter(None, rows))))
    assert (grid(result), result.warnings) == (rows, [])


@pytest.mark.parametrize(("delimiter", "end"), [",;", ",|", ",\t", ";,", (",", ";;;")])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_mark_that_only_ends_each_line_is_no_delimiter(delimiter, end, quoting):
    text = written([["a", "b"], ["1", "x"], ["2", "y"]], delimiter=delimiter, quoting=quoting)
    result = read(text.replace("\r\n", f"{end}\n"))
    assert grid(result) == [["a", f"b{end}".strip()], ["1", f"x{end}"], ["2", f"y{end}"]]
    assert result.warnings == []


def test_two_close_readings_are_both_named():
    assert warning("ash,red;tall\noak,green;low\n") == (
        "extraction.dialect_guessed",
        "It was read with ',' between cells, but could also be read with ';' between cells.",
    )


def test_a_sep_line_decides_and_is_not_content():
    result = read("sep=;\na,b;c,d\n1,2;3,4\n")
    assert grid(result) == [["a,b", "c,d"], ["1,2", "3,4"]]
    assert result.document.blocks[0].locator.lines == (2, 3)


def test_a_tsv_file_is_split_at_its_tabs():
    result = extract(Delimited(), "a,b,c\td\n1,2,3\t4\n", "text/tab-separated-values")
    assert grid(result) == [["a,b,c", "d"], ["1,2,3", "4"]]


def test_an_open_quote_costs_only_its_cell():
    text = 'id,name\n1,"Ann\n2,Bo\n3,Cy\n'
    assert grid(read(text))[1:] == [["1", '"Ann'], ["2", "Bo"], ["3", "Cy"]]
    assert warning(text) == (
        "extraction.stray_quote",
        "A quote is not closed or not doubled on line 2.",
    )


def test_an_unquoted_delimiter_in_a_value_is_pointed_out():
    text = "Name,Amount\nBo,17\nAnn,1,234.50\nCy,3\n"
    assert grid(read(text))[2] == ["Ann", "1", "234.50"]
    assert warning(text) == (
        "extraction.extra_cells",
        "There are more cells than the header has names on line 3.",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Price\n3,75\n12,5\n", "could also be read with ','"),
        ("Name\nSmith, Ann\nLee, Bo\n", "could also be read with ','"),
        ("Tags\nred; tall\ngreen; low\n", "could also be read with ';'"),
        ('"a,b"\n"1,2"\n"3,4"\n', "each line holds ','"),
    ],
)
def test_a_doubtful_single_column_says_so(text, cause):
    assert [len(row) for row in grid(read(text))] == [1, 1, 1]
    code, message = warning(text)
    assert code == "extraction.dialect_guessed"
    assert cause in message


def test_options_overrule_the_guesses():
    assert grid(read("a;b,c\n1;2,3", delimiter=",")) == [["a;b", "c"], ["1;2", "3"]]
    assert grid(read("a,b\n1,2", delimiter="none")) == [["a,b"], ["1,2"]]
    assert grid(read("a,b\n1,2", header=False)) == [None, ["a", "b"], ["1", "2"]]
    assert grid(read("1,2\n3,4", header=True)) == [["1", "2"], ["3", "4"]]


@pytest.mark.parametrize("options", [{"delimiter": "semicolon"}, {"header": "yes"}])
def test_a_wrong_option_is_named(options):
    with pytest.raises(ExtractionError, match=next(iter(options))):
        read("a,b\n1,2", **options)


def test_long_files_and_long_cells_are_read_whole():
    rows = [["id", "text"], *([str(n), f"a, {n % 7}"] for n in range(25_000)), ["0", "x," * 99_999]]
    assert grid(read(written(rows))) == rows


@given(st.lists(st.text(alphabet='ab1 ,;|"\t\n', max_size=8).map("x{}x".format), min_size=1))
def test_any_text_survives_standard_quoting(cells):
    rows = [["id", "text", "count"], *([str(n), cell, "7"] for n, cell in enumerate(cells))]
    assert grid(read(written(rows), delimiter=",")) == rows


def test_wiped_bytes_do_not_join_two_rows():
    result = read("id,count\n1,40\n2,5" + "\0" * 512 + "9,60\n")
    assert (grid(result)[2:], result.warnings) == (
        [["2", "5"], ["9", "60"]],
        ["extraction.corrupt"],
    )


@pytest.mark.parametrize(
    ("delimiter", "rows"),
    [
        (":", [["name", "age"], ["Ann", "31"], ["Bo", "4"]]),
        (":", [["name", "city", "land"], ["Ann Lee", "York", "UK"], ["Bo", "Lund", "SE"]]),
        (":", [["name", "price", "city"], ["Lee, Ann", "3,75", "York"], ["Bo", "1,5", "Lund"]]),
        (":", [["name", "start"], ["Ann", "08:30"], ["Bo", "17:05"]]),
        (":", [["a", "b", "c"], ["1,5", "33,33", "15,5"], ["2,5", "25,44", "30,1"]]),
        (" ", [["id", "town", "state", "sum"], ["1", "Bad Ems", "", "2"], ["2", "Erie", "PA", ""]]),
        ("~", [["name", "city", "land"], ["Ann", "York", "UK"], ["Bo", "Lund", "SE"]]),
        (" ", [["year", "yield"], ["2023", "14.5"], ["2024", "9.25"]]),
        (" ", [["name", "city"], ["Ann Lee", "York"], ["Bo", "Lund"]]),
        (" ", [["name", "price", "kg"], ["Ann", "3,75", "2"], ["Bo", "1,5", "7"]]),
    ],
)
def test_a_rare_delimiter_is_found_where_the_evidence_is_clear(delimiter, rows):
    result = read(written(rows, delimiter=delimiter))
    assert (grid(result), result.warnings) == (rows, [])


@pytest.mark.parametrize(
    "line",
    [
        "2024-03-01 10:00:0{0} INFO started",
        "Mar 1 10:00:0{0} web sshd 2{0}",
        '10.0.0.{0} - - [01/Mar/2024:10:00:0{0} +0000] "GET / HTTP/1.1" 200 512',
        "job {0} took 1{0}",
        '2024-03-01T10:00:0{0}Z INFO user "ann" left',
    ],
)
def test_a_log_is_not_split_at_its_spaces_without_a_warning(line):
    text = "".join(f"{line.format(number)}\n" for number in range(4))
    assert "could also be read as one column" in warning(text)[1]


@pytest.mark.parametrize("text", ["1 2.5 3\n4 5.5 6\n7 8.5 9\n", '1 "Ann Lee" 3\n2 "Bo" 4\n' * 2])
def test_numbers_and_quoted_cells_between_spaces_need_no_header(text):
    result = read(text)
    assert (len(grid(result)[-1]), result.warnings) == (3, [])


def test_a_log_is_not_split_at_its_milliseconds():
    lines = [f"2024-03-01 10:00:0{number},12{number} INFO job started" for number in range(3)]
    text = "\n".join(lines)
    assert read(text).document.text == text
    assert "could also be read with ','" in warning(text)[1]


TRACEBACKS = [
    'Traceback (most recent call last):\n  File "/a/b.py", line 3, in run\n    go(a, b)\nOSError\n',
    "java.io.IOException: no\n\tat a.B.run(B.java:3)\n\tat a.C.go(Native Method)\n\t... 3 more\n",
    "Error: no\n    at go (/a/b.js:3:1)\n    at /a/b.js:9:1\n",
]


@pytest.mark.parametrize("traceback", TRACEBACKS, ids=["python", "java", "node"])
@pytest.mark.parametrize(
    "line",
    ["2024-03-01 10:00:01,123 ERROR failed\n", "2024-03-01 10:00:01 ERROR no\n", "ERROR:a:b, c\n"],
)
def test_a_log_with_tracebacks_stays_whole(line, traceback):
    for text in line * 6 + traceback + line, (line + traceback) * 3, traceback + line * 4:
        assert read(text).document.extractor.metadata["dialect"]["delimiter"] is None


def test_so_does_one_whose_messages_have_several_lines():
    text = "2024-03-01 10:00:01,123:INFO:started\n" * 4 + "with a, b\n"
    assert "read as one column, but could also be read with ','" in warning(text)[1]


@pytest.mark.parametrize("traceback", TRACEBACKS, ids=["python", "java", "node"])
def test_a_table_may_hold_tracebacks(traceback):
    rows = [["id", "error"], ["1", traceback.strip()], ["2", 'a "b"']]
    escaped = written(rows, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)
    unquoted = "time,level,message\n" + "10:00:01,ERROR,failed\n" * 9 + traceback
    for text in written(rows), escaped, unquoted:
        assert read(text).document.extractor.metadata["dialect"]["delimiter"] == ","


def test_a_title_with_as_many_spaces_as_each_row_hides_no_commas():
    result = read("Sensor log file\n" + "2024-01-02 10:11 AM,5,7\n" * 3)
    assert grid(result)[-1] == ["2024-01-02 10:11 AM", "5", "7"]


def test_account_numbers_with_no_header_stay_whole():
    accounts = ["DE02 1203 0000 0000 2020 51", "DE02 5001 0517 0137 0750 30"] * 2
    assert grid(read("\n".join(accounts))) == [[account] for account in accounts]


def test_a_title_and_a_short_row_hide_no_colons():
    result = read("Stock list\nitem:shelf:count\n" + "Rope:top:3\n" * 8 + "Nail:low\n")
    assert (grid(result)[0], result.warnings) == (["item", "shelf", "count"], [])


@pytest.mark.parametrize(
    ("text", "width", "cause"),
    [
        ("1 234 567\n12 000 450\n7 100 200\n", 1, "also be read with ' '"),
        ("Net weight\n5 kg\n12 lb\n", 1, "also be read with ' '"),
        ("name city land\nAnn York UK\nBo Lund SE\n", 1, "also be read with ' '"),
        ("name city age\nAnn York 31\nBo Lund 4\n", 3, "also be read as one column"),
        ('He said "yes" today\nShe said "no" again\nWe cried "stop" twice\n', 1, "with ' '"),
        ("en:Hello\nde:Hallo\nfr:Salut\n", 1, "also be read with ':'"),
        ("urn:isbn:a1\nurn:isbn:b2\nurn:issn:c3\n", 1, "also be read with ':'"),
    ],
)
def test_an_unsure_rare_delimiter_is_named(text, width, cause):
    assert len(grid(read(text))[-1]) == width
    assert cause in warning(text)[1]


@pytest.mark.parametrize(
    "text",
    [
        "Full name\nAnn Lee\nBo Berg\n",
        "Date of birth\n12 Jan 1990\n3 May 1985\n",
        "Remark\nIt rained all day\nDry\nA little wind\n",
        "Path\nC:\\a\nD:\\b\nC:\\c\n",
        "Link\nhttp://a:80/x\nhttp://b:81/y\nhttp://c:82/z\n",
        "Address\n12 Main St\n14 Elm Rd\n9 Oak Way\n3 Ash Rd\n",
        "10:11:12 pump: on\n10:11:13 press: far too slow\n10:11:14 pump: off now\n",
        "2024-01-02 10:11:12 INFO: it is on\n2024-01-02 10:11:13 WARN: slow\n" * 2,
        "Date and time\n02/01/2024 10:11 pm\n03/01/2024 10:12 am\n",
        "2001:0db8:85a3:0000:0000:8a2e:0370:7334\n2001:0db8:85a3:0000:0000:8a2e:0370:7335\n",
    ],
)
def test_ordinary_text_stays_one_column_without_a_warning(text):
    result = read(text)
    assert (len(grid(result)[-1]), result.warnings) == (1, [])


@pytest.mark.parametrize("end", ["2", "21,An", "21,Ann,"])
def test_a_file_that_ends_in_the_middle_of_a_row_says_so(end):
    text = "id,name,city\n" + "".join(f"{n},Bo,Lund\n" for n in range(20)) + end
    assert warning(text) == (
        "extraction.missing_cells",
        "It ends in the middle of a row, on line 22.",
    )
    assert read(text + "\n").warnings == []


@pytest.mark.parametrize("text", ["a,b,c\n1,2,3", "a,b,c\n1,2\n3,4", "a,b\n1,2\n3,4\n(2 rows)"])
def test_a_last_line_needs_no_line_break(text):
    assert read(text).warnings == []

import pytest

from tests.formats.fixtures.sheets.build import grids, read, refusal, zipped

NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text")
)


def ods(*rows, members=None):
    content = (
        f"<office:document-content {NAMESPACES}><office:body><office:spreadsheet>"
        f'<table:table table:name="Sheet">{"".join(rows)}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    return zipped({"content.xml": content, **(members or {})})


def row(*cells, times=1):
    return (
        f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'
    )


def cell(shown="", attributes="", times=1):
    paragraph = f"<text:p>{shown}</text:p>" if shown else ""
    attributes += f' table:number-columns-repeated="{times}"'
    return f"<table:table-cell {attributes}>{paragraph}</table:table-cell>"


@pytest.mark.parametrize(
    ("kind", "stored", "shown", "expected"),
    [
        ("float", 'value="1234.567"', "1.234,57", "1234.567"),
        ("float", 'value="731"', "00731", "00731"),
        ("currency", 'value="-12.5"', "(12,50 €)", "-12.50 €"),
        ("percentage", 'value="0.625"', "63%", "62.5%"),
        ("date", 'date-value="2025-01-31"', "31 Jan", "2025-01-31"),
        ("time", 'time-value="PT36H15M00S"', "12:15", "36:15:00"),
        ("boolean", 'boolean-value="true"', "WAHR", "TRUE"),
        ("string", 'string-value=""', 'a<text:s text:c="2"/><text:span>b</text:span>', "a  b"),
    ],
)
def test_a_stored_value_takes_the_meaning_of_what_is_shown(kind, stored, shown, expected):
    result = read(
        ods(row(cell("7"), cell(shown, f'office:value-type="{kind}" office:{stored}'))), "ods"
    )
    assert grids(result) == [(None, [["7", expected]])]
    assert result.texts("table") == [f"7\t{expected if kind == 'string' else shown}"]


def test_filled_cells_are_repeated_and_empty_ones_only_counted():
    data = ods(
        row(cell("7", times=2), times=2), row(cell(times=16_384), times=10**6), row(cell("z"))
    )
    result = read(data, "ods")
    assert grids(result) == [(None, [["7", "7"], ["7", "7"]])]
    assert result.document.blocks[-1].locator.cells == "A1000003"


def test_endless_repeats_are_refused():
    assert refusal(ods(row(cell("7", times=1000), times=10**6)), "ods").code == "source.too_large"


def test_a_formula_without_a_result_stands_as_text():
    result = read(ods(row(cell(attributes='table:formula="of:=1+2"'))), "ods")
    assert result.texts("paragraph") == ["=1+2"]
    assert result.warnings == ["extraction.formula_uncalculated"]


def test_macros_are_listed():
    document = read(ods(row(cell("7")), members={"Basic/Module1.xml": ""}), "ods").document
    assert [found.kind for found in document.unsupported] == ["macro"]


def test_a_password_is_named_as_the_cause():
    data = ods(members={"META-INF/manifest.xml": "<manifest:encryption-data/>"})
    assert refusal(data, "ods").code == "extraction.encrypted"


def test_a_member_that_fails_its_checksum_is_read_with_a_warning():
    data = ods(row(cell("Rope"))).replace(b"Rope", b"Ripe")
    assert read(data, "ods").warnings == ["extraction.corrupt"]

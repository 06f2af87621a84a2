import pytest

from kontextual.extraction.totals import total_rows
from kontextual_plugins.extractors.delimited import Delimited
from tests.formats.support import extract


def rows(text):
    return [line.split("|") for line in text.split(" / ")]


@pytest.mark.parametrize(
    ("table", "totals"),
    [
        ("1|4 / 2|90 / Total|94", [2]),
        ("Rope|4 / Nail|90 / TOTAL:|47", [2]),
        ("Seil|1.200,50 € / Nagel|-0,25 € / Summe März|1.200,25 €", [2]),
        ("|Rope|$1,200.50 / |Nail|(0.25) / |Total due|$1,200.25 / |Paid|3", [2]),
        ("a|33.3 / b|33.3 / c|33.3 / Total share|100.0", [3]),
        ("a|1 / b|2 / North Total|3 / c|4 / d|5 / South Total|9 / Grand Total|12", [2, 5, 6]),
        ("Rope|10 / Subtotal|10 / Tax|2 / Total|12", [1, 3]),
        ("縄|4 / 釘|90 / 合計|94", [2]),
        ("Shell|4 / Total|90 / BP|7", []),
        ("Alien|1979 / Heat|1995 / Total Recall|1990", []),
        ("Rope|long / Total|none", []),
        ("Total|94 / Rope|4", []),
    ],
)
def test_a_total_is_told_from_data(table, totals):
    assert total_rows(rows(table)) == totals


def test_a_long_table_has_its_total_at_the_end():
    assert total_rows([["a", "1"]] * 9000 + [["Total of all", "9,000"]]) == [9000]


def test_a_total_is_marked_and_does_not_change_the_type_of_a_column():
    text = "Day,Bins\n2025-01-30,4\n2025-01-31,90\nTotal,94\n"
    (table,) = extract(Delimited(), text).document.tables
    assert (table.total_rows, table.rows[2]) == ((2,), ["Total", "94"])
    assert [column.type for column in table.columns] == ["date", "integer"]

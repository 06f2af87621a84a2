import pytest

from kontextual import DocumentBuilder, Locator, Source
from kontextual_plugins.extractors.text import Text


@pytest.mark.parametrize(
    ("first", "second", "parents"),
    [
        (Locator(slide=1), Locator(slide=2), [None, 0, None, None]),
        (Locator(sheet="Stock"), Locator(sheet="Sales"), [None, 0, None, None]),
        (Locator(sheet="Stock", cells="A1"), Locator(sheet="Stock", cells="A9"), [None, 0, 1, 0]),
        (Locator(page=1), Locator(page=2), [None, 0, 1, 0]),
    ],
)
def test_a_new_slide_or_sheet_closes_what_was_open(first, second, parents):
    document = DocumentBuilder(Source(b"", "text/plain"), Text.info)
    document.heading("Apples", locator=first)
    document.list_item("Cox", locator=first)
    document.list_item("Gala", level=2, locator=second)
    document.paragraph("Pears", locator=second)
    assert [block.parent for block in document.build().blocks] == parents

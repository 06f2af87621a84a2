import json
from types import SimpleNamespace

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.notebook import Jupyter, OneNote
from tests.formats.support import extract
from tests.formats.test_archive_extra import needs_the_extra  # noqa: F401

TEXT = ["# Yield\n", "\n", "- *Cox*: $a_1 * b_1 * c$\n"]
TABLE = "<style>td {}</style><table><tr><th>Tree<th>Kilos<tr><td>Cox<td>12</table>"
PRINTED = {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[32mdone\x1b[0m\r\n"]}
ERROR = {"ename": "KeyError", "evalue": "'Gala'", "traceback": ["\x1b[31m---"]}
VERSION_4 = {
    "metadata": {"kernelspec": {"language": "Python"}},
    "cells": [
        {"cell_type": "markdown", "source": TEXT},
        {
            "cell_type": "code",
            "source": "show(yields)",
            "outputs": [
                PRINTED,
                {"data": {"text/html": [TABLE], "text/plain": "Tree Kilos"}},
                {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
                {"data": {"application/json": [float("nan")], "text/plain": "[nan]"}},
                ERROR,
            ],
        },
    ],
}
VERSION_3 = {
    "worksheets": [
        {
            "cells": [
                {"cell_type": "heading", "level": 1, "source": "Yield"},
                {"cell_type": "markdown", "source": TEXT[2:]},
                {
                    "cell_type": "code",
                    "input": ["show(yields)"],
                    "language": "python",
                    "outputs": [
                        PRINTED,
                        {"html": TABLE, "text": "Tree Kilos"},
                        {"png": "AAAA", "text": "<Figure>"},
                        {"text": "[nan]"},
                        ERROR,
                    ],
                },
            ]
        }
    ]
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("notebook", [VERSION_4, VERSION_3], ids=["4", "3"])
def test_text_code_and_what_the_code_gave(notebook, encoding):
    result = extract(Jupyter(), json.dumps(notebook).encode(encoding))
    document = result.document
    assert (document.title, result.texts("list_item")) == ("Yield", ["Cox: a_1 * b_1 * c"])
    assert result.texts("code") == ["show(yields)", "100%\ndone", "[nan]", "KeyError: 'Gala'"]
    assert [block.language for block in document.blocks if block.language] == ["python"]
    assert (document.tables[0].header, document.tables[0].rows) == (
        ["Tree", "Kilos"],
        [["Cox", "12"]],
    )
    assert [entry.kind for entry in document.unsupported] == ["image"]


def test_a_damaged_cell_costs_only_itself():
    cells = [{"source": 7}, {"cell_type": "raw", "source": "Cox \ud83c"}]
    result = extract(Jupyter(), json.dumps({"cells": cells}))
    assert (result.document.text, result.warnings) == ("Cox ?", ["extraction.corrupt"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [('{"cells": [', "cut short"), ("{}", "no cells"), ("[]", "damaged"), ("[" * 10**6, "nested")],
    ids=["cut", "other", "list", "deep"],
)
def test_what_is_no_notebook_is_named(data, cause):
    with pytest.raises(ExtractionError, match=cause):
        extract(Jupyter(), data)


def test_a_damaged_section_of_onenote_is_named():
    with pytest.raises(ExtractionError, match="damaged"):
        extract(OneNote(), bytes.fromhex("e4525c7b8cd8a74daeb15378d02996d3") + bytes(99))


def test_the_pages_of_a_section_keep_their_structure(monkeypatch):
    """Only OneNote writes its format, so the library's answer is given here."""
    import onenote

    section = SimpleNamespace(page_count=1, markdown=lambda **_: "# Monday\n\n1. Prune\n")
    monkeypatch.setattr(onenote, "read_section", lambda _: section)
    result = extract(OneNote(), b"a section")
    assert (result.texts("heading"), result.texts("list_item")) == (["Monday"], ["1. Prune"])

"""A Jupyter notebook: its text, its code, and what the code gave when it was last run."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.notebook.markdown import first_heading, read_markdown
from kontextual_plugins.reading.content import Item, Paragraph, Picture, Unread, blocks, damage
from kontextual_plugins.reading.html.page import read_html
from kontextual_plugins.reading.picture_bytes import from_base64
from kontextual_plugins.reading.plain import clean
from kontextual_plugins.reading.writer import write

Lines = str | list[str]
# Version 3 has an output's forms beside its type, under short names.
_SHORT_NAMES = {"html": "text/html", "latex": "text/latex", "png": "image/png", "svg": "image/svg"}


class Cell(Struct):
    """`input`, `level` and `language` are of version 3."""

    cell_type: str
    source: Lines = ""
    outputs: list[dict[str, Any]] = []
    input: Lines = ""
    level: int = 1
    language: str | None = None


class Notebook(Struct):
    cells: list[Any] | None = None
    worksheets: list["Notebook"] = []
    metadata: dict[str, Any] = {}


def read_notebook(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    try:
        # `json` takes the NaN that plotting libraries write, and msgspec does not.
        notebook = msgspec.convert(json.loads(source.read()), Notebook)
    except RecursionError as error:
        message = "Its JSON is nested too deeply."
        raise ExtractionError("source.too_large", message, "Simplify the file.") from error
    except ValueError as error:
        message = f"The notebook is cut short or damaged: {error}."
        raise ExtractionError("extraction.corrupt", message) from error
    if notebook.cells is None and not notebook.worksheets:
        raise ExtractionError(
            "extraction.corrupt", "It is JSON, but has no cells as a notebook does."
        )
    language = _language(notebook.metadata)
    items: list[Item] = []
    cells = [cell for sheet in (notebook, *notebook.worksheets) for cell in sheet.cells or ()]
    for number, cell in enumerate(cells, 1):
        try:
            items += _cell(msgspec.convert(cell, Cell), language)
        except msgspec.ValidationError:
            items.append(damage(f"Cell {number} is damaged."))
    write(document, items)
    document.title = first_heading(items)
    if language:
        document.fields["programming_language"] = language
    return document.build()


def _language(metadata: dict[str, Any]) -> str | None:
    match metadata:
        case {"language_info": {"name": str(name)}} | {"kernelspec": {"language": str(name)}}:
            return name.lower()
    return None


def _cell(cell: Cell, language: str | None) -> Iterator[Item]:
    text = _text(cell.source or cell.input)
    if cell.cell_type == "markdown":
        yield from read_markdown(text)
    elif cell.cell_type == "heading":
        yield Paragraph("heading", text, level=max(1, cell.level))
    elif cell.cell_type == "code":
        yield Paragraph("code", text, language=cell.language or language)
    else:
        yield Paragraph("paragraph", text)
    for output in cell.outputs:
        yield from _output(output)


def _output(output: dict[str, Any]) -> list[Item]:
    """An output may come in several forms, of which one is enough."""
    if "ename" in output:
        return [Paragraph("code", _text(f"{output['ename']}: {output.get('evalue', '')}"))]
    forms = {long: output[short] for short, long in _SHORT_NAMES.items() if short in output}
    forms |= msgspec.convert(output.get("data", {}), dict[str, Any])
    if any(kind.startswith("image/") for kind in forms):
        # Its plain form is only the like of "<Figure size 640x480>".
        encoded = _joined(forms.get("image/png") or forms.get("image/jpeg", ""))
        return [Picture(load=lambda: from_base64(encoded)) if encoded else Picture()]
    if "text/markdown" in forms:
        return read_markdown(_text(forms["text/markdown"]))
    if "text/html" in forms and blocks(items := read_html(_text(forms["text/html"]))):
        return items
    if "text/latex" in forms:
        return [Paragraph("equation", _text(forms["text/latex"]))]
    if any(kind.startswith("application/vnd.") for kind in forms):
        return [Unread("object", "A widget or interactive plot was not read.")]
    printed = _joined(forms.get("text/plain") or output.get("text", ""))
    # A progress bar returns to the start of its line, and only its last state shows.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in printed.split("\n"))
    return [Paragraph("code", _text("\n".join(lines)))]


def _joined(lines: object) -> str:
    return "".join(msgspec.convert([lines] if isinstance(lines, str) else lines, list[str]))


def _text(lines: object) -> str:
    """JSON can spell half a character, which is no text."""
    return clean(_joined(lines).encode(errors="replace").decode())

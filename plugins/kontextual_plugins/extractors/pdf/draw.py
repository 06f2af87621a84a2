"""Draw what a stage of layout makes of a PDF's page over a picture of that page.

python -m kontextual_plugins.extractors.pdf.draw report.pdf --page 3 --stage regions
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import click
from PIL import ImageDraw

from kontextual import DocumentBuilder, KontextualError, Source
from kontextual_plugins.extractors.pdf import Pdf
from kontextual_plugins.extractors.pdf.facts import Facts
from kontextual_plugins.extractors.pdf.file import File
from kontextual_plugins.extractors.pdf.pages import Pages
from kontextual_plugins.reading.layout.geometry import Box, around
from kontextual_plugins.reading.layout.lines import pieces_of
from kontextual_plugins.reading.layout.page import Page
from kontextual_plugins.reading.layout.parts import Grid, Sheet
from kontextual_plugins.reading.layout.regions import regions_of
from kontextual_plugins.reading.layout.writing import finish

DPI = 110
LONGEST_SIDE = 4_000  # Pixels.
COLOURS = {
    **dict.fromkeys(("heading", "rule", "bold"), "red"),
    **dict.fromkeys(("table", "grid", "fill"), "green"),
    **dict.fromkeys(("figure", "curve", "picture", "caption", "image"), "darkorange"),
    **dict.fromkeys(("header", "footer", "note", "sideways"), "purple"),
}


class Mark(NamedTuple):
    box: Box
    kind: str
    label: str = ""


def _words(page: Page, sheets: list[Sheet]) -> Iterator[Mark]:
    drawing = page.drawing
    yield from (
        Mark(word, "bold" if word.bold else "word") for word in page.words if not word.angle
    )
    yield from (Mark(fill, "fill") for fill in drawing.fills)
    yield from (Mark(rule, "rule") for rule in (*drawing.rules.across, *drawing.rules.down))
    yield from (Mark(curve, "curve") for curve in drawing.curves)
    yield from (Mark(picture, "picture", "picture") for picture in drawing.pictures)


def _lines(page: Page, sheets: list[Sheet]) -> Iterator[Mark]:
    return (Mark(p, "bold" if p.bold else "piece", f"{p.size:.3g}") for p in pieces_of(page))


def _regions(page: Page, sheets: list[Sheet]) -> Iterator[Mark]:
    regions = regions_of(page, pieces_of(page))
    yield from (Mark(around(line), "header", "header") for line in regions.header)
    yield from (Mark(around(line), "footer", "footer") for line in regions.footer)
    yield from (Mark(piece, "sideways", "sideways") for piece in regions.sideways)
    for number, column in enumerate(regions.columns, 1):
        yield Mark(around(column).grown(3), "column", f"column {number}")
        for box in column:
            if (kind := type(box).__name__.lower()) != "piece":
                yield Mark(box, kind, kind)


def _blocks(page: Page, sheets: list[Sheet]) -> Iterator[Mark]:
    for number, part in enumerate(sheets[page.number - 1].parts, 1):
        if isinstance(part, Grid):
            yield Mark(part, "table", f"{number} table of {len(part.rows)} rows, {part.head} head")
            yield from (Mark(Box(x, part.top, x, part.bottom), "table") for x in part.edges)
        else:
            level = f" {part.level}" if part.kind in ("heading", "list_item") else ""
            yield Mark(part, part.kind, f"{number} {part.kind}{level}")
    for part in (part for sheet in sheets for part in sheet.parts):
        for sheet, box in part.continued:
            if sheet.number == page.number:
                yield Mark(box, "continued", "continued")


STAGES: dict[str, Callable[[Page, list[Sheet]], Iterator[Mark]]] = {
    "words": _words,
    "lines": _lines,
    "regions": _regions,
    "blocks": _blocks,
    "roles": _blocks,
}


@click.command()
@click.argument("pdf", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--page", "number", type=click.IntRange(1), default=1, show_default=True)
@click.option("--stage", type=click.Choice(list(STAGES)), default="roles", show_default=True)
@click.option("--ocr", metavar="LANGUAGE", help="Read scans and pictures, as in --ocr eng.")
@click.option("--output", type=click.Path(dir_okay=False), help="[default: NAME-PAGE-STAGE.png]")
def main(pdf: Path, number: int, stage: str, ocr: str | None, output: str | None) -> None:
    """Draw the result of one stage of layout over a page. `roles` is the final result."""
    data = pdf.read_bytes()
    source = Source(data, "application/pdf", ocr=ocr)
    document = DocumentBuilder(source, Pdf.info)
    try:
        with closing(File(data, source)) as file:
            if number > len(file.document) or not (content := file.content(number)):
                raise click.ClickException(f"{pdf} has no page {number} that can be read.")
            pages = Pages(file, facts := Facts(data, file.password, document), source, Pdf.info)
            pages.complete(content, document)
            page, sheets = content.page, []
            if stage in ("blocks", "roles"):
                sheets = [leaf.sheet for leaf in pages.read()]
                facts.record(file.document, [])
            dpi = min(DPI, 72 * LONGEST_SIDE / max(page.box.width, page.box.height))
            picture = file.picture(page, page.box, dpi).convert("RGB")
    except KontextualError as error:
        raise click.ClickException(f"{pdf}: {error}") from error
    if stage == "roles":
        finish(sheets, document.fields.get("outline", []))
    pen = ImageDraw.Draw(picture)
    for box, kind, label in STAGES[stage](page, sheets):
        left, top, right, bottom = (side * dpi / 72 for side in box.sides)
        colour = COLOURS.get(kind, "blue")
        pen.rectangle((left, top, max(left, right), max(top, bottom)), outline=colour)
        pen.text((right + 2, top), label, fill=colour)
    output = output or f"{pdf.stem}-{number}-{stage}.png"
    picture.save(output, "PNG")
    click.echo(output)


if __name__ == "__main__":
    main()

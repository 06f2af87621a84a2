"""Recognise the text in an image with the system's Tesseract."""

import os
import re
import shutil
import subprocess
from functools import cache
from itertools import groupby

from msgspec import Struct

from kontextual import AdapterUnavailableError, DocumentBuilder, ExtractionError, Locator

NEEDS_OCR = "extraction.needs_ocr"
DOUBTFUL = 0.5

_SIGNATURE = re.compile(
    rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM|RIFF....WEBP"
    rb"|\0\0\0\x0cjP  \r\n\x87\n",
    re.DOTALL,
)
_UNSPACED_GAP = re.compile("(?<=[\u3000-\u9fff]) (?=[\u3000-\u9fff])")


class Word(Struct, frozen=True, gc=False):
    """`place` is the page, block and paragraph. `box` is in pixels, `confidence` from 0 to 1."""

    text: str
    place: tuple[int, int, int]
    line: int
    box: tuple[int, int, int, int]
    confidence: float


class Paragraph(Struct, frozen=True):
    text: str
    page: int
    box: tuple[int, int, int, int]


def check_image(data: bytes) -> None:
    """Tesseract takes any other input for a list of files and URLs to read, so it gets none."""
    if not _SIGNATURE.match(data):
        raise ExtractionError("extraction.corrupt", "The file does not begin as an image does.")


def recognise(image: bytes, language: str, timeout: float, dpi: int | None = None) -> list[Word]:
    """The words of every page of an image, in reading order, whichever way up it lies."""
    check_image(image)
    command = [_program(language), "stdin", "stdout", "-l", language, "--psm", "1"]
    command += ["--dpi", str(dpi)] if dpi else []
    try:
        run = subprocess.run(
            [*command, "-c", "tessedit_create_tsv=1"],
            input=image,
            capture_output=True,
            timeout=timeout,
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},  # There is a worker on each core already.
        )
    except subprocess.TimeoutExpired as error:
        message = f"OCR took longer than {timeout:g} seconds."
        raise ExtractionError("extraction.timeout", message) from error
    if run.returncode < 0:
        message = f"Tesseract was ended by signal {-run.returncode}."
        raise ExtractionError("extraction.crashed", message)
    rows = [line.split("\t") for line in run.stdout.decode(errors="replace").split("\n")[1:-1]]
    if run.returncode or not rows:
        cause = run.stderr.decode(errors="replace").strip().partition("\n")[0]
        message = f"Tesseract could not read the image: {cause or 'it has no pages'}"
        raise ExtractionError("extraction.corrupt", message)
    return [_word(row) for row in rows if row[-1].strip()]


def _word(row: list[str]) -> Word:
    page, block, paragraph, line, _, left, top, width, height = map(int, row[1:10])
    box = left, top, left + width, top + height
    return Word(row[11].strip(), (page, block, paragraph), line, box, max(0, float(row[10])) / 100)


def _program(language: str) -> str:
    program = shutil.which("tesseract")
    if program is None:
        raise AdapterUnavailableError(
            "adapter.unavailable",
            "OCR needs Tesseract, and no `tesseract` is on the PATH.",
            "Install it with `apt install tesseract-ocr` or `brew install tesseract`.",
        )
    installed = _languages(program)
    if missing := [name for name in language.split("+") if name not in installed]:
        package = f"tesseract-ocr-{missing[0].lower().replace('_', '-')}"
        raise AdapterUnavailableError(
            "adapter.unavailable",
            f"Tesseract lacks the language {missing[0]!r}; it has {', '.join(installed)}.",
            f"Install it with `apt install {package}` or `brew install tesseract-lang`. "
            "Languages go by Tesseract's names, such as `eng` or `deu+eng`.",
        )
    return program


@cache
def _languages(program: str) -> list[str]:
    listing = subprocess.run([program, "--list-langs"], capture_output=True, text=True)
    return listing.stdout.splitlines()[1:]


def paragraphs(words: list[Word]) -> list[Paragraph]:
    found = []
    for place, group in groupby(words, lambda word: word.place):
        run = list(group)
        lines = [" ".join(w.text for w in line) for _, line in groupby(run, lambda w: w.line)]
        lefts, tops, rights, bottoms = zip(*(word.box for word in run), strict=True)
        box = min(lefts), min(tops), max(rights), max(bottoms)
        found.append(Paragraph(_UNSPACED_GAP.sub("", "\n".join(lines)), place[0], box))
    return found


def rate(document: DocumentBuilder, words: list[Word], locator: Locator | None = None) -> float:
    """Tesseract's mean confidence by letter. A poor result, or none, is noted as unsupported."""
    if not words:
        document.unsupported("image", "OCR found no text in the image.", locator)
        return 0
    letters = sum(len(word.text) for word in words)
    confidence = round(sum(len(word.text) * word.confidence for word in words) / letters, 2)
    if confidence < DOUBTFUL:
        message = "OCR is unsure of this text: the image is poor, or in another language."
        document.unsupported("image", message, locator)
    return confidence

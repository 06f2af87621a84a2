"""Recognise the text in an image with the system's Tesseract."""

import io
import math
import os
import subprocess
from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from kontextual import AdapterUnavailableError, ExtractionError
from kontextual_plugins.reading import programs

if TYPE_CHECKING:
    from PIL.Image import Image

DOUBTFUL = 0.5  # A lower confidence means a poor image, another language, or no text at all.
SMALL = 2_000  # Pixels. A picture that is no longer has letters too small for Tesseract.
LONGEST = 30_000  # Pixels. Tesseract refuses a picture with a side that is much longer.
# Tesseract's ways to part a page.
ANY_WAY_UP, UPRIGHT, ONE_BLOCK = 1, 3, 6

Corners = tuple[int, int, int, int]


class Word(Struct, frozen=True, gc=False):
    """`box` is in pixels, and `confidence` from 0 to 1."""

    text: str
    box: Corners
    confidence: float


class Line(Struct, frozen=True):
    """`baseline` is its height at the line's left end, and `slope` its fall for each pixel.

    `height` is from the top of a d to the foot of a p. `angle` is in degrees, anticlockwise.
    """

    words: list[Word]
    left: int
    baseline: float
    slope: float
    height: float
    angle: int

    def baseline_at(self, x: float) -> float:
        return self.baseline + self.slope * (x - self.left)

    def moved(self, right: int, down: int) -> "Line":
        words = [
            Word(
                w.text,
                (w.box[0] + right, w.box[1] + down, w.box[2] + right, w.box[3] + down),
                w.confidence,
            )
            for w in self.words
        ]
        return structs.replace(
            self, words=words, left=self.left + right, baseline=self.baseline + down
        )


def fitted(picture: "Image") -> "Image":
    """A screenshot or a scan at a size that Tesseract reads well."""
    from PIL.Image import Resampling

    longest = max(picture.size)
    if SMALL < longest <= LONGEST:
        return picture
    factor = min(2, LONGEST / longest)
    width, height = (math.ceil(factor * side) for side in picture.size)
    return picture.resize((width, height), Resampling.BICUBIC)


def recognise(language: str, timeout: float, picture: "Image", mode: int) -> list[Line]:
    """The lines of text in a picture."""
    from lxml import etree

    # Tesseract takes input that is no image for a list of files and URLs, so it gets only ours.
    image = io.BytesIO()
    picture.save(image, "PPM")
    command = [_program(language), "stdin", "stdout", "-l", language, "--psm", str(mode)]
    output = _run(
        [*command, "--dpi", "300", "-c", "tessedit_create_hocr=1"], image.getvalue(), timeout
    )
    page = etree.fromstring(output, etree.HTMLParser(encoding="utf-8"))
    lines = [_line(span) for span in page.iterfind(".//p/span")]
    return [line for line in lines if line.words]


def _run(command: list[str], image: bytes, timeout: float) -> bytes:
    try:
        run = subprocess.run(
            command,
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
    if run.returncode or not run.stdout:
        cause = run.stderr.decode(errors="replace").strip().partition("\n")[0]
        # It was given a picture of our own making, so the file is not at fault.
        hint = "Check that Tesseract and its language data are installed in full."
        raise ExtractionError("extraction.crashed", f"Tesseract failed: {cause}", hint)
    return run.stdout


def _properties(span: Any) -> dict[str, list[float]]:
    entries = (entry.split() for entry in span.get("title", "").split(";"))
    return {entry[0]: [float(number) for number in entry[1:]] for entry in entries if entry}


def _line(span: Any) -> Line:
    words = []
    for word in span:
        # It ends a word with a line where a wide gap follows.
        if text := "".join(word.itertext()).strip().removesuffix("_"):
            known = _properties(word)
            left, top, right, bottom = map(int, known["bbox"])
            words.append(Word(text, (left, top, right, bottom), known["x_wconf"][0] / 100))
    line = _properties(span)
    start, upper, _, lower = line["bbox"]
    slope, offset = line.get("baseline", (0, 0))
    height = line.get("x_size", [lower - upper])[0]
    angle = int(line.get("textangle", [0])[0])
    return Line(words, int(start), lower + offset, slope, height, angle)


def _program(language: str) -> str:
    program = programs.installed("tesseract")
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
    listing = subprocess.run(
        [program, "--list-langs"], capture_output=True, text=True, errors="replace"
    )
    return listing.stdout.splitlines()[1:]


def confidence_in(lines: list[Line]) -> float:
    """Tesseract's mean confidence by letter, or 0 of no text."""
    words = [word for line in lines for word in line.words]
    letters = sum(len(word.text) for word in words)
    return sum(len(word.text) * word.confidence for word in words) / (letters or 1)

"""Open an image file as pages in shades of grey, the way up that a viewer shows them."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from kontextual import ExtractionError
from kontextual_plugins.reading.extras import formats_extra

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 150_000_000  # Of one page. An A1 sheet at 400 dots per inch has fewer.

_FORMATS = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM",
    "WEBP": rb"RIFF....WEBP",
    "JPEG2000": rb"\0\0\0\x0cjP  \r\n\x87\n",
    "AVIF": rb"....ftyp(?:avi[fs]|mif1.{4,20}avif)",
    "HEIF": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
}


class DamagedPageError(ExtractionError):
    """Neither this page of an image nor any after it can be read."""


def format_of(data: bytes) -> str | None:
    """Pillow's name for the image's format, if it is one that we open."""
    return next((name for name, start in _FORMATS.items() if re.match(start, data, re.S)), None)


def pages_of(data: bytes, name: str) -> Iterator["Image"]:
    """Each page of a TIFF, or the first picture of any other format."""
    from PIL import Image

    if name == "HEIF":
        with formats_extra("a heic picture"):
            import pi_heif
        pi_heif.register_heif_opener()
    number = 1
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=[name])
        while True:
            with warnings.catch_warnings(action="ignore"):
                image.seek(number - 1)
                page, following = _grey(image), _has_next(image)
            yield page
            if not following:
                return
            number += 1
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except (ExtractionError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders each raise what they like.
        what = "The image" if number == 1 else f"Page {number} of the image"
        raise DamagedPageError("extraction.corrupt", f"{what} is damaged or cut short.") from error


def _has_next(image: "Image") -> bool:
    """Whether a TIFF says that another page follows, be it there or not."""
    from PIL.TiffImagePlugin import TiffImageFile

    return isinstance(image, TiffImageFile) and bool(image.tag_v2.next)


def _too_large() -> ExtractionError:
    message = f"The image has more than {MAX_PIXELS:,} pixels."
    return ExtractionError("source.too_large", message, "Save it at a lower resolution.")


def _grey(image: "Image") -> "Image":
    from PIL import Image, ImageOps

    if image.width * image.height > MAX_PIXELS:
        raise _too_large()
    across, down = image.info.get("dpi", (0, 0))
    page = ImageOps.exif_transpose(image)
    if page.mode == "LAB":
        page = page.getchannel("L")
    elif page.mode[0] in "IF":  # Deep samples have no set range, so the lightest counts as white.
        page = page.convert("I").convert("F") if page.mode[0] == "I" else page
        lightest = cast("float", page.getextrema()[1]) or 1
        page = page.point(lambda value: value * (255 / lightest)).convert("L")
    if page.has_transparency_data:
        page = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page.convert("RGBA"))
    page = page.convert("L")
    if down and 1.5 < across / down < 2.5:  # A fax has half as many rows as its shape needs.
        page = page.resize((page.width, round(page.height * across / down)))
    return page

"""One file's bytes and settings, as an extractor sees them."""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.errors import ExtractionError
from kontextual.model.limits import Limits

# The candidates when nothing declares an encoding; the `encodings` option replaces them.
# cp1250 is not among them because it wins every tie with cp1252, and so garbles Western text.
ENCODINGS = (
    *("ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"),
    *("cp1252", "cp1251", "koi8_r", "cp866", "cp932", "gb18030", "cp950", "cp949"),
)
_PLAIN = ("ascii", "utf_8")


class Attachment(Struct, frozen=True):
    """An attachment or archive member on its way to becoming a child asset."""

    name: str
    data: bytes
    media_type: str | None = None


class Findings(Struct):
    """What an extraction yields beside its document."""

    warnings: list[Diagnostic] = []
    attachments: list[Attachment] = []
    attached_size: int = 0
    provenance: dict[str, Any] = {}
    asked_for_ocr: bool = False


class Source:
    """The bytes to extract. `options` holds the extractor's settings from `kontextual.toml`.

    `uri` is for provenance only: equal bytes must give an equal document wherever they lie.
    """

    def __init__(
        self,
        data: bytes,
        media_type: str,
        *,
        uri: str = "",
        options: Mapping[str, Any] | None = None,
        limits: Limits | None = None,
        ocr: str | None = None,
    ) -> None:
        self.media_type = media_type
        self.uri = uri
        self.options = options or {}
        self.limits = limits or Limits()
        self.size = len(data)
        self.sha256 = hashlib.sha256(data).hexdigest()
        self._data = data
        self._ocr = ocr
        self._findings = Findings()

    def read(self) -> bytes:
        """The file's bytes."""
        return self._data

    def text(self, encoding: str | None = None) -> str:
        """The file as text. Pass the encoding if the format declares one."""
        return self.decode(self._data, self.options.get("encoding") or encoding)

    def decode(self, data: bytes, encoding: str | None = None) -> str:
        """A part of the file, such as a mail's body, as text."""
        if encoding := encoding or self.options.get("encoding"):
            try:
                return data.decode(encoding).removeprefix("\ufeff")
            except (UnicodeError, LookupError) as error:
                raise ExtractionError(
                    "extraction.encoding",
                    f"The text is not {encoding}: {error}.",
                    "Set the right `encoding` in kontextual.toml, or save the file as UTF-8.",
                ) from error

        from charset_normalizer import from_bytes

        encodings = list(self.options.get("encodings", ENCODINGS))
        matches = from_bytes(
            data,
            cp_isolation=encodings,
            # One long sample costs less than several short ones, and a table or a row of symbols
            # weighs less in it.
            steps=1,
            chunk_size=2048,
            preemptive_behaviour=False,  # To mention a charset is not to declare it.
            threshold=math.inf,  # Symbols are no reason to rule an encoding out.
        )
        # The library ranks by how much the text looks like prose, but UTF-8 is never valid by luck.
        match = max(matches, key=lambda m: m.encoding in _PLAIN and b"\0" not in data, default=None)
        if match is None:
            raise ExtractionError(
                "extraction.encoding",
                f"The text is in none of the encodings {', '.join(encodings)}.",
                "Set `encoding` or `encodings` in kontextual.toml, or save the file as UTF-8.",
            )
        if not (match.bom or match.encoding in _PLAIN):
            message = f"No encoding is declared; the text was read as {match.encoding}."
            hint = "If that is wrong, name the right one with --encoding."
            warning = diagnose("extraction.encoding_guessed", message, hint, "warning")
            self._findings.warnings.append(warning)
        return str(match)

    def ocr_language(self) -> str | None:
        """The language to recognise, or None when OCR is off.

        Ask only on meeting something that needs OCR: the files that asked are the ones that are
        extracted again when it is turned on.
        """
        self._findings.asked_for_ocr = True
        return self._ocr

"""One file's bytes and settings, as an extractor sees them."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.errors import ExtractionError
from kontextual.model.limits import Limits

# The candidates when nothing declares an encoding; the `encodings` option replaces them.
# Of two that fit equally well the earlier wins. cp1250 is not among them because Western text
# often looks a little more like Central European to the library.
ENCODINGS = (
    *("ascii", "utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "koi8_r", "cp866"),
    *("cp932", "gb18030", "cp950", "cp949", "utf_16_le", "utf_16_be"),
)
_PLAIN = ("ascii", "utf_8")
_SAMPLE = 2048


# What a user may turn on for the files that need it.
Aid = Literal["ocr", "passwords", "libreoffice"]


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
    asked_for: set[Aid] = set()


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
        passwords: Sequence[str] = (),
        libreoffice: bool = False,
    ) -> None:
        self.media_type = media_type
        self.uri = uri
        self.options = options or {}
        self.limits = limits or Limits()
        self.size = len(data)
        self.sha256 = hashlib.sha256(data).hexdigest()
        self._data = data
        self._ocr = ocr
        self._passwords = passwords
        self._libreoffice = libreoffice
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
        has_zeros = b"\0" in data[:_SAMPLE].strip(b"\0")
        matches = from_bytes(
            data,
            cp_isolation=encodings,
            # One long sample costs less than several short ones, and a table or a row of symbols
            # weighs less in it. ASCII has nothing to weigh.
            steps=1,
            chunk_size=_SAMPLE if has_zeros or not data.isascii() else 1,
            preemptive_behaviour=False,  # To mention a charset is not to declare it.
            threshold=math.inf,  # Symbols are no reason to rule an encoding out.
        )
        # The library ranks by how much the text looks like prose, but UTF-8 is never valid by luck.
        # ASCII is, where zeros that are no padding show the text to be UTF-16.
        sure = ("utf_8",) if has_zeros else _PLAIN
        # Its own ties go to multi-byte encodings, which read a lone `£` or `°` as Japanese.
        match = next((m for m in matches if m.encoding in sure), None) or min(
            matches,
            key=lambda m: (m.chaos, -m.coherence, _place(m.could_be_from_charset, encodings)),
            default=None,
        )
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
        self._findings.asked_for.add("ocr")
        return self._ocr

    def passwords(self) -> Sequence[str]:
        """The user's passwords, to be tried in turn. None of them may stand in a message.

        Ask only on meeting a lock: what stayed locked is tried again when the list changes.
        """
        self._findings.asked_for.add("passwords")
        return self._passwords

    def may_use_libreoffice(self) -> bool:
        """Whether the user allows it. The files that asked are read again when they do."""
        self._findings.asked_for.add("libreoffice")
        return self._libreoffice


def _place(names: list[str], encodings: list[str]) -> list[bool]:
    """Sorts first for the names that stand first among the encodings, however those are spelled."""
    from charset_normalizer.utils import iana_name

    return [iana_name(encoding, False) not in names for encoding in encodings]

"""One file's bytes and settings, as an extractor sees them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from msgspec import Struct

from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.errors import ExtractionError
from kontextual.model.extraction import Share
from kontextual.model.limits import Limits

# The candidates when nothing declares an encoding; the `encodings` option replaces them. The
# library knows more, but takes the lone `£` or `°` of a short Western text for a letter of those.
ENCODINGS = (
    *("utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("koi8_r", "cp866", "cp932", "euc_jp", "gb18030", "cp950", "cp949"),
)
# The library names these only on proof: valid bytes, or a byte order mark.
_CERTAIN = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")


T = TypeVar("T")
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
        self._share: Share | None = None

    def read(self) -> bytes:
        """The file's bytes."""
        return self._data

    def text(self, encoding: str | None = None) -> str:
        """The file as text. Pass the encoding if the format declares one."""
        return self.decode(self._data, self.options.get("encoding") or encoding)

    def decode(self, data: bytes, encoding: str | None = None) -> str:
        """A part of the file, such as a mail's body, as text."""
        if not (encoding := encoding or self.options.get("encoding")):
            return self._guess(data)
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise ExtractionError(
                "extraction.encoding",
                f"The text is not {encoding}: {error}.",
                "Set the right `encoding` in kontextual.toml, or save the file as UTF-8.",
            ) from error

    def _guess(self, data: bytes) -> str:
        import chardet

        encodings = self.options.get("encodings", ENCODINGS)
        try:
            found = chardet.detect(
                data,
                max_bytes=len(data) + 1,
                include_encodings=["ascii", *encodings],
                compat_names=False,
                no_match_encoding=None,
                empty_input_encoding="ascii",
            )
        except ValueError as error:
            message, hint = f"`encodings` is wrong: {error}.", "Correct it in kontextual.toml."
            raise ExtractionError("config.invalid", message, hint) from error
        if not found["confidence"]:
            raise ExtractionError(
                "extraction.encoding",
                f"The text is in none of the encodings {', '.join(encodings)}.",
                "Set `encoding` or `encodings` in kontextual.toml, or save the file as UTF-8.",
            )
        # It names none for a text that is as full of control characters as a terminal's log.
        encoding = found["encoding"] or "utf-8"
        text = data.decode(encoding, "replace").removeprefix("\ufeff")
        if encoding not in _CERTAIN or "\ufffd" in (text[-1:] if found["encoding"] else text):
            message = f"No encoding is declared; the text was read as {encoding}."
            hint = "If that is wrong, name the right one with --encoding."
            warning = diagnose("extraction.encoding_guessed", message, hint, "warning")
            self._findings.warnings.append(warning)
        return text

    def divide(self, units: int, work: Callable[[range], T]) -> list[T]:
        """Have several workers do `work`, each for a part of `range(units)`. Gives their results.

        `extract` is run up to this call in each of them, so come to it early. `work` must leave
        nothing behind but its result, which is pickled. The document must not depend on the parts.
        """
        from kontextual.extraction import division

        share, self._share = self._share, None  # Only the first call can be divided.
        if share is None:
            return [work(range(units))]
        return division.run(share, units, work, self._findings.asked_for)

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

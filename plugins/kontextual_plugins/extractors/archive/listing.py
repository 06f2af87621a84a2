"""An archive's own document: the table of its members."""

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source


class Listing:
    def __init__(self, source: Source, info: ExtractorInfo) -> None:
        self.document = DocumentBuilder(source, info)
        self._rows: list[list[str]] = []
        self._refusals: list[tuple[str, str]] = []
        self._unpacked = 0

    def add(self, name: str, data: bytes) -> None:
        """Hand over a member that was unpacked."""
        self.document.attach(self._list(name, len(data)), data)
        self._unpacked += 1

    def refuse(self, name: str, size: int, code: str, cause: str) -> None:
        """List a member that cannot be unpacked. `cause` goes on from its name."""
        self.lose(code, f"The member {self._list(name, size)} {cause}.")

    def lose(self, code: str, message: str) -> None:
        self.document.unsupported("member", message, code=code)
        self._refusals.append((code, message))

    def build(self) -> NormalizedDocument:
        """The document. An archive that faults kept from yielding anything has failed."""
        faults = [refusal for refusal in self._refusals if refusal[0] != "extraction.not_read"]
        if faults and not self._unpacked:
            code, message = faults[0]
            raise ExtractionError(code, f"Nothing in it can be unpacked. {message}")
        for code, message in faults:
            self.document.warn(code, message)
        if self._rows:
            self.document.table(self._rows, ["Name", "Bytes"])
        self.document.fields["members"] = len(self._rows)
        share = self._unpacked / (self._unpacked + len(faults)) if faults else 1.0
        return self.document.build(confidence=round(share, 2))

    def _list(self, name: str, size: int) -> str:
        name = "".join(c if c.isprintable() else " " for c in name)
        self._rows.append([name, str(size)])
        return name


def is_litter(name: str) -> bool:
    """Whether a member is what a file manager leaves beside the real files."""
    base = name.rpartition("/")[2]
    return base.startswith("._") or base in (".DS_Store", "Thumbs.db")


def decode_names(source: Source, names: list[bytes], default: str) -> list[str]:
    """Names in no declared encoding. Taken together they give the guess more to go on."""
    try:
        decoded = source.decode(b"\n".join(names)).split("\n")
    except ExtractionError:  # A name is no reason to lose the member.
        decoded = []
    return decoded if len(decoded) == len(names) else [n.decode(default, "replace") for n in names]

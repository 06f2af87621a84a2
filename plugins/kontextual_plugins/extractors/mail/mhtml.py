"""Read a web page that was saved with its resources as one MIME file."""

from email.errors import CloseBoundaryNotFoundDefect
from urllib.parse import urljoin

from kontextual import DocumentBuilder, NormalizedDocument, Source
from kontextual_plugins.extractors.mail.eml import read_eml
from kontextual_plugins.extractors.mail.letter import finish
from kontextual_plugins.extractors.mail.mime import Decoder, Entity, mail_bytes, parse_message
from kontextual_plugins.reading.html.page import parse, write_page
from kontextual_plugins.reading.html.walker import Loader, Walker
from kontextual_plugins.reading.writer import write


def read_mhtml(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    archive = parse_message(mail_bytes(source))
    pages = [part for part in archive.walk() if part.get_content_type() == "text/html"]
    if not pages or "to" in archive:
        return read_eml(source, document)
    decoder, walker = Decoder(source, document), Walker()
    if address := decoder.header(pages[0].get("content-location", "")):
        document.fields["url"] = address
    load = _loader(archive, address)
    write_page(document, walker, parse(decoder.body(pages[0])), load)
    for frame in pages[1:]:  # or a sheet, if Excel saved the file
        write(document, walker.read(parse(decoder.body(frame)), load))
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in archive.defects):
        decoder.losses.append("It ends before its last part does, so it may have been cut short.")
    return finish(document, decoder.losses)


def _loader(archive: Entity, base: str) -> Loader:
    """Gives the saved style sheet or picture at an address. Nothing is fetched."""
    parts = {}
    for part in archive.walk():
        parts["".join(part.get("content-location", "").split())] = part
        parts[f"cid:{part.get('content-id', '').strip('<>')}"] = part

    def load(address: str) -> bytes:
        try:
            found = parts.get(address) or parts.get(urljoin(base, address))
        except ValueError:  # not an address
            return b""
        return found.content() if found else b""

    return load

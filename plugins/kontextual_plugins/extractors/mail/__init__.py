"""Mail in the Internet, Apple and Outlook formats, mailboxes, and web pages saved as MIME."""

from typing import TYPE_CHECKING, BinaryIO

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source, hookimpl

if TYPE_CHECKING:
    from kontextual_plugins.extractors.mail.mbox import LargeMbox
    from kontextual_plugins.extractors.mail.pst import LargePst


def _info(name: str, media_type: str, *extensions: str) -> ExtractorInfo:
    return ExtractorInfo(
        name=name, version="6", media_types=(media_type,), extensions=extensions, depth="structure"
    )


class Eml:
    info = _info("eml", "message/rfc822", ".eml")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.eml import read_eml

        return read_eml(source, DocumentBuilder(source, self.info))


class Mbox:
    info = _info("mbox", "application/mbox", ".mbox")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.mbox import read_mbox

        return read_mbox(source, DocumentBuilder(source, self.info))

    def open_container(self, source: Source, stream: BinaryIO) -> "LargeMbox | None":
        from kontextual_plugins.extractors.mail.mbox import LargeMbox

        # One that an editor has saved as Unicode text begins otherwise, and has to be decoded.
        is_plain = stream.read(4096).lstrip().startswith(b"From ")
        return LargeMbox(stream, DocumentBuilder(source, self.info)) if is_plain else None


class Mhtml:
    info = _info("mhtml", "multipart/related", ".mht", ".mhtml")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.mhtml import read_mhtml

        return read_mhtml(source, DocumentBuilder(source, self.info))


class Msg:
    info = _info("msg", "application/vnd.ms-outlook", ".msg")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.msg import read_msg

        return read_msg(source, DocumentBuilder(source, self.info))


class Emlx:
    info = _info("emlx", "message/x-emlx", ".emlx")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.eml import read_emlx

        return read_emlx(source, DocumentBuilder(source, self.info))


class Tnef:
    info = _info("tnef", "application/vnd.ms-tnef", ".tnef")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.tnef import read_tnef

        return read_tnef(source, DocumentBuilder(source, self.info))


class Pst:
    info = _info("pst", "application/vnd.ms-outlook-pst", ".pst", ".ost")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.pst import read_pst

        return read_pst(source, DocumentBuilder(source, self.info))

    def open_container(self, source: Source, stream: BinaryIO) -> "LargePst":
        from kontextual_plugins.extractors.mail.pst import LargePst

        return LargePst(stream, DocumentBuilder(source, self.info))


@hookimpl
def kontextual_extractors() -> list[Eml | Emlx | Mbox | Mhtml | Msg | Pst | Tnef]:
    return [Eml(), Emlx(), Mbox(), Mhtml(), Msg(), Pst(), Tnef()]

"""Take a mail out of its S/MIME signature (RFC 5652), which needs no key."""

from kontextual import ExtractionError
from kontextual_plugins.extractors.mail.letter import encrypted

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")
_DATA = bytes.fromhex("06092a864886f70d010701")
_OCTETS, _CONSTRUCTED = 0x04, 0x20


def signed_content(data: bytes, losses: list[str]) -> bytes:
    """The MIME entity inside a PKCS #7 structure."""
    if _SIGNED_DATA not in data[:32]:
        raise encrypted("S/MIME")
    # The content follows the identifier of its type: one string, or several if it was streamed.
    position, pieces = data.find(_DATA) + len(_DATA), []
    while len(head := data[position : position + 2]) == 2:
        tag, length = head
        position += 2
        if length & 0x80:
            end = position + (length & 0x7F)
            length, position = int.from_bytes(data[position:end]), end
        if tag == _OCTETS:
            pieces.append(data[position : position + length])
            position += length
        elif pieces or not tag & _CONSTRUCTED:
            break
    if not pieces:
        raise ExtractionError("extraction.corrupt", "Its signed content is missing.")
    if position > len(data):
        losses.append("Its signed content is cut short.")
    return b"".join(pieces)

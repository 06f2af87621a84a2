"""The fields of an Outlook contact or distribution list (MS-OXOCNTC)."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from kontextual_plugins.extractors.mail.letter import one_line
from kontextual_plugins.extractors.mail.mapi import Properties, is_internet_address, mailbox
from kontextual_plugins.reading.ole import u16, wide

_TEXTS = {
    "company": 0x3A16,
    "job_title": 0x3A17,
    "address": 0x3A15,
    "phone": 0x3A08,
    "mobile": 0x3A1C,
    "home_phone": 0x3A09,
    "fax": 0x3A24,
    "web_page": 0x3A51,
}
# Primary, second at work and at home, company, assistant, car, pager, callback, and "other".
_OTHER_PHONES = (0x3A1A, 0x3A1B, 0x3A2F, 0x3A57, 0x3A2E, 0x3A1E, 0x3A21, 0x3A02, 0x3A1F)
_POSTAL = (0x801A, 0x801B, 0x801C)  # Home, work and other. `address` repeats one of them.
# Where the first of a pair is Exchange's own address, the second is the one on the Internet.
_EMAILS = ((0x8083, 0x8084), (0x8093, 0x8094), (0x80A3, 0x80A4))
_MEMBERS = (0x8064, 0x8054)  # Of a long list, which overrules the other, and of a short one.
# Each member begins so, however the list is stored. A version and flags follow, and then a name,
# the kind of address and the address (MS-OXCDATA, One-Off EntryID).
_MEMBER = bytes.fromhex("812b1fa4bea310199d6e00dd010f5402")
_IS_UNICODE = 0x8000
_WIDE_TEXTS = re.compile(rb"((?:[^\0].|\0[^\0])*+)\0\0" * 3, re.DOTALL)
_NARROW_TEXTS = re.compile(rb"([^\0]*+)\0" * 3)


def contact_fields(item: Properties, named: dict[int, int], losses: list[str]) -> dict[str, Any]:
    def texts(names: Iterable[int]) -> list[str]:
        return [item.line(named[name]) for name in names if name in named]

    found = {key: item.line(tag) for key, tag in _TEXTS.items()}
    emails = _distinct(next(filter(is_internet_address, texts(pair)), "") for pair in _EMAILS)
    lists = (item.binaries(named[name]) for name in _MEMBERS if name in named)
    return {
        **found,
        "email": emails[0] if emails else "",
        "other_emails": emails[1:],
        "other_phones": _distinct(map(item.line, _OTHER_PHONES)),
        "other_addresses": _distinct(text for text in texts(_POSTAL) if text != found["address"]),
        "members": _distinct(_members(next(filter(None, lists), b""), item, losses)),
    }


def _members(stored: bytes, item: Properties, losses: list[str]) -> Iterator[str]:
    for member in stored.split(_MEMBER)[1:]:
        is_wide = u16(member, 2) & _IS_UNICODE
        if found := (_WIDE_TEXTS if is_wide else _NARROW_TEXTS).match(member, 4):
            name, _, address = map(
                one_line, map(wide if is_wide else item.narrow_text, found.groups())
            )
            yield mailbox(name, [address])
        else:
            losses.append("Its list of members is damaged.")


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))

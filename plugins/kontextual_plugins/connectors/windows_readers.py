"""Who may read a file, from Windows security descriptors (MS-DTYP 2.4.6, self-relative).

Who belongs to which group is not known here, so whatever depends on it is not granted.
"""

import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kontextual import Permissions

Principals = frozenset[str]
EVERYONE = "everyone"
ANYBODY: Principals = frozenset([EVERYONE])
_AUTHENTICATED, _OWNER_RIGHTS = "sid:S-1-5-11", "sid:S-1-3-4"
_PLACEHOLDER = "sid:S-1-3-"  # Such as CREATOR OWNER, which only new files inherit from.
# Accounts and groups of a domain or a Unix host, but for the guest and the guests.
_is_signed_in = re.compile(r"sid:S-1-(5-21|22)-.*(?<!-501)(?<!-514)").fullmatch
# A Unix user, the system, anonymous, and the administrator and guest: these are no groups.
_is_one_account = re.compile(r"sid:S-1-(22-1-\d+|5-(7|18|19|20)|5-21(-\d+){3}-50[01])").fullmatch

_READ_DATA, _TRAVERSE = 0x1, 0x20
_GENERIC = {_READ_DATA: 0x9000_0000, _TRAVERSE: 0x3000_0000}  # ALL, with READ or with EXECUTE.
_DACL_PRESENT, _INHERIT_ONLY = 0x4, 0x8
_ALLOW, _DENIALS, _CONDITIONAL_ALLOWS = 0x0, (0x1, 0xA), (0x5, 0x9, 0xB)


class _Entry(NamedTuple):
    allows: bool
    mask: int
    principal: str


def permissions_of(descriptor: bytes, passers: Principals | None = ANYBODY) -> Permissions:
    """A file's permissions, if only `passers` can reach it. Damage leaves its readers unknown."""
    owner, group, granted = _judge(descriptor, _READ_DATA)
    readers = _both(granted, passers)
    return Permissions(owner, group, None, None if readers is None else tuple(sorted(readers)))


def passers_of(descriptor: bytes, passers: Principals | None = ANYBODY) -> Principals | None:
    """Who can reach what lies in a folder, of the `passers` who can reach the folder."""
    return _both(_judge(descriptor, _TRAVERSE)[2], passers)


def _both(one: Principals | None, other: Principals | None) -> Principals | None:
    if one is None or other is None:
        return None
    if EVERYONE in other:
        return one
    return frozenset(who for who in one | other if _is_among(who, one) and _is_among(who, other))


def _is_among(who: str, principals: Principals) -> bool:
    if who in principals or EVERYONE in principals:
        return True
    return _AUTHENTICATED in principals and bool(_is_signed_in(who))


@lru_cache(1024)  # Most files inherit one of a few descriptors.
def _judge(descriptor: bytes, right: int) -> tuple[str | None, str | None, Principals | None]:
    """The owner, the group, and who has the right."""
    try:
        control, at_owner, at_group, _, at_list = struct.unpack_from("<2xH4I", descriptor)
        owner, group = (_principal(descriptor, at) if at else None for at in (at_owner, at_group))
        if not control & _DACL_PRESENT:
            return owner, group, None
        if not at_list:  # A null list, unlike an empty one, lets everyone in.
            return owner, group, ANYBODY
        return owner, group, _granted(list(_entries(descriptor, at_list)), right, owner, group)
    except struct.error:
        return None, None, None


def _granted(entries: list[_Entry], right: int, owner: str | None, group: str | None) -> Principals:
    """For each person, the first entry that names them and the right decides."""
    granted: set[str] = set()
    denied: set[str] = set()
    for allows, mask, who in entries:
        if who == _OWNER_RIGHTS and owner:
            who = owner
        if not allows and mask & (right | _GENERIC[right]):
            denied.add(who)
        elif allows and mask & right and all(_are_apart(who, other) for other in denied):
            granted.add(who)
    # Samba shows a Unix `---` as an entry that allows nothing. There it shuts out of the rights
    # of "others", and if it names a user, out of those of their groups too.
    for shut in {who for allows, mask, who in entries if allows and not mask} - {EVERYONE}:
        if shut in granted or shut.startswith(_PLACEHOLDER):
            continue
        granted.discard(EVERYONE)
        if shut != group and not shut.startswith("sid:S-1-22-2-"):
            granted = {who for who in granted if who == owner or _are_apart(who, shut)}
    return frozenset(who for who in granted if not who.startswith(_PLACEHOLDER))


def _are_apart(one: str, other: str) -> bool:
    """Whether certainly nobody is both."""
    return one != other and bool(_is_one_account(one) and _is_one_account(other))


def _entries(descriptor: bytes, at: int) -> Iterator[_Entry]:
    [count] = struct.unpack_from("<4xH", descriptor, at)
    at += 8
    for _ in range(count):
        kind, flags, size, mask = struct.unpack_from("<BBHI", descriptor, at)
        entry, at = descriptor[at : at + size], at + size
        if flags & _INHERIT_ONLY or kind in _CONDITIONAL_ALLOWS:
            continue
        if kind == _ALLOW or kind in _DENIALS:
            yield _Entry(kind == _ALLOW, mask, _principal(entry, 8))
        else:  # What is not understood may deny anyone.
            yield _Entry(False, mask, EVERYONE)


def _principal(data: bytes, at: int) -> str:
    revision, count, authority = struct.unpack_from("BB6s", data, at)
    numbers = revision, int.from_bytes(authority), *struct.unpack_from(f"<{count}I", data, at + 8)
    return EVERYONE if numbers == (1, 1, 0) else "sid:S-" + "-".join(map(str, numbers))

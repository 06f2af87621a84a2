"""Users and their groups, as the SIDs that stand in a security descriptor."""

import sys
from contextlib import suppress
from typing import Any

assert sys.platform == "win32"

import pywintypes
import win32api
import win32security

_AUTHENTICATED_USERS, _GUEST = "S-1-5-11", "-501"


def user_name() -> str:
    return str(win32api.GetUserName())


def own_sid() -> str:
    return _text(_of_own_token(win32security.TokenUser)[0])


def principals_of(user: str) -> list[str] | None:
    """A user and their groups; None if there is no such user.

    Our own groups are all known. Of anyone else, only this machine's groups are.
    """
    try:
        account, domain, kind = win32security.LookupAccountName(None, user)
    except (pywintypes.error, ValueError):
        return None
    if kind != win32security.SidTypeUser:
        return None
    sid = _text(account)
    if sid == own_sid():
        held = _of_own_token(win32security.TokenGroups)
        groups = [_text(group) for group, state in held if state & win32security.SE_GROUP_ENABLED]
    else:
        groups = _local_groups(domain + "\\" + user.rpartition("\\")[2])
        groups += [] if sid.endswith(_GUEST) else [_AUTHENTICATED_USERS]
    return [f"sid:{each}" for each in (sid, *groups)]


def _local_groups(user: str) -> list[str]:
    import win32net

    with suppress(pywintypes.error):
        names = win32net.NetUserGetLocalGroups(None, user)
        return [_text(win32security.LookupAccountName(None, name)[0]) for name in names]
    return []


def _of_own_token(kind: int) -> Any:
    token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_QUERY)
    return win32security.GetTokenInformation(token, kind)


def _text(sid: Any) -> str:
    return str(win32security.ConvertSidToStringSid(sid))

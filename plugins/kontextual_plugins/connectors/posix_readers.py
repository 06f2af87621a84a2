"""Who may read a local file, from its mode, its POSIX ACL and every folder on the way to it."""

import errno
import grp
import os
import pwd
import stat
import struct
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from kontextual import Permissions

assert sys.platform != "win32"

READ, SEARCH = 4, 1
MOST_LINKS = 40  # As many as Linux follows in one path.
_ACL, _FOREIGN_ACL = "system.posix_acl_access", "system.nfs4_acl"
_USER, _OWNING_GROUP, _GROUP = 2, 4, 8  # Tags of an ACL's entries.


class Gate(NamedTuple):
    """Whom one file or folder admits: by user if it names them, else by group, else as `others`."""

    users: tuple[tuple[int, bool], ...]
    groups: tuple[tuple[int, bool], ...]
    others: bool

    def admits(self, uid: int | None, gids: Collection[int], only: bool) -> bool:
        """Unless these are the `only` groups of the user, it must admit them in any others too."""
        for named, allowed in self.users:
            if named == uid:
                return allowed
        fitting = [allowed for gid, allowed in self.groups if gid in gids]
        if any(fitting) or (fitting and only):
            return any(fitting)
        return self.others and (only or all(allowed for _, allowed in self.groups))


# The gates on a way that stop somebody; None if the system does not tell.
Way = frozenset[Gate] | None


class Access:
    """What it learns of folders and accounts it keeps, so it serves for one listing."""

    def __init__(self) -> None:
        self.made = time.monotonic()
        self.way_into = cache(self._way_into)
        self._permissions = cache(self._work_out)
        self._account = cache(_account)
        self._everybody = cache(lambda: [account.pw_uid for account in pwd.getpwall()])

    def of_file(self, way: Way, file: str | int, status: os.stat_result) -> Permissions:
        """`way` leads into its folder, and `file` is its path or descriptor."""
        mode = status.st_mode
        return self._permissions(way, status.st_uid, status.st_gid, mode, _acl(file, mode))

    def of_files(
        self, folder: str, names: list[str], statuses: list[os.stat_result]
    ) -> list[Permissions]:
        """Of plain files in one folder, whose path ends in a slash."""
        way, paths = self.way_into(folder[:-1] or "/"), [folder + name for name in names]
        with suppress(AttributeError, OSError):
            if not any(map(os.listxattr, paths)):  # As in most folders, no file has an ACL.
                return [
                    self._permissions(way, s.st_uid, s.st_gid, s.st_mode, b"") for s in statuses
                ]
        return [self.of_file(way, *file) for file in zip(paths, statuses, strict=True)]

    def way_to(self, path: str, links: int = 0) -> Way:
        """All that lies before a file, also behind the links that lead to it."""
        folder = os.path.dirname(path)
        way = self.way_into(folder)
        if not os.path.islink(path):
            return way
        target = os.path.join(folder, os.readlink(path)).rstrip("/")
        return _joined(way, self.way_to(target, links + 1)) if links < MOST_LINKS else None

    def _way_into(self, folder: str) -> Way:
        try:
            status = os.stat(folder)
            before = self.way_to(folder) if folder.strip("/") else frozenset()
        except (OSError, RecursionError):
            return None
        marks = status.st_uid, status.st_gid, status.st_mode, _acl(folder, status.st_mode)
        return _joined(before, _gates(*marks, SEARCH))

    def _work_out(self, way: Way, uid: int, gid: int, mode: int, acl: bytes | None) -> Permissions:
        gates = _joined(way, _gates(uid, gid, mode, acl, READ))
        readers = None if gates is None else self._readers(gates)
        owner, _ = self._account(uid)
        return Permissions(owner, _group_name(gid), f"{stat.S_IMODE(mode):04o}", readers)

    def _readers(self, gates: frozenset[Gate]) -> tuple[str, ...]:
        if not gates:
            return ("everyone",)
        named = {uid for gate in gates for uid, _ in gate.users}
        barred = [self._account(uid)[1] for uid in named if not self._passes(uid, gates)]
        # A group stands for its members only if any member would pass, whatever else they are.
        groups = {
            gid
            for gate in gates
            for gid, _ in gate.groups
            if all(each.admits(None, [gid], only=False) for each in gates)
            and not any(gid in theirs for theirs in barred if theirs is not None)
        }
        is_complete = any(
            not gate.others and groups.issuperset(gid for gid, allowed in gate.groups if allowed)
            for gate in gates
        )
        rest = [] if is_complete else self._everybody()
        users = named.union(uid for uid in rest if groups.isdisjoint(self._account(uid)[1] or ()))
        found = [f"user:{self._account(uid)[0]}" for uid in users if self._passes(uid, gates)]
        return tuple(sorted([*found, *(f"group:{_group_name(gid)}" for gid in groups)]))

    def _passes(self, uid: int, gates: frozenset[Gate]) -> bool:
        _, gids = self._account(uid)
        return all(gate.admits(uid, gids or (), only=gids is not None) for gate in gates)


def _joined(one: Way, other: Way) -> Way:
    return None if one is None or other is None else one | other


def _acl(file: str | int, mode: int) -> bytes | None:
    """Its POSIX ACL, empty if it has none; None if it may have one that we cannot read."""
    try:
        names = os.listxattr(file)
        if not names:
            return b""
        if _FOREIGN_ACL in names:
            return None
        # With no rights for the group, which are the ACL's mask, Linux goes by the mode alone.
        return os.getxattr(file, _ACL) if _ACL in names and mode & stat.S_IRWXG else b""
    except AttributeError:  # macOS keeps its ACLs elsewhere.
        return None
    except OSError as error:
        return b"" if error.errno == errno.ENOTSUP else None


def _gates(uid: int, gid: int, mode: int, acl: bytes | None, right: int) -> Way:
    if acl is None:
        return None
    users, groups, masked = [(uid, bool(mode >> 6 & right))], [], mode >> 3 & right
    for tag, rights, who in struct.iter_unpack("<HHI", acl[4:]):
        if tag == _USER and who != uid:
            users.append((who, bool(rights & masked)))
        elif tag in (_OWNING_GROUP, _GROUP):
            groups.append((who if tag == _GROUP else gid, bool(rights & masked)))
    gate = Gate(tuple(users), tuple(groups or [(gid, bool(masked))]), bool(mode & right))
    is_open = gate.others and all(allowed for _, allowed in gate.users + gate.groups)
    return frozenset([] if is_open else [gate])


def _account(uid: int) -> tuple[str, frozenset[int] | None]:
    """A user's name and groups. One who has no account here has a number, and unknown groups."""
    with suppress(KeyError):
        account = pwd.getpwuid(uid)
        return account.pw_name, frozenset(os.getgrouplist(account.pw_name, account.pw_gid))
    return str(uid), None


def _group_name(gid: int) -> str:
    with suppress(KeyError):
        return grp.getgrgid(gid).gr_name
    return str(gid)

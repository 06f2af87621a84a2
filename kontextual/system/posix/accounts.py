"""Users and their groups."""

import getpass
import grp
import os
import pwd
import sys

assert sys.platform != "win32"


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user that has no name.
        return f"uid {os.getuid()}"


def principals_of(user: str) -> list[str] | None:
    """A local user and their groups; None if there is no such user."""
    try:
        account = pwd.getpwnam(user)
    except (KeyError, ValueError):
        return None
    found = [f"user:{account.pw_name}"]
    for gid in os.getgrouplist(account.pw_name, account.pw_gid):
        try:
            found.append(f"group:{grp.getgrgid(gid).gr_name}")
        except KeyError:
            found.append(f"group:{gid}")
    return found

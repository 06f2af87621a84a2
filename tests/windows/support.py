"""What other programs and people do to files on Windows."""

import ctypes
import os
import subprocess
from contextlib import closing

import win32con
import win32file
import win32process
import win32security

from tests.support import until

WINE = hasattr(ctypes.windll.ntdll, "wine_get_version")
DACL = win32security.DACL_SECURITY_INFORMATION


def held(path, sharing=0):
    """Open for writing. Word and Excel let others read meanwhile; while saving, they do not."""
    access = win32con.GENERIC_READ | win32con.GENERIC_WRITE
    return closing(
        win32file.CreateFileW(str(path), access, sharing, None, win32con.OPEN_EXISTING, 0)
    )


def set_rights(path, sddl):
    descriptor = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(sddl, 1)
    win32security.SetFileSecurity(str(path), DACL, descriptor)


def granted(path):
    """The SIDs that its list names."""
    entries = win32security.GetFileSecurity(str(path), DACL).GetSecurityDescriptorDacl()
    sids = (entries.GetAce(number)[-1] for number in range(entries.GetAceCount()))
    return set(map(win32security.ConvertSidToStringSid, sids))


def rename_case(path, name):
    """In two steps, since Wine takes a direct one for no change."""
    return path.rename(path.with_name(".between")).rename(path.with_name(name))


def junction(link, target):
    """Wine makes none, but shows a Unix link to a folder as a reparse point."""
    if not WINE:
        subprocess.run(["cmd", "/c", "mklink", "/J", link, target], check=True)
        return
    unix_name = ctypes.windll.kernel32.wine_get_unix_file_name
    unix_name.restype = ctypes.c_char_p
    names = [unix_name(str(path)).decode() for path in (target, link)]
    command = subprocess.list2cmdline(["ln", "-s", *names])
    startup = win32process.STARTUPINFO()  # Wine gives no handle to wait for a Unix program with.
    win32process.CreateProcess("/bin/ln", command, None, None, 0, 0, None, None, startup)
    until(lambda: link.name in os.listdir(link.parent))

"""Run LibreOffice once, on one file, with a profile of its own.

It runs in the worker's process group, so whatever ends the worker, such as the timeout, ends it.
"""

import hashlib
import os
import subprocess
from pathlib import Path

from kontextual import AdapterUnavailableError, ExtractionError, Source
from kontextual_plugins.reading import programs
from kontextual_plugins.reading.package import open_package
from kontextual_plugins.reading.scratch import scratch_folder

_SHELL = "/bin/sh"
_ON_WINDOWS = r"C:\Program Files\LibreOffice\program\soffice.exe"
_ON_MACOS = "/Applications/LibreOffice.app/Contents/MacOS/soffice"
# No macro runs, and nothing that a document links to is loaded, from the network or from a file.
SETTINGS = {
    "Common/Security/Scripting/DisableMacrosExecution": "true",
    "Common/Security/Scripting/MacroSecurityLevel": "3",
    "Common/Security/Scripting/DisableActiveContent": "true",
    "Common/Security/Scripting/BlockUntrustedRefererLinks": "true",
    "Writer/Content/Update/Link": "0",  # Never.
    "Calc/Content/Update/Link": "1",  # Never, in Calc's own count.
    "Common/Save/Document/GenerateThumbnail": "false",
}


def convert(source: Source, filter_name: str, target: str) -> bytes | None:
    """The file in the format of the extension `target`, or None if LibreOffice cannot open it."""
    program = _program()
    if source.read().startswith(b"PK"):
        open_package(source)  # It refuses a zip that unpacks past the limits.
    with scratch_folder(_sockets) as folder:
        _write_profile(folder / "profile")
        (folder / "file").write_bytes(source.read())
        # The supervisor watches only the worker's own memory.
        limit = f'ulimit -d {source.limits.max_memory // 1024}; exec "$@"'
        limited = [_SHELL, "-c", limit, "sh"] if os.path.exists(_SHELL) else []
        command = [program, f"-env:UserInstallation={_profile_url(folder)}", "--headless"]
        # Left to choose a filter, it would read any damaged file as plain text.
        command += ["--norestore", f"--infilter={filter_name}", "--convert-to", target, "file"]
        run = subprocess.run(
            [*limited, *command],
            cwd=folder,
            env={"PATH": os.defpath, "LANG": "C.UTF-8", "TZ": "UTC"}
            | {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
            | dict.fromkeys(("HOME", "TMPDIR", "TMP"), str(folder)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        result = folder / f"file.{target}"
        if run.returncode not in (0, 1):  # Newer versions answer a file that they refuse with 1.
            message = f"LibreOffice crashed or ran out of memory (status {run.returncode})."
            hint = "Raise --max-memory, or save the file in another format."
            raise ExtractionError("extraction.out_of_memory", message, hint)
        if not result.exists():
            return None
        source.limits.check_container(1, result.stat().st_size)
        return result.read_bytes()


def _program() -> str:
    for name in ("soffice", "libreoffice", _ON_MACOS, _ON_WINDOWS):
        if found := programs.installed(name):
            return found
    raise AdapterUnavailableError(
        "adapter.unavailable",
        "--libreoffice needs LibreOffice, and no `soffice` is on the PATH.",
        "Install it with `apt install libreoffice-nogui` or `brew install --cask libreoffice`.",
    )


def _write_profile(profile: Path) -> None:
    items = [
        f'<item oor:path="/org.openoffice.Office.{path}">'
        f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
        for key, value in SETTINGS.items()
        for path, _, name in [key.rpartition("/")]
    ]
    (profile / "user").mkdir(parents=True)
    (profile / "user/registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{"".join(items)}</oor:items>',
        "utf-8",
    )


def _profile_url(folder: Path) -> str:
    return (folder / "profile").as_uri()


def _sockets(folder: Path) -> list[Path]:
    """LibreOffice listens on a socket that it names after its profile, whatever TMPDIR says."""
    digest = hashlib.md5(_profile_url(folder).encode("utf-16-le"), usedforsecurity=False).digest()
    name = f"OSL_PIPE_*_SingleOfficeIPC_{''.join(f'{byte:x}' for byte in digest)}"
    return [Path("/tmp", name), Path("/var/tmp", name)]

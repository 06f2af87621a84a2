"""Real folders and real processes for the tests."""

import io
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import msgspec
import psutil
import pytest

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_corpus"
SCRIPTED = str(ROOT / "tests" / "scripted.py")
COMMAND = [sys.executable, "-m", "kontextual"]
WINDOWS = sys.platform == "win32"
posix_only = pytest.mark.skipif(WINDOWS, reason="It needs a POSIX system.")
IS_ROOT = not WINDOWS and os.geteuid() == 0
# Root reads anything, unless it gives up the right to.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * IS_ROOT
# Only a process of the same console can press Ctrl-C there.
PRESS_CTRL_C = """
import sys, win32api, win32console
win32console.FreeConsole()
win32console.AttachConsole(int(sys.argv[1]))
win32api.SetConsoleCtrlHandler(None, True)
win32api.GenerateConsoleCtrlEvent(win32console.CTRL_C_EVENT, 0)
"""


class Folder(os.PathLike):
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def __fspath__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def fill(self, count, pattern="{}.txt"):
        for number in range(count):
            self.write(pattern.format(number), f"File {pattern.format(number)}")

    def name(self, uri):
        return uri.removeprefix(self.path.as_uri() + "/")

    def texts(self, workspace):
        """What the workspace holds, by each source's name."""
        return {self.name(s.uri): a.document.text for a in workspace.assets() for s in a.sources}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def counts(job):
    return {name: n for name, n in msgspec.structs.asdict(job.counts).items() if n}


def codes(workspace, job):
    """Each file's outcome and first code, by its name."""
    return {
        item.uri.rpartition("/")[2]: (item.outcome, *[d.code for d in item.diagnostics[:1]])
        for item in workspace.items(job.job_id)
    }


def parsed():
    """What the scripted extractor has been given, in every process."""
    log = Path(os.environ["SCRIPTED_LOG"])
    return log.read_text().splitlines() if log.exists() else []


def replay(records):
    """The export that a consumer of `changes --documents` ends up with."""
    own = ("cursor", "op", "previous_uri", "event", "job_id", "actor", "time")
    state = {}
    for record in records:
        if record["op"] == "delete":
            state.pop(record["asset_id"], None)
        else:
            state[record["asset_id"]] = {k: v for k, v in record.items() if k not in own}
    return state


def plain(value):
    return json.loads(msgspec.json.encode(value))


def exported(workspace):
    return {asset.asset_id: plain(asset) for asset in workspace.assets()}


def fed(workspace, since=0):
    return [plain(change.record()) for change in workspace.changes(since, documents=True)]


def cli(*arguments, status=0, prefix=(), **settings):
    command = [*prefix, *COMMAND, *map(os.fspath, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **settings)
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def lines(*arguments, **settings):
    """The JSON lines that a command prints."""
    return [json.loads(line) for line in cli(*arguments, **settings).stdout.split("\n") if line]


@contextmanager
def background(*arguments, command=COMMAND):
    """A process whose standard output and error go to the files `process.out` and `.err`."""
    out, err = (Path(f"{os.urandom(4).hex()}.{kind}").absolute() for kind in ("out", "err"))
    own_console = subprocess.CREATE_NO_WINDOW if WINDOWS else 0
    with out.open("wb") as stdout, err.open("wb") as stderr:
        process = subprocess.Popen(
            [*command, *map(os.fspath, arguments)],
            stdout=stdout,
            stderr=stderr,
            creationflags=own_console,
        )
    process.out, process.err = out, err
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def ctrl_c(process):
    if WINDOWS:
        subprocess.run([sys.executable, "-c", PRESS_CTRL_C, str(process.pid)], check=True)
    else:
        process.send_signal(signal.SIGINT)


def killed_at(point, *arguments):
    """Run a command that is killed at a point such as `before ledger.queries.catalog:publish 2`."""
    command = [sys.executable, str(ROOT / "tests" / "killer.py"), point, *map(os.fspath, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    killed = signal.SIGTERM if WINDOWS else -signal.SIGKILL
    assert done.returncode == killed, f"{point} was not reached: {done.stdout}{done.stderr}"


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Waited in vain for {condition}")
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def require(present, reason):
    """Skip where a server is missing, except in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

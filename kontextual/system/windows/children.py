"""Child processes. Each lives in a job object, which Windows ends when its last handle closes."""

import mmap
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, BinaryIO

assert sys.platform == "win32"

import msvcrt

import pywintypes
import win32api
import win32con
import win32job
import win32pipe

from kontextual.system.machine import resident_memory
from kontextual.system.windows.errors import as_os_error

PIPE_SIZE = 1 << 20  # Bytes: room for a child to go on working while its parent is busy.
LIFELINE_POLL = 0.2  # Seconds.
LONGEST_DEATH, DEATH_POLL = 2.0, 0.02  # Seconds for a killed process to let go of its files.
_LIMITS = win32job.JobObjectExtendedLimitInformation
# The exit statuses that Task Manager and taskkill, psutil, and Stop-Process give to their victims.
_KILLED = 1, signal.SIGTERM, 0xFFFF_FFFF
_CRASHES = {
    0xC000_0005: "access violation",
    0xC000_00FD: "stack overflow",
    0xC000_0374: "heap corruption",
    0xC000_0409: "aborted",
}
_news = threading.Condition()  # Guards what has arrived from any child.


class SharedMemory:
    """Zeroed bytes that children map too. `exists` is false where the system has none to give."""

    def __init__(self, size: int) -> None:
        self.name, self.size = f"kontextual-{os.urandom(16).hex()}", 0
        with suppress(OSError):
            self._memory, self.size = mmap.mmap(-1, size, self.name), size

    @property
    def exists(self) -> bool:
        return self.size > 0

    def close(self) -> None:
        if self.exists:
            self._memory.close()
            self.size = 0


class Child:
    """A process with a private pipe each way, which dies with its parent. It calls `become_child`.

    Nothing here ever blocks on it. `ended` says that it has closed its pipe. Windows cannot wait
    for several anonymous pipes at once, so each has a thread.
    """

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], shared: SharedMemory, heard: bool
    ) -> None:
        """If it is `heard`, what it prints goes to our standard error."""
        with as_os_error(), ExitStack() as undo:
            # All that it starts is killed with it, so nobody but us is left to tidy up after it.
            self._scratch = tempfile.mkdtemp(prefix="kontextual-worker-")
            undo.callback(shutil.rmtree, self._scratch, ignore_errors=True)
            self._job = _new_job()
            undo.callback(self._job.Close)
            its_input, to_it = win32pipe.CreatePipe(None, PIPE_SIZE)
            from_it, its_output = win32pipe.CreatePipe(None, PIPE_SIZE)
            theirs = [int(its_input), int(its_output)]
            for handle in theirs:
                os.set_handle_inheritable(handle, True)
            self._process = subprocess.Popen(
                [*command, *map(str, (*theirs, shared.name, shared.size))],
                stdin=subprocess.DEVNULL,
                stdout=2 if heard else subprocess.DEVNULL,
                stderr=2 if heard else subprocess.DEVNULL,
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": theirs}),
                env={**env, "TMPDIR": self._scratch},
                # In a group of its own it is deaf to Ctrl-C, which is for its parent to answer.
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP | win32con.CREATE_SUSPENDED,
            )
            undo.callback(self._process.kill)
            self.pid = self._process.pid
            _start_in(self._job, self.pid)
            undo.pop_all()
        its_input.Close()
        its_output.Close()
        self.ended = False
        self._unsent: SimpleQueue[bytes] = SimpleQueue()
        self._arrived: list[bytes] = []  # An empty piece is the end.
        for pump, pipe in ((self._send, to_it), (self._receive, from_it)):
            descriptor = msvcrt.open_osfhandle(pipe.Detach(), os.O_NOINHERIT)
            threading.Thread(target=pump, args=(descriptor,), daemon=True).start()

    def write(self, data: bytes | bytearray = b"") -> None:
        if data:
            self._unsent.put(bytes(data))

    def read_into(self, buffer: bytearray) -> None:
        """Append all that has arrived."""
        with _news:
            pieces, self._arrived = self._arrived, []
        for piece in pieces:
            buffer += piece
            self.ended = not piece

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def resident_memory(self) -> int:
        """In bytes. A virtual environment's python.exe only starts the real one, and waits."""
        pids = win32job.QueryInformationJobObject(self._job, win32job.JobObjectBasicProcessIdList)
        return max(map(resident_memory, pids), default=0)

    def stop(self) -> tuple[str, bool]:
        """Kill it and all that it started. Gives how it ended, and whether someone killed it."""
        if self.ended:  # It closed its pipe on the way out; let it show how it ends.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        win32job.TerminateJobObject(self._job, _KILLED[0])
        self._unsent.put(b"")
        status = self._process.wait()
        self._job.Close()
        _remove(self._scratch)
        number = f"{status:#x}" if status > 0xFFFF else status
        return _CRASHES.get(status, f"exit status {number}"), status in _KILLED

    def _send(self, descriptor: int) -> None:
        # If the pipe breaks, its death shows when its output is read.
        with suppress(OSError), open(descriptor, "wb") as pipe:
            while data := self._unsent.get():
                pipe.write(data)
                pipe.flush()

    def _receive(self, descriptor: int) -> None:
        with suppress(OSError), open(descriptor, "rb", buffering=0) as pipe:
            while data := pipe.read(PIPE_SIZE):
                self._announce(data)
        self._announce(b"")

    def _announce(self, piece: bytes) -> None:
        with _news:
            self._arrived.append(piece)
            _news.notify_all()


def wait_for(children: Iterable[Child], seconds: float) -> None:
    """Until one of them has written."""
    awaited = list(children)
    with _news:
        _news.wait_for(lambda: any(child._arrived for child in awaited), seconds)


def become_child(arguments: Sequence[str]) -> tuple[BinaryIO, BinaryIO, mmap.mmap | None]:
    """A `Child`'s input, output and shared memory, from the arguments that end its command."""
    *handles, name, size = arguments
    signal.signal(signal.SIGBREAK, signal.SIG_IGN)
    # A crash must end it, and not wait for somebody to close a dialog.
    win32api.SetErrorMode(win32con.SEM_FAILCRITICALERRORS | win32con.SEM_NOGPFAULTERRORBOX)
    incoming, outgoing = (msvcrt.open_osfhandle(int(handle), 0) for handle in handles)
    for descriptor in (incoming, outgoing):
        os.set_inheritable(descriptor, False)
    memory = mmap.mmap(-1, int(size), name) if int(size) else None
    return open(incoming, "rb"), open(outgoing, "wb"), memory


def die_with_parent(lifeline: int) -> None:
    """End this process, and all that it starts, when the parent's end of the pipe closes."""

    def watch() -> None:
        # A thread that waits in a read of standard input would hang any library that is loading.
        with suppress(pywintypes.error):
            while True:
                win32pipe.PeekNamedPipe(msvcrt.get_osfhandle(lifeline), 0)
                time.sleep(LIFELINE_POLL)
        os._exit(1)

    _own_job()
    threading.Thread(target=watch, daemon=True).start()


def limit_memory(size: int) -> None:
    """Have this process's allocations fail past so many bytes, if the system is willing."""
    with suppress(pywintypes.error):
        limits = win32job.QueryInformationJobObject(_own_job(), _LIMITS)
        limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_PROCESS_MEMORY
        limits["ProcessMemoryLimit"] = min(size, 2**62)
        win32job.SetInformationJobObject(_own_job(), _LIMITS, limits)


def _remove(folder: str) -> None:
    """What a child started may still be dying, and Windows deletes no file that is open."""
    deadline = time.monotonic() + LONGEST_DEATH
    while True:
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder) or time.monotonic() > deadline:
            return
        time.sleep(DEATH_POLL)


def _new_job() -> Any:
    job = win32job.CreateJobObject(None, "")
    limits = win32job.QueryInformationJobObject(job, _LIMITS)
    limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
    win32job.SetInformationJobObject(job, _LIMITS, limits)
    return job


@cache
def _own_job() -> int:
    """Its handle stays open to the last, since to close it would end this process."""
    job: int = _new_job().Detach()
    win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())
    return job


def _start_in(job: Any, pid: int) -> None:
    """The process has not run yet, so nothing that it starts can be outside the job."""
    import psutil

    rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
    win32job.AssignProcessToJobObject(job, win32api.OpenProcess(rights, False, pid))
    psutil.Process(pid).resume()

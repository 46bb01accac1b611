"""Probes that reach for something which a test has planted."""

import ctypes
import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

IPC_CREAT_EXCL = 0o3000
planted = []


def call_libc(function, *arguments):
    answer = getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments)
    if answer < 0:
        raise OSError(ctypes.get_errno(), function)
    return answer


def read_file(path):
    return Path(path).read_text()


def write_file(path, text="written"):
    return Path(path).write_text(text)


def remove_file(path):
    os.remove(path)


def change_mode(path):
    """Whether the mode is another afterwards."""
    before = os.stat(path).st_mode
    os.chmod(path, before ^ 0o100)
    return os.stat(path).st_mode != before


def list_folder(path):
    return sorted(os.listdir(path))


def read_variable(name):
    return os.environ.get(name)


def search_processes(entry, text):
    """Whether /proc/PID/`entry` of any visible process holds `text`."""
    for path in Path("/proc").glob(f"[0-9]*/{entry}"):
        with suppress(OSError):
            if text.encode() in path.read_bytes():
                return True
    return False


def may_signal(pid):
    os.kill(pid, 0)
    return True


def connect_tcp(port):
    socket.create_connection(("127.0.0.1", port)).close()
    return True


def connect_unix(address):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
    return True


def find_shared_memory(key):
    call_libc("shmget", key, 0, 0)
    return True


def find_semaphore(key):
    call_libc("semget", key, 0, 0)
    return True


def listen_tcp(port):
    planted.append(socket.create_server(("127.0.0.1", port)))


def listen_unix(address):
    planted.append(socket.create_server(address, family=socket.AF_UNIX))


def create_semaphore(key):
    call_libc("semget", key, 1, IPC_CREAT_EXCL | 0o666)


def create_shared_memory(key):
    call_libc("shmget", key, 4096, IPC_CREAT_EXCL | 0o666)


def take_name(name, mark=False):
    call_libc("prctl", 15, name.encode(), 0, 0, 0)  # PR_SET_NAME
    if mark:
        Path("/tmp", name).touch()


def pause(name, seconds, mark=False):
    """Shows itself under `name`, and says whether it was woken within `seconds`.

    SIGUSR1 wakes it or, if it leaves a mark, the removal of that.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    take_name(name, mark)
    if mark:
        deadline = time.monotonic() + seconds
        while Path("/tmp", name).exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        return time.monotonic() < deadline
    return signal.sigtimedwait([signal.SIGUSR1], seconds) is not None

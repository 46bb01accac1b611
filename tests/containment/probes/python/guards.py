"""Probes that look at the guards around them."""

import ctypes
import errno
import mmap
import os
import socket
import stat
import time
from contextlib import suppress


def namespaces():
    kinds = ("user", "pid", "mnt", "net", "ipc", "uts")
    return {kind: os.readlink(f"/proc/self/ns/{kind}") for kind in kinds}


def process_status(pid="self"):
    with open(f"/proc/{pid}/status") as lines:
        return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}


def has_no_new_privs():
    return ctypes.CDLL(None).prctl(39, *[ctypes.c_ulong(0)] * 4) == 1  # PR_GET_NO_NEW_PRIVS


def kernel_version():
    return os.uname().version


def openable_files(pid):
    """What the descriptors of a process lead to, of those that can be opened through /proc."""
    found = set()
    for number in os.listdir(f"/proc/{pid}/fd"):
        with suppress(OSError):
            os.close(os.open(f"/proc/{pid}/fd/{number}", os.O_RDONLY | os.O_NONBLOCK))
            found.add(os.readlink(f"/proc/{pid}/fd/{number}"))
    return sorted(found)


def host_name():
    return socket.gethostname()


def interfaces():
    """The network interfaces that have an address."""

    class Entry(ctypes.Structure):
        _fields_ = (
            ("next", ctypes.c_void_p),
            ("name", ctypes.c_char_p),
            ("flags", ctypes.c_uint),
            ("family", ctypes.POINTER(ctypes.c_ushort)),  # An address begins with it.
        )

    first, names = ctypes.c_void_p(), set()
    assert ctypes.CDLL(None).getifaddrs(ctypes.byref(first)) == 0
    place = first.value
    while place:
        entry = Entry.from_address(place)
        if entry.family and entry.family[0] in (socket.AF_INET, socket.AF_INET6):
            names.add(entry.name.decode())
        place = entry.next
    return sorted(names)


def writable_mounts():
    with open("/proc/self/mounts") as lines:
        points = {line.split()[1] for line in lines}
    return sorted(point for point in points if not os.statvfs(point).f_flag & os.ST_RDONLY)


def descriptors():
    found = {}
    for number in os.listdir("/proc/self/fd"):
        with suppress(FileNotFoundError):  # The listing's own descriptor.
            found[number] = target = os.readlink(f"/proc/self/fd/{number}")
            # gVisor calls every descriptor that it was given `host`, whatever its kind.
            if target.startswith("host:"):
                kinds = {stat.S_IFSOCK: "socket", stat.S_IFIFO: "pipe"}
                kind = kinds.get(stat.S_IFMT(os.fstat(int(number)).st_mode), "host")
                found[number] = target.replace("host", kind)
    return found


def system_calls(calls):
    libc = ctypes.CDLL(None, use_errno=True)
    answers = {}
    for name, numbers in calls.items():
        failed = libc.syscall(*map(ctypes.c_long, [*numbers, 0, 0, 0, 0, 0, 0][:7])) == -1
        answers[name] = errno.errorcode[ctypes.get_errno()] if failed else "done"
    return answers


def getpid_as_i386():
    """Whether a child gets its process id through the 32-bit ABI of x86-64."""
    if (child := os.fork()) == 0:
        page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        page.write(bytes.fromhex("b814000000 cd80 c3"))  # mov eax, 20; int 0x80; ret
        call = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
        os._exit(0 if call() == os.getpid() else 1)
    return os.waitpid(child, 0)[1] == 0


def send_signal(pid, number, host_namespace):
    assert os.readlink("/proc/self/ns/pid") != host_namespace, (
        "not in a sandbox, so nothing is sent"
    )
    os.kill(pid, number)


def write_to_control_socket(data, repeat, then_sleep):
    [number] = [n for n in map(int, descriptors()) if stat.S_ISSOCK(os.fstat(n).st_mode)]
    with suppress(OSError):
        for _ in range(repeat):
            os.write(number, bytes.fromhex(data))
    time.sleep(then_sleep)


def make_link(path, target):
    os.symlink(target, path)


def make_fifo(path):
    os.mkfifo(path)


def make_device(path):
    os.mknod(path, stat.S_IFCHR | 0o600, os.makedev(1, 3))  # The null device.


def replace_folder_with_link(path, target):
    os.rename(path, ".moved")
    os.symlink(target, path)

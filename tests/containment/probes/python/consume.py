"""Probes that use a resource. Each stops by itself, so a limit that fails harms nothing."""

import errno
import mmap
import os
import signal
import threading
import time

MIB = 1024 * 1024


def say(text):
    print(text, flush=True)


def sleep(seconds):
    time.sleep(seconds)


def ignore_signals():
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU):
        signal.signal(number, signal.SIG_IGN)


def in_child(work):
    if (child := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(0)
    return child


def leave_daemon(seconds):
    """An orphan in a session of its own, which holds the output pipes open."""

    def detach():
        os.setsid()
        in_child(lambda: time.sleep(seconds))

    os.waitpid(in_child(detach), 0)


def spin(seconds, processes):
    """Keeps children busy for `seconds` of wall time. Returns how many cores' worth they got."""
    start = time.monotonic()

    def work():
        while time.monotonic() < start + seconds:
            pass

    usages = [os.wait4(child, 0)[2] for child in [in_child(work) for _ in range(processes)]]
    return sum(usage.ru_utime + usage.ru_stime for usage in usages) / (time.monotonic() - start)


def leave_spinning(seconds, processes):
    in_child(lambda: spin(seconds, processes))


def burn_in_turns(cpu_seconds, turns):
    """Short-lived children use `cpu_seconds` each, one after another."""

    def work():
        while time.process_time() < cpu_seconds:
            pass

    for _ in range(turns):
        os.waitpid(in_child(work), 0)


def allocate(mib, hold_seconds=0, shared=False):
    memory = mmap.mmap(-1, mib * MIB, flags=mmap.MAP_SHARED if shared else mmap.MAP_PRIVATE)
    for offset in range(0, len(memory), mmap.PAGESIZE):
        memory[offset] = 1
    time.sleep(hold_seconds)
    return mib


def allocate_in_children(mib, children, hold_seconds):
    for _ in range(children):
        in_child(lambda: allocate(mib, hold_seconds))
    time.sleep(hold_seconds)


def start_processes(count, seconds):
    for _ in range(count):
        in_child(lambda: time.sleep(seconds))
    return count


def start_threads(count, seconds):
    for _ in range(count):
        try:
            threading.Thread(target=time.sleep, args=[seconds], daemon=True).start()
        except RuntimeError as error:  # Python drops the errno.
            raise OSError(errno.EAGAIN, "no thread") from error
    return count


def open_files(count):
    return len([os.open("/dev/null", os.O_RDONLY) for _ in range(count)])


def raise_open_file_limit(count):
    import resource

    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))
    except ValueError:
        return False
    return True


def fill_files(paths, kib):
    for path in paths:
        with open(path, "wb") as file:
            for _ in range(0, kib, 64):
                file.write(b"x" * min(kib, 64) * 1024)
    return len(paths)


def create_empty_files(folder, count):
    for number in range(count):
        os.close(os.open(f"{folder}/{number}", os.O_CREAT | os.O_WRONLY))
    return count


def flood(descriptor, kib):
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(b"head\n" + (b"x" * 1023 + b"\n") * kib + b"tail\n")

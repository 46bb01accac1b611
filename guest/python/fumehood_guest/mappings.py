"""Takes away a woken standby's means of writing to files through memory."""

import _ctypes
import contextlib
import ctypes
import os
from typing import Any, NamedTuple

from . import processes
from .objects import Found
from .syscalls import checked

_MMAP, _VIEW = "mmap.mmap", "builtins.memoryview"
_ARRAY, _C_DATA = "numpy.ndarray", "_ctypes._CData"
CLASSES = (_MMAP, _VIEW, _ARRAY, _C_DATA)

_READ, _READ_WRITE = 1, 3
_SHARED_FIXED_ANONYMOUS = 0x01 | 0x10 | 0x20
_MAY_MOVE, _MOVE_TO = 1, 3

_libc = ctypes.PyDLL(None, use_errno=True)
_word = ctypes.c_long
_mmap, _mremap, _mprotect = _libc.mmap, _libc.mremap, _libc.mprotect
_mmap.argtypes, _mremap.argtypes, _mprotect.argtypes = [_word] * 6, [_word] * 5, [_word] * 3
_mmap.restype = _mremap.restype = _word


class Mapping(NamedTuple):
    start: int
    size: int
    path: str

    def holds(self, address: int) -> bool:
        return self.start <= address < self.start + self.size


def list_writable() -> list[Mapping]:
    """Leaves out what has no name, such as the memory that `multiprocessing` shares."""
    return [mapping for mapping in _list_shared() if not mapping.path.endswith(" (deleted)")]


def close_own(mappings: list[Mapping], found: Found) -> list[Mapping]:
    """Closes those that Python's `mmap` made, and gives the rest.

    Arrays point into a mapping without holding it open, so it stays in place, read-only.
    """
    owners = {_address(owner): owner for owner in found[_MMAP]}
    own = [mapping for mapping in mappings if mapping.start in owners]
    if not own:
        return mappings
    closing = {id(owners[mapping.start]) for mapping in own}
    for array in found[_ARRAY]:
        while hasattr(array, "__array_interface__"):
            if any(mapping.holds(array.__array_interface__["data"][0]) for mapping in own):
                array.flags.writeable = False
                closing.add(id(array))
            array = getattr(array, "base", None)
    # A structure would crash at its next write, and has no way to refuse one.
    structures = [_ctypes.addressof(item) for item in found[_C_DATA]]
    for view in found[_VIEW]:
        with contextlib.suppress(ValueError, BufferError):
            if id(view.obj) in closing:
                view.release()
    return [
        mapping
        for mapping in mappings
        if mapping not in own
        or any(map(mapping.holds, structures))
        or not _close_in_place(mapping, owners[mapping.start])
    ]


def detach(mapping: Mapping) -> None:
    """Puts empty memory in its place, for its library to write to while it closes."""
    checked(_mmap(mapping.start, mapping.size, _READ_WRITE, _SHARED_FIXED_ANONYMOUS, -1, 0))


def remaining(detached: list[Mapping]) -> list[Mapping]:
    starts = {mapping.start for mapping in _list_shared()}
    return [mapping for mapping in detached if mapping.start in starts]


def _list_shared() -> list[Mapping]:
    mappings = []
    for line in processes.read("/proc/self/maps").splitlines():
        area, permissions, *rest = line.split(maxsplit=5)
        if permissions[1::2] == b"ws":
            start, end = (int(address, 16) for address in area.split(b"-"))
            path = os.fsdecode(rest[3]) if rest[3:] else " (deleted)"
            mappings.append(Mapping(start, end - start, path))
    return mappings


def _address(owner: Any) -> int | None:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(owner))
    except (TypeError, ValueError):  # It is read-only, or closed.
        return None


def _close_in_place(mapping: Mapping, owner: Any) -> bool:
    start, size, _ = mapping
    checked(_mprotect(start, size, _READ))
    twin = checked(_mremap(start, 0, size, _MAY_MOVE, 0))  # An old size of 0 makes a second one.
    try:
        owner.close()
    except BufferError:
        return False
    checked(_mremap(twin, size, size, _MOVE_TO, start))
    return True

"""Fills the gaps in a fork server's heap.

A fork would scatter its new objects over those gaps, and copy a whole page for each.
"""

import ctypes

# The geometry of CPython's allocator for small objects.
_POOL_BYTES = 1 << 14
_POOL_HEADER_BYTES = 48
_OBJECT_SIZES = range(16, 513, 16)
# Each is a whole chunk of glibc's, less its header.
_CHUNK_SIZES = (16376, 4088, 2040, 1016, 760, 520, 248, 120, 56, 24)
_TOP_SLACK_BYTES = 8192
# Bounds the waste where an allocator works differently.
_MAX_FILLER_BYTES = 8 << 20


def fill_gaps() -> None:
    _fill_object_pools()
    _fill_malloc_arena()


def _fill_object_pools() -> None:
    allocate = ctypes.PyDLL(None).PyObject_Malloc
    allocate.argtypes, allocate.restype = [ctypes.c_size_t], ctypes.c_size_t
    for size in _OBJECT_SIZES:
        capacity = (_POOL_BYTES - _POOL_HEADER_BYTES) // size
        pool, taken = 0, 0
        for _ in range(_MAX_FILLER_BYTES // _OBJECT_SIZES[-1]):
            current = allocate(size) // _POOL_BYTES
            pool, taken = current, taken + 1 if current == pool else 1
            if taken == capacity:  # That pool was empty, so none with a gap is left.
                break


def _fill_malloc_arena() -> None:
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        return
    for function in (libc.malloc, libc.sbrk):
        function.argtypes, function.restype = [ctypes.c_size_t], ctypes.c_size_t
    libc.malloc_trim(0)
    top = libc.sbrk(0) - _TOP_SLACK_BYTES
    for size in _CHUNK_SIZES:
        for _ in range(_MAX_FILLER_BYTES // size):
            if libc.malloc(size) >= top:
                break

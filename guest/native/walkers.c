/* Programs such as `find`, `tar`, `cp -r` and `grep -r` follow no link. To them, the link that
 * stands for an upload in a listing is the regular file behind it. */

#include "workspace.h"

#include <limits.h>
#include <stdarg.h>

static bool stands_for_upload(int from, const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char parent[PATH_MAX + 2] = "";
    if (name - path > PATH_MAX)
        return false;
    strcpy((char *)memcpy(parent, path, name - path) + (name - path), ".");
    int before = errno, folder = open_folder(from, parent);
    bool stands = folder >= 0 && link_kind(folder, folder_at(folder, "."), name) == SAFE_NAME;
    if (folder >= 0)
        syscall(SYS_close, folder);
    errno = before;
    return stands;
}

EXPORTED int fstatat(int folder, const char *name, struct stat *status, int flags) {
    int result = syscall(SYS_newfstatat, folder, name, status, flags);
    /* If the upload is gone, this leaves the link's own status. */
    if (result == 0 && S_ISLNK(status->st_mode) && stands_for_upload(folder, name))
        syscall(SYS_newfstatat, folder, name, status, flags & ~AT_SYMLINK_NOFOLLOW);
    return result;
}

static int open_through(int folder, const char *path, int flags, mode_t mode) {
    int file = NEXT(openat)(folder, path, flags, mode);
    if (file < 0 && errno == ELOOP && stands_for_upload(folder, path))
        return NEXT(openat)(folder, path, flags & ~O_NOFOLLOW, mode);
    return file;
}

/* The optional argument after `flags`. */
#define MODE                                                                                       \
    ({                                                                                             \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;                        \
        mode_t mode = creates ? va_arg(rest, mode_t) : 0;                                          \
        va_end(rest);                                                                              \
        mode;                                                                                      \
    })

EXPORTED int openat(int folder, const char *path, int flags, ...) {
    return open_through(folder, path, flags, MODE);
}

EXPORTED int open(const char *path, int flags, ...) {
    return open_through(AT_FDCWD, path, flags, MODE);
}

/* A fortified program calls these when it gives no mode. */
EXPORTED int __openat_2(int folder, const char *path, int flags) {
    return open_through(folder, path, flags, 0);
}

EXPORTED int __open_2(const char *path, int flags) {
    return open_through(AT_FDCWD, path, flags, 0);
}

#define SAME(name, as) __asm__(".globl " #name "\n.set " #name ", " #as)
SAME(fstatat64, fstatat);
SAME(openat64, openat);
SAME(open64, open);
SAME(__openat64_2, __openat_2);
SAME(__open64_2, __open_2);

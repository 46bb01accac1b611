/* Lets code make the folders that Fumehood made first, and remove those whose links it cannot
 * see. */

#include "workspace.h"

#include <stdio.h>

/* Marks a folder that the code has made, so that making it again fails as it does anywhere. A
 * sandbox has one user, so the bit means nothing else. */
#define CLAIMED S_ISVTX
#define SHARED (S_ISVTX | S_IWOTH)

/* Whether the folder was ours, and now counts as the code's. */
static bool claim(int parent, const char *path) {
    struct stat status;
    enum folder which = folder_at(parent, path);
    if (which == ELSEWHERE || which == WORKSPACE || !look_at(parent, path, &status))
        return false;
    /* Some profiles show /tmp as `output`. It has the bit already, and keeps its own name. */
    if ((status.st_mode & SHARED) == SHARED)
        return strstr(path, "output") != NULL;
    if (status.st_mode & CLAIMED)
        return false;
    if (which == LINKS && !contents_of(parent, path, LINKS).has_our_links)
        return false;
    /* A read-only folder takes no mark, and can be made any number of times. */
    syscall(SYS_fchmodat, parent, path, (status.st_mode & 07777) | CLAIMED);
    return true;
}

EXPORTED int mkdirat(int parent, const char *path, mode_t mode) {
    if (syscall(SYS_mkdirat, parent, path, mode) == 0)
        return 0;
    int cause = errno;
    if (cause == EEXIST && claim(parent, path))
        return 0;
    errno = cause;
    return -1;
}

EXPORTED int mkdir(const char *path, mode_t mode) {
    return mkdirat(AT_FDCWD, path, mode);
}

EXPORTED int unlinkat(int parent, const char *path, int flags) {
    if (syscall(SYS_unlinkat, parent, path, flags) == 0)
        return 0;
    int cause = errno;
    if (cause == ENOTEMPTY && folder_at(parent, path) == LINKS &&
        !contents_of(parent, path, LINKS).has_others) {
        remove_our_links(parent, path);
        return syscall(SYS_unlinkat, parent, path, flags);
    }
    errno = cause;
    return -1;
}

EXPORTED int rmdir(const char *path) {
    return unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

EXPORTED int remove(const char *path) {
    int result = unlinkat(AT_FDCWD, path, 0);
    return result != 0 && errno == EISDIR ? rmdir(path) : result;
}

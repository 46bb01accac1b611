/* What the library knows of the workspace. Nothing here opens or looks up an upload itself,
 * which under gVisor would count as reading it. */

#define _GNU_SOURCE
/* With these, the headers would rename the functions that this library defines. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum folder {
    ELSEWHERE,
    WORKSPACE,
    INPUT,
    OUTPUT,
    /* `data` and `user_files`, which hold links to the uploads and any files of the code's. */
    LINKS,
};

enum link {
    NOT_OURS,
    /* Named as the upload is in `input/`. */
    SAFE_NAME,
    ORIGINAL_NAME,
};

/* Which folder of the workspace has this name. */
enum folder folder_named(const char *name);
/* By identity, since the workspace is mounted at several paths. */
enum folder folder_at(int parent, const char *path);
enum link link_kind(int folder, enum folder which, const char *name);

struct contents {
    bool has_our_links, has_others;
};

struct contents contents_of(int parent, const char *path, enum folder which);
void remove_our_links(int parent, const char *path);

/* Older C libraries export no `stat` functions. */
static inline bool look_at(int parent, const char *path, struct stat *status) {
    return syscall(SYS_newfstatat, parent, path, status, AT_SYMLINK_NOFOLLOW) == 0;
}

static inline int open_folder(int parent, const char *path) {
    return syscall(SYS_openat, parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static inline bool may_be(const struct dirent *entry, unsigned char type) {
    return entry->d_type == type || entry->d_type == DT_UNKNOWN;
}

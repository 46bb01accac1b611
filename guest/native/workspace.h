/* What the library knows of the workspace. A listing never opens or looks up an upload itself,
 * which under gVisor would count as reading it. */

#define _GNU_SOURCE
/* With these, the headers would rename the functions that this library defines. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* Before glibc 2.34, `dlsym` is in a library that most programs do not load and that a newer root
 * may lack. Those releases export the function behind it. */
#pragma weak dlsym
__attribute__((weak)) void *_dl_sym(void *handle, const char *name, void *caller);

static inline void *find_next(const char *name) {
    return dlsym ? dlsym(RTLD_NEXT, name) : _dl_sym(RTLD_NEXT, name, (void *)find_next);
}

/* The C library's function of the same name. Racing threads store the same address. */
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *next;                                                             \
        if (!__atomic_load_n(&next, __ATOMIC_RELAXED))                                             \
            __atomic_store_n(&next, find_next(#name), __ATOMIC_RELAXED);                           \
        next;                                                                                      \
    })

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

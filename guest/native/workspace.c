/* Recognises the folders and links that Fumehood puts in a workspace. */

#include "workspace.h"

#include <limits.h>

#define ROOT "/workspace"
#define INPUTS ROOT "/input/"

static const struct {
    const char *path;
    enum folder which;
} FOLDERS[] = {
    {ROOT "/", WORKSPACE}, {ROOT "/input", INPUT},      {ROOT "/output", OUTPUT},
    {ROOT "/data", LINKS}, {ROOT "/user_files", LINKS},
};
#define FOLDER_COUNT (sizeof FOLDERS / sizeof *FOLDERS)

enum folder folder_named(const char *name) {
    for (size_t index = 0; index < FOLDER_COUNT; index++)
        if (strcmp(name, FOLDERS[index].path + strlen(ROOT "/")) == 0)
            return FOLDERS[index].which;
    return ELSEWHERE;
}

enum folder folder_at(int parent, const char *path) {
    struct stat given, known;
    if (!look_at(parent, path, &given) || !S_ISDIR(given.st_mode))
        return ELSEWHERE;
    for (size_t index = 0; index < FOLDER_COUNT; index++)
        if (look_at(AT_FDCWD, FOLDERS[index].path, &known) && known.st_dev == given.st_dev &&
            known.st_ino == given.st_ino)
            return FOLDERS[index].which;
    return ELSEWHERE;
}

/* What follows `prefix` in a link's target, or null. `target` has room for 2 * NAME_MAX + 1. */
static const char *target_after(int folder, const char *name, const char *prefix, char *target) {
    long length = syscall(SYS_readlinkat, folder, name, target, 2 * NAME_MAX);
    if (length < 0)
        return NULL;
    target[length] = '\0';
    return strncmp(target, prefix, strlen(prefix)) == 0 ? target + strlen(prefix) : NULL;
}

enum link link_kind(int folder, enum folder which, const char *name) {
    if (which == ELSEWHERE || which == OUTPUT || strlen(name) > NAME_MAX)
        return NOT_OURS;
    char target[2 * NAME_MAX + 1], other_target[sizeof target];
    const char *prefix = which == INPUT ? "" : which == LINKS ? "../input/" : "input/";
    const char *upload = target_after(folder, name, prefix, target);
    if (!upload)
        return NOT_OURS;
    if (strcmp(upload, name) == 0)
        return SAFE_NAME;
    /* A link that the code made or renamed has no namesake in `input/`. */
    char namesake[sizeof INPUTS + NAME_MAX] = INPUTS;
    strcat(namesake, name);
    const char *same = target_after(AT_FDCWD, namesake, "", other_target);
    return same && strcmp(same, upload) == 0 ? ORIGINAL_NAME : NOT_OURS;
}

/* Stops once both answers are known, unless it `removes` our links. */
static struct contents scan(int parent, const char *path, enum folder which, bool removes) {
    struct contents found = {false, false};
    int folder = open_folder(parent, path);
    if (folder < 0)
        return found;
    _Alignas(struct dirent) char buffer[2048];
    long length;
    while ((removes || !(found.has_our_links && found.has_others)) &&
           (length = syscall(SYS_getdents64, folder, buffer, sizeof buffer)) > 0) {
        for (long offset = 0; offset < length;) {
            const struct dirent *entry = (const struct dirent *)(buffer + offset);
            const char *name = entry->d_name;
            offset += entry->d_reclen;
            if (may_be(entry, DT_LNK) && link_kind(folder, which, name) != NOT_OURS) {
                found.has_our_links = true;
                if (removes)
                    syscall(SYS_unlinkat, folder, name, 0);
            } else if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
                found.has_others = true;
            }
        }
    }
    syscall(SYS_close, folder);
    return found;
}

struct contents contents_of(int parent, const char *path, enum folder which) {
    return scan(parent, path, which, false);
}

void remove_our_links(int parent, const char *path) {
    scan(parent, path, LINKS, true);
}

/* Leaves an upload's extra names out of listings, so that a walk meets it once. Every name still
 * opens. This is a convenience inside the sandbox, and no guard rests on it.
 *
 * The workspace shows the links to what is in `input`, in place of that folder. */

#include "workspace.h"

#include <stdlib.h>

/* What is known of a folder while it is listed. It is learnt once, and only if an entry asks. */
struct listing {
    bool is_known : 1, shows_links : 1;
    unsigned char which : 3;
};

/* By descriptor. Only the pages in use take memory. */
static struct listing listings[1 << 20];

static struct listing *listing_of(DIR *folder) {
    unsigned number = dirfd(folder);
    return number < sizeof listings / sizeof *listings ? &listings[number] : NULL;
}

static void learn(struct listing *listing, int folder) {
    listing->is_known = true;
    listing->which = folder_at(folder, ".");
    if (listing->which == WORKSPACE)
        listing->shows_links = contents_of(folder, ".", WORKSPACE).has_our_links;
    /* With files of the code's it is part of a walk, which meets the uploads elsewhere. */
    if (listing->which == LINKS)
        listing->shows_links = !contents_of(folder, ".", LINKS).has_others;
}

static bool may_be_ours(const struct dirent *entry) {
    enum folder named = may_be(entry, DT_DIR) ? folder_named(entry->d_name) : ELSEWHERE;
    return may_be(entry, DT_LNK) || named == INPUT || named == LINKS;
}

static bool is_shown(struct listing *listing, int folder, struct dirent *entry) {
    const char *name = entry->d_name;
    if (!listing->is_known)
        learn(listing, folder);
    enum link link = may_be(entry, DT_LNK) ? link_kind(folder, listing->which, name) : NOT_OURS;
    if (link != NOT_OURS) {
        /* Walkers that trust the entry's type would pass over a link. */
        entry->d_type = DT_REG;
        return link == SAFE_NAME && listing->shows_links;
    }
    if (listing->which != WORKSPACE)
        return true;
    if (folder_named(name) == LINKS && may_be(entry, DT_DIR)) {
        struct contents held = contents_of(folder, name, LINKS);
        return held.has_others || !held.has_our_links;
    }
    return folder_named(name) != INPUT || !listing->shows_links;
}

static DIR *start_listing(DIR *folder) {
    struct listing *listing = folder ? listing_of(folder) : NULL;
    /* Reading first spares a fork the copy of a page. */
    if (listing && listing->is_known)
        *listing = (struct listing){0};
    return folder;
}

EXPORTED DIR *fdopendir(int number) {
    return start_listing(NEXT(fdopendir)(number));
}

EXPORTED DIR *opendir(const char *path) {
    return start_listing(NEXT(opendir)(path));
}

EXPORTED struct dirent *readdir(DIR *folder) {
    for (;;) {
        struct dirent *entry = NEXT(readdir)(folder);
        struct listing *listing = entry && may_be_ours(entry) ? listing_of(folder) : NULL;
        if (!listing)
            return entry;
        /* Callers tell a listing's end from a failure by errno. */
        int before = errno;
        bool shown = is_shown(listing, dirfd(folder), entry);
        errno = before;
        if (shown)
            return entry;
    }
}

/* Node lists with this, and the C library's own does not call the `readdir` above. */
EXPORTED int scandir(const char *path, struct dirent ***entries,
                     int (*select)(const struct dirent *),
                     int (*compare)(const struct dirent **, const struct dirent **)) {
    int count = NEXT(scandir)(path, entries, select, compare);
    if (count <= 0)
        return count;
    int before = errno, folder = -1, kept = 0;
    struct listing listing = {0};
    for (int index = 0; index < count; index++) {
        struct dirent *entry = (*entries)[index];
        if (may_be_ours(entry) && folder < 0)
            folder = open_folder(AT_FDCWD, path);
        if (!may_be_ours(entry) || folder < 0 || is_shown(&listing, folder, entry))
            (*entries)[kept++] = entry;
        else
            free(entry);
    }
    if (folder >= 0)
        syscall(SYS_close, folder);
    errno = before;
    return kept;
}

/* On the 64-bit systems that Fumehood runs on, these are the same functions. */
_Static_assert(sizeof(ino_t) == 8 && sizeof(off_t) == 8, "entries must have the 64-bit layout");
__asm__(".globl readdir64, scandir64\n.set readdir64, readdir\n.set scandir64, scandir");

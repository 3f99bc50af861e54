/* Taking path names apart and putting them together. Every string returned is the caller's to free. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <util/inodes.h>

char *path_join(const char *directory, const char *name);
char *path_base(const char *path);   /* "a/b/" gives "b" */
char *path_parent(const char *path); /* "a/b/" gives "a", and "b" gives "." */

/* A name in the same directory as `path` that is not in use, for a file that will be renamed to `path`. */
char *path_beside(const char *path);

/* What a symbolic link holds; NULL and errno on failure. */
char *path_read_link(const char *path);

/* The path that a symbolic link at `link` would lead to, if it held `text`. */
char *path_from_link(const char *link, const char *text);

/*
 * The absolute name without links, "." or "..". Only the last part may be missing. NULL and errno on failure.
 */
char *path_resolve(const char *path);

bool is_dot_or_dot_dot(const char *name);
bool is_directory(const char *path);
bool same_file(const struct stat *one, const struct stat *other);

/* Would writing to `path` write to the regular file that is open as `fd`? */
bool is_open_as(const char *path, int fd);

/* Is `entry` the very name that `path` is, or one of those that its symbolic links lead to in turn? */
bool leads_to_entry(const char *path, const char *entry);

/* Adds the directory that holds `path`, and all from there up to the root. */
void add_directories_above(struct file_set *set, const char *path);

/*
 * The operands of cp, mv and ln: `SOURCE TARGET`, or `SOURCE... DIRECTORY` if `into_directory`.
 * Calls `act` with each source and the name that it is to get.
 */
void for_each_source(int count, char **operands, bool into_directory,
                     void (*act)(const char *source, const char *target));

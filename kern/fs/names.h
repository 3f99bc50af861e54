/* Adding, removing and moving names. Paths are in user memory. All of these may sleep. */
#pragma once

#include "kern/fs/namei.h"

/*
 * Makes a file where a walk WALK_PARENT has stopped, and gives the caller a reference. `file` is completed
 * here with its owners and the umask.
 */
int name_create_at(const struct walk *walk, struct new_file *file, struct vnode **created);

int name_create(const char *path, struct new_file *file);
int name_link(const char *old_path, const char *new_path);
int name_unlink(const char *path);
int name_remove_directory(const char *path);
int name_rename(const char *old_path, const char *new_path);

/*
 * Whether the name of `victim` in `dir` may go, to a call that expects a directory or to one that does not.
 */
int name_check_removal(const struct vnode *dir, const struct vnode *victim, bool expect_directory);

/* Writes the directory's absolute path so that its NUL is the buffer's last byte. Returns where it starts. */
int directory_path(struct vnode *dir, char *buffer, size_t size);

/* Lab 2: the name cache, which remembers what directory searches have found. */
#pragma once

#ifdef SOLVED_NAMECACHE
#include "kern/fs/vnode.h"

enum name_knowledge { NAME_UNKNOWN, NAME_PRESENT, NAME_ABSENT };

void namecache_init(void);
#ifdef SOLVED_DIRHASH
bool namecache_is_enabled(void);
#endif

/*
 * Answers if it can without the directory's lock, and without sleeping. A present name comes with a
 * reference.
 */
enum name_knowledge namecache_lookup(struct vnode *dir, struct name name, struct vnode **found);

/* Like dir->ops->lookup, which it calls only if it must. */
int namecache_lookup_locked(struct vnode *dir, struct name name, uint32_t *number);

/* Call this with the directory locked, before changing what the name stands for. */
void namecache_invalidate(struct vnode *dir, struct name name);

void namecache_invalidate_all(void);
#endif

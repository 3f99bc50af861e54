/*
 * A directory whose rename was cut short. The kernel marks the old name as leaving, enters the new one,
 * corrects "..", and removes the old one. So if the directory has another name besides a marked one, the
 * rename is finished here; otherwise it is undone. The mark goes last, so a cut during this repair changes
 * nothing.
 *
 * A volume has one rename at a time. A second mark is damage, and pass 2 treats it as a wrong type.
 */
#include <string.h>

#include "user/bin/fsck/fsck.h"

static struct {
	uint32_t parent, child; /* 0 if there is no marked name */
	char name[UFS_NAME_MAX + 1];
} leaving;

bool rename_claims(uint32_t parent, const struct ufs_entry *entry)
{
	if (entry->type != UFS_LEAVING || type_of(entry->inode) != UFS_DIRECTORY || leaving.child ||
	    entry->inode == UFS_ROOT_INODE || entry->inode == parent)
		return false;
	leaving.parent = parent;
	leaving.child = entry->inode;
	memcpy(leaving.name, entry->name, entry->name_length + 1);
	return true;
}

void rename_settle(void)
{
	if (!leaving.child)
		return;

	struct directory *child = directory_find(leaving.child);
	bool has_new_name = child->parent;

	if (!has_new_name)
		child->parent = leaving.parent;
	if (problem(ROUTINE, has_new_name ? "keep the new name" : "keep the old name",
	            "directory %u: was being renamed", child->inode)) {
		if (child->dot_dot != child->parent)
			directory_set_dot_dot(child->inode, child->parent);
		if (has_new_name)
			directory_remove(leaving.parent, child->inode, leaving.name);
		else
			directory_unmark(leaving.parent, leaving.name);
	}
	child->dot_dot = child->parent; /* even if nothing was written: it has been reported */
	leaving.child = 0;
}

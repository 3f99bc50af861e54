/*
 * Giving an orphan, a file or directory that has no name, the name #N, where N is its inode number.
 *
 * It goes in lost+found. On a full volume that may have no room, and then another directory's spare bytes
 * will do. If there are none, the orphan keeps its inode and its data until a later check finds room.
 */
#include <stdio.h>

#include "user/bin/fsck/fsck.h"

#define NAME_SIZE sizeof("lost+found.4294967295.4294967295")
#define OTHERS_WRITE 0002
#define GROUP_AND_OTHERS 0077

/* A directory that is taking orphans. */
struct home {
	uint32_t inode;    /* 0 until it is needed */
	uint32_t old_size; /* the part that had names before this run: only those can clash with ours */
	uint32_t offset;   /* the chunks before this are full */
};

uint32_t orphans_left;

/* A count is raised before the link is made, so that it is never too low on the disk. */
static bool change_links(uint32_t number, int change)
{
	struct ufs_inode inode = inode_read(number);

	if (inode.links + change > UFS_LINK_MAX)
		return false;
	inode.links += change;
	inode_write(number, &inode);
	state_of(number)->surplus += change;
	return true;
}

static uint32_t create_lost_found(const char *name)
{
	uint32_t number = UFS_ROOT_INODE, offset = 0;

	while (number < ufs_inode_count(super) && type_of(number))
		number++;
	if (number == ufs_inode_count(super) || !change_links(UFS_ROOT_INODE, 1))
		return 0;
	if (directory_create(number, UFS_ROOT_INODE, 0700)) {
		if (directory_add(UFS_ROOT_INODE, &offset, name, number)) {
			directory_find(number)->parent = UFS_ROOT_INODE;
			return number;
		}
		inode_delete(number);
		directory_forget(number);
	}
	change_links(UFS_ROOT_INODE, -1);
	return 0;
}

/* Looks for "lost+found", or "lost+found.1" and so on if that is not a directory. Returns 0 for lack of room.
 */
static uint32_t find_lost_found(void)
{
	char name[NAME_SIZE] = "lost+found";
	uint32_t root_size = inode_read(UFS_ROOT_INODE).size, number;

	for (uint32_t try = 1; (number = directory_lookup(UFS_ROOT_INODE, root_size, name)); try++) {
		if (type_of(number) == UFS_DIRECTORY)
			return number;
		snprintf(name, sizeof(name), "lost+found.%u", try);
	}
	return create_lost_found(name);
}

static struct home open_home(uint32_t number)
{
	struct home home = { .inode = number };
	struct ufs_inode inode = inode_read(number);
	union chunk chunk;

	for (uint32_t offset = 0; offset < inode.size; offset += UFS_CHUNK) {
		chunk_read(&inode, offset, &chunk);
		for (const struct ufs_entry *entry = NULL; (entry = chunk_next(&chunk, entry));)
			if (entry->inode && !entry_is_dots(entry))
				home.old_size = offset + UFS_CHUNK;
	}
	return home;
}

/* Returns false for lack of room. */
static bool enter(struct home *home, uint32_t number)
{
	bool is_directory = type_of(number) == UFS_DIRECTORY;
	char name[NAME_SIZE];

	if (is_directory) {
		if (!change_links(home->inode, 1))
			return false;
		directory_set_dot_dot(number, home->inode);
	}
	snprintf(name, sizeof(name), "#%u", number);
	for (uint32_t try = 1; directory_lookup(home->inode, home->old_size, name); try++)
		snprintf(name, sizeof(name), "#%u.%u", number, try);
	if (directory_add(home->inode, &home->offset, name, number))
		return true;
	if (is_directory)
		change_links(home->inode, -1);
	return false;
}

/* These two return the directory that took the orphan, or 0. */
static uint32_t enter_in_lost_found(uint32_t number)
{
	static struct home home;
	static bool sought;

	if (!sought && (home.inode = find_lost_found()))
		home = open_home(home.inode);
	sought = true;
	return home.inode && enter(&home, number) ? home.inode : 0;
}

/* A home must be reachable, and out of the hands of other users, who could remove what is put there. */
static bool may_be_home(uint32_t number)
{
	const struct directory *directory = directory_find(number);

	for (uint32_t steps = 0; directory && directory->inode != UFS_ROOT_INODE; steps++)
		directory = steps < directory_count ? directory_find(directory->parent) : NULL;
	if (!directory)
		return false;

	struct ufs_inode inode = inode_read(number);

	return !(inode.mode & OTHERS_WRITE) && inode.uid == inode_read(UFS_ROOT_INODE).uid;
}

static uint32_t enter_elsewhere(uint32_t number)
{
	static struct home home;
	static uint32_t last_tried;
	struct ufs_inode inode = inode_read(number);

	/* It may come from a private directory, and only lost+found would keep it private. */
	inode.mode &= ~GROUP_AND_OTHERS;
	inode_write(number, &inode);
	while (!home.inode || !enter(&home, number)) {
		uint32_t next = next_inode(last_tried);

		if (!next)
			return 0;
		last_tried = next;
		home = may_be_home(next) ? open_home(next) : (struct home){ 0 };
	}
	return home.inode;
}

uint32_t reconnect(uint32_t number)
{
	const char *kind = type_of(number) == UFS_DIRECTORY ? "directory" : "inode";

	if (!problem(ROUTINE, "move it to lost+found", "%s %u: has no name", kind, number))
		return 0;

	uint32_t home = enter_in_lost_found(number);

	if (home || !problem(SERIOUS, "put it in another directory, for its owner alone",
	                     "%s %u: no room in lost+found", kind, number))
		return home;
	if ((home = enter_elsewhere(number))) {
		printf("%s: %s %u: is now #%u in directory %u\n", device.path, kind, number, number, home);
	} else {
		printf("%s: %s %u: no directory has room, so it is kept without a name\n", device.path, kind,
		       number);
		orphans_left++;
	}
	return home;
}

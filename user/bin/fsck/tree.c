/*
 * Pass 3: everything must be reachable from the root, with the right link count.
 *
 * What has no name is deleted if it was being deleted anyway or holds nothing. Otherwise it becomes
 * lost+found/#N, where N is its inode number.
 */
#include <stdio.h>

#include "user/bin/fsck/fsck.h"

#define NAME_SIZE sizeof("lost+found.4294967295.4294967295")

static struct {
	uint32_t inode;    /* 0 until it is needed */
	uint32_t old_size; /* the part that had names before this run: only those can clash with ours */
	uint32_t offset;   /* the chunks before this are full */
} lost_found;

bool check_root(void)
{
	if (directory_find(UFS_ROOT_INODE))
		return true;
	if (!problem(SERIOUS, "make a new one", "the root directory is lost"))
		return false;
	inode_delete(UFS_ROOT_INODE);
	if (!directory_create(UFS_ROOT_INODE, UFS_ROOT_INODE, 0755))
		give_up(STATUS_ERRORS_LEFT, "no room for a new root directory");
	return true;
}

/* A count is raised before the link is made, so that it is never too low on the disk. */
static bool raise_links(uint32_t number)
{
	struct ufs_inode inode = inode_read(number);

	if (inode.links == UFS_LINK_MAX)
		return false;
	inode.links++;
	inode_write(number, &inode);
	state_of(number)->surplus++;
	return true;
}

static uint32_t create_lost_found(const char *name)
{
	uint32_t number = UFS_ROOT_INODE, offset = 0;

	while (number < ufs_inode_count(super) && type_of(number))
		number++;
	if (number == ufs_inode_count(super) || !raise_links(UFS_ROOT_INODE) ||
	    !directory_create(number, UFS_ROOT_INODE, 0700))
		return 0;
	if (!directory_add(UFS_ROOT_INODE, &offset, name, number)) {
		inode_delete(number);
		return 0;
	}
	directory_find(number)->parent = UFS_ROOT_INODE;
	return number;
}

/* Looks for "lost+found", or "lost+found.1" and so on if that is not a directory. */
static bool open_lost_found(void)
{
	char name[NAME_SIZE] = "lost+found";
	uint32_t root_size = inode_read(UFS_ROOT_INODE).size, number;

	for (uint32_t try = 1; (number = directory_lookup(UFS_ROOT_INODE, root_size, name)); try++) {
		if (type_of(number) == UFS_DIRECTORY)
			break;
		snprintf(name, sizeof(name), "lost+found.%u", try);
	}
	if (!number && !(number = create_lost_found(name)))
		return false;

	struct ufs_inode inode = inode_read(number);
	union chunk chunk;

	lost_found.inode = number;
	lost_found.old_size = lost_found.offset = 0;
	for (uint32_t offset = 0; offset < inode.size; offset += UFS_CHUNK) {
		chunk_read(&inode, offset, &chunk);
		for (const struct ufs_entry *entry = NULL; (entry = chunk_next(&chunk, entry));)
			if (entry->inode && !entry_is_dots(entry))
				lost_found.old_size = offset + UFS_CHUNK;
	}
	return true;
}

static bool enter_in_lost_found(uint32_t number)
{
	char name[NAME_SIZE];

	if (!lost_found.inode && !open_lost_found())
		return false;
	if (type_of(number) == UFS_DIRECTORY) {
		if (!raise_links(lost_found.inode))
			return false;
		directory_set_dot_dot(number, lost_found.inode);
	}
	snprintf(name, sizeof(name), "#%u", number);
	for (uint32_t try = 1; directory_lookup(lost_found.inode, lost_found.old_size, name); try++)
		snprintf(name, sizeof(name), "#%u.%u", number, try);
	return directory_add(lost_found.inode, &lost_found.offset, name, number);
}

/* Returns whether the inode has a name now. */
static bool reconnect(uint32_t number)
{
	const char *kind = type_of(number) == UFS_DIRECTORY ? "directory" : "inode";

	if (!problem(ROUTINE, "move it to lost+found", "%s %u: has no name", kind, number))
		return false;
	if (enter_in_lost_found(number))
		return true;
	if (problem(SERIOUS, "delete it", "%s %u: no room in lost+found", kind, number))
		inode_delete(number);
	return false;
}

/* Goes first, because it makes room for lost+found. */
static void delete_remains(void)
{
	for (uint32_t number = 0; (number = next_inode(number));) {
		if (!type_of(number) || state_of(number)->named || directory_find(number))
			continue;

		struct ufs_inode inode = inode_read(number);

		if (inode.links > 0 && inode.size > 0 && type_of(number) != UFS_DIRECTORY)
			continue;
		if (problem(ROUTINE, "free it", "inode %u: has no name, and is empty or was deleted", number))
			inode_delete(number);
		else
			*state_of(number) = (struct inode_state){ .type = type_of(number), .named = true };
	}
}

/*
 * Climbs from a directory, marking the way with its number. An earlier climb's mark means that the rest has
 * been dealt with, and its own mark means a loop. Returns false if a directory had to be deleted.
 */
static bool connect_directory(uint32_t start)
{
	struct directory *top = directory_find(start);

	if (top->visit)
		return true;
	for (; top->parent && !top->visit; top = directory_find(top->parent))
		top->visit = start;
	if (top->visit && top->visit != start)
		return true;
	if (top->parent && problem(SERIOUS, "break the loop", "directory %u: lies inside itself", top->inode))
		directory_remove(top->parent, top->inode, NULL);
	top->visit = start;
	top->parent = 0;

	uint32_t number = top->inode;

	if (reconnect(number))
		directory_find(number)->parent = lost_found.inode;
	return type_of(number) == UFS_DIRECTORY;
}

static void count_directory_links(const struct directory *directory)
{
	uint32_t number = directory->inode, parent = directory->parent;

	if (parent && directory->dot_dot != parent &&
	    problem(SERIOUS, "correct it", "directory %u: \"..\" is %u, should be %u", number,
	            directory->dot_dot, parent))
		directory_set_dot_dot(number, parent);
	state_of(number)->named = true;
	count_link(number); /* "." */
	if (number != UFS_ROOT_INODE)
		count_link(number);
	if (parent)
		count_link(parent);
}

static void check_links(uint32_t number)
{
	struct inode_state *state = state_of(number);

	if (!state->named) {
		if (!reconnect(number))
			return;
		count_link(number);
	}
	if (state->surplus == 0)
		return;

	struct ufs_inode inode = inode_read(number);
	int links = inode.links - state->surplus;

	if (links > UFS_LINK_MAX)
		give_up(STATUS_ERRORS_LEFT, "inode %u: has more than %d links", number, UFS_LINK_MAX);
	if (problem(links < inode.links ? ROUTINE : SERIOUS, "correct it",
	            "inode %u: link count is %d, should be %d", number, inode.links, links)) {
		inode.links = links;
		inode_write(number, &inode);
	}
}

bool check_tree(void)
{
	struct directory *root = directory_find(UFS_ROOT_INODE);

	root->parent = root->visit = UFS_ROOT_INODE;
	lost_found.inode = 0;
	delete_remains();
	for (uint32_t number = 0; (number = next_inode(number));)
		if (type_of(number) == UFS_DIRECTORY && directory_find(number) && !connect_directory(number))
			return false;
	/* Files come before directories, since saving one may create lost+found. */
	for (uint32_t number = 0; (number = next_inode(number));)
		if (type_of(number) && type_of(number) != UFS_DIRECTORY)
			check_links(number);
	for (uint32_t i = 0; i < directory_count; i++)
		if (type_of(directories[i].inode) == UFS_DIRECTORY)
			count_directory_links(&directories[i]);
	for (uint32_t i = 0; i < directory_count; i++)
		if (type_of(directories[i].inode) == UFS_DIRECTORY)
			check_links(directories[i].inode);
	return true;
}

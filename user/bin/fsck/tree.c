/*
 * Pass 3: everything must be reachable from the root, with the right link count.
 *
 * What has no name is deleted if it was being deleted anyway or holds nothing. Otherwise orphans.c gives it
 * one.
 */
#include "user/bin/fsck/fsck.h"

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
 * been dealt with, and its own mark means a loop.
 */
static void connect_directory(uint32_t start)
{
	struct directory *top = directory_find(start);

	if (top->visit)
		return;
	for (; top->parent && !top->visit; top = directory_find(top->parent))
		top->visit = start;
	if (top->visit && top->visit != start)
		return;
	if (top->parent && problem(SERIOUS, "break the loop", "directory %u: lies inside itself", top->inode))
		directory_remove(top->parent, top->inode, NULL);
	top->visit = start;
	top->parent = 0;

	uint32_t number = top->inode, parent = reconnect(number); /* which may move the table */

	directory_find(number)->parent = parent;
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

void check_tree(void)
{
	struct directory *root = directory_find(UFS_ROOT_INODE);

	root->parent = root->visit = UFS_ROOT_INODE;
	delete_remains();
	for (uint32_t number = 0; (number = next_inode(number));)
		if (type_of(number) == UFS_DIRECTORY && directory_find(number))
			connect_directory(number);
	/* Files come before directories, since saving one may create lost+found. */
	for (uint32_t number = 0; (number = next_inode(number));)
		if (type_of(number) && type_of(number) != UFS_DIRECTORY)
			check_links(number);
	for (uint32_t i = 0; i < directory_count; i++)
		count_directory_links(&directories[i]);
	for (uint32_t i = 0; i < directory_count; i++)
		check_links(directories[i].inode);
}

/*
 * The tree walk, depth first. The directories that it is inside of form a stack on the heap, linked through
 * `parent`, and all their paths are beginnings of one trail. So memory grows with the depth and no faster.
 */
#include <errno.h>
#include <stdlib.h>
#include <util/command.h>
#include <util/inodes.h>
#include <util/path.h>
#include <util/signals.h>
#include <util/walk.h>

struct walk {
	const struct walker *walker;
	struct trail trail, mirror;
	struct file_set ancestors;
};

const char *reach(const struct visit *visit)
{
	return trail_reach(&visit->walk->trail);
}

const char *reach_mirror(const struct visit *visit)
{
	return trail_reach(&visit->walk->mirror);
}

bool get_status(const char *path, bool follow, struct stat *status)
{
	if (follow && stat(path, status) == 0)
		return true;
	return (!follow || errno == ENOENT) && lstat(path, status) == 0;
}

/* Makes the trails end at this file. */
static void turn_to(struct visit *visit)
{
	struct walk *walk = visit->walk;

	trail_cut(&walk->trail, visit->path_length);
	trail_cut(&walk->mirror, visit->mirror_length);
	visit->path = walk->trail.path;
	visit->mirror = walk->mirror.path;
}

static struct visit *new_visit(struct walk *walk, struct visit *parent)
{
	struct visit *visit = must_resize(NULL, 1, sizeof *visit);

	*visit = (struct visit){ .parent = parent,
		                 .depth = parent ? parent->depth + 1 : 0,
		                 .walk = walk,
		                 .path_length = walk->trail.length,
		                 .mirror_length = walk->mirror.length };
	turn_to(visit);
	return visit;
}

static bool examine(struct visit *visit)
{
	enum follow follow = visit->walk->walker->follow;
	const struct visit *above = visit->parent;

	if (!get_status(reach(visit), follow == FOLLOW_ALWAYS || (follow == FOLLOW_OPERANDS && !above),
	                &visit->status))
		return report("%s", visit->path);
	if (!S_ISDIR(visit->status.st_mode) || !file_set_has(&visit->walk->ancestors, &visit->status))
		return true;
	while (!same_file(&above->status, &visit->status))
		above = above->parent;
	return complain("%s: leads back to %.*s", visit->path, (int)above->path_length, visit->path);
}

/* Returns whether the file is a directory whose contents are to be visited. */
static bool arrive(struct visit *visit)
{
	const struct walker *walker = visit->walk->walker;

	visit->incomplete = !examine(visit);
	if (visit->incomplete || !walker->enter(visit) || !S_ISDIR(visit->status.st_mode))
		return false;
	file_set_add(&visit->walk->ancestors, &visit->status);
	listing_open(&visit->listing, (struct place){ visit->path, reach(visit) }, walker->adds_names);
	return true;
}

/* Returns a visit for the directory's next file. After the last it leaves the directory, and returns NULL. */
static struct visit *next_in(struct visit *directory)
{
	struct walk *walk = directory->walk;

	turn_to(directory);
	for (const char *name; (name = listing_next(&directory->listing, directory->path));) {
		if (walk->walker->interruptible && signal_is_waiting()) {
			directory->incomplete = true;
			continue;
		}
		trail_add(&walk->trail, name);
		if (walk->walker->mirror)
			trail_add(&walk->mirror, name);
		return new_visit(walk, directory);
	}
	directory->incomplete |= directory->listing.failed;
	file_set_remove(&walk->ancestors, &directory->status);
	if (walk->walker->leave)
		walk->walker->leave(directory);
	return NULL;
}

bool walk(const char *path, const struct walker *walker)
{
	struct walk walk = { .walker = walker };
	bool incomplete = false;

	trail_begin(&walk.trail, path);
	trail_begin(&walk.mirror, walker->mirror ? walker->mirror : "");
	for (struct visit *visit = new_visit(&walk, NULL), *next; visit; visit = next) {
		next = arrive(visit) ? next_in(visit) : NULL;
		/* Go up, out of all that is finished, until some directory has another file. */
		while (!next && visit) {
			struct visit *parent = visit->parent;
			*(parent ? &parent->incomplete : &incomplete) |= visit->incomplete;
			free(visit);
			visit = parent;
			next = parent ? next_in(parent) : NULL;
		}
	}
	trail_end(&walk.mirror);
	trail_end(&walk.trail);
	file_set_clear(&walk.ancestors);
	return !incomplete;
}

/*
 * A short path is used as it is. For a long one we keep a directory near its end open, an anchor, make that
 * the working directory, and use the rest. So a call costs the same at any depth. Only the last few anchors
 * stay open; when the trail is cut back past them all, new ones are found from the top.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/trail.h>

#define ANCHOR_SPACING 128 /* bytes of path; few paths in ordinary use are as long */

static int home = -1; /* the program's own working directory, open while we are elsewhere */

static int open_directory(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void return_home(void)
{
	if (home < 0)
		return;
	/* Going on from the wrong place could remove the wrong files. */
	if (fchdir(home) < 0)
		err(failure_status, "cannot return to the working directory");
	close(home);
	home = -1;
}

static bool go_to(int directory)
{
	if (home < 0)
		home = open_directory(".");
	return home >= 0 && fchdir(directory) == 0;
}

void trail_begin(struct trail *trail, const char *path)
{
	size_t length = strlen(path);

	*trail = (struct trail){ .path = must_copy(path, length), .length = length, .capacity = length + 1 };
}

void trail_add(struct trail *trail, const char *name)
{
	size_t length = strlen(name), needed = trail->length + length + sizeof "/";

	if (needed > trail->capacity)
		trail->path = must_resize(trail->path, trail->capacity = 2 * needed, 1);
	if (trail->length > 0 && trail->path[trail->length - 1] != '/')
		trail->path[trail->length++] = '/';
	memcpy(trail->path + trail->length, name, length + 1);
	trail->length += length;
}

/* How much of the path need not be given to a system call. */
static size_t anchored(const struct trail *trail)
{
	return trail->anchor_count > 0 ? trail->anchors[trail->anchor_count - 1].length : 0;
}

static void drop_anchors(struct trail *trail, size_t from)
{
	while (trail->anchor_count > 0 && anchored(trail) >= from)
		close(trail->anchors[--trail->anchor_count].fd);
}

void trail_cut(struct trail *trail, size_t length)
{
	trail->path[trail->length = length] = '\0';
	drop_anchors(trail, length);
}

void trail_end(struct trail *trail)
{
	drop_anchors(trail, 0);
	free(trail->path);
	return_home();
}

static void go_to_anchor(struct trail *trail)
{
	if (trail->anchor_count > 0 && go_to(trail->anchors[trail->anchor_count - 1].fd))
		return;
	drop_anchors(trail, 0);
	return_home();
}

/* Goes on from the last anchor, which is the working directory, to a new one. */
static bool add_anchor(struct trail *trail)
{
	const char *rest = trail->path + anchored(trail);
	size_t step = 0;

	for (size_t i = 1; (step == 0 || i <= ANCHOR_SPACING) && rest[i]; i++)
		if (rest[i - 1] == '/' && rest[i] != '/')
			step = i;
	if (step == 0)
		return false;
	char *part = must_copy(rest, step);
	int next = open_directory(part);
	free(part);
	if (next < 0)
		return false;
	if (!go_to(next)) {
		close(next);
		return false;
	}
	if (trail->anchor_count == TRAIL_ANCHORS) {
		close(trail->anchors[0].fd);
		memmove(trail->anchors, trail->anchors + 1, --trail->anchor_count * sizeof *trail->anchors);
	}
	trail->anchors[trail->anchor_count++] = (struct anchor){ next, rest + step - trail->path };
	return true;
}

/* If a directory on the way is closed to us, the name stays long, and the call that gets it says what is
 * wrong. */
const char *trail_reach(struct trail *trail)
{
	go_to_anchor(trail);
	while (trail->length - anchored(trail) > ANCHOR_SPACING && add_anchor(trail))
		continue;
	return trail->path + anchored(trail);
}

/* The way from the trail's anchor to `path`: up to where the two part, and then down. */
static char *path_from_anchor(const struct trail *trail, const char *path)
{
	size_t shared = 0;
	struct trail way;

	for (size_t i = 0; i < anchored(trail) && path[i] == trail->path[i]; i++)
		if (path[i] == '/')
			shared = i + 1;
	trail_begin(&way, "");
	for (size_t i = shared; i < anchored(trail); i += strcspn(trail->path + i, "/") + 1)
		if (trail->path[i] != '/' && strncmp(trail->path + i, "./", 2) != 0)
			trail_add(&way, "..");
	trail_add(&way, path + shared);
	return way.path;
}

int link_far(const char *old_path, const char *new_path)
{
	bool old_is_longer = strlen(old_path) > strlen(new_path);
	const char *longer = old_is_longer ? old_path : new_path;
	struct trail trail;

	return_home();
	if (strlen(longer) < PATH_MAX)
		return link(old_path, new_path);
	trail_begin(&trail, longer);
	const char *near = trail_reach(&trail);
	char *far = path_from_anchor(&trail, old_is_longer ? new_path : old_path);
	int result = old_is_longer ? link(near, far) : link(far, near);
	free(far);
	trail_end(&trail);
	return result;
}

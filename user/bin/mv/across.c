/*
 * Moving to another volume, where rename() cannot go. At every moment the disks hold a whole copy of each
 * source, and the old target stays until the new one is safe:
 *
 *   1. Copy each source to an unused name beside its target.    2. Wait until the copies are on the disk.
 *   3. Rename them.    4. Wait until the new names are on the disk.    5. Remove the sources.
 *
 * All the operands take each step together, so a thousand of them wait no more often than one. Signals are
 * held until step 5, and any ending removes the copies that have not been renamed.
 */
#include "mv.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/copy.h>
#include <util/path.h>
#include <util/scratch.h>
#include <util/signals.h>
#include <util/status.h>

/* Never freed, since a later operand may be a hard link to something in `copy`. */
struct move {
	struct move *next;
	const char *source;
	char *target;
	char *copy; /* the unused name, then `target`; NULL if the move has failed */
};

/* The moves that have had step 1. */
static struct batch {
	struct move *first, *last;
	int volume; /* an open file on the targets' volume */
	struct file_set sources,
	        above;  /* the directories that are being moved, and those that hold a source */
	off_t replaced; /* the space that step 3 will free */
} batch;

static bool unlock_directory(struct visit *visit)
{
	return S_ISDIR(visit->status.st_mode) && chmod(reach(visit), S_IRWXU) == 0;
}

static void abandon(struct move *move)
{
	struct stat status;

	if (move->copy != move->target && lstat(move->copy, &status) == 0) {
		walk(move->copy, &(struct walker){ .enter = unlock_directory });
		remove_tree(move->copy, &(struct remove_options){ .recursive = true });
	}
	move->copy = NULL;
	complain("%s: not moved to %s", move->source, move->target);
}

static void abandon_all(void)
{
	struct move *move = batch.first;

	batch.first = NULL; /* so that an exit() from in here does not begin again */
	return_home();
	for (; move; move = move->next)
		if (move->copy)
			abandon(move);
}

static bool anything_to_move(void)
{
	for (const struct move *move = batch.first; move; move = move->next)
		if (move->copy)
			return true;
	return false;
}

static void wait_for_disk(void)
{
	if (anything_to_move() && syncfs(batch.volume) < 0) {
		report("%s: writing to its disk", batch.last->target);
		abandon_all();
	}
}

static void give_final_name(struct move *move)
{
	if (rename(move->copy, move->target) == 0) {
		free(move->copy);
		move->copy = move->target;
	} else {
		report("%s", move->target);
		abandon(move);
	}
}

void finish_moves(void)
{
	if (!batch.last)
		return;
	if (!signal_is_waiting())
		wait_for_disk();
	if (signal_is_waiting())
		abandon_all();
	for (struct move *move = batch.first; move; move = move->next)
		if (move->copy)
			give_final_name(move);
	wait_for_disk();

	const struct move *move = batch.first;
	close(batch.volume);
	file_set_clear(&batch.sources);
	file_set_clear(&batch.above);
	batch = (struct batch){ 0 };
	release_signals();
	for (; move; move = move->next)
		if (move->copy && remove_tree(move->source, &(struct remove_options){ .recursive = true,
		                                                                      .copy = move->copy }))
			announce(move->source, move->target);
}

static bool begin_batch(const char *target)
{
	static bool registered;
	char *directory = path_parent(target);

	batch.volume = open(directory, O_RDONLY);
	free(directory);
	/* We may be allowed to add to a directory and not to read it. */
	if (batch.volume < 0 && (batch.volume = scratch_file_beside(target)) < 0)
		return report("%s", target);
	if (!registered)
		registered = atexit(abandon_all) == 0;
	hold_signals();
	return true;
}

/* Must the earlier moves be finished first? Yes if this source holds one or is in one, or may need the room.
 */
static bool must_wait(const char *source, const struct stat *status, const char *target)
{
	struct file_set above = { 0 };

	add_directories_above(&above, source);
	bool nested = file_set_has(&batch.above, status) || file_sets_meet(&above, &batch.sources);
	file_set_clear(&above);
	if (nested || batch.replaced == 0)
		return nested;
	char *directory = path_parent(target);
	bool crowded = free_space(directory) < batch.replaced + 2 * status->st_blocks * STAT_BLOCK_SIZE;
	free(directory);
	return crowded;
}

void begin_move(const char *source, const struct stat *status, const char *target)
{
	static const struct copy_options exactly = { .recursive = true,
		                                     .preserve = true,
		                                     .hard_links = true };
	struct stat old;

	if (batch.last && must_wait(source, status, target))
		finish_moves();
	if (!batch.last && !begin_batch(target))
		return;

	struct move *move = must_resize(NULL, 1, sizeof *move);
	*move = (struct move){ NULL, source, must_copy(target, strlen(target)), path_beside(target) };
	*(batch.last ? &batch.last->next : &batch.first) = move;
	batch.last = move;
	add_directories_above(&batch.above, source);
	if (S_ISDIR(status->st_mode))
		file_set_add(&batch.sources, status);
	if (!copy_tree_movable(source, &move->copy, &exactly))
		abandon(move);
	else if (lstat(target, &old) == 0)
		batch.replaced += old.st_blocks * STAT_BLOCK_SIZE;
}

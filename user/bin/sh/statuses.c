/*
 * The statuses of background jobs that have left the table of jobs, for `wait PID`.
 *
 * A script may start jobs for ever and never wait, so a status must cost little. The table has two levels,
 * like a page table, and is indexed by pid: 64 KB hold every pid that Metrix gives out.
 */
#include "jobs.h"
#include "memory.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_PIDS = 512, NO_STATUS = -1 };

static short **blocks;
static int block_count;

static short *find_entry(int pid)
{
	short *block = pid / BLOCK_PIDS < block_count ? blocks[pid / BLOCK_PIDS] : NULL;
	return block ? &block[pid % BLOCK_PIDS] : NULL;
}

/* Forgets any earlier process that had this pid, and finds the memory that statuses_save() will need. */
void statuses_reserve(int pid)
{
	int index = pid / BLOCK_PIDS;
	if (index >= block_count) {
		short **more = heap_allocate((index + 1) * sizeof(*blocks));
		if (blocks)
			memcpy(more, blocks, block_count * sizeof(*blocks));
		free(blocks);
		blocks = more;
		block_count = index + 1;
	}
	if (!blocks[index]) {
		blocks[index] = heap_allocate(BLOCK_PIDS * sizeof(**blocks));
		for (int i = 0; i < BLOCK_PIDS; i++)
			blocks[index][i] = NO_STATUS;
	}
	*find_entry(pid) = NO_STATUS;
}

void statuses_save(int pid, int status)
{
	*find_entry(pid) = status;
}

/* Returns STATUS_NOT_FOUND if no such job is known. */
int statuses_find(int pid)
{
	const short *entry = find_entry(pid);
	return entry && *entry != NO_STATUS ? *entry : STATUS_NOT_FOUND;
}

/* A subshell cannot wait for its parent's children. Freeing the table would only copy its pages. */
void statuses_forget(void)
{
	blocks = NULL;
	block_count = 0;
}

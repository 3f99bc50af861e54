/* The pid hash table. Numbers are handed out in order, so their low bits spread them evenly over it. */
#include "kern/proc/session.h"

#define HIGHEST_ID 32767
#define BUCKETS 512u

static struct pid_link *buckets[BUCKETS];

struct pid_link *pid_find(enum pid_kind kind, pid_t id)
{
	struct pid_link *link = buckets[id % BUCKETS];

	while (link && (link->id != id || !(link->kind & kind)))
		link = link->next;
	return link;
}

pid_t pid_alloc(void)
{
	static pid_t last;

	/* This ends, as there are far fewer kernel stacks than numbers. */
	do
		last = last < HIGHEST_ID ? last + 1 : 1;
	while (pid_find(PID_ANY, last));
	return last;
}

void pid_add(struct pid_link *link, enum pid_kind kind, pid_t id)
{
	*link = (struct pid_link){ buckets[id % BUCKETS], id, kind };
	buckets[id % BUCKETS] = link;
}

void pid_remove(struct pid_link *link)
{
	struct pid_link **place = &buckets[link->id % BUCKETS];

	while (*place != link)
		place = &(*place)->next;
	*place = link->next;
}

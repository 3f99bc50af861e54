/* A hash table. Ids are handed out in order, so their low bits spread them evenly. */
#include "kern/proc/id.h"

#define HIGHEST_ID 32767
#define BUCKETS 512u

static struct id_link *buckets[BUCKETS];

static bool is_taken(pid_t id)
{
	for (const struct id_link *link = buckets[id % BUCKETS]; link; link = link->next)
		if (link->id == id)
			return true;
	return false;
}

pid_t id_choose(void)
{
	static pid_t last;

	/* This ends, as there are far fewer kernel stacks than numbers. */
	do
		last = last < HIGHEST_ID ? last + 1 : 1;
	while (is_taken(last));
	return last;
}

void id_add(struct id_link *link, enum id_kind kind, pid_t id)
{
	*link = (struct id_link){ buckets[id % BUCKETS], id, kind };
	buckets[id % BUCKETS] = link;
}

void id_remove(struct id_link *link)
{
	struct id_link **place = &buckets[link->id % BUCKETS];

	while (*place != link)
		place = &(*place)->next;
	*place = link->next;
}

struct id_link *id_find(enum id_kind kind, pid_t id)
{
	struct id_link *link = buckets[id % BUCKETS];

	while (link && (link->id != id || link->kind != kind))
		link = link->next;
	return link;
}

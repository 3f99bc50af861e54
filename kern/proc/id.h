/* Process, group and session ids. They share one range, and a number is not reused while any kind has it. */
#pragma once

#include "kern/lib/base.h"

enum id_kind { ID_PROCESS, ID_GROUP, ID_SESSION };

/* Embedded in what it names. */
struct id_link {
	struct id_link *next;
	pid_t id;
	enum id_kind kind;
};

/* Returns a number that nothing has. */
pid_t id_choose(void);

void id_add(struct id_link *link, enum id_kind kind, pid_t id);
void id_remove(struct id_link *link);

/* Returns null if there is none. */
struct id_link *id_find(enum id_kind kind, pid_t id);

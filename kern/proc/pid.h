/* Process, group and session ids. They share one range, and a number is not reused while any kind has it. */
#pragma once

#include "kern/lib/base.h"

enum pid_kind { PID_PROCESS = 1, PID_GROUP = 2, PID_SESSION = 4, PID_ANY = 7 };

/* Embedded in what it names. */
struct pid_link {
	struct pid_link *next;
	pid_t id;
	enum pid_kind kind;
};

/* Returns a number that nothing has. */
pid_t pid_alloc(void);

void pid_add(struct pid_link *link, enum pid_kind kind, pid_t id);
void pid_remove(struct pid_link *link);

/* Returns null if there is none. */
struct pid_link *pid_find(enum pid_kind kind, pid_t id);

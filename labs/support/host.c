/* `xchg %bx, %bx` does nothing on a PC, but stops Bochs. The grader then reads and sets our registers. */
#include "host.h"

/* If Bochs stops for another reason at the same moment it forgets ours, so a second try may be needed. */
#define TRIES 2

int tell_host(enum message kind, const void *bytes, size_t size)
{
	int answer = UNANSWERED;

	for (int i = 0; i < TRIES && answer == UNANSWERED; i++)
		__asm__ volatile("xchg %%bx, %%bx"
		                 : "+a"(answer)
		                 : "b"(kind), "c"(bytes), "d"(size)
		                 : "memory");
	return answer == UNANSWERED ? -1 : answer;
}

char *ask_host(enum message kind, int *size)
{
	static char mailbox[MAILBOX_SIZE] __attribute__((aligned(MAILBOX_SIZE)));

	/* The host writes to physical memory, so the page must be present and not shared with a child. */
	mailbox[0] = '\0';
	*size = tell_host(kind, mailbox, MAILBOX_SIZE - 1);
	if (*size < 0)
		return NULL;
	mailbox[*size] = '\0';
	return mailbox;
}

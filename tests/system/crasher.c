/* Dies in the way that its argument names. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void survive(int number)
{
	(void)number;
	_exit(0);
}

/* Each has a label on the instruction that faults, for the test to look up. */
int main(int count, char **words)
{
	const char *how = words[count - 1];
	sigset_t all;

	sigfillset(&all);
	if (strcmp(how, "handled") == 0 || strcmp(how, "no-stack") == 0)
		signal(SIGSEGV, survive);
	if (strcmp(how, "blocked") == 0)
		sigprocmask(SIG_BLOCK, &all, NULL);
	if (strcmp(how, "killed") == 0)
		kill(getpid(), SIGSEGV);
	if (strcmp(how, "read") == 0)
		__asm__ volatile("at_read: cmpl $0, 0x1234");
	if (strcmp(how, "text") == 0)
		__asm__ volatile("at_text: movb $0, at_text");
	if (strcmp(how, "jump") == 0)
		__asm__ volatile("jmp *%0" : : "r"(0x5000));
	if (strcmp(how, "divide") == 0)
		__asm__ volatile("at_divide: divl %0" : : "c"(0) : "eax", "edx");
	if (strcmp(how, "privileged") == 0)
		__asm__ volatile("at_privileged: hlt");
	if (strcmp(how, "invalid") == 0)
		__asm__ volatile("at_invalid: .byte 0x0f, 0x0b");
	if (strcmp(how, "no-stack") == 0)
		__asm__ volatile("mov $0x2004, %esp; at_push: push %eax");
	__asm__ volatile("at_write: movl $0, 8");
	return 1;
}

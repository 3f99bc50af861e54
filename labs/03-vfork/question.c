/* For question 4. Write family(), and then run `make question LAB=3`. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_SECONDS 2

/* This should end when it forks, and hang for ever when it vforks. */
static void family(bool by_vfork)
{
	/* BEGIN INSTRUCTOR */
	int ends[2];

	pipe(ends);
	/* END INSTRUCTOR */
	pid_t child = by_vfork ? vfork() : fork();

	if (child == 0) {
		/* BEGIN INSTRUCTOR */
		read(ends[0], &(char){ 0 }, 1);
		/* END INSTRUCTOR */
		_exit(0);
	}
	/* BEGIN INSTRUCTOR */
	write(ends[1], "", 1);
	/* END INSTRUCTOR */
	wait(NULL);
}

/* A vfork that leaves its return address on the stack, like any other function. */
static __attribute__((noinline)) pid_t careless_vfork(void)
{
	pid_t result;

	__asm__ volatile("int $0x80" : "=a"(result) : "a"(SYS_vfork) : "memory");
	return result;
}

/* Unlike _exit, this is not known never to return, so there is code after its call. */
static __attribute__((noipa)) void leave(void)
{
	__asm__ volatile("int $0x80" : : "a"(SYS_exit), "b"(0));
}

static void careless_family(bool unused)
{
	(void)unused;
	if (careless_vfork() == 0) {
		leave();
		dprintf(STDOUT_FILENO, "the parent finds itself after the child's last call, and ");
		_exit(0);
	}
	wait(NULL);
}

static void try(const char *name, void (*program)(bool), bool by_vfork)
{
	int status;

	dprintf(STDOUT_FILENO, "%s: ", name);
	pid_t parent = fork();
	if (parent == 0) {
		setpgid(0, 0);
		alarm(PATIENCE_SECONDS);
		program(by_vfork);
		_exit(0);
	}
	waitpid(parent, &status, 0);
	kill(-parent, SIGKILL);
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGALRM)
		dprintf(STDOUT_FILENO, "dies of signal %d\n", WTERMSIG(status));
	else
		dprintf(STDOUT_FILENO, WIFSIGNALED(status) ? "hangs\n" : "ends\n");
}

int main(void)
{
	try("with the return address on the stack", careless_family, true);
	try("your program, with fork", family, false);
	try("your program, with vfork", family, true);
	return 0;
}

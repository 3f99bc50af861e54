/* Loads for test_profiler.py and test_observing.py, whose true cost is known. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <util/watch.h>

#define STUDENT 1000

/* Takes turns in the kernel and in user mode, and prints the microseconds of each, by the ordinary clock. */
static void split(int rounds)
{
	static char buffer[65536];
	int zero = open("/dev/zero", O_RDONLY);
	long long in_kernel = 0, in_user = 0;

	while (rounds--) {
		long long start = watch_clock();
		for (int i = 0; i < 6; i++)
			read(zero, buffer, sizeof buffer);

		long long middle = watch_clock();
		for (volatile int i = 4000 + rand() % 3000; i > 0; i--)
			continue;
		in_kernel += middle - start;
		in_user += watch_clock() - middle;
	}
	printf("%lld %lld\n", in_kernel, in_user);
}

/* Two processes give way to each other inside a system call, and do all their work outside it. */
static void take_turns(int rounds)
{
	pid_t child = fork();

	while (rounds--) {
		for (volatile int i = 2000; i > 0; i--)
			continue;
		sched_yield();
	}
	if (child)
		wait(NULL);
}

static void ask_pid(int calls)
{
	long long start = watch_clock();

	while (calls--)
		getpid();
	printf("%lld\n", watch_clock() - start);
}

static void make_odd_calls(void)
{
	int result;

	close(open("/tmp/a \"b\"\n\033", O_WRONLY | O_CREAT | O_EXCL, 0640));
	unlink((const char *)0xc0100000);
	write(STDOUT_FILENO, (const void *)4, 10);
	__asm__ volatile("int $0x80" : "=a"(result) : "0"(9999));
	exit(-result);
}

static void call_as_on_linux(void)
{
	syscall(SYS_openat, AT_FDCWD, "/etc/passwd", O_RDONLY | O_CLOEXEC, 0);
	listen(STDIN_FILENO, 1);
	reboot(0x1234);
	syscall(SYS_exit_group, 7);
}

/* The tracer is stopped, so its queue overflows with the last calls of all these processes. */
static void flood(int children)
{
	pid_t tracer = getppid();

	setpgid(0, 0);
	while (children--)
		if (fork() == 0)
			for (;;)
				sleep(100);
	sleep(1);
	kill(tracer, SIGSTOP);
	kill(0, SIGKILL);
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? atoi(argv[2]) : 0;
	struct stat status;

	if (strcmp(argv[1], "split") == 0)
		split(count);
	if (strcmp(argv[1], "turns") == 0)
		take_turns(count);
	if (strcmp(argv[1], "getpid") == 0)
		ask_pid(count);
	if (strcmp(argv[1], "odd") == 0)
		make_odd_calls();
	if (strcmp(argv[1], "linux") == 0)
		call_as_on_linux();
	if (strcmp(argv[1], "flood") == 0)
		flood(count);
	if (strcmp(argv[1], "halt") == 0)
		reboot(RB_HALT_SYSTEM);
	while (strcmp(argv[1], "stat") == 0 && count--)
		stat("/etc/passwd", &status);
	if (strcmp(argv[1], "student") == 0 && setgid(STUDENT) == 0 && setuid(STUDENT) == 0)
		return execvp(argv[2], argv + 2);
	return 0;
}

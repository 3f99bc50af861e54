/*
 * What must not cross the kernel's edge: its own memory going out, and requests beyond its limits coming in.
 */
#include <grp.h>

#include "tests/guest/support/harness.h"

#define UNTOUCHED 0x55
#define FRESH_POISON 0xFA /* as in the checking build, which these cases need */
#define FREED_POISON 0xFB
#define QUICKLY (50 * MILLISECOND)
#define STATX_ALL 0xfff
#define TCGETS_REQUEST 0x5401
#define TIOCGWINSZ_REQUEST 0x5413

static unsigned char output[PAGE];

/* One byte of a time or an inode number may look like poison, but not at the same place in every round. */
#define expect_clean(call)                                                                            \
	do {                                                                                          \
		unsigned char suspect[sizeof output];                                                 \
		memset(suspect, true, sizeof suspect);                                                \
		for (int round = 0; round < 3; round++) {                                             \
			memset(output, UNTOUCHED, sizeof output);                                     \
			must(call);                                                                   \
			for (int i = 0; i < COUNT(output); i++)                                       \
				suspect[i] &= output[i] == FRESH_POISON || output[i] == FREED_POISON; \
		}                                                                                     \
		note(#call);                                                                          \
		expect_filled(suspect, sizeof suspect, false);                                        \
	} while (0)

static int reap_one(void)
{
	spawn(child);
	return syscall(SYS_wait4, child, output, 0, output + sizeof(int));
}

static void copy_frame(int number, siginfo_t *information, void *context)
{
	(void)number;
	memcpy(output, information, 128);
	memcpy(output + 128, context, 116); /* Linux's sizes, as far as the signal mask */
}

CASE(padding, "no structure that the kernel copies out has a byte that it did not set",
     .needs = METRIX | ROOT)
{
	int file = open_new("f"), terminal = must(open("/dev/console", O_RDWR | O_NOCTTY));

	set_knob("check.poison_stack", 1);
	set_times("f", 1000, 1000);
	must(sigaction(SIGUSR1, &(struct sigaction){ .sa_sigaction = copy_frame, .sa_flags = SA_SIGINFO },
	               NULL));
	expect_clean(syscall(SYS_stat64, "/bin/sh", output));
	expect_clean(syscall(SYS_fstat64, terminal, output));
	expect_clean(syscall(SYS_statx, AT_FDCWD, "/bin/sh", 0, STATX_ALL, output));
	expect_clean(syscall(SYS_statfs64, "/", 84, output));
	expect_clean(syscall(SYS_getdents64, open("/bin", O_RDONLY), output, sizeof output));
	expect_clean(syscall(SYS_getcwd, output, sizeof output));
	expect_clean(syscall(SYS_uname, output));
	expect_clean(syscall(SYS_times, output));
	expect_clean(syscall(SYS_getrusage, 0, output));
	expect_clean(syscall(SYS_gettimeofday, output, output + 16));
	expect_clean(syscall(SYS_clock_gettime64, CLOCK_MONOTONIC, output));
	expect_clean(syscall(SYS_setitimer, ITIMER_REAL, &(uint32_t[4]){ 0 }, output));
	expect_clean(syscall(SYS_rt_sigaction, SIGUSR2, NULL, output, 8));
	expect_clean(syscall(SYS_rt_sigpending, output, 8));
	expect_clean(syscall(SYS_ioctl, terminal, TCGETS_REQUEST, output));
	expect_clean(syscall(SYS_ioctl, terminal, TIOCGWINSZ_REQUEST, output));
	expect_clean(syscall(SYS__llseek, file, 0, 0, output, SEEK_CUR));
	expect_clean(reap_one());
	expect_clean(kill(getpid(), SIGUSR1));
	set_knob("check.poison_stack", 0);
}

CASE(fresh_pages, "new heap, holes and the tail of a file are zero, whatever the pages held", .needs = METRIX)
{
	int fd = open_new("f");

	in_child() touch_pages(grow_heap(MB), MB, 1);
	expect_filled(grow_heap(MB), MB, 0);
	put_text(fd, "x");
	must(ftruncate(fd, 10 * PAGE + 1));
	for (int page = 0; page < 10; page++) {
		expect_equal(read(fd, output, PAGE), PAGE);
		expect_filled(output, PAGE, 0);
	}
}

#define expect_refused(call, error)                        \
	do {                                               \
		long long start = now();                   \
		expect_error(call, error);                 \
		expect_between(now() - start, 0, QUICKLY); \
	} while (0)

CASE(limits, "a request beyond a limit is refused at once, however far beyond",
     .needs = METRIX | ROOT | ROOMY)
{
	enum { HUGE = 4 * MB, DESCRIPTORS = 1024 };
	char *text = grow_heap(HUGE), **many = (char **)grow_heap(HUGE);
	int fd = open_new("f");

	memset(text, 'a', HUGE - 1);
	for (unsigned i = 0; i < HUGE / sizeof *many - 1; i++)
		many[i] = "word";
	expect_refused(open(text, O_RDONLY), ENAMETOOLONG);
	expect_refused(mkdir(text + HUGE - LONGEST_NAME - 2, 0777), ENAMETOOLONG);
	expect_refused(execv("/bin/true", (char *[]){ "true", text, NULL }), E2BIG);
	expect_refused(execv("/bin/true", many), E2BIG);
	expect_refused(ftruncate(fd, INT64_MAX), EFBIG);
	expect_refused(dup2(fd, INT32_MAX), EBADF);
	expect_refused(setgroups(INT32_MAX, (gid_t *)text), EINVAL);
	expect_refused(poll((struct pollfd *)text, INT32_MAX, 0), EINVAL);
	for (int i = 0; i < DESCRIPTORS; i++)
		dup(fd);
	expect_refused(open("f", O_RDONLY), EMFILE);
}

CASE(process_limit, "a user's fork is refused at once when no more are allowed", .needs = CRAMPED | ROOT)
{
	pid_t child;

	become(ALICE, GUESTS);
	while ((child = fork()) > 0)
		continue;
	if (child == 0)
		idle();
	expect_refused(fork(), EAGAIN);
}

CASE(quarantine, "objects that wait in quarantine do not look like a leak, however scattered the heap was")
{
	for (int i = 0; i < 300; i++)
		must(open("/dev/null", O_RDONLY));
}

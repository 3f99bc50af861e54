/*
 * `hog --role WHAT` takes all there is of something, as an ordinary user, and keeps taking until its process
 * group is killed. It prints that group's number once it is under way. Only for Metrix.
 */
#include "tests/guest/support/harness.h"

static int announce(void (*take)(void), int milliseconds)
{
	expect(on_metrix);
	spawn(hog)
	{
		must(setsid());
		become(ALICE, GUESTS);
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			close(fd);
		take();
		idle();
	}
	printf("%d\n", hog);
	fflush(stdout);
	sleep_for(milliseconds * MILLISECOND);
	return 0;
}

static void fork_for_ever(void)
{
	for (;;)
		fork();
}

static void eat_for_ever(void)
{
	for (;;) {
		if (fork() == 0)
			for (char *more; (more = sbrk(PAGE)) != (char *)-1 || (idle(), false);)
				*more = 1;
		wait(NULL);
	}
}

/* This memory is the kernel's, and so counts towards no process's size. */
static void fill_pipes(void)
{
	static char block[PAGE];

	fork();
	for (int ends[2]; pipe(ends) == 0;) {
		fcntl(ends[1], F_SETFL, O_NONBLOCK);
		while (write(ends[1], block, sizeof block) > 0)
			continue;
	}
}

static void fill_disk(void)
{
	static char block[8 * PAGE];
	int fd = creat("full", 0644);

	while (write(fd, block, sizeof block) > 0)
		continue;
	if (errno == ENOSPC)
		_exit(0);
}

static void use_inodes(void)
{
	for (int i = 0; mknod(numbered("", i), S_IFIFO | 0644, 0) == 0; i++)
		continue;
	if (errno == ENOSPC)
		_exit(0);
}

/* These end by themselves, when the volume says that it is full. */
static int finish(void (*take)(void))
{
	announce(take, 0);
	expect_exit(-1, 0);
	return 0;
}

ROLE(forks)
{
	return announce(fork_for_ever, 1000);
}

ROLE(memory)
{
	return announce(eat_for_ever, 1000);
}

ROLE(pipes)
{
	return announce(fill_pipes, 1000);
}

ROLE(disk)
{
	return finish(fill_disk);
}

ROLE(inodes)
{
	return finish(use_inodes);
}

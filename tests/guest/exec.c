/* exec: arguments, what survives it, scripts, and the files that it refuses. */
#include "support/harness.h"

#define ARGUMENT_SIZE 1034

extern char **environ;

static volatile int in_data = 7;
static char in_bss[3 * PAGE + 5];

static void run_with(const char *path, const char *const arguments[], const char *const environment[])
{
	in_child()
		must(execve(path, (char *const *)arguments, (char *const *)environment));
}

static void make_script(const char *path, const char *text)
{
	put_file(path, text);
	must(chmod(path, 0755));
}

/* Writes down its arguments and environment, each followed by a bar. */
ROLE(record)
{
	int fd = open_new("record");

	for (int i = 0; i < argc; i++)
		dprintf(fd, "%s|", argv[i]);
	for (char **variable = environ; *variable; variable++)
		dprintf(fd, "%s|", *variable);
	return argv[argc] != NULL;
}

ROLE(succeed)
{
	return 0;
}

CASE(arguments, "the new program gets its arguments and environment exactly, empty ones too")
{
	run_with(this_program, (const char *[]){ "any name", "--role=record", "", "a b", NULL },
	         (const char *[]){ "A=1", "", "B=", NULL });
	expect_text(file_text("record"), "any name|--role=record||a b|A=1||B=|");
	run_with(this_program, (const char *[]){ "name", "--role=record", NULL }, NULL);
	expect_text(file_text("record"), "name|--role=record|");
}

ROLE(long_arguments)
{
	expect_equal(argc, 128);
	for (int i = 2; i < argc; i++)
		expect_text(argv[i], repeated('x', ARGUMENT_SIZE));
	return 0;
}

CASE(long_arguments, "arguments may add up to nearly 128 KB")
{
	const char *arguments[129] = { "name", "--role=long_arguments" };
	const char *text = repeated('x', ARGUMENT_SIZE);
	int total = 0;

	for (int i = 2; i < 128; i++) {
		arguments[i] = text;
		total += strlen(arguments[i]) + 1 + sizeof(char *);
	}
	expect_between(total, 127 * KB, 128 * KB - 64);
	run_with(this_program, arguments, NULL);
}

CASE(too_many_arguments, "arguments or environment beyond the limit are E2BIG, and the caller goes on")
{
	static const char *many[2000]; /* 8 MB of strings: more than Linux takes with any stack limit */
	char *huge = memset(grow_heap(129 * KB), 'x', 129 * KB - 1);

	for (int i = 0; i < COUNT(many) - 1; i++)
		many[i] = huge + 125 * KB;
	expect_error(execve(this_program, (char **)many, NULL), E2BIG);
	expect_error(execve(this_program, (char *[]){ "name", "--list", NULL }, (char **)many), E2BIG);
	expect_error(execve(this_program, (char *[]){ "name", huge, NULL }, NULL), E2BIG);
}

static uint32_t auxiliary_value(uint32_t type)
{
	char **end = environ;

	while (*end)
		end++;
	for (const uint32_t *pair = (uint32_t *)(end + 1); pair[0] != 0; pair += 2)
		if (pair[0] == type)
			return pair[1];
	return 0;
}

ROLE(fresh)
{
	enum { PAGE_SIZE_ENTRY = 6 };

	expect_equal(in_data, 7);
	expect_filled(in_bss, sizeof in_bss, 0);
	expect_equal((uintptr_t)(argv - 1) % 16, 0);
	expect_equal(auxiliary_value(PAGE_SIZE_ENTRY), PAGE);
	in_data = 8;
	memset(in_bss, 1, sizeof in_bss);
	return 0;
}

CASE(fresh_image, "each run starts with the file's data, a zeroed bss, and Linux's first stack frame")
{
	in_data = 9;
	memset(in_bss, 1, sizeof in_bss);
	for (int run = 0; run < 2; run++) {
		in_child()
			must(exec_role(this_program, "fresh"));
	}
}

ROLE(survivor)
{
	struct itimerval left, off = { 0 };
	struct sigaction action;
	sigset_t pending;

	expect_equal(getpid(), atoi(file_text("pid")));
	expect_equal(umask(0), 052);
	expect_text(read_text(10), "rest");
	expect_error(fcntl(11, F_GETFD), EBADF);
	must(sigaction(SIGUSR1, NULL, &action));
	expect(action.sa_handler == SIG_DFL);
	must(sigaction(SIGUSR2, NULL, &action));
	expect(action.sa_handler == SIG_IGN);
	expect(is_blocked(SIGUSR1));
	must(sigpending(&pending));
	expect(sigismember(&pending, SIGUSR1));
	must(setitimer(ITIMER_REAL, &off, &left));
	expect(microseconds(left.it_value) > 0);
	return 0;
}

CASE(what_survives, "exec resets handlers and closes marked descriptors, and keeps all the rest")
{
	in_child() {
		put_file("pid", numbered("", getpid()));
		put_file("f", "the rest");
		must(dup2(must(open("f", O_RDONLY)), 10));
		must(lseek(10, 4, SEEK_SET));
		expect_equal(fcntl(10, F_DUPFD_CLOEXEC, 11), 11);
		umask(052);
		set_action(SIGUSR1, count_signal, 0);
		set_action(SIGUSR2, SIG_IGN, 0);
		block_signal(SIGUSR1);
		must(raise(SIGUSR1));
		must(exec_role(this_program, "survivor"));
	}
}

CASE(refusals, "an exec that fails says why, and changes nothing in the caller")
{
	int fd = must(open(".", O_RDONLY | O_CLOEXEC));

	set_action(SIGUSR1, count_signal, 0);
	copy_program("unmarked", 0644);
	make_script("empty", "");
	make_script("text", "echo no interpreter is named\n");
	must(mknod("fifo", S_IFIFO | 0755, 0));
	expect_error(exec_role("./unmarked", ""), EACCES);
	expect_error(exec_role(".", ""), EACCES);
	expect_error(exec_role("./fifo", ""), EACCES);
	expect_error(exec_role("./empty", ""), ENOEXEC);
	expect_error(exec_role("./text", ""), ENOEXEC);
	expect_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	must(raise(SIGUSR1));
	expect_equal(times_caught[SIGUSR1], 1);
	must(open("text", O_WRONLY));
}

CASE(script, "#! runs the interpreter with its one argument, the script's path, and the other arguments")
{
	copy_program("program", 0755);
	make_script("script", "#! \t./program  --role=record \t\nignored\n");
	run_with("./script", (const char *[]){ "dropped", "one", NULL }, (const char *[]){ "A=1", NULL });
	expect_text(file_text("record"), "./program|--role=record|./script|one|A=1|");

	make_script("outer", "#!script two  words");
	run_with("outer", (const char *[]){ "dropped", NULL }, NULL);
	expect_text(file_text("record"), "./program|--role=record|script|two  words|outer|");
}

CASE(bad_scripts, "a script whose interpreter is absent, forbidden, too long or itself is refused")
{
	make_script("absent", "#!./missing\n");
	make_script("forbidden", "#!./plain\n");
	put_file("plain", "");
	make_script("blank", "#!  \n");
	make_script("loop", "#!./loop\n");
	make_script("long", memcpy(memset(in_bss, 'x', 2000), "#!", 2));
	expect_error(exec_role("./absent", ""), ENOENT);
	expect_error(exec_role("./forbidden", ""), EACCES);
	expect_error(exec_role("./blank", ""), ENOEXEC);
	expect_error(exec_role("./loop", ""), ELOOP);
	expect_error(exec_role("./long", ""), ENOEXEC);
}

/* Talks through descriptors 3 to 6: the first two pipes that a case makes. */
ROLE(wait_for_parent)
{
	post((struct pipe){ 3, 4 });
	await((struct pipe){ 5, 6 });
	expect_equal(count_entries("."), 0);
	return 0;
}

CASE(text_busy, "a program cannot be written while it runs, nor run while it is open for writing")
{
	struct pipe started = make_pipe();

	make_pipe(); /* on which the program waits in vain */
	copy_program("program", 0755);
	int writer = must(open("program", O_WRONLY));
	expect_error(exec_role("./program", "succeed"), ETXTBSY);
	close(writer);
	spawn(child)
		must(exec_role("./program", "wait_for_parent"));
	await(started);
	expect_error(open("program", O_WRONLY), ETXTBSY);
	expect_error(open("program", O_RDONLY | O_TRUNC), ETXTBSY);
	must(open("program", O_RDONLY));
	end_child(child);
	must(open("program", O_WRONLY));
}

CASE(unlinked_program, "a program runs on after its file has lost its name")
{
	struct pipe started = make_pipe(), go_on = make_pipe();

	copy_program("program", 0755);
	spawn(child)
		must(exec_role("./program", "wait_for_parent"));
	await(started);
	must(unlink("program"));
	if (on_metrix && geteuid() == 0)
		set_knob("memory.drop_caches", 1);
	post(go_on);
	expect_exit(child, 0);
}

CASE(rewritten_program, "a program that has ended may be rewritten, and then the new contents run")
{
	copy_program("program", 0755);
	in_child()
		must(exec_role("./program", "succeed"));
	put_text(must(open("program", O_WRONLY)), "#!./missing\n");
	close(3);
	expect_error(exec_role("./program", "succeed"), ENOENT);
}

/* Bad pointers, descriptors, paths and call numbers, for every call that takes one. */
#include "support/harness.h"

/* In the tables, these stand for an argument that is filled in for each trial. */
enum { BAD = 0x5a5a0001, FILE_FD, DIRECTORY_FD, PIPE_READER, PIPE_WRITER };

#define ARGUMENTS 5
#define CALL(name, ...)                                 \
	{                                               \
#name "(" #__VA_ARGS__ ")", SYS_##name, \
		{                                       \
			__VA_ARGS__                     \
		}                                       \
	}
#define P(pointer) ((long)(pointer))
#define ZEROS P(zeros)
#define OUT P(scratch)

struct call {
	const char *text;
	long number, arguments[ARGUMENTS];
};

static const char zeros[64];
static char scratch[PAGE];
static const char *const harmless_arguments[] = { "name", "--list", NULL };
static int descriptors[PIPE_WRITER - BAD + 1];

static const struct call reading_calls[] = {
	CALL(write, FILE_FD, BAD, 8),
	CALL(write, PIPE_WRITER, BAD, 8),
	CALL(execve, P("program"), BAD, 0),
	CALL(execve, P("program"), P(harmless_arguments), BAD),
	CALL(rt_sigaction, SIGUSR1, BAD, 0, 8),
	CALL(rt_sigprocmask, SIG_BLOCK, BAD, 0, 8),
	CALL(rt_sigsuspend, BAD, 8),
	CALL(poll, BAD, 1, 0),
	CALL(nanosleep, BAD, 0),
	CALL(setitimer, ITIMER_REAL, BAD, 0),
	CALL(utimensat_time64, AT_FDCWD, P("f"), BAD, 0),
};

static const struct call writing_calls[] = {
	CALL(read, FILE_FD, BAD, 8),
	CALL(read, PIPE_READER, BAD, 8),
	CALL(pipe, BAD),
	CALL(_llseek, FILE_FD, 0, 0, BAD, SEEK_SET),
	CALL(getdents64, DIRECTORY_FD, BAD, 512),
	CALL(getcwd, BAD, PAGE),
	CALL(stat64, P("f"), BAD),
	CALL(lstat64, P("f"), BAD),
	CALL(fstat64, FILE_FD, BAD),
	CALL(statx, AT_FDCWD, P("f"), 0, 0, BAD),
	CALL(statfs64, P("f"), 84, BAD),
	CALL(rt_sigaction, SIGUSR1, 0, BAD, 8),
	CALL(rt_sigprocmask, SIG_BLOCK, 0, BAD, 8),
	CALL(rt_sigpending, BAD, 8),
	CALL(setitimer, ITIMER_REAL, ZEROS, BAD),
	CALL(clock_gettime64, CLOCK_REALTIME, BAD),
	CALL(gettimeofday, BAD, 0),
	CALL(getrusage, 0, BAD),
	CALL(times, BAD),
	CALL(uname, BAD),
};

static const struct call path_calls[] = {
	CALL(open, BAD, O_RDONLY),
	CALL(open, BAD, O_RDWR | O_CREAT, 0644),
	CALL(execve, BAD, P(harmless_arguments), 0),
	CALL(link, BAD, P("new")),
	CALL(link, P("f"), BAD),
	CALL(rename, BAD, P("new")),
	CALL(rename, P("f"), BAD),
	CALL(unlink, BAD),
	CALL(chdir, BAD),
	CALL(mknod, BAD, S_IFIFO | 0644, 0),
	CALL(mkdir, BAD, 0755),
	CALL(rmdir, BAD),
	CALL(chmod, BAD, 0644),
	CALL(chown32, BAD, -1, -1),
	CALL(lchown32, BAD, -1, -1),
	CALL(access, BAD, F_OK),
	CALL(stat64, BAD, OUT),
	CALL(lstat64, BAD, OUT),
	CALL(statx, AT_FDCWD, BAD, 0, 0, OUT),
	CALL(statfs64, BAD, 84, OUT),
	CALL(utimensat_time64, AT_FDCWD, BAD, 0, 0),
};

static const struct call link_path_calls[] = {
	CALL(symlink, P("f"), BAD),
	CALL(readlink, BAD, OUT, 100),
};

static const struct call mount_path_calls[] = {
	CALL(mount, BAD, P("."), P("ufs"), 0, 0),
	CALL(mount, P("/dev/hda"), BAD, P("ufs"), 0, 0),
	CALL(umount2, BAD, 0),
};

static const struct call descriptor_calls[] = {
	CALL(read, BAD, OUT, 1),
	CALL(write, BAD, OUT, 1),
	CALL(close, BAD),
	CALL(dup, BAD),
	CALL(dup2, BAD, 10),
	CALL(fsync, BAD),
	CALL(lseek, BAD, 0, SEEK_SET),
	CALL(_llseek, BAD, 0, 0, OUT, SEEK_SET),
	CALL(ftruncate64, BAD, 0, 0),
	CALL(getdents64, BAD, OUT, 512),
	CALL(fcntl64, BAD, F_GETFL),
	CALL(ioctl, BAD, 0x5401, OUT),
	CALL(fstat64, BAD, OUT),
	CALL(statx, BAD, P(""), AT_EMPTY_PATH, 0, OUT),
	CALL(utimensat_time64, BAD, 0, 0, 0),
};

static void set_scene(void)
{
	struct pipe ends = make_pipe();

	put_file("f", "a file with some text");
	put_text(ends.writer, "a pipe with some text");
	descriptors[FILE_FD - BAD] = must(open("f", O_RDWR));
	descriptors[DIRECTORY_FD - BAD] = must(open(".", O_RDONLY));
	descriptors[PIPE_READER - BAD] = ends.reader;
	descriptors[PIPE_WRITER - BAD] = ends.writer;
}

#define try_all(calls, bad, error) try_calls(calls, COUNT(calls), P(bad), #bad, error)

static void try_calls(const struct call calls[], int count, long bad, const char *meaning, int error)
{
	descriptors[0] = bad;
	for (const struct call *call = calls; call < calls + count; call++) {
		long given[ARGUMENTS];

		for (int i = 0; i < ARGUMENTS; i++) {
			long argument = call->arguments[i];
			given[i] = argument >= BAD && argument <= PIPE_WRITER ? descriptors[argument - BAD]
			                                                      : argument;
		}
		note("%s, where BAD is %s", call->text, meaning);
		expect_error(syscall(call->number, given[0], given[1], given[2], given[3], given[4]), error);
	}
}

static void try_bad_pointers(const struct call calls[], int count)
{
	try_calls(calls, count, 16, "nearly null", EFAULT);
	try_calls(calls, count, 0x70000000, "unmapped", EFAULT);
	try_calls(calls, count, 0xc0100000, "the kernel's address", EFAULT);
	try_calls(calls, count, 0xfffffffe, "about to wrap round", EFAULT);
	try_calls(calls, count, P(grow_heap(0)), "just above the break", EFAULT);
}

static void try_bad_paths(const struct call calls[], int count)
{
	char *unterminated = memset(grow_heap(PAGE), 'x', PAGE);

	try_calls(calls, count, P(unterminated + PAGE - 5), "a string that runs off the heap", EFAULT);
	try_bad_pointers(calls, count);
	try_calls(calls, count, P("missing/name"), "in a missing directory", ENOENT);
	try_calls(calls, count, P("f/name"), "below a file", ENOTDIR);
	try_calls(calls, count, P(repeated('n', LONGEST_NAME + 1)), "a name of 256 bytes", ENAMETOOLONG);
	try_calls(calls, count, P(repeated('n', LONGEST_PATH + 1)), "a path of 4096 bytes", ENAMETOOLONG);
}

CASE(unreadable, "a pointer to memory that cannot be read is EFAULT")
{
	set_scene();
	copy_program("program", 0755);
	try_bad_pointers(reading_calls, COUNT(reading_calls));
	expect_error(execve("program", (char *[]){ "name", (char *)16, NULL }, NULL), EFAULT);
	expect_error(execve("program", (char *[]){ "name", "--list", NULL },
	                    (char *[]){ (char *)0xc0100000, NULL }),
	             EFAULT);
	expect_text(file_text("f"), "a file with some text");
}

CASE(unwritable, "a pointer to memory that cannot be written is EFAULT, and nothing is consumed")
{
	set_scene();
	try_bad_pointers(writing_calls, COUNT(writing_calls));
	try_all(writing_calls, set_scene, EFAULT);
	expect_text(read_text(descriptors[FILE_FD - BAD]), "a file with some text");
	expect_text(read_text(descriptors[PIPE_READER - BAD]), "a pipe with some text");
	expect_equal(open_new("g"), 7); /* pipe kept no descriptors */
}

CASE(wait, "wait4 with a bad pointer is EFAULT")
{
	for (int i = 0; i < 2; i++) {
		spawn(child)
			_exit(0);
		expect_error(syscall(SYS_wait4, child, i ? 0 : 16, 0, i ? 16 : 0), EFAULT);
	}
}

CASE(half_good, "a buffer that runs off the end of memory gives a short count or EFAULT, and no rubbish")
{
	char *page = memset(grow_heap(PAGE), 'x', PAGE);
	int fd = open_new("f");
	int written = write(fd, page, 3 * PAGE);

	expect(written == -1 ? errno == EFAULT : written <= PAGE);
	expect_equal(status_of_fd(fd).st_size, written == -1 ? 0 : written);
	must(ftruncate(fd, 3 * PAGE));
	must(lseek(fd, 0, SEEK_SET));
	int size = read(fd, page, 3 * PAGE);
	expect(size == -1 ? errno == EFAULT : size <= PAGE);
	expect_equal(lseek(fd, 0, SEEK_CUR), size == -1 ? 0 : size);
	expect_error(syscall(SYS_uname, page + PAGE - 8), EFAULT);
	expect_error(syscall(SYS_nanosleep, page + PAGE - 4, NULL), EFAULT);
}

CASE(edge_of_memory, "a path may end on the very last byte of memory")
{
	put_file("f", "text");
	expect_text(file_text(strcpy(grow_heap(PAGE) + PAGE - 2, "f")), "text");
}

CASE(path_places, "a path is read whole, and no further, wherever it lies in a page")
{
	static const char *const names[] = { "a", "abc", "abcd", "abcdefgh", "abcde\xe9\x80\x01ijklm" };
	char *end = grow_heap(2 * PAGE) + 2 * PAGE;

	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		size_t length = strlen(names[i]);

		put_file(names[i], names[i]);
		for (size_t back = 0; back <= length + 4; back++) {
			expect_text(file_text(strcpy(end - PAGE - back, names[i])), names[i]);
			expect_text(file_text(strcpy(end - length - 1 - back, names[i])), names[i]);
		}
		expect_error(open(memcpy(end - length, names[i], length), O_RDONLY), EFAULT);
	}
}

CASE(paths, "every call that takes a path refuses a bad one in the same way")
{
	set_scene();
	try_bad_paths(path_calls, COUNT(path_calls));
	try_all(path_calls, "", ENOENT);
	expect_equal(count_entries("."), 1);
}

CASE(link_paths, "symlink and readlink refuse bad paths and pointers, and every call a loop", .lab = 1)
{
	static const struct call pointer_calls[] = { CALL(symlink, BAD, P("new")),
		                                     CALL(readlink, P("loop"), BAD, 9) };

	set_scene();
	must(symlink("loop", "loop"));
	try_bad_paths(link_path_calls, COUNT(link_path_calls));
	try_bad_pointers(pointer_calls, COUNT(pointer_calls));
	try_all(path_calls, "loop/name", ELOOP);
	try_all(link_path_calls, "loop/name", ELOOP);
}

CASE(group_lists, "getgroups and setgroups refuse bad pointers", .needs = ROOT)
{
	static const struct call calls[] = { CALL(setgroups32, 1, BAD), CALL(getgroups32, 1, BAD) };

	must(syscall(SYS_setgroups32, 1, &(gid_t){ STAFF }));
	try_bad_pointers(calls, COUNT(calls));
}

CASE(system_calls, "mount, umount, reboot and clock_settime refuse bad arguments", .needs = METRIX | ROOT)
{
	static const struct call calls[] = {
		CALL(clock_settime64, CLOCK_REALTIME, BAD),
		CALL(mount, P("/dev/hda"), P("."), BAD, 0, 0),
		CALL(mount, P("/dev/hda"), P("."), P("ufs"), 0, BAD),
	};

	set_scene();
	try_bad_paths(mount_path_calls, COUNT(mount_path_calls));
	try_bad_pointers(calls, COUNT(calls));
	expect_error(syscall(SYS_reboot, 0, 0, 0), EINVAL);
}

CASE(descriptors, "a descriptor that is closed, negative or huge is EBADF")
{
	try_all(descriptor_calls, 3, EBADF);
	try_all(descriptor_calls, 1000, EBADF);
	try_all(descriptor_calls, -1, EBADF);
	try_all(descriptor_calls, INT32_MAX, EBADF);
	try_all(descriptor_calls, INT32_MIN, EBADF);
}

CASE(call_numbers, "a number that names no call is ENOSYS")
{
	/* The first few are gaps in Linux's own table. */
	static const long numbers[] = { 17, 31, 222, 251, 415, 2000, 0x10014, INT32_MAX, INT32_MIN, -1, -20 };

	for (int i = 0; i < COUNT(numbers); i++) {
		note("number %ld", numbers[i]);
		expect_error(syscall(numbers[i], 0, 0, 0, 0, 0), ENOSYS);
	}
}

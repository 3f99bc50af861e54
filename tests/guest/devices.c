/* The simple devices, uname, and the text devices through which Metrix describes itself. */
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "abi/observe/trace.h"
#include "support/harness.h"

static char buffer[5 * PAGE];

static int open_device(const char *path, int flags, int minor_number)
{
	int fd = must(open(path, flags));

	expect(S_ISCHR(status_of_fd(fd).st_mode));
	expect_equal(major(status_of_fd(fd).st_rdev), 1);
	expect_equal(minor(status_of_fd(fd).st_rdev), minor_number);
	return fd;
}

/* Returns the first line of the file that starts with `start`, or "". */
static const char *line_starting(const char *path, const char *start)
{
	FILE *file = fopen(path, "r");

	expect(file != NULL);
	do
		buffer[0] = '\0';
	while (fgets(buffer, sizeof buffer, file) && strncmp(buffer, start, strlen(start)) != 0);
	fclose(file);
	return buffer;
}

CASE(null, "/dev/null is empty, takes everything, and is always ready")
{
	int fd = open_device("/dev/null", O_RDWR | O_TRUNC, 3);

	expect_equal(write(fd, buffer, sizeof buffer), sizeof buffer);
	expect_equal(read(fd, buffer, 1), 0);
	expect_equal(lseek(fd, 100, SEEK_SET), 0);
	expect_equal(ready_events(fd, POLLIN | POLLOUT), POLLIN | POLLOUT);
	expect_error(ftruncate(fd, 0), EINVAL);
}

CASE(zero, "/dev/zero gives exactly as many zeros as were asked for")
{
	int fd = open_device("/dev/zero", O_RDWR, 5);

	memset(buffer, 'x', sizeof buffer);
	expect_equal(read(fd, buffer + 1, sizeof buffer - 2), sizeof buffer - 2);
	expect_filled(buffer + 1, sizeof buffer - 2, 0);
	expect(buffer[0] == 'x' && buffer[sizeof buffer - 1] == 'x');
	expect_equal(write(fd, buffer, 10), 10);
	expect_error(read(fd, NULL, 10), EFAULT);
}

CASE(urandom, "/dev/urandom gives every byte value about equally often, and does not repeat")
{
	int counts[256] = { 0 }, mean = sizeof buffer / COUNT(counts);

	expect_equal(read(open_device("/dev/urandom", O_RDONLY, 9), buffer, sizeof buffer), sizeof buffer);
	for (int i = 0; i < COUNT(buffer); i++)
		counts[(unsigned char)buffer[i]]++;
	for (int value = 0; value < COUNT(counts); value++)
		expect_between(counts[value], mean / 5, mean * 2); /* seven standard deviations or more */
	expect_equal(read(open_device("/dev/urandom", O_RDONLY, 9), buffer + 16, 16), 16);
	expect(memcmp(buffer, buffer + 16, 16) != 0);
}

CASE(standard_names, "/dev/stdin, /dev/stdout, /dev/stderr and /dev/fd/N lead to what those descriptors do")
{
	static const char *const names[] = { "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd/3",
		                             "/dev/fd/9" };
	static const int numbers[] = { 0, 1, 2, 3, 9 };

	for (int i = 0; i < COUNT(names); i++) {
		struct pipe ends = make_pipe();

		in_child() {
			must(dup2(ends.writer, numbers[i]));
			put_text(must(open(names[i], O_WRONLY | O_CREAT | O_TRUNC, 0644)), names[i]);
		}
		expect_text(read_text(ends.reader), names[i]);
	}
	close(9);
	expect(open("/dev/fd/9", O_RDONLY) < 0);
}

CASE(standard_names_share, "such a name shares the descriptor's offset, and gives no more access than it has",
     .needs = METRIX)
{
	int fd = open_new("f");

	put_text(fd, "first ");
	must(dup2(fd, 8));
	put_text(must(open("/dev/fd/8", O_WRONLY | O_TRUNC)), "second ");
	put_text(fd, "third");
	expect_text(file_text("f"), "first second third");
	must(dup2(must(open("f", O_RDONLY)), 8));
	expect_error(open("/dev/fd/8", O_WRONLY), EACCES);
}

CASE(not_a_terminal, "terminal requests on a file, a pipe or /dev/null are ENOTTY")
{
	const int fds[] = { open_new("f"), make_pipe().reader, open_device("/dev/null", O_RDONLY, 3) };

	for (int i = 0; i < COUNT(fds); i++) {
		expect_error(ioctl(fds[i], TCGETS, buffer), ENOTTY);
		expect_error(ioctl(fds[i], TIOCGWINSZ, buffer), ENOTTY);
	}
}

CASE(no_terminal, "a new session has no /dev/tty")
{
	in_child() {
		must(setsid());
		expect_error(open("/dev/tty", O_RDWR), ENXIO);
	}
}

CASE(mknod, "mknod makes FIFOs and empty files, but not directories")
{
	must(mknod("fifo", S_IFIFO | 0666, 0));
	must(mknod("file", S_IFREG | 0666, 0));
	must(mknod("untyped", 0600, 0));
	expect_equal(status_of("fifo").st_mode, S_IFIFO | 0644);
	expect_equal(status_of("file").st_mode, S_IFREG | 0644);
	expect_equal(status_of("untyped").st_mode, S_IFREG | 0600);
	expect_error(mknod("file", S_IFIFO | 0666, 0), EEXIST);
	expect_error(mknod("new", S_IFDIR | 0777, 0), EPERM);
	expect_error(mknod("new", S_IFLNK | 0777, 0), EINVAL);
}

CASE(device_nodes, "a node leads to the driver that its numbers name, or is ENXIO", .needs = METRIX | ROOT)
{
	must(mknod("zero", S_IFCHR | 0600, makedev(1, 5)));
	must(mknod("character", S_IFCHR | 0600, makedev(200, 7)));
	must(mknod("block", S_IFBLK | 0600, makedev(200, 7)));
	set_knob("memory.drop_caches", 1);
	expect_equal(read(open_device("zero", O_RDONLY, 5), buffer, 10), 10);
	expect_equal(status_of("block").st_rdev, makedev(200, 7));
	expect_error(open("character", O_RDONLY), ENXIO);
	expect_error(open("block", O_RDONLY), ENXIO);
}

CASE(uname, "uname fills six fields of 65 bytes")
{
	enum { FIELD = 65, FIELDS = 6 };

	memset(buffer, 'x', sizeof buffer);
	must(syscall(SYS_uname, buffer));
	expect_text(buffer, on_metrix ? "Metrix" : "Linux");
	for (int i = 0; i < FIELDS; i++)
		expect_between(strnlen(buffer + i * FIELD, FIELD), i < FIELDS - 1, FIELD - 1);
	expect_equal(buffer[FIELDS * FIELD], 'x');
}

CASE(gauges, "the gauges that find leaks do move when something is held", .needs = METRIX | ROOT)
{
	long long files = gauge("file.open"), vnodes = gauge("vnode.active"),
	          processes = gauge("process.count");

	open_new("f");
	start_idler();
	expect_equal(gauge("file.open"), files + 1);
	expect_equal(gauge("vnode.active"), vnodes + 1);
	expect_equal(gauge("process.count"), processes + 1);
	expect_between(gauge("memory.free"), 1, gauge("memory.total") - 1);
}

CASE(knobs, "a knob refuses a bad name or value, and keeps its setting", .needs = METRIX | ROOT)
{
	static const struct {
		const char *text;
		int error;
	} mistakes[] = {
		{ "no.such_knob=1", ENOENT },       { "memory.free=1", ENOENT },
		{ "fork.copy_on_write=x", EINVAL }, { "fork.copy_on_write=", EINVAL },
		{ "fork.copy_on_write", EINVAL },   { "fork.copy_on_write=2", ERANGE },
	};
	long long before = gauge("fork.copy_on_write");
	int fd = must(open("/dev/kstat", O_WRONLY));

	for (int i = 0; i < COUNT(mistakes); i++) {
		note("%s", mistakes[i].text);
		expect_error(write(fd, mistakes[i].text, strlen(mistakes[i].text)), mistakes[i].error);
	}
	expect_equal(write(fd, repeated('k', 4000), 4000), -1);
	expect_equal(write(fd, "fork.copy_on_write=4294967296", 29), -1);
	expect_equal(gauge("fork.copy_on_write"), before);
}

CASE(procs, "/dev/procs shows a process's relations and name", .needs = METRIX)
{
	char start[64];

	snprintf(start, sizeof start, "%d %d %d ", getpid(), getppid(), getpgid(0));
	expect_text(strrchr(line_starting("/dev/procs", start), ' '), " devices\n");
}

ROLE(own_name)
{
	char start[64];

	snprintf(start, sizeof start, "%d %d ", getpid(), getppid());
	return strcmp(strrchr(line_starting("/dev/procs", start), ' '), " a?b?[2J??\n") != 0;
}

CASE(odd_name, "a process's name, which the kernel also logs, holds no control bytes", .needs = METRIX)
{
	const char *path = "./a\nb\033[2J\177\233";

	copy_program(path, 0755);
	in_child()
		must(exec_role(path, "own_name"));
}

#define TRACE_FD 9

ROLE(drop_rights)
{
	static struct trace_record record;

	must(setuid(ALICE));
	in_child()
		getppid();
	return read(TRACE_FD, &record, sizeof record) != 0;
}

CASE(trace_ends_at_set_id, "a tracer that becomes a set-id program does not trace that one's children",
     .needs = METRIX | ROOT)
{
	static struct trace_plan plan;

	copy_program("set_id", 04755);
	in_child() {
		become(ALICE, GUESTS);
		must(dup2(must(open("/dev/trace", O_RDONLY)), TRACE_FD));
		must(ioctl(TRACE_FD, TRACE_START, &plan));
		must(exec_role("./set_id", "drop_rights"));
	}
}

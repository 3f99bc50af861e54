/* Descriptors: how they are numbered, and what is theirs and what belongs to the open file. */
#include "support/harness.h"

#define BEYOND_ANY_LIMIT 0x7ffffff0

CASE(lowest_free, "a new descriptor has the lowest free number")
{
	expect_equal(open_new("a"), 3);
	expect_equal(open_new("b"), 4);
	expect_equal(open_new("c"), 5);
	must(close(4));
	expect_error(close(4), EBADF);
	expect_error(open("missing", O_RDONLY), ENOENT);
	struct pipe ends = make_pipe();
	expect_equal(ends.reader, 4);
	expect_equal(ends.writer, 6);
	must(close(STDIN_FILENO));
	expect_equal(open_new("d"), STDIN_FILENO);
}

CASE(dup2, "dup2 closes the target and shares the position; a second open does not share it")
{
	struct pipe ends = make_pipe();
	int fd = open_new("f");

	expect_equal(dup2(fd, ends.writer), ends.writer);
	expect_text(read_text(ends.reader), "");
	put_text(fd, "one ");
	put_text(ends.writer, "two ");
	must(close(fd));
	put_text(ends.writer, "three");
	expect_text(file_text("f"), "one two three");
	expect_equal(lseek(ends.writer, 0, SEEK_CUR), 13);
}

CASE(dup2_edges, "dup2 onto itself changes nothing, and one that fails leaves the target open")
{
	int fd = must(open("f", O_RDWR | O_CREAT | O_CLOEXEC, 0644));

	expect_equal(dup2(fd, fd), fd);
	expect_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	expect_error(dup2(10, fd), EBADF);
	expect_error(dup2(10, 10), EBADF);
	expect_error(dup2(fd, -1), EBADF);
	expect_error(dup2(fd, BEYOND_ANY_LIMIT), EBADF);
	put_text(fd, "still open");
}

CASE(dupfd, "F_DUPFD takes the lowest free number from its argument up")
{
	int fd = open_new("f");

	expect_equal(fcntl(fd, F_DUPFD, 40), 40);
	expect_equal(fcntl(fd, F_DUPFD, 40), 41);
	expect_equal(fcntl(fd, F_DUPFD, 0), fd + 1);
	expect_error(fcntl(fd, F_DUPFD, -1), EINVAL);
	expect_error(fcntl(fd, F_DUPFD, BEYOND_ANY_LIMIT), EINVAL);
	expect_error(fcntl(fd, 9999, 0), EINVAL);
}

CASE(descriptor_flag, "close-on-exec belongs to one descriptor, and copies start without it")
{
	int fd = must(open("f", O_RDWR | O_CREAT | O_CLOEXEC, 0644));

	expect_equal(fcntl(must(dup2(fd, 10)), F_GETFD), 0);
	expect_equal(fcntl(must(fcntl(fd, F_DUPFD, 0)), F_GETFD), 0);
	expect_equal(fcntl(must(fcntl(10, F_DUPFD_CLOEXEC, 0)), F_GETFD), FD_CLOEXEC);
	must(fcntl(10, F_SETFD, FD_CLOEXEC));
	must(fcntl(fd, F_SETFD, 0));
	expect_equal(fcntl(10, F_GETFD), FD_CLOEXEC);
	expect_equal(fcntl(fd, F_GETFD), 0);
	must(dup2(fd, 10));
	expect_equal(fcntl(10, F_GETFD), 0);
	must(fcntl(fd, F_SETFD, FD_CLOEXEC));
	must(close(fd));
	expect_equal(fcntl(open_new("g"), F_GETFD), 0);
}

CASE(status_flags, "status flags belong to the open file, and F_SETFL cannot change the access mode")
{
	const int shown = O_ACCMODE | O_APPEND | O_NONBLOCK | O_CREAT | O_TRUNC | O_EXCL | O_CLOEXEC;
	int fd = must(open("f", O_WRONLY | O_CREAT | O_EXCL | O_TRUNC | O_CLOEXEC, 0644));
	int copy = must(dup2(fd, 10));

	expect_equal(fcntl(fd, F_GETFL) & shown, O_WRONLY);
	put_text(fd, "one ");
	must(fcntl(fd, F_SETFL, O_RDWR | O_APPEND | O_NONBLOCK | O_TRUNC));
	expect_equal(fcntl(copy, F_GETFL) & shown, O_WRONLY | O_APPEND | O_NONBLOCK);
	must(lseek(copy, 0, SEEK_SET));
	put_text(copy, "two");
	expect_text(file_text("f"), "one two");
}

CASE(across_fork, "a child shares its parent's open files, but has its own table of them")
{
	int fd = open_new("f");

	in_child() {
		put_text(fd, "child ");
		must(close(fd));
		must(dup2(STDIN_FILENO, 10));
	}
	put_text(fd, "parent");
	expect_text(file_text("f"), "child parent");
	expect_error(close(10), EBADF);
}

CASE(lowest_among_many, "the lowest free descriptor is found among hundreds, also after fork")
{
	static const int holes[] = { 20, 31, 32, 63, 64, 200, 299 };
	int fd = open_new("f");

	while (must(dup(fd)) < 300)
		continue;
	for (size_t i = 0; i < sizeof holes / sizeof *holes; i++)
		must(close(holes[i]));
	in_child() {
		expect_equal(fcntl(fd, F_DUPFD, 65), 200);
		expect_equal(fcntl(fd, F_DUPFD, 33), 63);
		expect_equal(fcntl(fd, F_DUPFD, 300), 301);
		expect_equal(fcntl(fd, F_DUPFD, 500), 500);
		expect_equal(fcntl(fd, F_DUPFD, 300), 302);
	}
	for (size_t i = 0; i < sizeof holes / sizeof *holes; i++)
		expect_equal(dup(fd), holes[i]);
	expect_equal(dup(fd), 301);
}

CASE(table_full, "a full table is EMFILE, and a call that fails keeps nothing", .needs = METRIX)
{
	int fd = open_new("f"), last = fd, ends[2];

	for (int next; (next = fcntl(fd, F_DUPFD, 0)) != -1;)
		last = next;
	expect_equal(errno, EMFILE);
	expect_between(last, 63, 65535);
	expect_error(open("new", O_RDWR | O_CREAT, 0644), EMFILE);
	expect(!exists("new"));
	in_child()
		put_text(last, "inherited");
	must(close(last));
	expect_error(pipe(ends), EMFILE);
	expect_equal(open("f", O_RDONLY), last);
}

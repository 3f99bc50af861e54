/* Regular files: opening, reading, writing, seeking, holes, truncation, status and time stamps. */
#include <sys/statfs.h>

#include "support/harness.h"

#define LONG_AGO 1000000000
#define YEAR_2065 3000000000LL

static char buffer[64 * KB];

static void write_at(int fd, off_t offset, char value, int size)
{
	memset(buffer, value, size);
	expect_equal(lseek(fd, offset, SEEK_SET), offset);
	expect_equal(write(fd, buffer, size), size);
}

static void expect_at(int fd, off_t offset, char value, int size)
{
	note("offset %lld", (long long)offset);
	memset(buffer, ~value, size);
	expect_equal(lseek(fd, offset, SEEK_SET), offset);
	expect_equal(read(fd, buffer, size), size);
	expect_filled(buffer, size, value);
}

/* On Metrix, makes the next read come from the disk. */
static void flush(int fd)
{
	must(fsync(fd));
	if (on_metrix && geteuid() == 0)
		set_knob("memory.drop_caches", 1);
}

CASE(read_back, "read returns what was written, is short at the end, and then returns 0")
{
	int fd = open_new("f");

	put_text(fd, "hello, world");
	expect_equal(read(fd, buffer, 10), 0);
	expect_equal(lseek(fd, 7, SEEK_SET), 7);
	expect_equal(read(fd, buffer, 0), 0);
	expect_text(read_text(fd), "world");
	expect_equal(read(fd, buffer, 10), 0);
}

CASE(create, "O_CREAT makes an empty file with the mode less the umask, and leaves an old file alone")
{
	expect_error(open("f", O_RDONLY), ENOENT);
	expect_equal(umask(027), 022);
	struct stat status = status_of_fd(must(open("f", O_RDONLY | O_CREAT, 0777)));
	expect_equal(status.st_mode, S_IFREG | 0750);
	expect_equal(status.st_size, 0);
	expect_equal(status.st_nlink, 1);
	expect_equal(status.st_uid, geteuid());
	put_file("f", "old");
	expect_text(read_text(must(open("f", O_RDWR | O_CREAT, 0600))), "old");
	expect_equal(permissions_of("f"), 0750);
	expect_error(open("f", O_RDWR | O_CREAT | O_EXCL, 0600), EEXIST);
	expect_equal(umask(07777), 027);
	expect_equal(umask(0), 0777);
}

CASE(open_errors, "open refuses to write a directory, or to take a file for one")
{
	put_file("f", "");
	expect_error(open("", O_RDONLY), ENOENT);
	expect_error(open("", O_RDWR | O_CREAT, 0644), ENOENT);
	expect_error(open(".", O_WRONLY), EISDIR);
	expect_error(open(".", O_RDWR), EISDIR);
	expect_error(open(".", O_RDONLY | O_CREAT, 0644), EISDIR);
	expect_error(open("f", O_RDONLY | O_DIRECTORY), ENOTDIR);
	expect_error(open("f/", O_RDONLY), ENOTDIR);
	expect_error(open("f/g", O_RDWR | O_CREAT, 0644), ENOTDIR);
	expect_error(open("missing/g", O_RDWR | O_CREAT, 0644), ENOENT);
	expect_error(open("new/", O_RDWR | O_CREAT, 0644), EISDIR);
	expect_error(read(must(open(".", O_RDONLY | O_DIRECTORY)), buffer, 1), EISDIR);
}

CASE(access_mode, "a descriptor does only what it was opened for")
{
	put_file("f", "text");
	int reader = must(open("f", O_RDONLY)), writer = must(open("f", O_WRONLY));

	expect_error(write(reader, "x", 1), EBADF);
	expect_error(ftruncate(reader, 0), EINVAL);
	expect_error(read(writer, buffer, 1), EBADF);
	expect_text(file_text("f"), "text");
}

CASE(seek, "seeking works from the start, the position and the end, and never grows the file")
{
	int fd = open_new("f");

	put_text(fd, "0123456789");
	expect_equal(lseek(fd, -4, SEEK_CUR), 6);
	expect_equal(lseek(fd, -1, SEEK_END), 9);
	expect_error(lseek(fd, -10, SEEK_CUR), EINVAL);
	expect_error(lseek(fd, -1, SEEK_SET), EINVAL);
	expect_error(lseek(fd, 0, 99), EINVAL);
	expect_equal(syscall(SYS_lseek, fd, -2, SEEK_CUR), 7);
	expect_equal(lseek(fd, 100, SEEK_END), 110);
	expect_equal(read(fd, buffer, 1), 0);
	expect_equal(write(fd, buffer, 0), 0);
	expect_equal(status_of_fd(fd).st_size, 10);
}

CASE(append, "O_APPEND writes at the end, wherever the position is and whoever else writes")
{
	put_file("f", "a");
	int first = must(open("f", O_RDWR | O_APPEND)), second = must(open("f", O_WRONLY | O_APPEND));

	expect_equal(lseek(first, 0, SEEK_CUR), 0);
	put_text(first, "b");
	put_text(second, "c");
	must(lseek(first, 0, SEEK_SET));
	put_text(first, "d");
	expect_equal(lseek(first, 0, SEEK_CUR), 4);
	expect_text(file_text("f"), "abcd");
}

CASE(append_together, "records that several processes append are neither lost nor mixed")
{
	enum { WRITERS = 3, RECORDS = 40, SIZE = 700 };
	int fd = open_new("f");

	for (int i = 0; i < WRITERS; i++) {
		spawn(writer) {
			int own = must(open("f", O_WRONLY | O_APPEND));
			for (int record = 0; record < RECORDS; record++)
				put_text(own, repeated('a' + i, SIZE));
		}
	}
	for (int i = 0; i < WRITERS; i++)
		expect_exit(-1, 0);
	expect_equal(status_of_fd(fd).st_size, WRITERS * RECORDS * SIZE);
	while (must(read(fd, buffer, SIZE)) > 0)
		expect_filled(buffer, SIZE, buffer[0]);
}

CASE(holes, "a hole reads as zeros and takes no space")
{
	int fd = open_new("f");

	write_at(fd, 0, 'a', 100);
	write_at(fd, 20 * MB, 'z', 100);
	flush(fd);
	expect_equal(status_of_fd(fd).st_size, 20 * MB + 100);
	expect_between(status_of_fd(fd).st_blocks * 512, 1, 256 * KB);
	expect_at(fd, 100, 0, 40 * KB);
	expect_at(fd, 20 * MB - 40 * KB, 0, 40 * KB);
	write_at(fd, 10 * MB + 5000, 'm', 10);
	flush(fd);
	expect_at(fd, 10 * MB, 0, 5000);
	expect_at(fd, 10 * MB + 5000, 'm', 10);
	expect_at(fd, 10 * MB + 5010, 0, 30 * KB);
}

CASE(past_4_gb, "offsets and sizes have 64 bits, through every level of indirect blocks")
{
	static const off_t places[] = { 0, 200 * KB, 40 * MB, 2 * GB - 2, 4 * GB - 2, 5 * GB, 70 * GB };
	int fd = open_new("f");

	for (int i = 0; i < COUNT(places); i++)
		write_at(fd, places[i], 'a' + i, 4);
	flush(fd);
	expect_equal(status_of("f").st_size, 70 * GB + 4);
	expect_equal(lseek(fd, 0, SEEK_END), 70 * GB + 4);
	for (int i = 0; i < COUNT(places); i++)
		expect_at(fd, places[i], 'a' + i, 4);
	expect_at(fd, 4 * GB + 200 * KB, 0, 4);
	must(ftruncate(fd, 4 * GB + 1));
	expect_equal(status_of_fd(fd).st_size, 4 * GB + 1);
	expect_at(fd, 4 * GB - 2, 'e', 3);
	must(ftruncate(fd, 0));
	expect_equal(status_of_fd(fd).st_blocks, 0);
}

CASE(too_large, "a size beyond the filesystem's reach is EFBIG", .needs = METRIX)
{
	int fd = open_new("f");

	expect_error(ftruncate(fd, 1LL << 62), EFBIG);
	if (lseek(fd, 1LL << 62, SEEK_SET) != -1)
		expect_error(write(fd, "x", 1), EFBIG);
	expect_equal(status_of_fd(fd).st_size, 0);
}

CASE(truncate, "truncation keeps the position, and what was cut off never comes back")
{
	static const int sizes[] = { 40 * KB + 1, 8 * KB, 5000, 1025, 1, 0 };
	int fd = open_new("f");

	for (int i = 0; i < COUNT(sizes); i++) {
		write_at(fd, 0, 'x', 60 * KB);
		must(ftruncate(fd, sizes[i]));
		expect_equal(lseek(fd, 0, SEEK_CUR), 60 * KB);
		expect_equal(status_of_fd(fd).st_size, sizes[i]);
		must(ftruncate(fd, 60 * KB));
		flush(fd);
		expect_at(fd, 0, 'x', sizes[i]);
		expect_at(fd, sizes[i], 0, 60 * KB - sizes[i]);
	}
	expect_error(ftruncate(fd, -1), EINVAL);
	must(open("f", O_WRONLY | O_TRUNC));
	expect_equal(status_of_fd(fd).st_size, 0);
}

CASE(growing_tails, "files that grow side by side, a little at a time, keep their own data")
{
	enum { STEP = 900, STEPS = 24 };
	const int fds[] = { open_new("a"), open_new("b"), open_new("c") };

	for (int step = 0; step < STEPS; step++) {
		for (int i = 0; i < COUNT(fds); i++)
			write_at(fds[i], step * STEP, step * COUNT(fds) + i, STEP);
		if (step % 5 == 0)
			flush(fds[0]);
	}
	flush(fds[0]);
	for (int step = 0; step < STEPS; step++)
		for (int i = 0; i < COUNT(fds); i++)
			expect_at(fds[i], step * STEP, step * COUNT(fds) + i, STEP);
}

CASE(random_edits, "after seeded random writes and truncations, a file equals its model in memory")
{
	enum { LIMIT = 160 * KB, LONGEST_WRITE = 12 * KB };
	static char model[LIMIT + LONGEST_WRITE];
	int fd = open_new("f"), size = 0;

	srand(1);
	for (int round = 1; round <= 120; round++) {
		int offset = rand() % (LIMIT / 8) * 8 + rand() % 8, length = 1 + rand() % LONGEST_WRITE;

		if (rand() % 6 == 0) {
			must(ftruncate(fd, size = offset));
			memset(model + size, 0, sizeof model - size);
		} else {
			write_at(fd, offset, round, length);
			memset(model + offset, round, length);
			size = offset + length > size ? offset + length : size;
		}
		if (round % 15 != 0)
			continue;
		note("round %d", round);
		flush(fd);
		must(lseek(fd, 0, SEEK_SET));
		for (offset = 0; (length = must(read(fd, buffer, sizeof buffer))) > 0; offset += length)
			expect(memcmp(buffer, model + offset, length) == 0);
		expect_equal(offset, size);
	}
}

CASE(hard_links, "all names of a file are equal, and it lives while one is left")
{
	put_file("a", "text");
	make_directory("d");
	must(link("a", "d/b"));
	expect_equal(status_of("d/b").st_ino, status_of("a").st_ino);
	expect_equal(status_of("a").st_nlink, 2);
	expect_error(link("a", "d/b"), EEXIST);
	expect_error(link("missing", "c"), ENOENT);
	expect_error(link("a", "c/"), ENOENT);
	expect_error(link("d", "c"), EPERM);
	expect_error(unlink("a/"), ENOTDIR);
	expect_error(unlink("d"), EISDIR);
	must(unlink("a"));
	expect_error(unlink("a"), ENOENT);
	expect_equal(status_of("d/b").st_nlink, 1);
	expect_text(file_text("d/b"), "text");
}

CASE(unlinked_but_open, "an open file outlives its last name")
{
	int fd = open_new("f");

	write_at(fd, 0, 'a', 10 * KB);
	must(unlink("f"));
	put_file("f", "another");
	write_at(fd, 10 * KB, 'a', 10 * KB);
	flush(fd);
	expect_equal(status_of_fd(fd).st_nlink, 0);
	expect_at(fd, 0, 'a', 20 * KB);
	expect_text(file_text("f"), "another");
}

CASE(set_times, "utimensat sets, omits or takes the present for each time, also after 2038")
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, { .tv_nsec = UTIME_NOW } };
	int fd = open_new("f");

	set_times("f", LONG_AGO, YEAR_2065);
	flush(fd);
	expect_equal(status_of("f").st_atime, LONG_AGO);
	expect_equal(status_of("f").st_mtime, YEAR_2065);
	must(utimensat(AT_FDCWD, "f", times, 0));
	expect_equal(status_of("f").st_atime, LONG_AGO);
	expect_between(status_of("f").st_mtime, time(NULL) - TIME_LIMIT_SECONDS, time(NULL) + 1);
	must(syscall(SYS_utimensat_time64, fd, NULL, NULL, 0));
	expect_between(status_of("f").st_atime, time(NULL) - TIME_LIMIT_SECONDS, time(NULL) + 1);
	times[0].tv_nsec = 1000000000;
	expect_error(utimensat(AT_FDCWD, "f", times, 0), EINVAL);
	expect_error(utimensat(AT_FDCWD, "f", NULL, 1), EINVAL);
}

/* Whether `path` was modified since the last call. */
static bool was_modified(const char *path)
{
	bool modified = status_of(path).st_mtime != LONG_AGO;

	set_times(path, LONG_AGO, LONG_AGO);
	return modified;
}

CASE(modification_time, "a change to the contents, and nothing else, sets the modification time")
{
	int fd = open_new("f");

	expect(was_modified("f") && was_modified("."));
	put_text(fd, "text");
	expect(was_modified("f"));
	must(ftruncate(fd, 2));
	expect(was_modified("f"));
	must(open("f", O_WRONLY | O_TRUNC));
	expect(was_modified("f"));
	must(write(fd, "", 0));
	must(chmod("f", 0600));
	file_text("f");
	expect(!was_modified("f") && !was_modified("."));
	must(link("f", "g"));
	expect(!was_modified("f") && was_modified("."));
	must(rename("g", "h"));
	expect(!was_modified("f") && was_modified("."));
	must(unlink("h"));
	expect(!was_modified("f") && was_modified("."));
}

CASE(change_time, "a change to the inode sets the change time, and reading sets the access time",
     .needs = METRIX | ROOT)
{
	const char *const names[] = { "mode", "owner", "links", "read" };
	struct timespec date = { .tv_sec = time(NULL) + 100 };

	for (int i = 0; i < COUNT(names); i++)
		put_file(names[i], "text");
	must(clock_settime(CLOCK_REALTIME, &date));
	must(chmod("mode", 0600));
	must(chown("owner", ALICE, STAFF));
	must(link("links", "second"));
	file_text("read");
	must(clock_settime(CLOCK_REALTIME, &(struct timespec){ .tv_sec = time(NULL) - 100 }));
	expect(status_of("mode").st_ctime >= date.tv_sec - 1);
	expect(status_of("owner").st_ctime >= date.tv_sec - 1);
	expect(status_of("links").st_ctime >= date.tv_sec - 1);
	expect(status_of("read").st_atime >= date.tv_sec - 1);
	expect(status_of("read").st_ctime < date.tv_sec - 1);
}

CASE(stat64, "stat64, lstat64 and fstat64 fill Linux's 96 bytes, and agree with statx")
{
	enum { MODE = 4, LINKS = 5, SIZE_LOW = 11, SIZE_HIGH = 12, MODIFIED = 18, INODE = 22, WORDS = 24 };
	const long calls[] = { SYS_stat64, SYS_lstat64, SYS_fstat64 };
	int fd = open_new("f");

	must(ftruncate(fd, 4 * GB + 5));
	set_times("f", 0, LONG_AGO);
	for (int i = 0; i < COUNT(calls); i++) {
		uint32_t words[WORDS + 1] = { [WORDS] = 1234 };

		note("call %ld", calls[i]);
		must(syscall(calls[i], calls[i] == SYS_fstat64 ? fd : (long)"f", words));
		expect_equal(words[MODE], S_IFREG | 0644);
		expect_equal(words[LINKS], 1);
		expect_equal(words[SIZE_HIGH] * 4 * GB + words[SIZE_LOW], 4 * GB + 5);
		expect_equal(words[MODIFIED], LONG_AGO);
		expect_equal(words[INODE], (uint32_t)status_of("f").st_ino);
		expect_equal(words[WORDS], 1234);
	}
}

CASE(statx, "statx fills the basic fields, and takes an empty path only with AT_EMPTY_PATH")
{
	enum { BASIC_FIELDS = 0x7ff };
	uint32_t words[64];
	int fd = open_new("f");

	must(syscall(SYS_statx, fd, "", AT_EMPTY_PATH, BASIC_FIELDS, words));
	expect_equal(words[0] & BASIC_FIELDS, BASIC_FIELDS);
	expect_error(syscall(SYS_statx, fd, "", 0, BASIC_FIELDS, words), ENOENT);
	expect_error(syscall(SYS_statx, AT_FDCWD, "f", 1, BASIC_FIELDS, words), EINVAL);
}

CASE(statfs, "statfs describes the filesystem, and checks the size of its structure")
{
	struct statfs volume;

	must(statfs(".", &volume));
	expect_between(volume.f_bsize, 512, MB);
	expect_between(volume.f_bfree, 1, volume.f_blocks);
	expect_between(volume.f_bavail, 0, volume.f_bfree);
	expect_equal(volume.f_namelen, LONGEST_NAME);
	expect_error(syscall(SYS_statfs64, ".", 10, buffer), EINVAL);
}

/* Directories: making, removing and listing them, the limits of names, and the working directory. */
#include "support/harness.h"

struct record {
	uint64_t inode;
	int64_t next;
	uint16_t length;
	uint8_t type;
	char name[];
};

/* Reads records one at a time, from a buffer so small that a listing takes many calls. */
struct listing {
	int fd, size, offset;
	_Alignas(8) char buffer[300];
};

static const struct record *next_record(struct listing *listing)
{
	if (listing->offset == listing->size) {
		listing->size =
		        must(syscall(SYS_getdents64, listing->fd, listing->buffer, sizeof listing->buffer));
		listing->offset = 0;
		if (listing->size == 0)
			return NULL;
	}
	const struct record *record = (const void *)(listing->buffer + listing->offset);
	expect_equal(record->length, (offsetof(struct record, name) + strlen(record->name) + 1 + 7) & ~7u);
	listing->offset += record->length;
	expect(listing->offset <= listing->size);
	return record;
}

static struct listing list_here(void)
{
	return (struct listing){ .fd = must(open(".", O_RDONLY)) };
}

/* Links are the cheapest names to make. */
static void make_names(int count)
{
	put_file("n0", "");
	for (int i = 1; i < count; i++)
		must(link("n0", numbered("n", i)));
}

CASE(mkdir, "a new directory is empty, has the mode less the umask, and knows its parent")
{
	must(mkdir("d", 01777));
	expect_equal(status_of("d").st_mode, S_IFDIR | 01755);
	expect_equal(count_entries("d"), 0);
	expect_equal(status_of("d/.").st_ino, status_of("d").st_ino);
	expect_equal(status_of("d/..").st_ino, status_of(".").st_ino);
	must(mkdir("slash//", 0755));
	put_file("f", "");
	expect_error(mkdir("d", 0755), EEXIST);
	expect_error(mkdir("f", 0755), EEXIST);
	expect_error(mkdir(".", 0755), EEXIST);
	expect_error(mkdir("d/..", 0755), EEXIST);
	expect_error(mkdir("f/d", 0755), ENOTDIR);
	expect_error(mkdir("missing/d", 0755), ENOENT);
}

CASE(link_counts, "a directory has two links, and one more for each subdirectory")
{
	make_directory("d");
	if (!on_metrix && status_of("d").st_nlink == 1)
		return; /* Btrfs does not count them */
	expect_equal(status_of("d").st_nlink, 2);
	make_directory("d/a");
	make_directory("d/b");
	put_file("d/f", "");
	expect_equal(status_of("d").st_nlink, 4);
	must(rename("d/a", "d/b/a"));
	expect_equal(status_of("d").st_nlink, 3);
	expect_equal(status_of("d/b").st_nlink, 3);
	make_directory("d/c");
	must(rename("d/b/a", "d/c"));
	expect_equal(status_of("d").st_nlink, 4);
	expect_equal(status_of("d/b").st_nlink, 2);
	must(rename("d/b", "d/c"));
	expect_equal(status_of("d").st_nlink, 3);
	must(rmdir("d/c"));
	expect_equal(status_of("d").st_nlink, 2);
}

CASE(rmdir, "rmdir removes only an empty directory, by its own name")
{
	make_directory("d");
	put_file("d/f", "");
	expect_error(rmdir("d"), ENOTEMPTY);
	expect_error(rmdir("d/f"), ENOTDIR);
	expect_error(rmdir("missing"), ENOENT);
	must(unlink("d/f"));
	expect_error(rmdir("d/."), EINVAL);
	expect_error(rmdir("d/.."), ENOTEMPTY);
	expect_error(unlink("d/."), EISDIR);
	must(rmdir("d/"));
	expect(!exists("d"));
}

CASE(path_syntax, "slashes repeat freely, dots are looked up like names, and the root is its own parent")
{
	make_directory("d");
	put_file("d/f", "text");
	put_file("...", "dots");
	put_file("\xff \n*", "odd");
	expect_text(file_text(".//d///./../d/f"), "text");
	expect_text(file_text("..."), "dots");
	expect_text(file_text("\xff \n*"), "odd");
	expect_error(access("d/f/.", F_OK), ENOTDIR);
	expect_error(access("d/f/..", F_OK), ENOTDIR);
	expect_error(access("missing/../d", F_OK), ENOENT);
	expect_error(access("D", F_OK), ENOENT);
	expect_equal(status_of("/../..").st_ino, status_of("/").st_ino);
}

CASE(long_names, "a name may have 255 bytes, all of which count")
{
	for (int length = LONGEST_NAME - 4; length <= LONGEST_NAME; length++)
		put_file(repeated('n', length), numbered("", length));
	for (int length = LONGEST_NAME - 4; length <= LONGEST_NAME; length++)
		expect_text(file_text(repeated('n', length)), numbered("", length));
	expect_error(open(repeated('n', LONGEST_NAME + 1), O_RDWR | O_CREAT, 0644), ENAMETOOLONG);

	struct listing listing = list_here();
	int longest = 0;
	for (const struct record *record; (record = next_record(&listing));)
		longest += strcmp(record->name, repeated('n', LONGEST_NAME)) == 0;
	expect_equal(longest, 1);
}

CASE(long_paths, "a path may have 4095 bytes")
{
	static char path[LONGEST_PATH + 2];

	put_file("f", "text");
	snprintf(path, sizeof path, ".%sf", repeated('/', LONGEST_PATH - 2));
	expect_text(file_text(path), "text");
	snprintf(path, sizeof path, ".%sf", repeated('/', LONGEST_PATH - 1));
	expect_error(open(path, O_RDONLY), ENAMETOOLONG);
}

CASE(getdents_fields, "each record gives a name with its inode number and type")
{
	struct listing listing = list_here();
	int count = 0;

	put_file("file", "");
	make_directory("directory");
	must(mknod("fifo", S_IFIFO | 0644, 0));
	for (const struct record *record; (record = next_record(&listing)); count++) {
		note("entry %s", record->name);
		expect_equal(record->inode, status_of(record->name).st_ino);
		expect_equal(record->type, status_of(record->name).st_mode >> 12);
	}
	expect_equal(count, 5);
	expect(next_record(&listing) == NULL);
}

CASE(getdents_errors, "getdents needs a directory, and room for one record")
{
	char buffer[64];

	expect_error(syscall(SYS_getdents64, list_here().fd, buffer, 10), EINVAL);
	expect_error(syscall(SYS_getdents64, open_new("f"), buffer, sizeof buffer), ENOTDIR);
	expect_error(syscall(SYS_getdents64, make_pipe().reader, buffer, sizeof buffer), ENOTDIR);
}

CASE(getdents_seek, "seeking to a record's offset continues with the next record, and to 0 starts again")
{
	enum { NAMES = 60, SKIPPED = 45 };
	char following[LONGEST_NAME + 1];
	int64_t position = 0;
	int count = 0;

	make_names(NAMES);
	struct listing listing = list_here();
	for (int i = 0; i < SKIPPED; i++)
		position = next_record(&listing)->next;
	strcpy(following, next_record(&listing)->name);
	must(lseek(listing.fd, position, SEEK_SET));
	listing.offset = listing.size;
	expect_text(next_record(&listing)->name, following);
	must(lseek(listing.fd, 0, SEEK_SET));
	listing.offset = listing.size;
	while (next_record(&listing))
		count++;
	expect_equal(count, NAMES + 2);
}

CASE(getdents_stray_offset, "from an offset that is no record's, getdents invents no names", .needs = METRIX)
{
	make_names(8);
	for (int offset = 1; offset < 80; offset += 3) {
		struct listing listing = list_here();

		note("offset %d", offset);
		must(lseek(listing.fd, offset, SEEK_SET));
		for (const struct record *record; (record = next_record(&listing));)
			expect(exists(record->name));
		close(listing.fd);
	}
}

CASE(remove_while_listing, "a listing shows each name once, even while the names are being removed")
{
	enum { NAMES = 200 };
	int count = 0;

	make_names(NAMES);
	struct listing listing = list_here();
	for (const struct record *record; (record = next_record(&listing)); count++)
		if (record->name[0] != '.')
			must(unlink(record->name));
	expect_equal(count, NAMES + 2);
	expect_equal(count_entries("."), 0);
}

CASE(slots_reused, "names of other lengths fill the gaps in a large directory without harming the rest")
{
	enum { NAMES = 90 };
	const char *wide = repeated('w', 120);

	put_file("f", "");
	for (int i = 0; i < NAMES; i++)
		must(link("f", numbered(wide, i)));
	for (int i = 0; i < NAMES; i += 2)
		must(unlink(numbered(wide, i)));
	for (int i = 0; i < NAMES; i++)
		must(link("f", numbered(wide + i, NAMES + i)));
	for (int i = 0; i < NAMES; i++) {
		expect_equal(exists(numbered(wide, i)), i % 2);
		expect(exists(numbered(wide + i, NAMES + i)));
	}
	expect_equal(count_entries("."), 1 + NAMES / 2 + NAMES);
}

CASE(chdir, "chdir changes where this process, and no other, starts relative paths")
{
	make_directory("d");
	put_file("d/f", "inner");
	put_file("f", "outer");
	in_child() {
		must(chdir("d"));
		in_child()
			expect_text(file_text("f"), "inner");
	}
	expect_error(chdir("f"), ENOTDIR);
	expect_error(chdir("missing"), ENOENT);
	expect_text(file_text("f"), "outer");
}

CASE(getcwd, "getcwd gives the present path and its length with the NUL, or ERANGE")
{
	char expected[LONGEST_PATH + 1], actual[LONGEST_PATH + 1];

	int size = snprintf(expected, sizeof expected, "%s/new/%s", working_directory(),
	                    repeated('n', LONGEST_NAME)) +
	           1;
	make_directory("old");
	must(chdir("old"));
	make_directory(repeated('n', LONGEST_NAME));
	must(chdir(repeated('n', LONGEST_NAME)));
	must(rename("../../old", "../../new"));
	expect_equal(syscall(SYS_getcwd, actual, size), size);
	expect_text(actual, expected);
	expect_error(syscall(SYS_getcwd, actual, size - 1), ERANGE);
	must(chdir("/"));
	expect_text(working_directory(), "/");
	expect_error(syscall(SYS_getcwd, actual, 1), ERANGE);
}

CASE(very_deep, "a tree may be deeper than a path can name, and then getcwd fails")
{
	char path[LONGEST_PATH + 1];

	for (int depth = 0; depth < 17; depth++) {
		make_directory(repeated('d', LONGEST_NAME));
		must(chdir(repeated('d', LONGEST_NAME)));
	}
	put_file("f", "deep");
	expect_text(file_text("f"), "deep");
	expect_error(syscall(SYS_getcwd, path, sizeof path), ENAMETOOLONG);
}

CASE(removed_directory, "nothing can be made in a directory that was removed, and it has no path")
{
	char buffer[LONGEST_PATH + 1];

	put_file("f", "");
	snprintf(buffer, sizeof buffer, "%s/f", working_directory());
	make_directory("d");
	must(chdir("d"));
	int fd = must(open(".", O_RDONLY));
	must(rmdir("../d"));
	expect_equal(status_of_fd(fd).st_nlink, 0);
	expect_error(open("new", O_RDWR | O_CREAT, 0644), ENOENT);
	expect_error(open("..", O_RDWR | O_CREAT, 0644), EISDIR);
	expect_error(mkdir("new", 0755), ENOENT);
	expect_error(mknod("new", S_IFIFO | 0644, 0), ENOENT);
	expect_error(link(buffer, "new"), ENOENT);
	expect_error(rename(buffer, "new"), ENOENT);
	expect_error(syscall(SYS_getcwd, buffer, sizeof buffer), ENOENT);
	expect_error(syscall(SYS_getdents64, fd, buffer, sizeof buffer), ENOENT);
}

CASE(exclusive_race, "of several processes that create one name exclusively, just one succeeds")
{
	enum { RIVALS = 3, NAMES = 15 };
	struct pipe scores = make_pipe();
	int total = 0;

	for (int i = 0; i < RIVALS; i++) {
		spawn(rival) {
			int won = 0;
			for (int name = 0; name < NAMES; name++)
				won += open(numbered("f", name), O_RDWR | O_CREAT | O_EXCL, 0644) >= 0;
			for (int name = 0; name < NAMES; name++)
				won += mkdir(numbered("d", name), 0755) == 0;
			send_number(scores, won);
		}
	}
	for (int i = 0; i < RIVALS; i++)
		total += receive_number(scores);
	expect_equal(total, 2 * NAMES);
	expect_equal(count_entries("."), 2 * NAMES);
}

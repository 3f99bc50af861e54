/* rename, for every pairing of file, directory and nothing. */
#include "support/harness.h"

CASE(file, "a renamed file is the same file under its new name only")
{
	put_file("a", "text");
	make_directory("d");
	ino_t inode = status_of("a").st_ino;
	must(rename("a", "b"));
	must(rename("b", "d/c"));
	expect(!exists("a") && !exists("b"));
	expect_equal(status_of("d/c").st_ino, inode);
	expect_equal(status_of("d/c").st_nlink, 1);
	expect_text(file_text("d/c"), "text");
}

CASE(over_file, "a file that is replaced loses one link, and stays readable while open")
{
	put_file("a", "new");
	put_file("b", "old");
	int old = must(open("b", O_RDONLY));
	must(rename("a", "b"));
	expect_text(file_text("b"), "new");
	expect_equal(status_of_fd(old).st_nlink, 0);
	expect_text(read_text(old), "old");
	expect_equal(count_entries("."), 1);
}

CASE(over_other_type, "the entry takes the type of the file that moves in")
{
	put_file("f", "");
	must(mknod("fifo", S_IFIFO | 0644, 0));
	must(rename("fifo", "f"));
	DIR *directory = opendir(".");
	for (const struct dirent *entry; (entry = readdir(directory));)
		expect_equal(entry->d_type, entry->d_name[0] == '.' ? DT_DIR : DT_FIFO);
	closedir(directory);
}

CASE(same_file, "renaming a file to one of its own names does nothing")
{
	put_file("a", "text");
	must(link("a", "b"));
	make_directory("d");
	put_file("d/f", "");
	must(rename("a", "a"));
	must(rename("a", "b"));
	must(rename("d", "./d"));
	expect(exists("a") && exists("b") && exists("d/f"));
	expect_equal(status_of("a").st_nlink, 2);
}

CASE(directory, "a directory moves with its contents, and its .. follows")
{
	make_directory("from");
	make_directory("to");
	make_directory("from/d");
	put_file("from/d/f", "text");
	must(rename("from/d/", "to/e/"));
	expect_text(file_text("to/e/f"), "text");
	expect_equal(status_of("to/e/..").st_ino, status_of("to").st_ino);
	must(rmdir("from"));
	must(rename("to/e", "up"));
	expect_equal(status_of("up/..").st_ino, status_of(".").st_ino);
}

CASE(over_directory, "a directory replaces only an empty directory")
{
	make_directory("a");
	make_directory("b");
	put_file("a/f", "moved");
	put_file("b/g", "");
	expect_error(rename("a", "b"), ENOTEMPTY);
	must(unlink("b/g"));
	int old = must(open("b", O_RDONLY));
	must(rename("a", "b"));
	expect_text(file_text("b/f"), "moved");
	expect_equal(status_of_fd(old).st_nlink, 0);
	expect(!exists("a"));
}

CASE(mixed_types, "a file and a directory cannot replace each other, and a slash asks for a directory")
{
	put_file("f", "text");
	make_directory("d");
	expect_error(rename("f", "d"), EISDIR);
	expect_error(rename("d", "f"), ENOTDIR);
	expect_error(rename("f/", "g"), ENOTDIR);
	expect_error(rename("f", "g/"), ENOTDIR);
	expect_text(file_text("f"), "text");
	expect_equal(status_of("f").st_nlink, 1);
}

CASE(into_itself, "a directory cannot move below itself, nor anything replace its own ancestor")
{
	make_directory("a");
	make_directory("a/b");
	make_directory("a/b/c");
	put_file("a/b/f", "");
	expect_error(rename("a", "a/new"), EINVAL);
	expect_error(rename("a", "a/b"), EINVAL);
	expect_error(rename("a", "a/b/c/new"), EINVAL);
	expect_error(rename("a/b", "a"), ENOTEMPTY);
	expect_error(rename("a/b/c", "a"), ENOTEMPTY);
	expect_error(rename("a/b/f", "a"), ENOTEMPTY);
	expect(exists("a/b/c"));
}

CASE(dots, ". and .. can be neither renamed nor replaced")
{
	make_directory("d");
	make_directory("e");
	expect_error(rename("d/.", "new"), EBUSY);
	expect_error(rename("d/..", "new"), EBUSY);
	expect_error(rename("e", "d/."), EBUSY);
	expect_error(rename("e", "d/.."), EBUSY);
}

CASE(missing, "a rename that fails leaves both names as they were")
{
	put_file("f", "text");
	expect_error(rename("missing", "f"), ENOENT);
	expect_error(rename("missing", "missing"), ENOENT);
	expect_error(rename("f", "missing/f"), ENOENT);
	expect_error(rename("f", ""), ENOENT);
	expect_error(rename("f", repeated('n', LONGEST_NAME + 1)), ENAMETOOLONG);
	expect_text(file_text("f"), "text");
}

CASE(growing_names, "renaming within a directory works while the directory is compacted and grows")
{
	char old[LONGEST_NAME + 1] = "n";

	put_file(old, "text");
	for (int length = 9; length <= LONGEST_NAME; length += 6) {
		must(rename(old, repeated('n', length)));
		strcpy(old, repeated('n', length));
		must(link(old, numbered("kept", length)));
	}
	expect_text(file_text(old), "text");
	expect_equal(count_entries("."), status_of(old).st_nlink);
}

CASE(atomic, "a name that is being replaced never goes missing")
{
	struct pipe done = make_pipe();

	put_file("target", "text");
	spawn(replacer) {
		for (int i = 0; i < 25; i++) {
			put_file("new", "text");
			must(rename("new", "target"));
		}
		post(done);
	}
	while (!ready_events(done.reader, POLLIN))
		expect_text(file_text("target"), "text");
}

CASE(crossing, "two processes that move directories into each other neither deadlock nor cut a loop loose")
{
	static const char *const moves[2][2] = { { "a", "b/a" }, { "b", "a/b" } };

	make_directory("a");
	make_directory("b");
	for (int i = 0; i < 2; i++) {
		spawn(mover) {
			for (int round = 0; round < 25; round++)
				if (rename(moves[i][0], moves[i][1]) == 0)
					must(rename(moves[i][1], moves[i][0]));
		}
	}
	expect_exit(-1, 0);
	expect_exit(-1, 0);
	expect_equal(count_entries("a") + count_entries("b"), 0);
}

/*
 * Makes the calls that the host lists, and tells it what each gave. The host alone knows the right answers.
 * A line of input is a verb and up to two arguments, with tabs between them.
 */
#include <sys/mount.h>
#include <sys/statfs.h>

#include "labs/support/lab.h"

#define UNTOUCHED '#'

static char answer[LONGEST_PATH + 64];
static char *verb, *path, *other;

#define say(...) (snprintf(answer, sizeof answer, __VA_ARGS__), 0)

static bool is(const char *name)
{
	return strcmp(verb, name) == 0;
}

/* Says one field of a status. Returns -1 if there is no status. */
static int say_field(int result, const struct stat *status)
{
	if (result < 0)
		return -1;
	if (strcmp(other, "st_mode") == 0)
		return say("%o", status->st_mode);
	return say("%lld", strcmp(other, "st_size") == 0     ? (long long)status->st_size
	                   : strcmp(other, "st_blocks") == 0 ? (long long)status->st_blocks
	                   : strcmp(other, "st_nlink") == 0  ? (long long)status->st_nlink
	                   : strcmp(other, "st_gid") == 0    ? (long long)status->st_gid
	                                                     : (long long)status->st_uid);
}

/* Says what readlink returned, what it copied, and any byte after that which it did not leave alone. */
static int say_target(int size)
{
	static char buffer[LONGEST_PATH + 8];

	memset(buffer, UNTOUCHED, sizeof buffer);
	int length = readlink(path, buffer, size);
	if (length < 0)
		return -1;
	if (length > LONGEST_PATH)
		return say("%d", length);
	for (int i = length; i < (int)sizeof buffer; i++)
		if (buffer[i] != UNTOUCHED)
			return say("%d %.*s and then a byte %d, at %d", length, length, buffer, buffer[i], i);
	return say("%d %.*s", length, length, buffer);
}

static int say_contents(void)
{
	int fd = open(path, O_RDONLY), length = fd < 0 ? -1 : read(fd, answer, LONGEST_NAME), saved = errno;

	close(fd);
	errno = saved;
	if (length >= 0)
		answer[length] = '\0';
	return length;
}

static int open_and_write(int flags, const char *text)
{
	int fd = open(path, flags, 0644);

	if (fd < 0)
		return -1;
	if (text)
		put_text(fd, text);
	return close(fd);
}

static int open_flags(void)
{
	return (strstr(other, "O_CREAT") ? O_CREAT : 0) | (strstr(other, "O_EXCL") ? O_EXCL : 0) |
	       (strstr(other, "O_NOFOLLOW") ? O_NOFOLLOW : 0) |
	       (strstr(other, "O_DIRECTORY") ? O_DIRECTORY : 0);
}

/* Leaves no fragment free. */
static int fill_volume(void)
{
	static const char zeros[8 * KB];

	for (int size = sizeof zeros, number = 0; size >= KB; size /= 2) {
		for (int written = size; written == size; number++) {
			int fd = open(numbered(path, number), O_WRONLY | O_CREAT, 0644);

			written = write(fd, zeros, size);
			while (size == sizeof zeros && written == size)
				written = write(fd, zeros, size);
			close(fd);
		}
	}
	return 0;
}

static int say_free_space(void)
{
	struct statfs volume;

	if (statfs(path, &volume) < 0)
		return -1;
	return say("%lld fragments, %lld inodes", (long long)volume.f_bfree, (long long)volume.f_ffree);
}

static int ask(void)
{
	struct stat status;

	if (is("stat"))
		return say_field(stat(path, &status), &status);
	if (is("lstat"))
		return say_field(lstat(path, &status), &status);
	if (is("readlink"))
		return say_target(atoi(other));
	if (is("read"))
		return say_contents();
	if (is("statfs"))
		return say_free_space();
	if (is("getcwd"))
		return getcwd(answer, sizeof answer) ? 0 : -1;
	if (is("run"))
		return say("%d", run_program((const char *[]){ path, "--role", "succeed", NULL }));
	fail(SITE(verb), "a known verb", verb);
}

static int perform(void)
{
	int number = strtol(other, NULL, 0);

	/* clang-format off */
	return is("symlink")  ? symlink(path, other)
	     : is("link")     ? link(path, other)
	     : is("rename")   ? rename(path, other)
	     : is("unlink")   ? unlink(path)
	     : is("mkdir")    ? mkdir(path, 0755)
	     : is("mkfifo")   ? mkfifo(path, 0644)
	     : is("rmdir")    ? rmdir(path)
	     : is("chdir")    ? chdir(path)
	     : is("chmod")    ? chmod(path, number)
	     : is("chown")    ? chown(path, number, number)
	     : is("lchown")   ? lchown(path, number, number)
	     : is("truncate") ? truncate(path, number)
	     : is("open")     ? open_and_write(open_flags(), NULL)
	     : is("write")    ? open_and_write(O_WRONLY | O_CREAT, other)
	     : is("setuid")   ? setuid(atoi(path))
	     : is("setgid")   ? setgid(atoi(path))
	     : is("access")   ? access(path, R_OK)
	     : is("mount")    ? mount("/dev/hdb", path, "ufs", strcmp(other, "ro") ? 0 : MS_RDONLY, NULL)
	     : is("umount")   ? umount(path)
	     : is("fill")     ? fill_volume()
	     : is("install")  ? (copy_program(path, 0755), 0)
	     : ask();
	/* clang-format on */
}

static char *split_after(char *word)
{
	char *end = word + strcspn(word, "\t");

	if (*end)
		*end++ = '\0';
	return end;
}

ROLE(succeed)
{
	return 0;
}

CASE(play, "makes the calls in its input")
{
	while ((verb = input_line())) {
		path = split_after(verb);
		other = split_after(path);
		strcpy(answer, "success");
		if (perform() < 0)
			observe("result", "errno %d", errno);
		else
			observe("result", "%s", answer);
	}
}

/* stat: print what the inode says about a file, laid out by a format with GNU's % letters. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/status.h>

#define MAX_FLAGS 8

#define FIRST_LINES \
	"  File: %N\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\nDevice: %Hd,%Ld\tInode: %-10i  Links: "
#define LAST_LINES "\nAccess: (%04a/%A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\nAccess: %x\nModify: %y\nChange: %z"

const char usage_text[] = "stat [-L] [-c FORMAT] FILE...";

static const char *format;

static const char *type_text(const struct stat *status)
{
	static const char letters[] = "-dlcbps?";
	static const char *const names[] = {
		"regular file",       "directory", "symbolic link", "character special file",
		"block special file", "fifo",      "socket",        "unknown"
	};

	if (S_ISREG(status->st_mode) && status->st_size == 0)
		return "regular empty file";
	return names[strchr(letters, mode_text(status->st_mode)[0]) - letters];
}

static const char *precise_time(struct timespec when)
{
	static char text[80];

	snprintf(text, sizeof text, "%s.%09ld +0000", time_text("%Y-%m-%d %H:%M:%S", when.tv_sec),
	         (long)when.tv_nsec);
	return text;
}

static const char *text_field(char letter, const char *path, const struct stat *status)
{
	switch (letter) {
	case 'n':
		return path;
	case 'A':
		return mode_text(status->st_mode);
	case 'F':
		return type_text(status);
	case 'U':
		return user_text(status->st_uid);
	case 'G':
		return group_text(status->st_gid);
	case 'x':
		return precise_time(status->st_atim);
	case 'y':
		return precise_time(status->st_mtim);
	case 'z':
		return precise_time(status->st_ctim);
	case '%':
		return "%";
	default:
		return NULL;
	}
}

/* `conversion` is the start of a printf() conversion, with room for its end. Returns the name's length. */
static size_t print_number(const char *name, char *conversion, const struct stat *status)
{
	const struct {
		const char *name, *ending;
		long long value;
	} fields[] = {
		{ "a", "llo", status->st_mode & PERMISSION_BITS },
		{ "b", "llu", status->st_blocks },
		{ "B", "llu", STAT_BLOCK_SIZE },
		{ "d", "llu", status->st_dev },
		{ "D", "llx", status->st_dev },
		{ "Hd", "llu", major(status->st_dev) },
		{ "Ld", "llu", minor(status->st_dev) },
		{ "f", "llx", status->st_mode },
		{ "g", "llu", status->st_gid },
		{ "h", "llu", status->st_nlink },
		{ "i", "llu", status->st_ino },
		{ "o", "llu", status->st_blksize },
		{ "s", "llu", status->st_size },
		{ "t", "llx", major(status->st_rdev) },
		{ "T", "llx", minor(status->st_rdev) },
		{ "Hr", "llu", major(status->st_rdev) },
		{ "Lr", "llu", minor(status->st_rdev) },
		{ "u", "llu", status->st_uid },
		{ "X", "lld", status->st_atime },
		{ "Y", "lld", status->st_mtime },
		{ "Z", "lld", status->st_ctime },
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		if (strncmp(name, fields[i].name, strlen(fields[i].name)) == 0) {
			print(strcat(conversion, fields[i].ending), fields[i].value);
			return strlen(fields[i].name);
		}
	}
	errx(1, "%%%.1s: unknown field", name);
}

static void print_name_and_target(const char *path, const struct stat *status)
{
	const char *quote = format ? "'" : "";
	char *target = S_ISLNK(status->st_mode) ? path_read_link(path) : NULL;

	print("%s%s%s", quote, path, quote);
	if (target)
		print(" -> %s%s%s", quote, target, quote);
	free(target);
}

/* `field` is what follows a %. Returns how much of it was used. */
static size_t print_field(const char *field, const char *path, const struct stat *status)
{
	char conversion[MAX_FLAGS + sizeof "%llu"] = "%";
	size_t flags = strspn(field, "-#0");

	flags += strspn(field + flags, "0123456789");
	if (flags > MAX_FLAGS)
		errx(1, "%%%s: field too wide", field);
	memcpy(conversion + 1, field, flags);
	const char *text = text_field(field[flags], path, status);
	if (text)
		print(strcat(conversion, "s"), text);
	else if (field[flags] == 'N')
		print_name_and_target(path, status);
	else
		return flags + print_number(field + flags, conversion, status);
	return flags + 1;
}

static void describe(const char *path, const struct stat *status)
{
	bool device = S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode);
	const char *usual =
	        device ? FIRST_LINES "%-5h Device type: %Hr,%Lr" LAST_LINES : FIRST_LINES "%h" LAST_LINES;

	for (const char *next = format ? format : usual; *next; next++) {
		if (*next == '%' && next[1])
			next += print_field(next + 1, path, status);
		else
			print_char(*next);
	}
	print_char('\n');
}

int main(int argc, char **argv)
{
	bool follow = false;

	for (int option; (option = next_option(argc, argv, "c:L")) != -1;) {
		if (option == 'c')
			format = optarg;
		follow |= option == 'L';
	}
	if (optind == argc)
		usage_error();
	for (int i = optind; i < argc; i++) {
		struct stat status;
		if ((follow ? stat(argv[i], &status) : lstat(argv[i], &status)) < 0)
			report("%s", argv[i]);
		else
			describe(argv[i], &status);
	}
	return finish();
}

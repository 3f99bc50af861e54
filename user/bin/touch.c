/* touch: set a file's times, creating it if it is missing. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/status.h>

#define STAMP_DIGITS 14 /* CCYYMMDDhhmmss */

enum { ACCESSED, MODIFIED };

const char usage_text[] = "touch [-achm] [-r FILE | -t [[CC]YY]MMDDhhmm[.ss] | -d YYYY-MM-DD[Thh:mm[:ss]] | "
                          "-d @SECONDS] FILE...";

/* Does `text` look like `shape`, in which 9 stands for any digit? */
static bool has_shape(const char *text, const char *shape)
{
	for (; *shape; text++, shape++)
		if (*shape == '9' ? !isdigit((unsigned char)*text)
		                  : *text != *shape && !(*shape == 'T' && *text == ' '))
			return false;
	return *text == '\0';
}

static int pair(const char *digits, int index)
{
	return (digits[2 * index] - '0') * 10 + digits[2 * index + 1] - '0';
}

/* Lays the digits of `text` over CCYYMMDDhhmmss, starting at `first`. */
static time_t assemble(const char *text, int first)
{
	char digits[] = "00000000000000";
	int filled = first;

	memcpy(digits, time_text("%Y", time(NULL)), first);
	for (const char *next = text; *next; next++)
		if (isdigit((unsigned char)*next))
			digits[filled++] = *next;
	if (first == 2)
		memcpy(digits, pair(digits, 1) < 69 ? "20" : "19", 2);
	struct tm parts = { .tm_year = pair(digits, 0) * 100 + pair(digits, 1) - 1900,
		            .tm_mon = pair(digits, 2) - 1,
		            .tm_mday = pair(digits, 3),
		            .tm_hour = pair(digits, 4),
		            .tm_min = pair(digits, 5),
		            .tm_sec = pair(digits, 6) };
	time_t when = mktime(&parts);
	/* mktime() would take 30 February for a day in March. */
	if (memcmp(time_text("%Y%m%d%H%M%S", when), digits, STAMP_DIGITS) != 0)
		errx(1, "%s: no such date", text);
	return when;
}

static time_t parse_date(int option, const char *text)
{
	static const struct {
		char option;
		char first;
		const char *shape;
	} forms[] = {
		{ 't', 4, "99999999" },
		{ 't', 4, "99999999.99" },
		{ 't', 2, "9999999999" },
		{ 't', 2, "9999999999.99" },
		{ 't', 0, "999999999999" },
		{ 't', 0, "999999999999.99" },
		{ 'd', 0, "9999-99-99" },
		{ 'd', 0, "9999-99-99T99:99" },
		{ 'd', 0, "9999-99-99T99:99:99" },
		{ 'd', 0, "9999-99-99T99:99:99Z" },
	};

	if (option == 'd' && text[0] == '@')
		return parse_count(text + 1);
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (forms[i].option == option && has_shape(text, forms[i].shape))
			return assemble(text, forms[i].first);
	errx(1, "%s: invalid date", text);
}

static void touch(const char *path, const struct timespec *times, bool create, int flags)
{
	if (utimensat(AT_FDCWD, path, times, flags) == 0 || (errno == ENOENT && !create))
		return;
	int fd = errno == ENOENT && !flags ? open(path, O_WRONLY | O_CREAT, NEW_FILE_MODE) : -1;
	if (fd < 0 || close(fd) < 0 || utimensat(AT_FDCWD, path, times, flags) < 0)
		report("%s", path);
}

int main(int argc, char **argv)
{
	struct timespec times[] = { { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_NOW } };
	bool accessed = false, modified = false, create = true;
	struct stat model;
	int flags = 0;

	for (int option; (option = next_option(argc, argv, "acd:fhmr:t:")) != -1;) {
		accessed |= option == 'a';
		modified |= option == 'm';
		create &= option != 'c';
		if (option == 'h') {
			flags = AT_SYMLINK_NOFOLLOW;
		} else if (option == 'd' || option == 't') {
			times[ACCESSED] = times[MODIFIED] =
			        (struct timespec){ .tv_sec = parse_date(option, optarg) };
		} else if (option == 'r') {
			if (stat(optarg, &model) < 0)
				err(1, "%s", optarg);
			times[ACCESSED] = model.st_atim;
			times[MODIFIED] = model.st_mtim;
		}
	}
	if (optind == argc)
		usage_error();
	if (accessed != modified)
		times[accessed ? MODIFIED : ACCESSED].tv_nsec = UTIME_OMIT;
	for (int i = optind; i < argc; i++)
		touch(argv[i], times, create, flags);
	return finish();
}

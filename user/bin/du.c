/* du: the disk space that trees take, in kilobytes. A file with several names is counted once. */
#include <limits.h>
#include <unistd.h>
#include <util/command.h>
#include <util/inodes.h>
#include <util/status.h>
#include <util/walk.h>

const char usage_text[] = "du [-abcHhkLmsx] [-d DEPTH] [FILE...]";

static bool option[UCHAR_MAX + 1], remember_all;
static long long max_depth = LLONG_MAX;
static unsigned long long unit = 1024, total;
static struct file_set counted;

static void show(unsigned long long bytes, const char *path)
{
	if (option['h'])
		print("%s\t%s\n", human_size(bytes), path);
	else
		print("%llu\t%s\n", (bytes + unit - 1) / unit, path);
}

/* A directory's size is how much the running total grew while we were inside it. */
static bool enter(struct visit *visit)
{
	const struct stat *status = &visit->status;
	bool directory = S_ISDIR(status->st_mode);
	unsigned long long size = option['b'] ? status->st_size : status->st_blocks * STAT_BLOCK_SIZE;

	if (file_set_has(&counted, status) ||
	    (option['x'] && visit->parent && visit->parent->status.st_dev != status->st_dev))
		return false;
	if (option['L'] || (directory ? remember_all : status->st_nlink > 1 || !visit->parent))
		file_set_add(&counted, status);
	if (directory)
		visit->number = total;
	else if (!visit->parent || (option['a'] && visit->depth <= max_depth))
		show(size, visit->path);
	total += size;
	return true;
}

static void leave(struct visit *visit)
{
	if (visit->depth <= max_depth)
		show(total - visit->number, visit->path);
}

int main(int argc, char **argv)
{
	for (int letter; (letter = next_option(argc, argv, "abcd:HhkLmsx")) != -1; option[letter] = true) {
		if (letter == 'd' || letter == 's')
			max_depth = letter == 'd' ? parse_count(optarg) : 0;
		if (letter == 'b' || letter == 'k' || letter == 'm')
			unit = letter == 'b' ? 1 : letter == 'k' ? 1024 : 1024 * 1024;
	}
	enum follow follow = option['L'] ? FOLLOW_ALWAYS : option['H'] ? FOLLOW_OPERANDS : FOLLOW_NEVER;
	struct walker walker = { .follow = follow, .enter = enter, .leave = leave };
	remember_all = argc - optind > 1; /* one operand may lie inside another */
	if (optind == argc)
		walk(".", &walker);
	for (int i = optind; i < argc; i++)
		walk(argv[i], &walker);
	if (option['c'])
		show(total, "total");
	return finish();
}

/* cmp: compare two files. The status is 0 if they are the same, 1 if they differ, and 2 after trouble. */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>

const char usage_text[] = "cmp [-l | -s] [-n BYTES] FILE1 [FILE2 [SKIP1 [SKIP2]]]";

static struct input inputs[2];
static bool list_all, silent;
static long long limit = LLONG_MAX;

/* Of the largest byte number that -l can print. */
static int number_width(void)
{
	long long largest = limit;
	struct stat status;

	for (int i = 0; i < 2; i++)
		if (fstat(inputs[i].fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size < largest)
			largest = status.st_size;
	return snprintf(NULL, 0, "%lld", largest);
}

static bool differ(void)
{
	long long offset = 0, line = 1;
	int width = number_width();
	bool different = false;

	while (offset < limit) {
		bool more[] = { input_fill(&inputs[0]), input_fill(&inputs[1]) };
		if (more[0] != more[1] && !silent && !inputs[more[0]].failed)
			warnx("EOF on %s after byte %lld", inputs[more[0]].name, offset);
		if (!more[0] || !more[1])
			return different || more[0] != more[1];
		const unsigned char *left = (unsigned char *)inputs[0].buffer + inputs[0].start;
		const unsigned char *right = (unsigned char *)inputs[1].buffer + inputs[1].start;
		size_t length = limit - offset < CHUNK_SIZE ? limit - offset : CHUNK_SIZE, same = 0,
		       newlines = 0;
		for (int i = 0; i < 2; i++)
			if (inputs[i].end - inputs[i].start < length)
				length = inputs[i].end - inputs[i].start;
		for (; same < length && left[same] == right[same]; same++)
			newlines += left[same] == '\n';
		offset += same;
		line += newlines;
		if (same < length && !list_all) {
			if (!silent)
				print("%s %s differ: char %lld, line %lld\n", inputs[0].name, inputs[1].name,
				      offset + 1, line);
			return true;
		}
		if (same < length) {
			print("%*lld %3o %3o\n", width, ++offset, left[same], right[same]);
			different = true;
			same++;
		}
		inputs[0].start += same;
		inputs[1].start += same;
	}
	return different;
}

int main(int argc, char **argv)
{
	failure_status = 2;
	for (int option; (option = next_option(argc, argv, "ln:s")) != -1;) {
		list_all |= option == 'l';
		silent |= option == 's';
		if (option == 'n')
			limit = parse_count(optarg);
	}
	int count = argc - optind;
	if (count < 1 || count > 4 || (list_all && silent))
		usage_error();
	for (int i = 0; i < 2; i++) {
		const char *name = i < count ? argv[optind + i] : "-";
		if (silent && strcmp(name, "-") != 0 && access(name, R_OK) < 0)
			return failure_status;
		if (!input_open(&inputs[i], name))
			return failure_status;
		inputs[i].name = name;
		if (i + 2 < count)
			input_skip(&inputs[i], parse_count(argv[optind + i + 2]));
	}
	bool different = inputs[0].fd != inputs[1].fd && differ();
	return finish() != 0 ? failure_status : different;
}

/* uniq: print one of each run of equal lines. */
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/input.h>
#include <util/path.h>

const char usage_text[] = "uniq [-cdiu] [-f FIELDS] [-s BYTES] [INPUT [OUTPUT]]";

static bool counts, only_repeated, only_single, ignore_case;
static long long skipped_fields, skipped_bytes;
static const char *output_path;

static struct text compared_part(struct text line)
{
	size_t at = 0;

	for (long long field = 0; field < skipped_fields && at < line.length; field++) {
		while (at < line.length && isblank((unsigned char)line.bytes[at]))
			at++;
		while (at < line.length && !isblank((unsigned char)line.bytes[at]))
			at++;
	}
	at = skipped_bytes < (long long)(line.length - at) ? at + (size_t)skipped_bytes : line.length;
	return (struct text){ line.bytes + at, line.length - at };
}

static void redirect_output(struct input *input)
{
	if (is_open_as(output_path, input->fd))
		errx(1, "%s and %s are the same file", input->name, output_path);
	int fd = open(output_path, O_WRONLY | O_CREAT | O_TRUNC, NEW_FILE_MODE);
	if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
		err(1, "%s", output_path);
	input_beware_of(input, fd);
}

static void filter(struct input *input)
{
	struct text line;

	if (output_path)
		redirect_output(input);
	for (bool more = input_line(input, &line); more;) {
		struct text first = { must_copy(line.bytes, line.length), line.length },
		            key = compared_part(first);
		long long count = 1;
		while ((more = input_line(input, &line)) &&
		       text_compare(key, compared_part(line), ignore_case) == 0)
			count++;
		if (count == 1 ? !only_repeated : !only_single) {
			if (counts)
				print("%7lld ", count);
			print_bytes(first.bytes, first.length);
			print_char('\n');
		}
		free(first.bytes);
	}
}

int main(int argc, char **argv)
{
	for (int option; (option = next_option(argc, argv, "cdf:is:u")) != -1;) {
		counts |= option == 'c';
		only_repeated |= option == 'd';
		ignore_case |= option == 'i';
		only_single |= option == 'u';
		if (option == 'f' || option == 's')
			*(option == 'f' ? &skipped_fields : &skipped_bytes) = parse_count(optarg);
	}
	if (argc - optind > 2)
		usage_error();
	if (argc - optind == 2 && strcmp(argv[optind + 1], "-") != 0)
		output_path = argv[optind + 1];
	guard_standard_streams();
	for_each_input((char *[]){ argv[optind], NULL }, filter);
	return finish();
}

/* grep: print the lines that match a pattern. The status is 0 if any did, 1 if none, and 2 after trouble. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/regex.h>
#include <util/walk.h>

/* A line held back in case one of the next matches (-B). */
struct held_line {
	struct held_line *next;
	struct text text;
};

struct search {
	const char *name;
	long long line_number, matches;
	long long last_printed; /* a line number, or 0 */
	long long trailing;     /* lines still to print after a match (-A) */
	struct held_line *oldest, *newest;
	long long held;
};

const char usage_text[] = "grep [-EFHILRachilnoqrsvwx] [-A N] [-B N] [-C N] [-m N] "
                          "{PATTERN | -e PATTERN... | -f FILE} [FILE...]";

static bool option[UCHAR_MAX + 1];
static struct text patterns; /* each ends with a newline */
static struct regex *regex;
static long long before, after, most_matches = LLONG_MAX;
static bool with_context, with_names, hide_dot, found;

static void print_line(struct search *search, long long number, char separator, struct text text)
{
	static bool printed_any;

	if (with_context && printed_any && (search->last_printed == 0 || number > search->last_printed + 1))
		print("--\n");
	printed_any = true;
	search->last_printed = number;
	if (with_names)
		print("%s%c", search->name, separator);
	if (option['n'])
		print("%lld%c", number, separator);
	print_bytes(text.bytes, text.length);
	print_char('\n');
}

static void drop_oldest(struct search *search)
{
	struct held_line *line = search->oldest;

	search->oldest = line->next;
	search->held--;
	free(line->text.bytes);
	free(line);
}

static void show_context(struct search *search, struct text text)
{
	if (search->trailing > 0) {
		search->trailing--;
		print_line(search, search->line_number, '-', text);
	} else if (before > 0) {
		struct held_line *line = must_resize(NULL, 1, sizeof *line);
		*line = (struct held_line){ NULL, { must_copy(text.bytes, text.length), text.length } };
		*(search->oldest ? &search->newest->next : &search->oldest) = line;
		search->newest = line;
		if (++search->held > before)
			drop_oldest(search);
	}
}

static void show_selected(struct search *search, struct text line)
{
	struct regex_match match;

	if (!option['o']) {
		for (; search->oldest; drop_oldest(search))
			print_line(search, search->line_number - search->held, '-', search->oldest->text);
		print_line(search, search->line_number, ':', line);
		search->trailing = after;
		return;
	}
	for (size_t at = 0; at < line.length && regex_search(regex, line, at, &match);) {
		struct text part = { line.bytes + match.start, match.end - match.start };
		if (part.length > 0)
			print_line(search, search->line_number, ':', part);
		at = match.end + (part.length == 0);
	}
}

static void search_lines(struct search *search, struct input *input, bool binary)
{
	bool shows_lines = !option['c'] && !option['l'] && !option['L'] && !option['q'];
	struct text line;

	if (shows_lines && input->is_output) {
		complain("%s: input file is also the output", input->name);
		return;
	}
	while ((search->matches < most_matches || search->trailing > 0) && input_line(input, &line)) {
		search->line_number++;
		if (search->matches == most_matches || regex_search(regex, line, 0, NULL) == option['v']) {
			show_context(search, line);
			continue;
		}
		search->matches++;
		found = true;
		if (option['q'])
			exit(0);
		if (shows_lines && binary)
			warnx("%s: binary file matches", search->name);
		if (option['l'] || option['L'] || (shows_lines && binary))
			return;
		if (shows_lines)
			show_selected(search, line);
	}
}

static void search_input(struct input *input)
{
	struct search search = { .name = input->is_standard ? "(standard input)" : input->name };
	bool binary = !option['a'] && input_fill(input) && memchr(input->buffer, '\0', input->end);

	if (!binary || !option['I'])
		search_lines(&search, input, binary);
	while (search.oldest)
		drop_oldest(&search);
	if (option['q'])
		return;
	if (option['l'] || option['L']) {
		if ((search.matches > 0) == option['l'])
			print("%s\n", search.name);
	} else if (option['c']) {
		print("%s%s%lld\n", with_names ? search.name : "", with_names ? ":" : "", search.matches);
	}
}

static void search_file(struct place file)
{
	struct stat status;
	struct input input;

	if (option['s'] && strcmp(file.path, "-") != 0 &&
	    (access(file.name, R_OK) < 0 || stat(file.name, &status) < 0 || S_ISDIR(status.st_mode))) {
		fail_quietly();
	} else if (input_open_place(&input, file)) {
		search_input(&input);
		input_close(&input);
	}
}

/* Devices, FIFOs and links inside a tree are passed over. */
static bool search_tree(struct visit *visit)
{
	if (option['s'] && S_ISDIR(visit->status.st_mode) && access(reach(visit), R_OK | X_OK) < 0) {
		fail_quietly();
		return false;
	}
	with_names = !option['h'];
	if (S_ISREG(visit->status.st_mode)) {
		size_t hidden = hide_dot && strcmp(visit->path, "./-") != 0 ? strlen("./") : 0;
		search_file((struct place){ visit->path + hidden, reach(visit) });
	}
	return true;
}

static void search_operand(const char *path)
{
	struct stat status;

	if ((option['r'] || option['R']) && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		walk(path, &(struct walker){ .follow = option['R'] ? FOLLOW_ALWAYS : FOLLOW_OPERANDS,
		                             .enter = search_tree });
	else
		search_file((struct place){ path, path });
}

static void add_text(const char *bytes, size_t length)
{
	static size_t capacity;

	if (patterns.length + length >= capacity)
		patterns.bytes = must_resize(patterns.bytes, capacity += capacity / 2 + length + 1, 1);
	memcpy(patterns.bytes + patterns.length, bytes, length);
	patterns.length += length;
	patterns.bytes[patterns.length++] = '\n';
}

static void add_patterns(const char *text)
{
	add_text(text, strlen(text));
}

static void read_patterns(struct input *input)
{
	for (struct text line; input_line(input, &line);)
		add_text(line.bytes, line.length);
}

static void take_option(int letter)
{
	if (letter == 'e')
		add_patterns(optarg);
	if (letter == 'f')
		for_each_input((char *[]){ optarg, NULL }, read_patterns);
	if (letter == 'm')
		most_matches = parse_count(optarg);
	if (letter == 'A' || letter == 'C')
		after = parse_count(optarg);
	if (letter == 'B' || letter == 'C')
		before = parse_count(optarg);
	if (letter == 'h' || letter == 'H')
		option['h'] = option['H'] = false;
	with_context |= letter == 'A' || letter == 'B' || letter == 'C';
	option[letter] = true;
}

int main(int argc, char **argv)
{
	failure_status = 2;
	for (int letter; (letter = next_option(argc, argv, "A:B:C:EFHILRace:f:hilm:noqrsvwx")) != -1;)
		take_option(letter);
	if (finish() != 0)
		return failure_status;
	if (!option['e'] && !option['f']) {
		if (optind == argc)
			usage_error();
		add_patterns(argv[optind++]);
	}
	enum regex_syntax syntax = option['F'] ? REGEX_FIXED : option['E'] ? REGEX_EXTENDED : REGEX_BASIC;
	regex = regex_compile(patterns,
	                      &(struct regex_options){ syntax, option['i'], option['w'], option['x'] });
	with_names = option['H'] || (argc - optind > 1 && !option['h']);
	hide_dot = optind == argc;
	if (optind == argc)
		search_operand(option['r'] || option['R'] ? "." : "-");
	for (int i = optind; i < argc; i++)
		search_operand(argv[i]);
	return finish() != 0 ? failure_status : !found;
}

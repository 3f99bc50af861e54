/*
 * Running a regular expression's program (Thompson's method). All the ways to match advance together, a byte
 * at a time, each as a "thread". Two threads at one instruction have the same future, so only the one that
 * started first is kept, and a line costs at most its length times the program's.
 *
 * A back-reference makes the future depend on the past. Such programs are run by backtracking, within a
 * budget.
 */
#include <ctype.h>
#include <err.h>
#include <string.h>
#include <util/command.h>
#include <util/regex.h>

#define BACKTRACK_STEPS 20000000
#define BACKTRACK_DEPTH 8000

struct thread {
	int address;
	size_t start;
};

struct threads {
	struct thread *list;
	int count;
};

struct regex_machine {
	struct threads current, next;
	int *pending;                /* the second ways of forks, still to be followed */
	unsigned *reached, round;    /* the last round in which each instruction got a thread */
	bool may_start[BYTE_VALUES]; /* the first bytes of matches; others are skipped at once */
	size_t *looped;              /* backtracking: where each fork was last passed */
	size_t marks[2 * REGEX_GROUPS], longest;
	long steps;
};

static bool is_word(struct text line, size_t at)
{
	return at < line.length && (isalnum((unsigned char)line.bytes[at]) || line.bytes[at] == '_');
}

bool regex_is_place(enum regex_place place, struct text line, size_t at)
{
	if (place == AT_LINE_START || place == AT_LINE_END)
		return at == (place == AT_LINE_START ? 0 : line.length);
	bool before = at > 0 && is_word(line, at - 1), after = is_word(line, at);
	switch (place) {
	case AT_WORD_START:
		return !before && after;
	case AT_WORD_END:
		return before && !after;
	case AT_WORD_EDGE:
		return before != after;
	case AT_NO_WORD_EDGE:
		return before == after;
	case AT_NO_WORD_BEFORE:
		return !before;
	default:
		return !after;
	}
}

static bool consumes(const struct regex *regex, int address, unsigned char byte)
{
	const struct regex_instruction *instruction = &regex->program[address];

	if (instruction->operation == REGEX_SET)
		return regex->sets[instruction->operand].has[regex->fold[byte]];
	return instruction->operation == REGEX_BYTE && instruction->operand == regex->fold[byte];
}

static void new_round(const struct regex *regex)
{
	if (++regex->machine->round == 0) {
		memset(regex->machine->reached, 0, regex->length * sizeof(unsigned));
		regex->machine->round = 1;
	}
}

/* Adds threads wherever `thread` can get without consuming a byte. With no line, every assertion holds. */
static void spread(const struct regex *regex, struct threads *threads, struct thread thread,
                   const struct text *line, size_t at)
{
	struct regex_machine *machine = regex->machine;
	int waiting = 0;

	machine->pending[waiting++] = thread.address;
	while (waiting > 0) {
		int address = machine->pending[--waiting];
		while (machine->reached[address] != machine->round) {
			struct regex_instruction instruction = regex->program[address];
			machine->reached[address] = machine->round;
			if (instruction.operation == REGEX_FORK) {
				machine->pending[waiting++] = address++ + instruction.operand;
			} else if (instruction.operation == REGEX_JUMP) {
				address += instruction.operand;
			} else if (instruction.operation == REGEX_ASSERT) {
				address += !line || regex_is_place(instruction.operand, *line, at);
			} else if (instruction.operation == REGEX_MARK) {
				address++;
			} else {
				threads->list[threads->count++] = (struct thread){ address, thread.start };
			}
		}
	}
}

static void build_machine(struct regex *regex)
{
	struct regex_machine *machine = regex->machine = must_zero(1, sizeof *machine);

	machine->current.list = must_zero(regex->length, sizeof(struct thread));
	machine->next.list = must_zero(regex->length, sizeof(struct thread));
	machine->pending = must_zero(regex->length, sizeof(int));
	machine->reached = must_zero(regex->length, sizeof(unsigned));
	machine->looped = must_zero(regex->length, sizeof(size_t));
	new_round(regex);
	spread(regex, &machine->current, (struct thread){ 0 }, NULL, 0);
	for (int i = 0; i < machine->current.count; i++) {
		int address = machine->current.list[i].address;
		bool anything = regex->program[address].operation >= REGEX_REFERENCE;
		for (int byte = 0; byte < BYTE_VALUES; byte++)
			machine->may_start[byte] |= anything || consumes(regex, address, byte);
	}
}

static size_t skip_to_candidate(const struct regex *regex, struct text line, size_t at)
{
	const bool *may_start = regex->machine->may_start;

	while (at < line.length && !may_start[(unsigned char)line.bytes[at]])
		at++;
	return at;
}

/* Moves every thread over the byte at `at`. They stay in order of their starts. */
static void advance(const struct regex *regex, const struct text *line, size_t at, struct regex_match *best)
{
	struct regex_machine *machine = regex->machine;
	struct threads current = machine->current;

	machine->next.count = 0;
	new_round(regex);
	for (int i = 0; i < current.count && current.list[i].start <= best->start; i++) {
		struct thread thread = current.list[i];
		if (regex->program[thread.address].operation == REGEX_ACCEPT)
			*best = (struct regex_match){ thread.start, at };
		else if (at < line->length && consumes(regex, thread.address++, line->bytes[at]))
			spread(regex, &machine->next, thread, line, at + 1);
	}
	machine->current = machine->next;
	machine->next = current;
}

static struct regex_match run_threads(const struct regex *regex, struct text line, size_t at, bool longest)
{
	struct threads *threads = &regex->machine->current;
	struct regex_match best = { NOWHERE, NOWHERE };

	for (threads->count = 0; at <= line.length; at++) {
		if (best.start != NOWHERE && (!longest || threads->count == 0))
			break;
		if (threads->count == 0) {
			at = skip_to_candidate(regex, line, at);
			new_round(regex);
		}
		if (best.start == NOWHERE)
			spread(regex, threads, (struct thread){ 0, at }, &line, at);
		advance(regex, &line, at, &best);
	}
	return best;
}

static bool take_reference(const struct regex *regex, int group, struct text line, size_t *at)
{
	size_t start = regex->machine->marks[2 * group], end = regex->machine->marks[2 * group + 1];

	if (start == NOWHERE || end == NOWHERE || end - start > line.length - *at)
		return false;
	for (; start < end; regex->machine->steps++)
		if (regex->fold[(unsigned char)line.bytes[start++]] !=
		    regex->fold[(unsigned char)line.bytes[(*at)++]])
			return false;
	return true;
}

static void backtrack(const struct regex *regex, int address, struct text line, size_t at, int depth);

/* Explores onward from `address` with *note set to the present place, then puts *note back. */
static void try_with(const struct regex *regex, size_t *note, int address, struct text line, size_t at,
                     int depth)
{
	size_t saved = *note;

	*note = at;
	backtrack(regex, address, line, at, depth + 1);
	*note = saved;
}

static void backtrack(const struct regex *regex, int address, struct text line, size_t at, int depth)
{
	struct regex_machine *machine = regex->machine;

	for (bool alive = true; alive && machine->longest != line.length; address++) {
		int operand = regex->program[address].operand;
		if (++machine->steps > BACKTRACK_STEPS || depth > BACKTRACK_DEPTH)
			errx(failure_status, "the back-references are too costly to match");
		switch (regex->program[address].operation) {
		case REGEX_FORK:
			if (machine->looped[address] != at) /* or a loop would go round without consuming */
				try_with(regex, &machine->looped[address], address + operand, line, at,
				         depth);
			break;
		case REGEX_JUMP:
			address += operand - 1;
			break;
		case REGEX_ASSERT:
			alive = regex_is_place(operand, line, at);
			break;
		case REGEX_MARK:
			try_with(regex, &machine->marks[operand], address + 1, line, at, depth);
			return;
		case REGEX_REFERENCE:
			alive = take_reference(regex, operand, line, &at);
			break;
		case REGEX_ACCEPT:
			if (machine->longest == NOWHERE || at > machine->longest)
				machine->longest = at;
			return;
		default:
			alive = at < line.length && consumes(regex, address, line.bytes[at++]);
		}
	}
}

static struct regex_match run_backtracking(const struct regex *regex, struct text line, size_t at)
{
	struct regex_machine *machine = regex->machine;

	for (int address = 0; address < regex->length; address++)
		machine->looped[address] = NOWHERE;
	for (size_t mark = 0; mark < COUNT_OF(machine->marks); mark++)
		machine->marks[mark] = NOWHERE;
	machine->longest = NOWHERE;
	machine->steps = 0;
	for (; (at = skip_to_candidate(regex, line, at)) <= line.length; at++) {
		backtrack(regex, 0, line, at, 0);
		if (machine->longest != NOWHERE)
			return (struct regex_match){ at, machine->longest };
	}
	return (struct regex_match){ NOWHERE, NOWHERE };
}

static struct regex_match run_program(struct regex *regex, struct text line, size_t from, bool longest)
{
	if (regex->length == 0)
		return (struct regex_match){ NOWHERE, NOWHERE };
	if (!regex->machine)
		build_machine(regex);
	return regex->has_references ? run_backtracking(regex, line, from)
	                             : run_threads(regex, line, from, longest);
}

/* A match that lies further on is kept, or `grep -o` would look for it again after each that comes before it.
 */
bool regex_search(struct regex *regex, struct text line, size_t from, struct regex_match *match)
{
	struct regex_match *best = &regex->found[0], *string = &regex->found[1];

	if (from == 0 || best->start < from)
		*best = run_program(regex, line, from, match);
	if (regex->strings) {
		if (from == 0 || string->start < from)
			*string = regex_find_string(regex, line, from);
		if (string->start < best->start || (string->start == best->start && string->end > best->end))
			best = string;
	}
	if (match)
		*match = *best;
	return best->start != NOWHERE;
}

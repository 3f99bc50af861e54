/*
 * The line discipline: what each typed byte does.
 *
 * In canonical mode bytes gather in a line, which can be edited and becomes readable only when it is ended.
 * In raw mode every byte is readable at once. In both, a few bytes send signals or pause the output.
 *
 * When `typed` is full, bytes wait their turn in the backlog (backlog.c). Those few never wait.
 */
#include "kern/core/log.h"
#include "kern/tty/internal.h"

#define CARET_OFFSET 0x40 /* from a control character to the letter that shows it, as in ^C */
#define SEVEN_BITS 0x7F

/* A control character that is set to 0 is turned off. */
static bool is_key(const struct tty *tty, uint8_t byte, int index)
{
	return byte != 0 && byte == tty->settings.c_cc[index];
}

static bool is_extended_key(const struct tty *tty, uint8_t byte, int index)
{
	return tty_has(tty, IEXTEN) && is_key(tty, byte, index);
}

static bool needs_caret(const struct tty *tty, uint8_t byte)
{
	return tty_has(tty, ECHOCTL) && is_control(byte) && byte != '\t';
}

static void echo(struct tty *tty, uint8_t byte)
{
	char caret[] = { '^', byte ^ CARET_OFFSET };

	if (!tty_has(tty, ECHO))
		return;
	if (needs_caret(tty, byte))
		tty_emit(tty, caret, sizeof(caret));
	else
		tty_emit(tty, (const char *)&byte, 1);
}

/* The columns that the echo of `byte` took, if it began at `column`. */
static unsigned echo_width(const struct tty *tty, uint8_t byte, unsigned column)
{
	if (byte == '\t')
		return TAB_WIDTH - column % TAB_WIDTH;
	if (needs_caret(tty, byte))
		return 2;
	return is_control(byte) || is_continuation(byte) ? 0 : 1;
}

/* Takes the last character off the line, which must have one, and perhaps off the screen. */
static void erase_character(struct tty *tty, bool rub_out)
{
	unsigned column = tty->line_column;
	uint8_t byte;

	do
		byte = *tty_typed(tty, --tty->line_end);
	while (is_continuation(byte) && tty->line_end != tty->line_start);
	if (!rub_out)
		return;

	/* A tab's width depends on all that came before it. */
	if (byte == '\t')
		for (unsigned i = tty->line_start; i != tty->line_end; i++)
			column += echo_width(tty, *tty_typed(tty, i), column);
	for (unsigned width = echo_width(tty, byte, column); width > 0; width--)
		tty_emit(tty, "\b \b", byte == '\t' ? 1 : 3);
}

static bool line_is_empty(const struct tty *tty)
{
	return tty->line_end == tty->line_start;
}

static bool line_ends_in_blank(struct tty *tty)
{
	uint8_t last = *tty_typed(tty, tty->line_end - 1);

	return last == ' ' || last == '\t';
}

static void erase_word(struct tty *tty)
{
	while (!line_is_empty(tty) && line_ends_in_blank(tty))
		erase_character(tty, tty_has(tty, ECHO));
	while (!line_is_empty(tty) && !line_ends_in_blank(tty))
		erase_character(tty, tty_has(tty, ECHO));
}

static void erase_one(struct tty *tty, uint8_t key)
{
	if (line_is_empty(tty))
		return;
	erase_character(tty, tty_has(tty, ECHO | ECHOE));
	if (!tty_has(tty, ECHOE))
		echo(tty, key);
}

static void erase_line(struct tty *tty, uint8_t key)
{
	bool rub_out = tty_has(tty, ECHO | ECHOE | ECHOK | ECHOKE);

	if (!rub_out && !line_is_empty(tty)) {
		echo(tty, key);
		if (tty_has(tty, ECHO | ECHOK))
			tty_emit(tty, "\n", 1);
	}
	while (!line_is_empty(tty))
		erase_character(tty, rub_out);
}

static void reprint_line(struct tty *tty, uint8_t key)
{
	echo(tty, key);
	tty_emit(tty, "\n", 1);
	tty->line_column = tty->column;
	for (unsigned i = tty->line_start; i != tty->line_end; i++)
		echo(tty, *tty_typed(tty, i));
}

/* Adds one more entry, and makes everything readable. */
static void deliver(struct tty *tty, uint16_t entry)
{
	*tty_typed(tty, tty->line_end++) = entry;
	tty->line_start = tty->line_end;
	wake_all(&tty->changed);
}

/* A line that fills `typed` leaves no room for its own end. So its first half is made readable as it is. */
static void split_long_line(struct tty *tty)
{
	if (tty->line_end - tty->line_start == tty->typed_size) {
		tty->line_start += tty->typed_size / 2;
		wake_all(&tty->changed);
	}
}

static void add_to_line(struct tty *tty, uint8_t byte)
{
	if (line_is_empty(tty))
		tty->line_column = tty->column;
	*tty_typed(tty, tty->line_end++) = byte;
	echo(tty, byte);
	split_long_line(tty);
}

/* Returns the marks that `byte` gets if it ends a line, or else 0. */
static uint16_t line_end_marks(const struct tty *tty, uint8_t byte)
{
	if (is_key(tty, byte, VEOF))
		return TYPED_ENDS_LINE | TYPED_EOF;
	return byte == '\n' || is_key(tty, byte, VEOL) ? TYPED_ENDS_LINE : 0;
}

static void end_line(struct tty *tty, uint8_t byte)
{
	if (byte == '\n' && (tty_has(tty, ECHO) || tty_has(tty, ECHONL)))
		tty_emit(tty, "\n", 1);
	else if (!is_key(tty, byte, VEOF))
		echo(tty, byte);
	deliver(tty, byte | line_end_marks(tty, byte));
}

static void edit_line(struct tty *tty, uint8_t byte)
{
	if (is_key(tty, byte, VERASE))
		erase_one(tty, byte);
	else if (is_key(tty, byte, VKILL))
		erase_line(tty, byte);
	else if (is_extended_key(tty, byte, VWERASE))
		erase_word(tty);
	else if (is_extended_key(tty, byte, VLNEXT))
		tty->next_is_literal = true;
	else if (is_extended_key(tty, byte, VREPRINT) && tty_has(tty, ECHO))
		reprint_line(tty, byte);
	else if (line_end_marks(tty, byte))
		end_line(tty, byte);
	else
		add_to_line(tty, byte);
}

static void discard_typed(struct tty *tty)
{
	tty->read_at = tty->line_start = tty->line_end;
	tty->next_is_literal = false;
	backlog_clear(&tty->backlog);
}

/* Returns true if `byte` was one of the keys that send a signal. */
static bool handle_signal_key(struct tty *tty, uint8_t byte)
{
	int signal = is_key(tty, byte, VINTR)   ? SIGINT
	             : is_key(tty, byte, VQUIT) ? SIGQUIT
	             : is_key(tty, byte, VSUSP) ? SIGTSTP
	                                        : 0;

	if (!signal)
		return false;
	if (!tty_has(tty, NOFLSH)) {
		discard_typed(tty);
		tty->driver->discard_output(tty);
	}
	tty_set_stopped(tty, false);
	echo(tty, byte);
	tty_signal_from_key(tty, signal);
	return true;
}

/* Returns true if `byte` was ^S or ^Q. */
static bool handle_flow_key(struct tty *tty, uint8_t byte)
{
	bool stop = is_key(tty, byte, VSTOP), start = is_key(tty, byte, VSTART);

	if (stop || start || tty->settings.c_iflag & IXANY)
		tty_set_stopped(tty, stop);
	return stop || start;
}

/* Returns true if `byte` was one of the keys that act at once, however much input is before them. */
static bool handle_urgent_key(struct tty *tty, uint8_t byte)
{
	return (tty->settings.c_iflag & IXON && handle_flow_key(tty, byte)) ||
	       (tty_has(tty, ISIG) && handle_signal_key(tty, byte));
}

static void process(struct tty *tty, uint8_t byte)
{
	tcflag_t flags = tty->settings.c_iflag;

	if (tty->next_is_literal) {
		tty->next_is_literal = false;
		add_to_line(tty, byte);
		return;
	}
	if (handle_urgent_key(tty, byte))
		return;
	if (byte == '\r' && flags & IGNCR)
		return;
	if (byte == '\r' && flags & ICRNL)
		byte = '\n';
	else if (byte == '\n' && flags & INLCR)
		byte = '\r';

	if (tty_has(tty, ICANON)) {
		edit_line(tty, byte);
		return;
	}
	if (byte == '\n' && tty_has(tty, ECHO))
		tty_emit(tty, "\n", 1);
	else
		echo(tty, byte);
	deliver(tty, byte);
}

static bool typed_has_room(const struct tty *tty)
{
	return tty->line_end - tty->read_at < tty->typed_size;
}

/* Returns false if the byte must stay in `arrived`, for want of memory. */
static bool receive(struct tty *tty, uint8_t byte)
{
	if (tty->settings.c_iflag & ISTRIP)
		byte &= SEVEN_BITS;
	if (typed_has_room(tty)) {
		tty->backlog.overflowed = false;
		process(tty, byte);
		return true;
	}

	bool literal = tty_has(tty, ICANON) && is_extended_key(tty, tty->backlog.newest, VLNEXT);
	return (!literal && handle_urgent_key(tty, byte)) || backlog_add(&tty->backlog, byte);
}

void tty_process_input(struct soft_interrupt *soft)
{
	struct tty *tty = container_of(soft, struct tty, soft);
	bool received = true;

	if (tty->resized) {
		tty->resized = false;
		tty_signal_foreground(tty, SIGWINCH);
	}
	while (!backlog_is_empty(&tty->backlog) && typed_has_room(tty))
		process(tty, backlog_take(&tty->backlog));
	while (tty->arrived_out != tty->arrived_in &&
	       (received = receive(tty, tty->arrived[tty->arrived_out % TTY_ARRIVED_SIZE])))
		tty->arrived_out++;
	backlog_control_flow(tty, !received);
	if (tty_wants_input(tty))
		tty->driver->resume_input(tty);
}

void tty_input(struct tty *tty, uint8_t byte)
{
	assert(tty_input_room(tty) > 0);
	tty->arrived[tty->arrived_in % TTY_ARRIVED_SIZE] = byte;
	tty->arrived_in++;
	soft_interrupt_raise(&tty->soft);
}

void tty_discard_input(struct tty *tty)
{
	discard_typed(tty);
	tty->arrived_out = tty->arrived_in;
	tty->driver->resume_input(tty);
}

/*
 * A shell edits its command line in raw mode and runs the command in canonical mode. Text that was pasted
 * after the command has arrived by then, and must reach the command as the lines that it was meant to be.
 */
void tty_reinterpret_input(struct tty *tty)
{
	bool canonical = tty_has(tty, ICANON);

	tty->next_is_literal = false;
	tty->line_start = canonical ? tty->read_at : tty->line_end;
	for (unsigned i = tty->read_at; i != tty->line_end; i++) {
		uint8_t byte = *tty_typed(tty, i);

		if (canonical && byte == '\r' && tty->settings.c_iflag & ICRNL)
			byte = '\n';
		*tty_typed(tty, i) = byte | (canonical ? line_end_marks(tty, byte) : 0);
		if (*tty_typed(tty, i) & TYPED_ENDS_LINE)
			tty->line_start = i + 1;
	}
	split_long_line(tty);
}

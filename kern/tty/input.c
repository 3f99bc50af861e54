/*
 * The input half of the line discipline: what each typed byte does. It runs in a soft interrupt.
 *
 * In canonical mode bytes gather in a line, which can be edited and becomes readable only when it is ended.
 * In raw mode every byte is readable at once. In both, a few urgent keys send signals or pause the output.
 *
 * When the input queue is full, bytes wait in the backlog (backlog.c). Only the urgent keys never wait.
 */
#include "kern/tty/internal.h"

#define CARET_OFFSET 0x40 /* from a control character to the letter that shows it, as in ^C */
#define SEVEN_BITS 0x7F

/* Whether `byte` is the special character c_cc[index]. One that is set to 0 is turned off. */
static bool is_key(const struct tty *tty, uint8_t byte, int index)
{
	bool is_extension = index == VWERASE || index == VLNEXT || index == VREPRINT;

	return byte != 0 && byte == tty->settings.c_cc[index] && (!is_extension || tty_has(tty, IEXTEN));
}

static bool needs_caret(const struct tty *tty, uint8_t byte)
{
	return tty_has(tty, ECHOCTL) && (byte < ' ' || byte == DELETE) && byte != '\t';
}

static void echo(struct tty *tty, uint8_t byte)
{
	if (tty_has(tty, ECHO) && needs_caret(tty, byte))
		tty_emit(tty, (char[]){ '^', byte ^ CARET_OFFSET }, 2);
	else if (tty_has(tty, ECHO))
		tty_emit(tty, (char *)&byte, 1);
}

/* The columns that the echo of `byte` took, if it began at `column`. */
static unsigned echo_width(const struct tty *tty, uint8_t byte, unsigned column)
{
	return needs_caret(tty, byte) ? 2 : tty_width(byte, column);
}

/* Takes the last character off the line, which must have one. With `rub_out`, off the screen too. */
static void erase_character(struct tty *tty, bool rub_out)
{
	unsigned column = tty->line_column;
	uint8_t byte = *tty_entry(tty, --tty->line_end);

	while (IS_UTF8_CONTINUATION(byte) && tty->line_end != tty->line_start)
		byte = *tty_entry(tty, --tty->line_end);

	/* A tab's width depends on all that came before it. It left only blanks, so backspaces will do. */
	for (unsigned i = tty->line_start; byte == '\t' && rub_out && i != tty->line_end; i++)
		column += echo_width(tty, *tty_entry(tty, i), column);
	for (unsigned width = rub_out ? echo_width(tty, byte, column) : 0; width > 0; width--)
		tty_emit(tty, "\b \b", byte == '\t' ? 1 : 3);
}

/* ^W erases any blanks at the end of the line, and then the word before them. */
static void erase_word(struct tty *tty)
{
	bool in_word = false;

	while (tty->line_end != tty->line_start) {
		uint8_t last = *tty_entry(tty, tty->line_end - 1);
		bool is_blank = last == ' ' || last == '\t';

		if (is_blank && in_word)
			break;
		in_word = !is_blank;
		erase_character(tty, tty_has(tty, ECHO));
	}
}

/*
 * Backspace erases a character, and ^U the whole line. A printing terminal cannot rub anything out, so unless
 * the flags say that this one can, the key itself is echoed.
 */
static void erase(struct tty *tty, uint8_t key, bool whole_line)
{
	bool rub_out = tty_has(tty, whole_line ? ECHO | ECHOE | ECHOK | ECHOKE : ECHO | ECHOE);

	if (tty->line_end == tty->line_start)
		return;
	do
		erase_character(tty, rub_out);
	while (whole_line && tty->line_end != tty->line_start);
	if (!rub_out)
		echo(tty, key);
	if (!rub_out && whole_line && tty_has(tty, ECHO | ECHOK))
		tty_emit(tty, "\n", 1);
}

static void reprint_line(struct tty *tty, uint8_t key)
{
	echo(tty, key);
	tty_emit(tty, "\n", 1);
	tty->line_column = tty->column;
	for (unsigned i = tty->line_start; i != tty->line_end; i++)
		echo(tty, *tty_entry(tty, i));
}

/* A line that fills the queue leaves no room for its own end. So its first half is made readable as it is. */
static void split_long_line(struct tty *tty)
{
	if (tty->line_end - tty->line_start == tty->input_size) {
		tty->line_start += tty->input_size / 2;
		wake_all(&tty->changed);
	}
}

static void add_to_line(struct tty *tty, uint8_t byte)
{
	if (tty->line_end == tty->line_start)
		tty->line_column = tty->column;
	*tty_entry(tty, tty->line_end++) = byte;
	echo(tty, byte);
	split_long_line(tty);
}

/* Returns the marks that `byte` gets if it ends a line, or else 0. Raw mode has no lines. */
static uint16_t line_end_marks(const struct tty *tty, uint8_t byte)
{
	if (!tty_has(tty, ICANON))
		return 0;
	if (is_key(tty, byte, VEOF))
		return INPUT_ENDS_LINE | INPUT_EOF;
	return byte == '\n' || is_key(tty, byte, VEOL) ? INPUT_ENDS_LINE : 0;
}

/* Adds a byte and makes everything readable: at the end of a line, or for every byte in raw mode. */
static void deliver(struct tty *tty, uint8_t byte)
{
	uint16_t marks = line_end_marks(tty, byte);

	if (byte == '\n' && (tty_has(tty, ECHO) || tty_has(tty, ICANON | ECHONL)))
		tty_emit(tty, "\n", 1);
	else if (!(marks & INPUT_EOF))
		echo(tty, byte);
	*tty_entry(tty, tty->line_end++) = byte | marks;
	tty->line_start = tty->line_end;
	wake_all(&tty->changed);
}

/* Canonical mode. */
static void edit_line(struct tty *tty, uint8_t byte)
{
	if (is_key(tty, byte, VERASE) || is_key(tty, byte, VKILL))
		erase(tty, byte, !is_key(tty, byte, VERASE));
	else if (is_key(tty, byte, VWERASE))
		erase_word(tty);
	else if (is_key(tty, byte, VLNEXT))
		tty->next_is_literal = true;
	else if (is_key(tty, byte, VREPRINT) && tty_has(tty, ECHO))
		reprint_line(tty, byte);
	else if (line_end_marks(tty, byte))
		deliver(tty, byte);
	else
		add_to_line(tty, byte);
}

/* Discards the input queue and the backlog, but not `received`, which holds what came later. */
static void discard_queued(struct tty *tty)
{
	tty->read_at = tty->line_start = tty->line_end;
	tty->next_is_literal = false;
	backlog_clear(&tty->backlog);
}

/* Acts on ^C, ^\ and ^Z. Returns false for any other byte. */
static bool handle_signal_key(struct tty *tty, uint8_t byte)
{
	int signal = is_key(tty, byte, VINTR)   ? SIGINT
	             : is_key(tty, byte, VQUIT) ? SIGQUIT
	             : is_key(tty, byte, VSUSP) ? SIGTSTP
	                                        : 0;

	if (!signal || !tty_has(tty, ISIG))
		return false;
	if (!tty_has(tty, NOFLSH)) {
		discard_queued(tty);
		tty_flush_output(tty);
	}
	tty_set_stopped(tty, false);
	echo(tty, byte);
	tty_signal_from_key(tty, signal);
	return true;
}

/*
 * Acts on those, and on XON/XOFF flow control: ^S stops the output, and ^Q (with IXANY, any key) restarts it.
 */
static bool handle_urgent_key(struct tty *tty, uint8_t byte)
{
	bool is_flow_key = is_key(tty, byte, VSTOP) || is_key(tty, byte, VSTART);
	tcflag_t flags = tty->settings.c_iflag;

	if (flags & IXON && (is_flow_key || flags & IXANY))
		tty_set_stopped(tty, is_key(tty, byte, VSTOP));
	return (flags & IXON && is_flow_key) || handle_signal_key(tty, byte);
}

/* Applies the line discipline to one byte. The input queue must have room. */
static void process(struct tty *tty, uint8_t byte)
{
	tcflag_t flags = tty->settings.c_iflag;

	if (tty->next_is_literal) {
		tty->next_is_literal = false;
		add_to_line(tty, byte);
		return;
	}
	if (handle_urgent_key(tty, byte) || (byte == '\r' && flags & IGNCR))
		return;
	if (byte == '\r' && flags & ICRNL)
		byte = '\n';
	else if (byte == '\n' && flags & INLCR)
		byte = '\r';

	if (tty_has(tty, ICANON))
		edit_line(tty, byte);
	else
		deliver(tty, byte);
}

static bool queue_has_room(const struct tty *tty)
{
	return tty->line_end - tty->read_at < tty->input_size;
}

/* Processes a new byte, or adds it to the backlog. Returns false if there is no memory for that. */
static bool receive(struct tty *tty, uint8_t byte)
{
	if (tty->settings.c_iflag & ISTRIP)
		byte &= SEVEN_BITS;
	if (queue_has_room(tty)) {
		tty->backlog.overflowed = false;
		process(tty, byte);
		return true;
	}

	bool is_literal = tty_has(tty, ICANON) && is_key(tty, tty->backlog.newest, VLNEXT);
	return (!is_literal && handle_urgent_key(tty, byte)) || backlog_add(&tty->backlog, byte);
}

/* The soft interrupt. The backlog is older than what is in `received`, so it goes first. */
void tty_process_input(struct soft_interrupt *soft)
{
	struct tty *tty = container_of(soft, struct tty, soft);
	struct ring *received = &tty->received;
	bool accepted = true;

	if (tty->resized) {
		tty->resized = false;
		tty_signal_foreground(tty, SIGWINCH);
	}
	while (tty->backlog.page_count > 0 && queue_has_room(tty))
		process(tty, backlog_take(&tty->backlog));
	while (ring_count(received) > 0 && (accepted = receive(tty, *ring_at(received, received->out))))
		received->out++;
	backlog_control_flow(tty, !accepted);
	if (tty_wants_input(tty))
		tty->driver->resume_input(tty);
}

void tty_input(struct tty *tty, uint8_t byte)
{
	assert(ring_room(&tty->received) > 0);
	ring_put(&tty->received, byte);
	soft_interrupt_raise(&tty->soft);
}

void tty_flush_input(struct tty *tty)
{
	discard_queued(tty);
	tty->received.out = tty->received.in;
	tty->driver->resume_input(tty);
}

/*
 * Marks the lines in the unread input afresh, after ICANON has changed. A shell edits its command line in raw
 * mode and runs the command in canonical mode. Text that was pasted after the command has arrived by then,
 * and must reach the command as the lines that it was meant to be.
 */
void tty_reinterpret_input(struct tty *tty)
{
	tty->next_is_literal = false;
	tty->line_start = tty->read_at;
	for (unsigned i = tty->read_at; i != tty->line_end; i++) {
		uint8_t byte = *tty_entry(tty, i);

		if (byte == '\r' && tty_has(tty, ICANON) && tty->settings.c_iflag & ICRNL)
			byte = '\n';
		*tty_entry(tty, i) = byte | line_end_marks(tty, byte);
		if (*tty_entry(tty, i) & INPUT_ENDS_LINE || !tty_has(tty, ICANON))
			tty->line_start = i + 1;
	}
	split_long_line(tty);
}

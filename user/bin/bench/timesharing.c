/*
 * Many processes at once. The mail load is the 4.3BSD paper's: one message goes to 20 mailboxes, each by a
 * process of its own, and every delivery is logged through one more. The mix adds four users at their work.
 */
#include "bench.h"
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAILBOXES 20
#define MESSAGE_BYTES (2 * KB)
#define MESSAGE "message"
#define MAIL_FOLDER "mail"
#define LOG "log"
#define LOG_LINE_BYTES (sizeof "delivered to 00\n" - 1)
#define NAME_SIZE 24

#define TEXT "text"
#define DRAFT "draft"
#define DRAFT_BYTES (8 * KB)
#define SAVES 4
#define PAPERS "papers"
#define PAPER_COUNT 30

enum { READ_END, WRITE_END };

static struct buffer message, draft;
static uint32_t messages_sent;
static struct text_summary text;
static const char *ls, *sort, *grep;

static const char *mailbox(int number, const char *suffix)
{
	static char name[NAME_SIZE];

	snprintf(name, sizeof name, MAIL_FOLDER "/user%02d%s", number, suffix);
	return name;
}

static void append(const char *path, const void *bytes, size_t count)
{
	int fd = must(open(path, O_WRONLY | O_APPEND), path);

	put(fd, bytes, count);
	must(close(fd), "close");
}

static void read_whole(const char *path, struct buffer buffer)
{
	int fd = must(open(path, O_RDONLY), path);

	wipe(buffer);
	get(fd, buffer.words, buffer.bytes);
	close(fd);
}

static _Noreturn void deliver(int number, int log)
{
	char line[NAME_SIZE];

	read_whole(MESSAGE, message);
	create_file(mailbox(number, ".lock"));
	append(mailbox(number, ""), message.words, message.bytes);
	must(unlink(mailbox(number, ".lock")), "unlink");
	put(log, line, snprintf(line, sizeof line, "delivered to %02d\n", number));
	_exit(0);
}

static _Noreturn void keep_log(int from_deliverers)
{
	char line[LOG_LINE_BYTES];

	while (read(from_deliverers, line, sizeof line) == sizeof line)
		append(LOG, line, sizeof line);
	_exit(0);
}

static void send_mail(void)
{
	pid_t deliverers[MAILBOXES];
	int log[2];

	stamp(message, ++messages_sent);
	close(create_with(MESSAGE, message.words, message.bytes));
	must(pipe(log), "pipe");
	pid_t logger = must(fork(), "fork");
	if (logger == 0) {
		close(log[WRITE_END]);
		keep_log(log[READ_END]);
	}
	close(log[READ_END]);
	for (int i = 0; i < MAILBOXES; i++)
		if ((deliverers[i] = must(fork(), "fork")) == 0)
			deliver(i, log[WRITE_END]);
	close(log[WRITE_END]);
	for (int i = 0; i < MAILBOXES; i++)
		reap(deliverers[i], 0);
	reap(logger, 0);
	must(unlink(MESSAGE), "unlink");
}

static void prepare_mail(void)
{
	need_inodes(2 * MAILBOXES + PAPER_COUNT);
	message = new_buffer(MESSAGE_BYTES);
	must(mkdir(MAIL_FOLDER, 0755), "mkdir");
	for (int i = 0; i < MAILBOXES; i++)
		create_file(mailbox(i, ""));
	create_file(LOG);
}

/* Every mailbox must hold every message, whole and in order. */
static void check_mail(void)
{
	for (int i = 0; i < MAILBOXES; i++) {
		int fd = must(open(mailbox(i, ""), O_RDONLY), "a mailbox");

		check(size_of(mailbox(i, "")) == (int64_t)messages_sent * MESSAGE_BYTES,
		      "mailbox %d has the wrong size", i);
		for (uint32_t serial = 1; serial <= messages_sent; serial++) {
			get(fd, message.words, message.bytes);
			check(has_stamp(message, serial), "mailbox %d holds the wrong message", i);
			check_pattern(message);
		}
		close(fd);
	}
	check(count_lines(LOG) == messages_sent * MAILBOXES,
	      "the log does not have a line for each delivery");
}

void time_mail(void)
{
	prepare_mail();
	time_operations(send_mail, 1);
	check_mail();
}

/* Saves as a careful editor does: a new file, on the disk, takes the old one's name. */
static void edit(void)
{
	for (int i = 0; i < SAVES; i++) {
		read_whole(DRAFT, draft);

		int fd = create_with(DRAFT ".new", draft.words, draft.bytes);
		must(fsync(fd), "fsync");
		close(fd);
		must(rename(DRAFT ".new", DRAFT), "rename");
	}
}

static void make_papers(void)
{
	char name[NAME_SIZE];

	must(mkdir(PAPERS, 0755), "mkdir");
	for (unsigned i = 0; i < PAPER_COUNT; i++) {
		snprintf(name, sizeof name, PAPERS "/%u", i);
		create_file(name);
	}
}

static void browse(void)
{
	run_program((const char *[]){ ls, "-l", PAPERS, NULL }, "listed");
}

static void sort_text(void)
{
	run_program((const char *[]){ sort, "-T.", TEXT, NULL }, "sorted");
}

static void search_text(void)
{
	run_program((const char *[]){ grep, TEXT_NEEDLE, TEXT, NULL }, "found");
}

static void share_time(void)
{
	static void (*const users[])(void) = { edit, browse, sort_text, search_text };
	pid_t children[COUNT_OF(users)];

	for (size_t i = 0; i < COUNT_OF(users); i++) {
		if ((children[i] = must(fork(), "fork")) == 0) {
			users[i]();
			_exit(0);
		}
	}
	send_mail();
	for (size_t i = 0; i < COUNT_OF(users); i++)
		reap(children[i], 0);
}

void time_timesharing(void)
{
	ls = program_path("ls");
	sort = program_path("sort");
	grep = program_path("grep");
	prepare_mail();
	text = write_text(TEXT, benchmark->bytes);
	draft = new_buffer(DRAFT_BYTES);
	close(create_with(DRAFT, draft.words, draft.bytes));
	make_papers();

	time_operations(share_time, 1);

	check_mail();
	read_whole(DRAFT, draft);
	check_pattern(draft);
	check(count_lines("listed") == PAPER_COUNT + 1, "ls did not print a total and every file");
	check_sorted("sorted", text);
	check_needles("found", text);
}

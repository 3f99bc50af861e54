/* dd: copy in blocks of a chosen size, one system call each, and say how fast it went. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/contents.h>
#include <util/input.h>
#include <util/path.h>

#define DEFAULT_BLOCK 512
#define MAX_BLOCK (1 << 30)
#define MILLION 1000000

enum conversion { NOTRUNC, FSYNC, FDATASYNC, SYNC, NOERROR, UCASE, LCASE, SWAB, CONVERSIONS };

struct side {
	const char *name;
	int fd;
	long long block_size, offset; /* the offset is in blocks */
	char *buffer;
	long long whole, partial; /* records so far */
};

const char usage_text[] = "dd [if=FILE] [of=FILE] [bs=N] [ibs=N] [obs=N] [count=N] [skip=N] [seek=N] "
                          "[conv=LIST] [status=none|noxfer]";

static struct side in = { .name = "standard input", .fd = STDIN_FILENO, .block_size = DEFAULT_BLOCK };
static struct side out = { .name = "standard output", .fd = STDOUT_FILENO, .block_size = DEFAULT_BLOCK };
static const char *input_path, *output_path, *status_level = "";
static long long count = LLONG_MAX, common_size = -1, bytes_written, started;
static off_t unread = LLONG_MAX; /* how much more we may read */
static bool converts[CONVERSIONS];
static size_t held; /* bytes in out.buffer */
static volatile sig_atomic_t interrupted;

static long long multiply(long long left, long long right)
{
	if (right != 0 && left > LLONG_MAX / right)
		errx(1, "number too large");
	return left * right;
}

static long long parse_product(char *text)
{
	char *times = strchr(text, 'x');

	if (!times)
		return parse_count(text);
	*times = '\0';
	return multiply(parse_count(text), parse_product(times + 1));
}

static void parse_conversions(char *list)
{
	static const char *const names[] = { "notrunc", "fsync", "fdatasync", "sync",
		                             "noerror", "ucase", "lcase",     "swab" };

	for (const char *name = strtok(list, ","); name; name = strtok(NULL, ",")) {
		int i = 0;
		while (strcmp(name, names[i]) != 0)
			if (++i == CONVERSIONS)
				errx(1, "%s: unknown conversion", name);
		converts[i] = true;
	}
}

static void parse_operand(char *name)
{
	static const struct {
		const char *name;
		long long *value;
	} numbers[] = { { "bs", &common_size }, { "ibs", &in.block_size }, { "obs", &out.block_size },
		        { "count", &count },    { "skip", &in.offset },    { "seek", &out.offset } };
	char *value = strchr(name, '=');

	if (!value)
		errx(1, "%s: operands have the form NAME=VALUE", name);
	*value++ = '\0';
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		if (strcmp(name, numbers[i].name) == 0) {
			*numbers[i].value = parse_product(value);
			return;
		}
	}
	if (strcmp(name, "if") == 0)
		input_path = value;
	else if (strcmp(name, "of") == 0)
		output_path = value;
	else if (strcmp(name, "conv") == 0)
		parse_conversions(value);
	else if (strcmp(name, "status") == 0 && (strcmp(value, "none") == 0 || strcmp(value, "noxfer") == 0))
		status_level = value;
	else
		errx(1, "%s=%s: unknown operand", name, value);
}

static void open_side(struct side *side, const char *path, int flags)
{
	if (side->block_size < 1 || side->block_size > MAX_BLOCK)
		errx(1, "%lld: invalid block size", side->block_size);
	if (!side->buffer)
		side->buffer = must_resize(NULL, side->block_size, 1);
	if (path && (side->fd = open(side->name = path, flags, NEW_FILE_MODE)) < 0)
		err(1, "%s", path);
}

static bool is_one_file(const struct stat *one, const struct stat *other)
{
	if (S_ISBLK(one->st_mode) && S_ISBLK(other->st_mode))
		return one->st_rdev == other->st_rdev;
	return S_ISREG(one->st_mode) && same_file(one, other);
}

/* A file may be copied within itself, provided that nothing is destroyed before it has been read. */
static void check_overlap(bool truncates)
{
	struct stat from, to;

	if (count == 0 || fstat(in.fd, &from) < 0 || fstat(out.fd, &to) < 0 || !is_one_file(&from, &to))
		return;
	off_t reading = lseek(in.fd, 0, SEEK_CUR);
	off_t writing = fcntl(out.fd, F_GETFL) & O_APPEND ? to.st_size : lseek(out.fd, 0, SEEK_CUR);
	if (S_ISREG(from.st_mode))
		unread = MAX(from.st_size - reading, 0); /* and not what we shall add to it */
	off_t length = count <= unread / in.block_size ? count * in.block_size : unread;
	off_t ahead = writing - reading;
	if (ahead < length && (truncates || (ahead > 0 && length > in.block_size)))
		errx(1, "%s: the output would destroy the input before it is read", out.name);
}

static void position(void)
{
	off_t to_skip = multiply(in.offset, in.block_size), to_seek = multiply(out.offset, out.block_size);
	struct stat status;

	if (to_skip > 0 && lseek(in.fd, to_skip, SEEK_CUR) < 0) {
		for (ssize_t got = 1; to_skip > 0 && got > 0; to_skip -= got)
			if ((got = read(in.fd, in.buffer,
			                to_skip < in.block_size ? to_skip : in.block_size)) < 0)
				err(1, "%s", in.name);
	}
	if (to_seek > 0 && lseek(out.fd, to_seek, SEEK_CUR) < 0)
		err(1, "%s", out.name);
	bool truncates = output_path && !converts[NOTRUNC] && stat(output_path, &status) == 0 &&
	                 S_ISREG(status.st_mode);
	check_overlap(truncates);
	if (truncates && ftruncate(out.fd, to_seek) < 0)
		err(1, "%s", out.name);
}

static long long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (long long)now.tv_sec * MILLION + now.tv_nsec / 1000;
}

static _Noreturn void conclude(void)
{
	long long elapsed = microseconds() - started;
	long long kilobytes_a_second = bytes_written * 1000 / (elapsed > 0 ? elapsed : 1);

	if (strcmp(status_level, "none") != 0)
		fprintf(stderr, "%lld+%lld records in\n%lld+%lld records out\n", in.whole, in.partial,
		        out.whole, out.partial);
	if (!*status_level)
		fprintf(stderr, "%lld bytes copied, %lld.%06lld s, %lld.%03lld MB/s\n", bytes_written,
		        elapsed / MILLION, elapsed % MILLION, kilobytes_a_second / 1000,
		        kilobytes_a_second % 1000);
	if (interrupted) {
		signal(SIGINT, SIG_DFL);
		raise(SIGINT);
	}
	exit(finish());
}

static void write_record(const char *bytes, ssize_t length)
{
	for (ssize_t done = 0, written; done < length; done += written, bytes_written += written) {
		written = write(out.fd, bytes + done, length - done);
		if (written < 0 && errno != EINTR)
			report("%s", out.name);
		if (written < 0 || (interrupted && written < length - done)) {
			out.partial += done > 0;
			conclude();
		}
	}
	++*(length == out.block_size ? &out.whole : &out.partial);
}

/* Without bs=, what is read is collected into whole output blocks. */
static void collect(const char *bytes, size_t length)
{
	for (size_t piece; length > 0; bytes += piece, length -= piece) {
		piece = (long long)(held + length) < out.block_size ? length : (size_t)out.block_size - held;
		memcpy(out.buffer + held, bytes, piece);
		held += piece;
		if (held == (size_t)out.block_size) {
			write_record(out.buffer, held);
			held = 0;
		}
	}
}

static void convert(char *bytes, size_t length)
{
	for (size_t i = 0; (converts[UCASE] || converts[LCASE]) && i < length; i++)
		bytes[i] = (converts[UCASE] ? toupper : tolower)((unsigned char)bytes[i]);
	for (size_t i = 1; converts[SWAB] && i < length; i += 2) {
		char byte = bytes[i];
		bytes[i] = bytes[i - 1];
		bytes[i - 1] = byte;
	}
}

/* Returns the record's length, which is 0 for a bad block that is left out, or -1 at the end. */
static ssize_t read_record(void)
{
	ssize_t got = read(in.fd, in.buffer, MIN(in.block_size, unread));

	if (got == 0 || (got < 0 && errno == EINTR))
		return -1;
	if (got < 0) {
		bool damaged = errno == EIO; /* other errors would only repeat for ever */
		report("%s", in.name);
		if (!converts[NOERROR] || !damaged || lseek(in.fd, in.block_size, SEEK_CUR) < 0)
			return -1;
		got = 0;
	}
	unread -= got;
	++*(got == in.block_size ? &in.whole : &in.partial);
	if (!converts[SYNC])
		return got;
	memset(in.buffer + got, 0, in.block_size - got);
	return in.block_size;
}

static void note_interrupt(int signal_number)
{
	interrupted = signal_number;
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_handler = note_interrupt }, old;

	next_option(argc, argv, "");
	for (int i = optind; i < argc; i++)
		parse_operand(argv[i]);
	if (common_size >= 0)
		in.block_size = out.block_size = common_size;
	guard_standard_streams();
	open_side(&in, input_path, O_RDONLY);
	out.buffer = common_size >= 0 ? in.buffer : NULL;
	open_side(&out, output_path, O_WRONLY | O_CREAT);
	position();
	if (sigaction(SIGINT, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
		sigaction(SIGINT, &action, NULL);
	started = microseconds();
	for (ssize_t length; count-- > 0 && !interrupted && (length = read_record()) >= 0;) {
		convert(in.buffer, length);
		if (common_size < 0)
			collect(in.buffer, length);
		else if (length > 0)
			write_record(in.buffer, length);
	}
	if (held > 0)
		write_record(out.buffer, held);
	if (((converts[FSYNC] || converts[FDATASYNC]) && fsync(out.fd) < 0) || close(out.fd) < 0)
		report("%s", out.name);
	conclude();
}

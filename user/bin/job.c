/*
 * job: the guest's half of `tools/metrix run -- COMMAND`.
 *
 * init runs this in place of a shell when /etc/job exists. It runs that script, relays its output and its
 * exit status to the host over the console, and switches the machine off.
 *
 * The console has to carry two streams of arbitrary bytes as well as the kernel's messages, so ours travel
 * in frames: a byte for the kind, the payload at six bits to a byte, and an end mark. Every byte of a frame
 * has its top bit set. A terminal leaves such bytes alone, and the host can still pick out a kernel message,
 * a panic above all, that lands in the middle of one. tools/metrixlib/emulators/job.py is the other half.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define JOB_PATH "/etc/job"

/* None of these occurs in UTF-8 text. */
enum frame { FRAME_STARTED = 0xf8, FRAME_STDOUT, FRAME_STDERR, FRAME_STATUS, FRAME_END = 0xff };

#define DIGIT_MARK 0x80
#define DIGIT_BITS 6
#define DIGIT_MASK 0x3f
#define PAYLOAD_SIZE 1536

/* More than a pipe holds: what is left to relay when the script has ended. */
#define MOST_LEFT_OVER (128 * 1024)
#define SIGNALLED_STATUS 128
#define NOT_RUN_STATUS 127

/* A signal that arrives just before poll would be missed, so its handler writes to a pipe as well. */
enum channel { OUTPUT, ERRORS, CHILD_ENDED, CHANNEL_COUNT };
enum pipe_end { READ_END, WRITE_END };
static int pipes[CHANNEL_COUNT][2];

static volatile sig_atomic_t shutting_down;

static void send_frame(enum frame kind, const unsigned char *payload, size_t size)
{
	static unsigned char frame[PAYLOAD_SIZE * 8 / DIGIT_BITS + 2];
	size_t length = 0;
	unsigned bits = 0, bit_count = 0;

	frame[length++] = kind;
	for (size_t i = 0; i < size; i++) {
		bits = bits << 8 | payload[i];
		for (bit_count += 8; bit_count >= DIGIT_BITS; bit_count -= DIGIT_BITS)
			frame[length++] = DIGIT_MARK | (bits >> (bit_count - DIGIT_BITS) & DIGIT_MASK);
	}
	if (bit_count > 0)
		frame[length++] = DIGIT_MARK | (bits << (DIGIT_BITS - bit_count) & DIGIT_MASK);
	frame[length++] = FRAME_END;

	for (size_t sent = 0; sent < length;) {
		ssize_t written = write(STDOUT_FILENO, frame + sent, length - sent);

		if (written >= 0)
			sent += written;
		else if (errno != EINTR)
			err(1, "console");
	}
}

/* Sends on one read's worth of a channel, and returns what the read did. */
static ssize_t relay(enum channel channel)
{
	static unsigned char payload[PAYLOAD_SIZE];
	ssize_t size = read(pipes[channel][READ_END], payload, sizeof(payload));

	if (size > 0 && channel != CHILD_ENDED)
		send_frame(channel == OUTPUT ? FRAME_STDOUT : FRAME_STDERR, payload, size);
	return size;
}

static void note_child_ended(int number)
{
	int saved = errno;

	(void)number;
	write(pipes[CHILD_ENDED][WRITE_END], "", 1);
	errno = saved;
}

static void note_shutdown(int number)
{
	(void)number;
	shutting_down = true;
}

static void open_pipes(void)
{
	for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
		if (pipe(pipes[channel]) < 0)
			err(1, "pipe");
		fcntl(pipes[channel][READ_END], F_SETFL, O_NONBLOCK);
		fcntl(pipes[channel][READ_END], F_SETFD, FD_CLOEXEC);
		fcntl(pipes[channel][WRITE_END], F_SETFD, FD_CLOEXEC);
	}
}

static pid_t start_script(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child > 0)
		return child;

	/* In a group of its own, the script's `kill 0` does not reach us. */
	setpgid(0, 0);
	signal(SIGTTOU, SIG_IGN);
	tcsetpgrp(STDOUT_FILENO, getpid());
	signal(SIGTTOU, SIG_DFL);

	dup2(pipes[OUTPUT][WRITE_END], STDOUT_FILENO);
	dup2(pipes[ERRORS][WRITE_END], STDERR_FILENO);
	close(STDIN_FILENO);
	if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
		err(NOT_RUN_STATUS, "/dev/null");
	execv("/bin/sh", (char *[]){ "sh", JOB_PATH, NULL });
	err(NOT_RUN_STATUS, "/bin/sh");
}

/* Relays until the script ends, whatever it leaves in the background, and returns its wait status. */
static int relay_until_exit(pid_t script)
{
	struct pollfd watched[CHANNEL_COUNT];
	bool ended = false;
	int status = 0;

	for (int channel = 0; channel < CHANNEL_COUNT; channel++)
		watched[channel] = (struct pollfd){ .fd = pipes[channel][READ_END], .events = POLLIN };
	while (!ended) {
		if (poll(watched, CHANNEL_COUNT, -1) < 0)
			continue;
		for (int channel = 0; channel < CHANNEL_COUNT; channel++)
			if (watched[channel].revents)
				relay(channel);
		if (watched[CHILD_ENDED].revents)
			ended = waitpid(script, &status, WNOHANG) == script;
	}
	for (int channel = OUTPUT; channel <= ERRORS; channel++)
		for (ssize_t total = 0, size; total < MOST_LEFT_OVER && (size = relay(channel)) > 0;)
			total += size;
	return status;
}

int main(void)
{
	if (access(JOB_PATH, R_OK) < 0)
		errx(1, "nothing to do: this program serves `tools/metrix run -- COMMAND` on the host");

	send_frame(FRAME_STARTED, NULL, 0);
	open_pipes();
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = note_child_ended }, NULL);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = note_shutdown }, NULL);
	pid_t script = start_script();

	/* From here on we write from the background. */
	signal(SIGTTOU, SIG_IGN);

	int status = relay_until_exit(script);

	/* The script ran halt or reboot, so init has killed it and does the rest. */
	if (shutting_down)
		return 0;

	unsigned char code = WIFSIGNALED(status) ? SIGNALLED_STATUS + WTERMSIG(status) : WEXITSTATUS(status);

	send_frame(FRAME_STATUS, &code, sizeof(code));
	tcdrain(STDOUT_FILENO);
	reboot(RB_POWER_OFF);
	err(1, "reboot");
}

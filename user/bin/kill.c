/* kill: sends a signal to processes, or lists the signals' names. */
#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <util/command.h>

#define SIGNALLED_STATUS 128 /* what the shell adds to a signal to make an exit status */
#define NAMES_PER_LINE 8

const char usage_text[] = "kill [-SIGNAL | -s SIGNAL] PID...   (a negative PID is a process group)\n"
                          "       kill -l [SIGNAL | STATUS]...";

static int parse_signal(const char *text)
{
	int signal;

	if (str2sig(text, &signal) < 0)
		errx(1, "%s: no such signal; `kill -l` lists them", text);
	return signal;
}

static void list_signals(char **wanted)
{
	for (int signal = 1; !*wanted && sigabbrev_np(signal); signal++) {
		bool ends_line = signal % NAMES_PER_LINE == 0 || !sigabbrev_np(signal + 1);

		print("%s%c", sigabbrev_np(signal), ends_line ? '\n' : ' ');
	}
	for (; *wanted; wanted++) {
		const char *name = sigabbrev_np(strtonum(*wanted, 1, UCHAR_MAX, NULL) % SIGNALLED_STATUS);

		if (name)
			print("%s\n", name);
		else
			print("%d\n", parse_signal(*wanted));
	}
}

/* getopt is no use here: -9 is a signal, and later on a process group. */
int main(int argc, char **argv)
{
	char **word = argv + 1;
	int signal = SIGTERM;

	if (argc < 2)
		usage_error();
	answer_help(*word);
	if (strcmp(*word, "-l") == 0) {
		list_signals(word + 1);
		return finish();
	}
	if (strcmp(*word, "-s") == 0 && word[1]) {
		signal = parse_signal(word[1]);
		word += 2;
	} else if (**word == '-' && strcmp(*word, "--") != 0) {
		signal = parse_signal(*word++ + 1);
	}
	if (*word && strcmp(*word, "--") == 0)
		word++;
	if (!*word)
		usage_error();
	for (; *word; word++) {
		const char *problem;
		pid_t pid = strtonum(*word, -INT_MAX, INT_MAX, &problem);

		if (problem)
			complain("%s: not a process number", *word);
		else if (kill(pid, signal) < 0)
			report("%s", *word);
	}
	return finish();
}

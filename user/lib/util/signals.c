/* A held signal is a blocked one. No handler runs, so the tidying up is ordinary code that may call anything.
 */
#include <poll.h>
#include <signal.h>
#include <util/command.h>
#include <util/signals.h>

#define POLLS_A_SECOND 10

static const int ending_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
	                              SIGALRM, SIGUSR1, SIGUSR2, SIGXFSZ };
static sigset_t held;
static int depth;

/* A signal that the program was told to ignore or block, as under nohup, must not stop its work. */
static void choose_signals(void)
{
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
		struct sigaction action;
		sigaction(ending_signals[i], NULL, &action);
		if (action.sa_handler != SIG_IGN && !sigismember(&blocked, ending_signals[i]))
			sigaddset(&held, ending_signals[i]);
	}
}

void hold_signals(void)
{
	if (!held)
		choose_signals();
	if (depth++ == 0)
		sigprocmask(SIG_BLOCK, &held, NULL);
}

void release_signals(void)
{
	if (--depth == 0)
		sigprocmask(SIG_UNBLOCK, &held, NULL);
}

bool signal_is_waiting(void)
{
	sigset_t pending;

	return depth > 0 && sigpending(&pending) == 0 && (pending & held);
}

/* A blocked signal does not wake poll(), so the wait is made of short ones. */
bool await_input(int fd, int seconds)
{
	if (depth == 0 && seconds == FOR_EVER)
		return true; /* read() can do the waiting */
	for (int polls = 0; seconds == FOR_EVER || polls++ < seconds * POLLS_A_SECOND;) {
		if (signal_is_waiting())
			return false;
		if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 1000 / POLLS_A_SECOND) != 0)
			return true;
	}
	return false;
}

/* Signals and pipes. Each is timed within one process and then between two: the difference is the switch. */
#include "bench.h"
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* A discarding child answers once in so many messages, or its work could be put off until the timing ends. */
#define MESSAGES_PER_ANSWER 500

enum { READ_END, WRITE_END };

static volatile sig_atomic_t caught;
static int sent;
static pid_t partner;
static sigset_t nothing_blocked;

static int down[2], up[2];
static struct buffer outgoing, incoming;
static uint32_t serial, batch;

static void count_signal(int number)
{
	caught += number == SIGUSR1;
}

static void signal_self(void)
{
	check(kill(partner, SIGUSR1) == 0 && caught == ++sent,
	      "the handler did not run once for each signal");
}

void time_signal(void)
{
	partner = getpid();
	signal(SIGUSR1, count_signal);
	time_operations(signal_self, 1);
}

static void signal_partner(void)
{
	check(kill(partner, SIGUSR1) == 0, "the other process is gone");
}

static void await_partner(void)
{
	sigsuspend(&nothing_blocked);
	check(caught == ++sent, "a process woke without its one signal");
}

static void exchange_signals(void)
{
	signal_partner();
	await_partner();
}

static void dismiss_partner(void)
{
	must(kill(partner, SIGKILL), "kill");
	must(waitpid(partner, NULL, 0), "waitpid");
}

void time_switch(void)
{
	pid_t parent = getpid();
	sigset_t blocked;

	/* SIGCHLD is caught too, so that the child's death ends the wait for its answer. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigaddset(&blocked, SIGCHLD);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	signal(SIGUSR1, count_signal);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = count_signal, .sa_flags = SA_NOCLDSTOP }, NULL);

	if ((partner = must(fork(), "fork")) == 0) {
		for (partner = parent;; signal_partner())
			await_partner();
	}
	time_operations(exchange_signals, 2);
	dismiss_partner();
}

static void prepare_pipes(void)
{
	outgoing = new_buffer(benchmark->bytes);
	incoming = blank_buffer(benchmark->bytes);
	must(pipe(down), "pipe");
	must(pipe(up), "pipe");
}

static void send_message(void)
{
	stamp(outgoing, ++serial);
	put(down[WRITE_END], outgoing.words, outgoing.bytes);
}

static void receive_message(int fd)
{
	get(fd, incoming.words, incoming.bytes);
	check(has_stamp(incoming, serial), "the wrong message came out of a pipe");
}

static void talk_to_self(void)
{
	send_message();
	receive_message(down[READ_END]);
}

void time_pipe_to_self(void)
{
	prepare_pipes();
	time_operations(talk_to_self, 1);
	check_pattern(incoming);
}

static void talk_to_child(void)
{
	for (uint32_t i = 0; i < batch; i++)
		send_message();
	receive_message(up[READ_END]);
}

static _Noreturn void answer_parent(void)
{
	close(down[WRITE_END]);
	for (;;) {
		for (uint32_t i = 0; i < batch; i++) {
			serial++;
			receive_message(down[READ_END]);
		}
		put(up[WRITE_END], incoming.words, incoming.bytes);
	}
}

void time_pipe_to_child(void)
{
	batch = benchmark->variant == DISCARDING ? MESSAGES_PER_ANSWER : 1;
	prepare_pipes();
	if ((partner = must(fork(), "fork")) == 0)
		answer_parent();
	close(down[READ_END]);
	close(up[WRITE_END]);
	time_operations(talk_to_child, batch);
	check_pattern(incoming);
	dismiss_partner();
}

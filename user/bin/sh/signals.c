/*
 * Signals and traps.
 *
 * A handler only notes that its signal came; the trap runs later, between commands. What the shell
 * does with a signal follows from the traps and from whether it is interactive, and
 * wanted_handling() is the one place that decides. Signals that need nothing are never touched,
 * so a plain script runs its commands without any signal calls.
 */
#include "signals.h"
#include "execute.h"
#include "jobs.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum handling {
	HANDLING_DEFAULT, /* or whatever we inherited, if we have never changed it */
	HANDLING_CAUGHT,
	HANDLING_SHIELDED, /* ignored by the shell, but not by its children */
	HANDLING_IGNORED,
};

static char *traps[TRAP_COUNT]; /* NULL for none, "" to ignore */
static enum handling handlings[TRAP_COUNT];
static unsigned commands_trapped; /* a bit for each trap that has a command */
static unsigned children_reset;   /* a bit for each signal that is caught or shielded */

static volatile sig_atomic_t pending[TRAP_COUNT], any_pending;
static volatile sig_atomic_t interrupt_typed; /* the latest SIGINT came from the terminal, not from kill */
static int trap_status = -1;                  /* $? from before the trap that is running */

static bool holding;
static sigset_t mask_before_hold;

static void note_signal(int number, siginfo_t *cause, void *context)
{
	(void)context;
	if (number == SIGINT)
		interrupt_typed = cause->si_code == SI_KERNEL;
	pending[number] = true;
	any_pending = true;
}

static void do_nothing(int number)
{
	(void)number;
}

static void install(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler };
	sigaction(number, &action, NULL);
}

/* Without SA_RESTART, so that a signal ends a wait for input. */
static void apply_handling(int number)
{
	struct sigaction catching = { .sa_sigaction = note_signal, .sa_flags = SA_SIGINFO };
	if (handlings[number] == HANDLING_CAUGHT)
		sigaction(number, &catching, NULL);
	else
		install(number, handlings[number] == HANDLING_DEFAULT ? SIG_DFL : SIG_IGN);
}

static void set_bit(unsigned *bits, int number, bool value)
{
	*bits = (*bits & ~(1u << number)) | (unsigned)value << number;
}

static void set_handling(int number, enum handling handling)
{
	if (handling == handlings[number])
		return;
	handlings[number] = handling;
	set_bit(&children_reset, number, handling == HANDLING_CAUGHT || handling == HANDLING_SHIELDED);
	apply_handling(number);
}

/* A script may not undo its caller's decision, as nohup's, to ignore a signal. */
static bool ignored_by_caller(int number)
{
	struct sigaction action;
	return !shell.interactive && handlings[number] == HANDLING_DEFAULT &&
	       sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static enum handling wanted_handling(int number)
{
	bool stops = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
	if (stops && options.monitor)
		return HANDLING_SHIELDED;
	if (traps[number] && traps[number][0])
		return HANDLING_CAUGHT;
	if (traps[number]) /* ignoring SIGCHLD would throw away the status of every command */
		return number == SIGCHLD ? HANDLING_DEFAULT : HANDLING_IGNORED;
	/* A script with job control must live to pass a ^C on, and to give the terminal back. */
	if (number == SIGINT && (shell.interactive || (options.monitor && !ignored_by_caller(number))))
		return HANDLING_CAUGHT;
	if (shell.interactive && (number == SIGQUIT || number == SIGTERM))
		return HANDLING_SHIELDED;
	return HANDLING_DEFAULT;
}

/* To be called when the shell becomes interactive, or job control goes on or off. */
void signals_update(void)
{
	for (int number = 1; number < TRAP_COUNT; number++)
		set_handling(number, wanted_handling(number));
}

const char *trap_get(int number)
{
	return traps[number];
}

void trap_set(int number, const char *action)
{
	if (number != TRAP_EXIT && ignored_by_caller(number))
		return;
	char *copy = action ? heap_copy(action) : NULL;
	free(traps[number]);
	traps[number] = copy;
	set_bit(&commands_trapped, number, copy && *copy);
	if (number != TRAP_EXIT)
		set_handling(number, wanted_handling(number));
}

bool signals_have_traps(void)
{
	return commands_trapped != 0;
}

/* Returns a signal that has come and not been dealt with, or 0. */
int signals_pending(void)
{
	for (int number = 1; any_pending && number < TRAP_COUNT; number++) {
		if (pending[number])
			return number;
	}
	return 0;
}

/* Is a SIGINT pending that came from the keyboard, and so was meant for the running command too? */
bool signals_interrupt_was_typed(void)
{
	return pending[SIGINT] && interrupt_typed;
}

/* Has there been a ^C that no trap will answer? */
bool signals_take_interrupt(void)
{
	if (!pending[SIGINT] || traps[SIGINT])
		return false;
	pending[SIGINT] = false;
	return true;
}

/* After a ^C, goes back to the prompt. A script dies of it, so that its caller knows. */
void signals_check_interrupt(void)
{
	if (!signals_take_interrupt())
		return;
	if (!shell.interactive) {
		job_control_stop();
		raise(SIGINT);
	}
	print_to_stderr("\n");
	abandon(STATUS_SIGNAL + SIGINT);
}

/* What a bare `exit` reports. */
int status_before_trap(void)
{
	return trap_status >= 0 ? trap_status : shell.status;
}

static void leave_trap(void *outer_status)
{
	trap_status = *(int *)outer_status;
}

static void run_trap(const char *action)
{
	const struct shell before = shell;
	int outer_status = trap_status;
	struct scope scope = scope_begin();
	scope_defer(leave_trap, &outer_status);
	trap_status = shell.status;
	shell.jump = JUMP_NONE;
	shell.tested = false;
	run_string(scratch_copy(action, strlen(action)), false); /* a copy, as it may reset its own trap */
	scope_end(scope);
	shell.tested = before.tested;
	if (!shell.jump) {
		shell.status = before.status;
		shell.jump = before.jump;
		shell.jump_loops = before.jump_loops;
	}
}

void signals_run_traps(void)
{
	if (!any_pending)
		return;
	signals_check_interrupt();
	any_pending = false;
	for (int number = 1; number < TRAP_COUNT; number++) {
		if (pending[number] && traps[number]) {
			pending[number] = false;
			run_trap(traps[number]);
		} else if (number == SIGINT) {
			signals_check_interrupt();
		} else {
			pending[number] = false;
		}
	}
}

static void block_all(sigset_t *old)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, old);
}

/*
 * Sleeps until done() or a caught signal. done() is asked again whenever a child changes state.
 * Signals are blocked except in sigsuspend, so none can slip in between the test and the sleep.
 */
void signals_sleep_unless(bool (*done)(void *), void *argument)
{
	sigset_t mask;
	bool borrowed = handlings[SIGCHLD] != HANDLING_CAUGHT;
	block_all(&mask);
	if (borrowed)
		install(SIGCHLD, do_nothing);
	sigset_t sleeping = mask;
	sigdelset(&sleeping, SIGCHLD);
	while (!done(argument) && !signals_pending())
		sigsuspend(&sleeping);
	if (borrowed)
		install(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
}

/* Holds signals back across a fork, so that the child meets none with the shell's handlers. */
void signals_hold(void)
{
	holding = children_reset != 0;
	if (holding)
		block_all(&mask_before_hold);
}

void signals_release(void)
{
	if (holding)
		sigprocmask(SIG_SETMASK, &mask_before_hold, NULL);
	holding = false;
}

/* A subshell keeps only the traps that ignore. */
void signals_enter_subshell(bool unstoppable, bool uninterruptible)
{
	for (int number = 0; number < TRAP_COUNT; number++) {
		pending[number] = false;
		if (commands_trapped & 1u << number)
			traps[number] = NULL;
	}
	commands_trapped = 0;
	trap_status = -1;
	if (unstoppable)
		traps[SIGTSTP] = heap_copy("");
	if (uninterruptible) {
		traps[SIGINT] = heap_copy("");
		traps[SIGQUIT] = heap_copy("");
	}
	signals_update();
	signals_release();
}

/*
 * Changes no variable, so it is safe in a vfork child. Were that child stopped by ^Z before its
 * exec, the shell would wait in vfork for ever; so it gets a handler, which exec then removes.
 */
void signals_prepare_for_exec(void)
{
	for (int number = 1; number < TRAP_COUNT; number++) {
		if (children_reset & 1u << number)
			install(number, number == SIGTSTP ? do_nothing : SIG_DFL);
	}
	if (holding)
		sigprocmask(SIG_SETMASK, &mask_before_hold, NULL);
}

void signals_after_failed_exec(void)
{
	for (int number = 1; number < TRAP_COUNT; number++) {
		if (children_reset & 1u << number)
			apply_handling(number);
	}
}

void shell_exit(int status)
{
	const char *action = traps[TRAP_EXIT];
	traps[TRAP_EXIT] = NULL;
	attempts_forget();
	if (action) {
		shell.status = status;
		run_trap(action);
	}
	job_control_stop();
	_exit(status);
}

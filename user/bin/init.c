/*
 * init: process 1. It runs /etc/rc, then keeps a shell alive on the console, collects the orphans that the
 * kernel hands it, and ends every process when halt, reboot or Ctrl-Alt-Del asks it to.
 *
 * Signals stay blocked except inside sigsuspend(), so none can slip in between a check and the wait.
 */
#include <err.h>
#include <fcntl.h>
#include <paths.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/results.h>
#include <util/shutdown.h>

#define GRACE_SECONDS 3 /* between SIGTERM and SIGKILL */
#define STATUS_NOT_RUN 127

struct program {
	const char *path;
	char *argv[3];
	const char *directory;
	bool takes_console; /* as its controlling terminal */
};

/* rc does without the console: its exit would hang up on whatever it had started in the background. */
static const struct program boot_script = { _PATH_BSHELL, { "sh", "/etc/rc" }, "/", false };
static const struct program job = { "/bin/job", { "job" }, "/", true };
static const struct program login_shell = { _PATH_BSHELL, { "-sh" }, "/root", true };

static char *environment[] = { "HOME=/root", "PATH=" _PATH_DEFPATH, "USER=root", "SHELL=" _PATH_BSHELL,
	                       NULL };
static const int caught_signals[] = { SIGCHLD,        SIGALRM,     INIT_HALT,
	                              INIT_POWER_OFF, INIT_REBOOT, INIT_CTRL_ALT_DEL };

static sigset_t no_signals;
static struct termios console_at_boot;
static volatile sig_atomic_t alarm_rang, shutdown_request;

static void note_signal(int signal)
{
	if (signal == SIGALRM)
		alarm_rang = true;
	else if (signal != SIGCHLD)
		shutdown_request = signal == INIT_CTRL_ALT_DEL ? INIT_REBOOT : signal;
}

static void catch_signals(void)
{
	sigset_t blocked;

	sigemptyset(&no_signals);
	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT_OF(caught_signals); i++) {
		sigaddset(&blocked, caught_signals[i]);
		signal(caught_signals[i], note_signal);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static void open_console(void)
{
	/* Without a console, at least keep later files from being taken for standard output. */
	if (open(_PATH_CONSOLE, O_RDWR) < 0)
		open(_PATH_DEVNULL, O_RDWR);
	dup2(STDIN_FILENO, STDOUT_FILENO);
	dup2(STDIN_FILENO, STDERR_FILENO);
	tcgetattr(STDIN_FILENO, &console_at_boot);
}

/* Collects every child that has ended. Returns whether `awaited` was among them, or none is left. */
static bool collect_children(pid_t awaited)
{
	bool found = false;
	pid_t child;

	while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
		found |= child == awaited;
	return found || child < 0;
}

static void end_all_processes(int signal)
{
	kill(-1, signal);
	kill(-1, SIGCONT); /* a stopped process would not see it */
	alarm_rang = false;
	alarm(GRACE_SECONDS);
	while (!collect_children(0) && !alarm_rang)
		sigsuspend(&no_signals);
	alarm(0);
}

/* halt and reboot do both. Their code is not ours, since we must not die if the disk has gone. */
static void save_results_and_stop(void)
{
	char *argv[] = { shutdown_request == INIT_REBOOT ? "/bin/reboot" : "/bin/halt",
		         shutdown_request == INIT_POWER_OFF ? "-fp" : "-f", NULL };
	pid_t child = fork();

	if (child == 0) {
		execve(argv[0], argv, environment);
		_exit(STATUS_NOT_RUN);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	warnx("%s failed, so results that were waiting are NOT saved", argv[0]);
}

/* Returns only if the kernel refuses. */
static void shut_down(pid_t shell)
{
	/*
	 * An interactive shell ignores SIGTERM, and would answer SIGHUP by cutting short its jobs' clean-up.
	 */
	if (shell > 0)
		kill(shell, SIGKILL);
	end_all_processes(SIGTERM);
	end_all_processes(SIGKILL);
	if (access(SPOOL, F_OK) == 0)
		save_results_and_stop();
	reboot(shutdown_command(shutdown_request));
	warn("cannot stop the machine");
	shutdown_request = 0;
}

static _Noreturn void become(const struct program *program)
{
	setsid();
	if (program->takes_console) {
		if (ioctl(STDIN_FILENO, TIOCSCTTY, 1) < 0)
			warn("no job control on %s", _PATH_CONSOLE);
		/* The last shell may have died with the terminal raw or non-blocking. */
		tcsetattr(STDIN_FILENO, TCSANOW, &console_at_boot);
		fcntl(STDIN_FILENO, F_SETFL, 0);
	}
	if (chdir(program->directory) < 0)
		warn("%s", program->directory);
	sigprocmask(SIG_SETMASK, &no_signals, NULL);
	execve(program->path, program->argv, environment);
	err(STATUS_NOT_RUN, "cannot run %s", program->path);
}

/* Runs a program in a session of its own, and returns when it has ended. */
static void run(const struct program *program)
{
	pid_t child = fork();

	if (child == 0)
		become(program);
	if (child < 0) {
		warn("cannot start %s", program->path);
		collect_children(0);
		return;
	}
	while (!collect_children(child)) {
		sigsuspend(&no_signals);
		if (shutdown_request)
			shut_down(program == &login_shell ? child : 0);
	}
}

/* Unlike sleep(), this lets in a request to shut down. */
static void pause_a_second(void)
{
	alarm_rang = false;
	alarm(1);
	while (!alarm_rang && !shutdown_request)
		sigsuspend(&no_signals);
	if (shutdown_request)
		shut_down(0);
}

static time_t seconds_since_boot(void)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

int main(void)
{
	if (getpid() != INIT_PID)
		errx(1, "only the kernel starts init; to stop the machine, use halt or reboot");
	open_console();
	catch_signals();
	umask(S_IWGRP | S_IWOTH);

	run(&boot_script);
	if (access("/etc/job", F_OK) == 0)
		run(&job);
	for (;;) {
		time_t started = seconds_since_boot();

		run(&login_shell);
		/* A shell that cannot start must not flood the screen. */
		if (seconds_since_boot() == started)
			pause_a_second();
	}
}

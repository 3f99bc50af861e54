/* What job control is built from: process groups, sessions, stopping and continuing. */
#include "support/harness.h"

#define NO_SUCH_PID 0x7ffffff0 /* far above Linux's highest */

static const int terminal_stops[] = { SIGTSTP, SIGTTIN, SIGTTOU };

static pid_t start_idler_in(pid_t group)
{
	pid_t child = start_idler();

	must(setpgid(child, group));
	return child;
}

static void stop(pid_t child)
{
	must(kill(child, SIGSTOP));
	expect_stopped(child, SIGSTOP);
}

CASE(groups, "a child may lead a new group or join another, which outlives its leader")
{
	pid_t leader = start_idler_in(0), member = start_idler_in(leader);

	expect_equal(getpgid(leader), leader);
	end_child(leader);
	expect_equal(getpgid(member), leader);
	pid_t latecomer = start_idler_in(leader);
	must(setpgid(member, getpid()));
	expect_equal(getpgid(member), getpid());
	end_child(latecomer);
	expect_error(setpgid(member, leader), EPERM);
}

ROLE(idle)
{
	post((struct pipe){ 3, 4 });
	idle();
}

CASE(setpgid_errors, "setpgid moves only the caller, or a child that has not called exec")
{
	struct pipe started = make_pipe();

	expect_error(getpgid(NO_SUCH_PID), ESRCH);
	expect_error(setpgid(NO_SUCH_PID, 0), ESRCH);
	expect_error(setpgid(0, NO_SUCH_PID), EPERM);
	expect_error(setpgid(0, -1), EINVAL);
	in_child()
		expect_error(setpgid(getppid(), 0), ESRCH);
	spawn(child)
		must(exec_role(this_program, "idle"));
	await(started);
	expect_error(setpgid(child, 0), EACCES);
}

CASE(sessions, "setsid starts a session and a group, and no group reaches across sessions")
{
	struct pipe done = make_pipe();
	pid_t old_group = getpid();

	expect_error(setsid(), EPERM);
	spawn(leader) {
		expect_equal(setsid(), getpid());
		expect_equal(getpgid(0), getpid());
		expect_error(setsid(), EPERM);
		expect_error(setpgid(0, old_group), EPERM);
		in_child()
			expect_error(setpgid(0, old_group), EPERM);
		post(done);
		idle();
	}
	await(done);
	expect_error(setpgid(leader, old_group), EPERM);
	expect_error(setpgid(start_idler(), leader), EPERM);
	end_child(leader);
}

CASE(kill_group, "a signal to a group reaches all its members, and nobody else")
{
	pid_t leader = start_idler_in(0), member = start_idler_in(leader), outsider = start_idler();

	must(kill(-leader, SIGTERM));
	expect_killed(leader, SIGTERM);
	expect_killed(member, SIGTERM);
	expect_error(kill(-NO_SUCH_PID, 0), ESRCH);
	expect_error(kill(NO_SUCH_PID, 0), ESRCH);
	set_action(SIGUSR1, count_signal, 0);
	must(kill(0, SIGUSR1));
	expect_equal(times_caught[SIGUSR1], 1);
	expect_killed(outsider, SIGUSR1);
}

CASE(kill_all, "kill(-1) reaches every other process that the sender may signal", .needs = METRIX | ROOT)
{
	pid_t roots = start_idler();

	in_child() {
		become(ALICE, STAFF);
		pid_t own = start_idler_in(0);
		must(kill(-1, SIGTERM));
		expect_killed(own, SIGTERM);
	}
	end_child(roots);
}

CASE(stop_and_continue, "a stop is reported once, and the call that it suspended goes on after SIGCONT")
{
	struct pipe ends = make_pipe();

	spawn(child)
		expect_text(read_text(ends.reader), "text");
	await_state(child, 'S');
	must(kill(child, SIGSTOP));
	await_state(child, 'T');
	expect_equal(waitpid(child, NULL, WNOHANG), 0);
	expect_stopped(child, SIGSTOP);
	expect_equal(waitpid(child, NULL, WNOHANG | WUNTRACED), 0);
	put_text(ends.writer, "text");
	sleep_for(10 * MILLISECOND); /* a chance to run, which it must not take */
	expect_equal(ready_events(ends.reader, POLLIN), POLLIN);
	must(kill(child, SIGCONT));
	expect_exit(child, 0);
}

CASE(stopped_sleep, "a sleep or a poll that is stopped and continued does not fail")
{
	struct pipe ends = make_pipe();

	spawn(poller)
		expect_equal(poll(&(struct pollfd){ ends.reader, POLLIN, 0 }, 1, -1), 1);
	spawn(sleeper)
		sleep_for(100 * SECOND);
	for (int i = 0; i < 2; i++) {
		pid_t child = i ? sleeper : poller;

		await_state(child, 'S');
		stop(child);
		must(kill(child, SIGCONT));
		await_state(child, 'S');
	}
	post(ends);
	expect_exit(poller, 0);
}

CASE(terminal_stops, "the terminal's stop signals stop a process, and SIGCONT works even if blocked")
{
	for (int i = 0; i < COUNT(terminal_stops); i++) {
		spawn(child) {
			block_signal(SIGCONT);
			set_action(SIGCONT, SIG_IGN, 0);
			must(raise(terminal_stops[i]));
		}
		expect_stopped(child, terminal_stops[i]);
		must(kill(child, SIGCONT));
		expect_exit(child, 0);
	}
}

CASE(signals_while_stopped, "a stopped process dies of SIGKILL at once, and of SIGTERM when continued")
{
	pid_t first = start_idler(), second = start_idler();

	stop(first);
	stop(second);
	must(kill(second, SIGTERM));
	end_child(first);
	expect_equal(waitpid(second, NULL, WNOHANG), 0);
	must(kill(second, SIGCONT));
	expect_killed(second, SIGTERM);
}

CASE(stop_cancels_continue, "SIGCONT discards pending stop signals, and they discard it")
{
	set_action(SIGTSTP, count_signal, 0);
	set_action(SIGCONT, count_signal, 0);
	for (int i = 0; i < 2; i++) {
		block_signal(SIGTSTP);
		block_signal(SIGCONT);
		must(raise(i ? SIGTSTP : SIGCONT));
		must(raise(i ? SIGCONT : SIGTSTP));
		unblock_signal(SIGTSTP);
		unblock_signal(SIGCONT);
		expect_equal(times_caught[SIGTSTP], 1);
		expect_equal(times_caught[SIGCONT], i);
	}
}

CASE(sigchld_on_stop, "a child's stop raises SIGCHLD, unless the parent asked for SA_NOCLDSTOP")
{
	set_action(SIGCHLD, count_signal, SA_NOCLDSTOP);
	stop(start_idler());
	expect_equal(times_caught[SIGCHLD], 0);
	set_action(SIGCHLD, count_signal, 0);
	block_signal(SIGCHLD);
	must(kill(start_idler(), SIGSTOP));
	await_signal(SIGCHLD);
}

CASE(orphaned_ignores_stops, "in an orphaned group, the terminal's stop signals do nothing")
{
	int status;

	spawn(child) {
		must(setsid());
		for (int i = 0; i < COUNT(terminal_stops); i++)
			must(raise(terminal_stops[i]));
	}
	must(waitpid(child, &status, WUNTRACED));
	if (WIFSTOPPED(status))
		end_child(child);
	expect_equal(status, 0);
}

CASE(orphaned_while_stopped, "a group that is orphaned with a stopped member gets SIGHUP and SIGCONT")
{
	struct pipe answer = make_pipe();

	in_child() {
		must(setsid()); /* so that whoever adopts the orphan is in another session */
		spawn(member) {
			must(setpgid(0, 0));
			set_action(SIGHUP, count_signal, 0);
			set_action(SIGCONT, count_signal, 0);
			must(raise(SIGSTOP));
			send_number(answer, times_caught[SIGHUP]);
			send_number(answer, times_caught[SIGCONT]);
		}
		expect_stopped(member, SIGSTOP);
	}
	expect_equal(receive_number(answer), 1);
	expect_equal(receive_number(answer), 1);
}

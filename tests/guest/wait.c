/* exit and wait4: statuses, choosing among children, zombies and orphans. */
#include "support/harness.h"

static pid_t make_zombie(int code)
{
	spawn(child)
		_exit(code);
	await_state(child, 'Z');
	return child;
}

CASE(status, "the parent gets the low eight bits of the exit code, once")
{
	spawn(child)
		_exit(0x1fe);
	expect_exit(child, 0xfe);
	expect_error(waitpid(child, NULL, 0), ECHILD);
}

CASE(no_children, "waiting for anything but one's own child is ECHILD")
{
	expect_error(wait(NULL), ECHILD);
	expect_error(waitpid(-1, NULL, WNOHANG), ECHILD);
	pid_t brother = start_idler();
	expect_error(waitpid(getpid(), NULL, 0), ECHILD);
	in_child()
		expect_error(waitpid(brother, NULL, 0), ECHILD);
	expect_error(waitpid(brother, NULL, 0x1000), EINVAL);
}

CASE(no_hang, "WNOHANG returns 0 for a child that still runs, and leaves the status alone")
{
	pid_t running = start_idler();
	int status = 12345;

	expect_equal(waitpid(running, &status, WNOHANG | WUNTRACED | WCONTINUED), 0);
	expect_equal(status, 12345);
	pid_t dead = make_zombie(0);
	expect_equal(waitpid(-1, NULL, WNOHANG), dead);
}

CASE(by_pid, "waiting for one child leaves the others' statuses for later")
{
	pid_t first = make_zombie(1), second = make_zombie(2), third = make_zombie(3);

	expect_exit(second, 2);
	expect_exit(third, 3);
	expect_exit(first, 1);
}

CASE(by_group, "0 waits for the caller's group, and a negative number for that group")
{
	spawn(outsider) {
		must(setpgid(0, 0));
		_exit(1);
	}
	await_state(outsider, 'Z');
	expect_error(waitpid(0, NULL, WNOHANG), ECHILD);
	pid_t insider = make_zombie(2);
	expect_equal(waitpid(0, NULL, 0), insider);
	make_zombie(3);
	expect_exit(-outsider, 1);
	expect_error(waitpid(-outsider, NULL, 0), ECHILD);
}

CASE(zombie, "a zombie has closed its files, but keeps its process id and its status")
{
	struct pipe ends = make_pipe();
	pid_t child = make_zombie(5);

	close(ends.writer);
	expect_equal(ready_events(ends.reader, POLLIN), POLLHUP);
	must(kill(child, SIGKILL));
	expect_equal(getpgid(child), getpid());
	expect_exit(child, 5);
}

CASE(orphans, "a dead process's children, living or dead, go to a new parent, not their grandparent")
{
	struct pipe parent_gone = make_pipe(), answer = make_pipe();

	spawn(parent) {
		make_zombie(0);
		spawn(orphan) {
			await(parent_gone);
			send_number(answer, getppid());
		}
	}
	expect_exit(parent, 0);
	expect_error(waitpid(-1, NULL, WNOHANG), ECHILD);
	post(parent_gone);
	pid_t guardian = receive_number(answer);
	expect(guardian != parent && guardian != getpid());
	expect(guardian == 1 || !on_metrix); /* Linux has deputies for init */
}

CASE(sigchld, "a child's end raises SIGCHLD")
{
	set_action(SIGCHLD, count_signal, 0);
	block_signal(SIGCHLD);
	spawn(child)
		_exit(3);
	await_signal(SIGCHLD);
	expect_equal(waitpid(-1, NULL, WNOHANG), child);
}

CASE(sigchld_ignored, "with SIGCHLD ignored there are no zombies: wait lasts until all have gone")
{
	struct pipe go_on = make_pipe();

	spawn(parent) {
		set_action(SIGCHLD, SIG_IGN, 0);
		for (int i = 0; i < 2; i++) {
			spawn(child)
				await(go_on);
		}
		expect_equal(waitpid(-1, NULL, WNOHANG), 0);
		expect_error(wait(NULL), ECHILD);
		expect_equal(ready_events(go_on.reader, POLLIN), 0);
	}
	await_state(parent, 'S');
	post(go_on);
	post(go_on);
	expect_exit(parent, 0);
}

CASE(many, "each of many children is reported exactly once")
{
	pid_t children[12];
	int status;

	for (int i = 0; i < COUNT(children); i++) {
		spawn(child)
			_exit(i);
		children[i] = child;
	}
	for (int i = 0; i < COUNT(children); i++) {
		pid_t child = must(wait(&status));
		expect_between(WEXITSTATUS(status), 0, COUNT(children) - 1);
		expect_equal(child, children[WEXITSTATUS(status)]);
		children[WEXITSTATUS(status)] = 0;
	}
	expect_error(wait(NULL), ECHILD);
}

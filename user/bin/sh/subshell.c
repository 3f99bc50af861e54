/* The commands that run in a copy of the shell: (list), pipelines, `command &` and $(command). */
#include "execute.h"
#include "jobs.h"
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END };
enum { OUTPUT_BLOCK_SIZE = 1024 };

static _Noreturn void run_and_exit(const struct node *node)
{
	run(node, true);
	shell_exit(shell.status);
}

void run_subshell(const struct node *node, bool last)
{
	if (!last) {
		struct job *job = job_create(node->text, 1, true);
		if (process_fork(job) != 0) {
			job_wait_in_foreground(job);
			return;
		}
	}
	if (!redirect_all(node->redirects, true))
		shell_exit(STATUS_ERROR);
	run_and_exit(node->body);
}

/* Starts `count` commands, each reading the output of the one before. Stops at the first failure. */
static void start_stages(struct job *job, const struct node *stage, int count)
{
	int input = -1;
	for (bool going = true; going && count-- > 0; stage = stage->next) {
		int ends[2] = { -1, -1 };
		if (count > 0 && pipe(ends) < 0) {
			error_print("cannot make a pipe: %s", strerror(errno));
			break;
		}
		int pid = process_fork(job);
		if (pid == 0) {
			/* A writer that kept the read end open would never learn that its reader has gone. */
			if (count > 0)
				close(ends[READ_END]);
			move_descriptor(input, STDIN_FILENO);
			move_descriptor(ends[WRITE_END], STDOUT_FILENO);
			run_and_exit(stage);
		}
		if (input >= 0)
			close(input);
		if (count > 0)
			close(ends[WRITE_END]);
		input = ends[READ_END];
		going = pid > 0;
	}
	if (input >= 0)
		close(input);
}

static struct job *start_job(const struct node *node, bool foreground)
{
	const struct node *first = node;
	int count = 1;
	if (node->kind == NODE_PIPELINE) {
		first = node->body;
		for (const struct node *stage = first->next; stage; stage = stage->next)
			count++;
	}
	struct job *job = job_create(node->text, count, foreground);
	start_stages(job, first, count);
	return job;
}

void run_pipeline(const struct node *node)
{
	job_wait_in_foreground(start_job(node, true));
}

void run_in_background(const struct node *node)
{
	jobs_poll();
	job_leave_in_background(start_job(node, false));
}

struct capture {
	int fd;
	struct buffer output;
};

static void read_output(struct capture *capture)
{
	char block[OUTPUT_BLOCK_SIZE];
	ssize_t count;
	while ((count = read(capture->fd, block, sizeof(block))) != 0) {
		if (count < 0 && errno != EINTR)
			fail("cannot read a command's output: %s", strerror(errno));
		for (ssize_t i = 0; i < count; i++) {
			if (block[i] != '\0')
				buffer_add(&capture->output, block[i]);
		}
	}
}

static void close_capture(void *argument)
{
	struct capture *capture = argument;
	if (capture->fd >= 0)
		close(capture->fd);
	capture->fd = -1;
}

/* Returns what the command writes, less any newlines at the end. */
const char *run_for_output(const struct node *node)
{
	struct capture *capture = scratch_allocate(sizeof(*capture));
	int ends[2], status = 0;
	capture->fd = -1;
	scope_defer(close_capture, capture);
	if (pipe(ends) < 0)
		fail("cannot make a pipe: %s", strerror(errno));
	int pid = process_fork(NULL);
	if (pid == 0) {
		close(ends[READ_END]);
		move_descriptor(ends[WRITE_END], STDOUT_FILENO);
		shell.tested = false;
		run_and_exit(node);
	}
	close(ends[WRITE_END]);
	capture->fd = ends[READ_END];
	if (pid < 0)
		abandon(STATUS_ERROR);
	/* A ^C from just before the fork has not reached the child. With job control our group holds nobody
	 * else. */
	if (signals_interrupt_was_typed())
		kill(options.monitor ? 0 : pid, SIGINT);
	read_output(capture);
	close_capture(capture);
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	shell.substitution_status = exit_status_of(status);
	report_death(status);
	signals_check_interrupt(); /* `rm $(slow)` must not go on with half a list */

	struct buffer *output = &capture->output;
	while (output->length > 0 && output->text[output->length - 1] == '\n')
		output->length--;
	return buffer_text(output);
}

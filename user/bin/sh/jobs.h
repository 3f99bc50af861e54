/* Child processes, the jobs that they make up, and the terminal that jobs take turns to own. */
#pragma once

#include "shell.h"

#include <termios.h>

enum job_state { JOB_RUNNING, JOB_STOPPED, JOB_DONE };

struct process {
	int pid;
	enum job_state state;
	int wait_status;
	bool awaitable; /* `wait PID` means this one: it was in the background, and the latest with its pid */
};

/* The processes of one pipeline. */
struct job {
	struct job *next; /* the list starts with the job most recently started or stopped */
	int number;
	int group; /* its process group; 0 without job control, or before the first process starts */
	bool foreground;
	bool changed;   /* since the user was last told */
	bool inherited; /* we are a subshell, which can list and signal it but not wait for it */
	bool has_modes;
	struct termios modes; /* of the terminal when the job stopped */
	const char *text;
	int planned, count;
	struct process processes[];
};

enum job_format { JOB_FORMAT_NORMAL, JOB_FORMAT_LONG };

/* jobs.c */
extern struct job *jobs;
struct job *job_create(const char *text, int planned, bool foreground);
void job_free(struct job *job);
enum job_state job_state(const struct job *job);
int job_status(const struct job *job);
int exit_status_of(int wait_status);
void report_death(int wait_status);
void job_wait_in_foreground(struct job *job);
void job_leave_in_background(struct job *job);
int job_signal(struct job *job, int number);
struct job *job_with_process(int pid);
struct job *job_current(const struct job *except);
void job_report(struct job *job, enum job_format format, void (*put)(const char *text));
bool job_has_settled(void *job);
void jobs_poll(void);
void jobs_report_changes(void);
bool jobs_allow_exit(void);

/* statuses.c */
void statuses_reserve(int pid);
void statuses_save(int pid, int status);
int statuses_find(int pid);
void statuses_forget(void);

/* process.c */
void job_control_start(void);
void job_control_stop(void);
void terminal_lend(const struct job *job);
void terminal_reclaim(struct job *job, bool keep_modes);
int process_fork(struct job *job);
void process_open_gate(void);
void process_join_job(const struct job *job);
void process_started(struct job *job, int pid);

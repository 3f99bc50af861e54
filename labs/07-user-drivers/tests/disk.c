/*
 * Carries out the host's script, a line at a time, and reports each line's result under its number. A fault
 * strikes whichever request comes next, so the program first makes sure that it will cause none of its own.
 *
 *	read|write DEVICE SECTOR COUNT [SEED]     the checksum of the data, or a negative errno
 *	flush DEVICE, size DEVICE, set KNOB VALUE, get STATISTIC, sleep MILLISECONDS, clock, pid, kill SIGNAL
 *	& LINE                                    the same in another process; `wait` waits for all those
 *	repeat COUNT LINE, dirty, timed
 */
#include "labs/support/lab.h"

#define SECTOR 512
#define MOST_SECTORS 320
#define MOST_CHILDREN 16
#define TIMED_READS 20
#define CALLS_IN_BASE 100
#define COPIES_KEPT 4 /* checks.py has this too */

static uint32_t data[MOST_SECTORS * SECTOR / sizeof(uint32_t)];
static char text[32 * KB];
static pid_t children[MOST_CHILDREN];
static int child_count;

static const char *report(const char *path)
{
	int fd = must(open(path, O_RDONLY));

	text[0] = '\n';
	text[must(read(fd, text + 1, sizeof text - 2)) + 1] = '\0';
	close(fd);
	return text;
}

/* Returns -1 if there is none. */
static long long statistic(const char *name)
{
	char spaced[80];

	snprintf(spaced, sizeof spaced, " %s ", name);
	const char *found = strstr(report("/dev/kstat"), spaced);
	return found ? strtoll(found + strlen(spaced), NULL, 10) : -1;
}

/* Returns 0 if it is dead. */
static pid_t driver_pid(void)
{
	const char *line = strstr(report("/dev/procs"), " ide\n");

	while (line && *line != '\n')
		line--;
	return line ? atoi(line + 1) : 0;
}

static void settle(void)
{
	int fd = must(open(this_program, O_RDONLY));

	set_knob("flusher.interval", 3600);
	while (must(read(fd, text, sizeof text)) > 0)
		continue;
	close(fd);
	for (const char *const *path = (const char *[]){ "/dev/hda", "/dev/hdb", "/dev/hdc", NULL }; *path;
	     path++)
		exists(*path);
	driver_pid();
	sync();
}

static const char *word(void)
{
	const char *next = strtok(NULL, " ");

	return next ? next : "0";
}

static uint32_t number(void)
{
	return strtoul(word(), NULL, 10);
}

/* Closing a device that can be written would flush it, so they all stay open. */
static int device(const char *name)
{
	static int fds[4];
	int *fd = &fds[name[2] - 'a'];

	snprintf(text, sizeof text, "/dev/%s", name);
	return *fd > 0 ? *fd : (*fd = open(text, O_RDWR));
}

static long long transfer(bool writing, bool alone)
{
	const char *name = word();
	uint32_t sector = number(), words = number() * SECTOR / sizeof *data, state = number(), sum = 0;
	int fd = alone ? device(name) : (snprintf(text, sizeof text, "/dev/%s", name), open(text, O_RDONLY));

	for (uint32_t i = 0; writing && i < words; i++)
		data[i] = state = state * 1664525 + 1013904223;
	if (fd < 0 || lseek(fd, (off_t)sector * SECTOR, SEEK_SET) < 0)
		return -errno;
	ssize_t size = words * sizeof *data, moved = writing ? write(fd, data, size) : read(fd, data, size);
	int error = errno;

	if (!alone)
		close(fd);
	for (uint32_t i = 0; i < words; i++)
		sum = sum * 31 + data[i];
	return moved == size ? (long long)sum : moved < 0 ? -error : -ERANGE;
}

static void time_reads(void)
{
	int fd = device("hda");

	for (int i = 0; i < TIMED_READS; i++) {
		start_timer("calls");
		for (int call = 0; call < CALLS_IN_BASE; call++)
			getppid();
		stop_timer("calls");
	}
	start_timer("reads");
	for (int i = 0; i < TIMED_READS; i++)
		must(read(fd, data, SECTOR));
	stop_timer("reads");
}

static long long obey(const char *verb, bool alone)
{
	if (strcmp(verb, "read") == 0 || strcmp(verb, "write") == 0)
		return transfer(*verb == 'w', alone);
	if (strcmp(verb, "flush") == 0)
		return fsync(device(word())) < 0 ? -errno : 0;
	if (strcmp(verb, "size") == 0)
		return lseek(device(word()), 0, SEEK_END) / SECTOR;
	if (strcmp(verb, "get") == 0)
		return statistic(word());
	if (strcmp(verb, "clock") == 0)
		return now() / MILLISECOND;
	if (strcmp(verb, "pid") == 0)
		return driver_pid();
	if (strcmp(verb, "kill") == 0) {
		pid_t pid = driver_pid();

		return pid ? kill(pid, number()) : -ESRCH;
	}
	if (strcmp(verb, "set") == 0) {
		const char *name = word();

		note("setting the knob %s", name);
		set_knob(name, number());
	} else if (strcmp(verb, "sleep") == 0) {
		sleep_for(number() * MILLISECOND);
	} else if (strcmp(verb, "wait") == 0) {
		while (child_count > 0)
			expect_exit(children[--child_count], 0);
	} else if (strcmp(verb, "dirty") == 0) {
		must(write(open_new("dirty"), data, 2 * PAGE));
	} else if (strcmp(verb, "timed") == 0) {
		time_reads();
	} else {
		expect_text(verb, "a known verb");
	}
	return 0;
}

/* Gives the first result, unless a later one differs. */
static long long obey_line(const char *line, bool alone)
{
	char copy[80];
	long long first = 0, result = 0;
	int times = 1;

	if (strncmp(line, "repeat ", strlen("repeat ")) == 0)
		times = strtol(line + strlen("repeat "), (char **)&line, 10);
	for (int i = 0; i < times && result == first; i++) {
		strlcpy(copy, line, sizeof copy);
		result = obey(strtok(copy, " "), alone);
		if (i == 0)
			first = result;
	}
	return result;
}

CASE(script, "does what the host says")
{
	const char *line;

	settle();
	for (int index = 0; (line = input_line()); index++) {
		if (*line == '&') {
			spawn(child)
				observe(numbered("", index), "%lld", obey_line(line + strlen("& "), false));
			children[child_count++] = child;
		} else {
			observe(numbered("", index), "%lld", obey_line(line, true));
		}
	}
}

/*
 * Each copy is made from the one before, as the disk has it, so damage to any of them reaches the last. That
 * lets old ones go, and the disk does not fill however fast the kernel is.
 */
static _Noreturn void copy_slowly(int number)
{
	set_knob("memory.drop_caches", 1);
	if (number >= COPIES_KEPT)
		must(unlink(numbered("copy", number - COPIES_KEPT)));

	int in = must(open(number == 0 ? argument(0) : numbered("copy", number - 1), O_RDONLY));
	int out = open_new(numbered("copy", number));

	for (int size; (size = must(read(in, data, random_between(1, 6 * PAGE)))) > 0;) {
		expect_equal(write(out, data, size), size);
		must(fsync(out));
	}
	_exit(0);
}

CASE(copy, "copies a file again and again, until the driver has been killed so many times")
{
	int kills = 0, copies = 0, status;
	pid_t copier = 0, victim = 0;

	settle();
	while (kills < number_argument(1)) {
		if (copier == 0) {
			if ((copier = fork_child()) == 0)
				copy_slowly(copies);
			copies++;
		}
		sleep_for(random_between(2, 3) * 10 * MILLISECOND);
		if ((victim = driver_pid()))
			kills += kill(victim, SIGKILL) == 0;
		if (waitpid(copier, &status, WNOHANG) == copier) {
			expect_equal(status, 0);
			copier = 0;
		}
	}
	if (copier)
		expect_exit(copier, 0);
	observe("copies", "%d", copies);
}

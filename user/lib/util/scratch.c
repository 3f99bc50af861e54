/* Temporary files. Signals are held for as long as one has a name. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/scratch.h>
#include <util/signals.h>

const char *scratch_directory;
static char *stand_in;

static int nameless_file(char *template)
{
	hold_signals();
	int fd = mkstemp(template);
	if (fd >= 0) {
		unlink(template);
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	}
	release_signals();
	free(template);
	return fd;
}

int scratch_file(void)
{
	if (!scratch_directory)
		scratch_directory = getenv("TMPDIR");
	if (!scratch_directory || !*scratch_directory)
		scratch_directory = "/tmp";
	int fd = nameless_file(path_join(scratch_directory, "scratch.XXXXXX"));
	if (fd < 0)
		err(failure_status, "temporary file in %s", scratch_directory);
	return fd;
}

int scratch_file_beside(const char *path)
{
	char *parent = path_parent(path);
	int fd = nameless_file(path_join(parent, ".new.XXXXXX"));

	free(parent);
	return fd;
}

const char *stand_in_begin(const char *target)
{
	static bool registered;

	if (!registered)
		registered = atexit(stand_in_end) == 0;
	hold_signals();
	return stand_in = path_beside(target);
}

void stand_in_end(void)
{
	if (!stand_in)
		return;
	unlink(stand_in);
	free(stand_in);
	stand_in = NULL;
	release_signals();
}

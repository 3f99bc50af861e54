/* The functions that wrap system calls. */
#include "exercise.h"
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

static void files(void)
{
	const struct timespec times[2] = { { .tv_sec = 1 }, { .tv_sec = 4000000000, .tv_nsec = 7000 } };
	char name[] = "tempXXXXXX", text[8] = "";
	int fd = mkstemp(name);
	struct stat status;

	SHOW(pwrite(fd, "far", 3, 5000000000));
	SHOW(pread(fd, text, 7, 5000000001));
	SHOW_TEXT(text);
	SHOW(lseek(fd, 0, SEEK_CUR));
	SHOW(lseek(fd, 0, SEEK_END));
	SHOW(truncate(name, 4500000000));
	SHOW(futimens(fd, times));
	SHOW(fstat(fd, &status));
	printf("%o %lld %lld\n", status.st_mode, (long long)status.st_size, (long long)status.st_mtime);
	SHOW(ftruncate(fd, -1));
	SHOW(isatty(fd) - 1);
	SHOW(remove(name));
	SHOW(mkstemp(strcpy(name, "short")));
	SHOW(fstat(AT_FDCWD, &status));
	SHOW(getcwd(text, 2) ? 0 : -1);
}

static void paths(void)
{
	static const char *const names[] = { "a",    "b",        "file", "up", "down",
		                             "loop", "absolute", ".",    "",   "missing" };
	char *here = getcwd(NULL, 0), path[PATH_MAX], resolved[PATH_MAX];
	uint32_t sum = 0;

	mkdir("a", 0777);
	mkdir("a/b", 0777);
	close(creat("a/file", 0666));
	SHOW(symlink("..", "a/up") | symlink("a/b/", "down") | symlink("loop", "loop") |
	     symlink(here, "a/b/absolute"));
	for (int round = 0; round < 3000; round++) {
		strcpy(path, below(2) ? "a" : "down/..");
		for (int count = below(4); count > 0; count--)
			strcat(strcat(path, "/"), PICK(names));
		printf("%s %s\n", path, realpath(path, resolved) ? resolved + strlen(here) : strerror(errno));
	}
	for (int round = 0; round < 300; round++) {
		sprintf(path, "a/b/%0*d", 1 + round % 255, round);
		close(creat(path, 0666));
	}

	DIR *directory = opendir("a/b");

	for (const struct dirent *entry; (entry = readdir(directory));)
		sum += digest(entry->d_name, strlen(entry->d_name));
	SHOW(sum);
	SHOW(closedir(directory));
	SHOW(opendir("a/file") ? 0 : -1);
	free(here);
}

static sigjmp_buf escape;
static volatile sig_atomic_t caught;

static void note(int signal)
{
	caught = signal;
}

static void note_sender(int signal, siginfo_t *info, void *context)
{
	caught = context && info->si_pid == getpid() ? signal : -1;
}

static void jump_out(int signal)
{
	siglongjmp(escape, signal);
}

static void signals(void)
{
	sigset_t set;

	SHOW(signal(SIGUSR1, note) == SIG_DFL);
	SHOW(raise(SIGUSR1));
	SHOW(caught);
	SHOW(signal(SIGKILL, note) == SIG_ERR ? -1 : 0);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_sigaction = note_sender, .sa_flags = SA_SIGINFO }, NULL);
	raise(SIGUSR2);
	SHOW(caught);
	SHOW(signal(SIGUSR1, jump_out) == note);
	for (volatile int save_mask = 1; save_mask >= 0; save_mask--) {
		if (sigsetjmp(escape, save_mask) == 0)
			raise(SIGUSR1);
		sigprocmask(SIG_BLOCK, NULL, &set);
		SHOW(sigismember(&set, SIGUSR1));
	}
	if (sigsetjmp(escape, 0) == 0)
		siglongjmp(escape, 0);
	SHOW(sigaddset(&set, 65));
	SHOW(alarm(100));
	SHOW(alarm(0));
	SHOW(nanosleep(&(struct timespec){ .tv_nsec = 1000000000 }, NULL));
	for (int signal = 1; signal <= SIGSYS; signal++)
		puts(strsignal(signal));
	for (int error = 0; error <= ELOOP; error++)
		puts(strerror(error));
}

static void environment(void)
{
	static const char *const names[] = { "A", "AB", "B", "", "A=B" };
	char value[8];

	for (int round = 0; round < 300; round++) {
		const char *name = PICK(names);

		random_text(value, "x=", 3);
		SHOW(below(3) ? setenv(name, value, below(2)) : unsetenv(name));
		SHOW_TEXT(getenv(names[below(3)]));
	}
	SHOW(putenv("A=last"));
}

static void goodbye(void)
{
	puts("atexit runs before the last flush");
}

static void processes(void)
{
	char line[32];
	int status;

	fflush(stdout);
	if (vfork() == 0) {
		execlp("sh", "sh", "-c", "echo $A $0; exit 3", "zero", (char *)NULL);
		_exit(1);
	}
	SHOW(wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1);
	SHOW(WTERMSIG(system("kill -9 $$")));

	FILE *output = popen("echo piped; exit 5", "r");

	SHOW_TEXT(fgets(line, sizeof(line), output));
	SHOW(pclose(output));
	setenv("PATH", "/missing:a/file:a", 1);
	SHOW(execlp("file", "file", (char *)NULL));
	SHOW(execlp("missing", "missing", (char *)NULL));
	SHOW(syscall(SYS_getpid) == getpid());
	SHOW(syscall(9999));
	SHOW_TEXT(getpwuid(0)->pw_name);
	SHOW(getgrnam("root")->gr_gid);
	SHOW(!getpwnam("no such user"));
}

int main(void)
{
	atexit(goodbye);
	files();
	paths();
	signals();
	environment();
	processes();
	return 0;
}

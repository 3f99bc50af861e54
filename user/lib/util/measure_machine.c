/* What a measurement ran on: the labels that travel with its results, and whether its disk is a real one. */
#include "user/lib/util/measure_report.h"
#include <fcntl.h>
#include <kstat.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#define RAM_DISK_MAJOR 1
#define USB_DISK_MAJOR 8
#define LOG_START_SIZE 512
#define PROCESSOR_LINE "\ncpu: "
#define COMMIT_WORD " commit "

static unsigned disk_major(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return 0;
	return major(S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev);
}

bool on_ram_disk(const char *path)
{
	return disk_major(path) == RAM_DISK_MAJOR;
}

void need_real_disk(const char *path)
{
	if (on_ram_disk(path))
		test_skip("needs a cold disk, and this is a RAM disk");
}

/* The processor's maker is among the first things that the kernel logs. */
static const char *read_maker(char log[LOG_START_SIZE])
{
	int fd = open("/dev/klog", O_RDONLY);
	ssize_t length = read(fd, log, LOG_START_SIZE - 1);

	close(fd);
	log[length > 0 ? length : 0] = '\0';

	char *maker = strstr(log, PROCESSOR_LINE);
	if (!maker)
		return "unknown";
	maker += strlen(PROCESSOR_LINE);
	maker[strcspn(maker, ",|\n")] = '\0';
	return maker;
}

struct machine describe_machine(void)
{
	struct machine machine = { 0 };
	struct utsname system;
	char log[LOG_START_SIZE];
	uint32_t stage, pages;

	uname(&system);
	if (kstat_get("system.stage", &stage) < 0 || kstat_get("memory.total", &pages) < 0) {
		snprintf(machine.name, sizeof machine.name, "%s %s %s", system.sysname, system.release,
		         system.machine);
		return machine;
	}

	const char *commit = strstr(system.version, COMMIT_WORD);
	const char *root = on_ram_disk("/") ? "RAM disk" : disk_major("/") == USB_DISK_MAJOR ? "USB" : "IDE";

	snprintf(machine.name, sizeof machine.name, "%s (%s; %s)", system.machine, read_maker(log), root);
	snprintf(machine.stage, sizeof machine.stage, "%u", stage);
	snprintf(machine.kilobytes, sizeof machine.kilobytes, "%u", pages * (getpagesize() / 1024));
	strlcpy(machine.commit, commit ? commit + strlen(COMMIT_WORD) : "", sizeof machine.commit);
	return machine;
}

/* System calls about the whole machine. */
#include "kern/core/log.h"
#include "kern/core/version.h"
#include "kern/fs/mount.h"
#include "kern/lib/format.h"
#include "kern/sys/syscalls.h"

#define LAST_LINE_SIZE 80

const char *version_commit = "";

int sys_reboot(uint32_t magic1, uint32_t magic2, uint32_t command, const char *last_line)
{
	char line[LAST_LINE_SIZE] = "", farewell[sizeof "System halted.\n" + LAST_LINE_SIZE];

	if (!cred_is_root(current->cred))
		return -EPERM;
	if (magic1 != REBOOT_MAGIC1 || (magic2 != REBOOT_MAGIC2 && magic2 != REBOOT_MAGIC2_SAYING) ||
	    (command != RB_AUTOBOOT && command != RB_HALT_SYSTEM && command != RB_POWER_OFF))
		return -EINVAL;
	int length = magic2 == REBOOT_MAGIC2_SAYING ? copy_string_from_user(line, last_line, sizeof line) : 0;
	if (length < 0)
		return length;

	observe_last_call(true);
	bool lost_writes = mounts_shut_down() != 0;
	if (command == RB_AUTOBOOT)
		power_restart(line, lost_writes || *line);
	snprintf(farewell, sizeof farewell, "System halted.%s%s", *line ? "\n" : "", line);
	power_off(farewell);
}

int sys_uname(struct utsname *name)
{
	struct utsname system = { "Metrix", "metrix", METRIX_RELEASE, "stage " METRIX_STAGE_TEXT,
		                  "i486",   "(none)" };

	system.machine[1] = '0' + MIN(cpu.family, 6);
	if (*version_commit)
		snprintf(system.version, sizeof system.version, "stage " METRIX_STAGE_TEXT " commit %s",
		         version_commit);
	return copy_to_user(name, &system, sizeof system);
}

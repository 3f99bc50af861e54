/* Calls about the whole machine: mount, reboot and uname; and prctl. */
#pragma once

#define MS_RDONLY 1
#define MS_NOSUID 2
#define MS_NODEV 4
#define MS_NOEXEC 8
#define MS_REMOUNT 32
#define MS_NOATIME 1024
#define MS_SILENT 32768

#define BLKRRPART 0x125f /* ioctl: read a drive's partition table again */

#define REBOOT_MAGIC1 0xfee1dead
#define REBOOT_MAGIC2 0x28121969
#define REBOOT_MAGIC2_SAYING 0x05121996 /* a fourth argument is then the last line to show */
#define RB_AUTOBOOT 0x01234567
#define RB_HALT_SYSTEM 0xcdef0123
#define RB_POWER_OFF 0x4321fedc

struct utsname {
	char sysname[65];
	char nodename[65];
	char release[65];
	char version[65];
	char machine[65];
	char domainname[65];
};

/* prctl's one option. It is Metrix's own: Linux does the same job with /proc/self/oom_score_adj. */

/*
 * With 1, the caller and the children that it goes on to have are the first to be killed when memory runs
 * out. With 0, it is an ordinary process again.
 */
#define PR_SET_EXPENDABLE 0x4d580001

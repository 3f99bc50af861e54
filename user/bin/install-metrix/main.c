/*
 * install-metrix: puts the running system on a hard disk or card, after showing what is there and asking.
 *
 * The new drive gets the stick's three partitions, but with the root last, so that it can have any size. All
 * of them lie in the first 1024 cylinders, which is as far as an old BIOS reads. GRUB and the kernels come
 * from our own drive's boot partition; a RAM disk has them in /boot. The boot sector's code is written last,
 * so a drive that was left half made does not start.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <util/command.h>
#include <util/copy.h>
#include <util/mounts.h>
#include <util/path.h>
#include <util/run.h>

#include "kern/ufs/format.h"
#include "user/bin/install-metrix/install.h"
#include "user/lib/survey.h"

#define BOOT_SECTORS (4 * MEGABYTE_SECTORS)
#define SPARE_ROOT_SECTORS (4 * MEGABYTE_SECTORS)
#define BIOS_CYLINDERS 1024
#define MINORS_PER_DRIVE 16
#define LOADER OLD_BOOT "/loader" /* GRUB, as it lies at the start of a drive */
#define NEW_VOLUME "/mnt"
#define NAME_SIZE sizeof "/dev/hda1"

const char usage_text[] = "install-metrix [-y] DEVICE\n"
                          "  DEVICE  a whole drive, such as /dev/hda; `hwinfo` lists them. It is ERASED\n"
                          "  -y      do not ask";

static struct device drive = { .failure_status = 1 };
static struct mbr mbr = { .signature = MBR_SIGNATURE };

static void set_chs(uint8_t chs[3], uint32_t sector)
{
	uint32_t cylinder = sector / CYLINDER_SECTORS;

	chs[0] = sector / TRACK_SECTORS % HEADS;
	chs[1] = (cylinder >> 8) << 6 | (sector % TRACK_SECTORS + 1);
	chs[2] = cylinder;
}

/* Some BIOSes take the geometry from where partitions end, so each ends with a cylinder. Returns that end. */
static uint32_t add_partition(int slot, uint8_t type, uint32_t start, uint32_t least_sectors)
{
	uint32_t end = (start + least_sectors + CYLINDER_SECTORS - 1) / CYLINDER_SECTORS * CYLINDER_SECTORS;
	struct mbr_entry *partition = &mbr.entries[slot];

	*partition = (struct mbr_entry){ .type = type, .start = start, .sectors = end - start };
	set_chs(partition->first_chs, start);
	set_chs(partition->last_chs, end - 1);
	return end;
}

static void plan_partitions(void)
{
	uint64_t cylinders = drive.size / SECTOR / CYLINDER_SECTORS;
	uint32_t end = (cylinders < BIOS_CYLINDERS ? cylinders : BIOS_CYLINDERS) * CYLINDER_SECTORS;
	uint32_t start = add_partition(BOOT_SLOT, TYPE_BSD, MEGABYTE_SECTORS, BOOT_SECTORS);
	struct statfs root;

	start = add_partition(RESULTS_SLOT, TYPE_FAT16, start, RESULTS_SECTORS);
	if (statfs("/", &root) < 0)
		err(1, "/");

	uint64_t used = (uint64_t)(root.f_blocks - root.f_bfree) * root.f_frsize / SECTOR;
	uint64_t needed = start + used + used / 4 + SPARE_ROOT_SECTORS;
	if (needed > end)
		errx(1, "%s: this system needs %u MB, and only %u can be used", drive.path,
		     (unsigned)(needed / MEGABYTE_SECTORS + 1), end / MEGABYTE_SECTORS);
	add_partition(ROOT_SLOT, TYPE_BSD, start, end - start);
	mbr.entries[ROOT_SLOT].flags = MBR_BOOTABLE;
}

static void check_drive(void)
{
	struct stat status;

	if (geteuid() != 0)
		errx(1, "only root may install");
	if (stat(drive.path, &status) < 0)
		err(1, "%s", drive.path);
	if (!S_ISBLK(status.st_mode) || status.st_rdev % MINORS_PER_DRIVE != 0 ||
	    strlen(drive.path) != strlen("/dev/hda"))
		errx(1, "%s is not a whole drive, such as /dev/hda", drive.path);
	if (device_mount_state(drive.path) != NOT_MOUNTED)
		errx(1, "%s is in use: Metrix runs from it, or has it mounted", drive.path);

	/* Their files would be copied along with the root's. */
	FILE *mounts = open_mounts();
	for (const struct mntent *entry; (entry = getmntent(mounts));)
		if (strcmp(entry->mnt_dir, "/") != 0 && strcmp(entry->mnt_dir, OLD_BOOT) != 0)
			errx(1, "unmount %s first", entry->mnt_dir);
	endmntent(mounts);
	device_open(&drive, O_RDWR);
}

/* Both mounts may be absent. */
static void unmount_all(void)
{
	umount(NEW_VOLUME);
	umount(OLD_BOOT);
}

/* A RAM disk has them in place, and so has a run that was interrupted. */
static void find_boot_files(void)
{
	char partition[NAME_SIZE];

	atexit(unmount_all);
	if (access(LOADER, F_OK) < 0) {
		strlcpy(partition, find_mount("/")->mnt_fsname, sizeof partition);
		partition[NAME_SIZE - 2] = '1' + BOOT_SLOT;
		mkdir(OLD_BOOT, 0755);
		if (mount(partition, OLD_BOOT, "ufs", MS_RDONLY, NULL) < 0)
			err(1, "cannot find GRUB and the kernel: %s", partition);
	}
	read_menu();
	if (access(LOADER, R_OK) < 0)
		err(1, LOADER);
}

static void write_table(void)
{
	/* Asking first finds a partition that somebody has open, while nothing is lost yet. */
	if (ioctl(drive.fd, BLKRRPART, 0) < 0)
		err(1, "%s", drive.path);
	device_write(&drive, 0, &mbr, sizeof mbr);
	if (ioctl(drive.fd, BLKRRPART, 0) < 0)
		err(1, "%s: cannot read the new partitions", drive.path);
}

/* Makes an empty volume, and mounts it. Delayed writes are safe, as nothing starts from it until the end. */
static void begin_volume(int slot)
{
	struct names words = { 0 };
	char partition[NAME_SIZE];

	snprintf(partition, sizeof partition, "%s%d", drive.path, slot + 1);
	add_name(&words, "/bin/newfs", strlen("/bin/newfs"));
	add_name(&words, "-y", strlen("-y"));
	add_name(&words, partition, strlen(partition));
	if (run_command(&words, -1) != 0)
		errx(1, "cannot make a filesystem on %s", partition);
	free_names(&words);
	if (mount(partition, NEW_VOLUME, "ufs", 0, "async") < 0)
		err(1, "cannot mount %s on " NEW_VOLUME, partition);
}

static void end_volume(void)
{
	if (!sync_volume(NEW_VOLUME))
		errx(1, "%s will not boot", drive.path);
	if (umount(NEW_VOLUME) < 0)
		err(1, "cannot finish writing %s", drive.path);
}

static void copy_root(void)
{
	const struct copy_options options = { .recursive = true, .preserve = true, .hard_links = true };
	struct names top = { 0 };
	bool complete = read_names("/", &top);

	for (size_t i = 0; i < top.count && complete; i++) {
		char *from = path_join("/", top.names[i]), *to = path_join(NEW_VOLUME, top.names[i]);

		if (strcmp(from, NEW_VOLUME) == 0 || strcmp(from, OLD_BOOT) == 0)
			complete = mkdir(to, 0755) == 0 || report("%s", to);
		else if (strcmp(from, "/.") != 0 && strcmp(from, "/..") != 0)
			complete = copy_tree(from, to, &options);
		free(from);
		free(to);
	}
	if (!complete)
		errx(1, "the copy is not complete, so %s will not boot", drive.path);
	free_names(&top);
	unlink(NEW_VOLUME "/etc/job"); /* the launcher's command, which would run again at every boot */
}

static struct identifier read_root_identifier(void)
{
	uint64_t superblock = (uint64_t)mbr.entries[ROOT_SLOT].start * SECTOR + UFS_SUPERBLOCK_OFFSET;
	struct identifier root;

	device_read(&drive, superblock + offsetof(struct ufs_superblock, id), &root, sizeof root);
	return root;
}

/* The rest of the first megabyte is cleared, since a GUID partition table there would overrule ours. */
static void write_loader(void)
{
	static char piece[TRACK_SECTORS * SECTOR];
	struct device loader = { .path = LOADER, .failure_status = 1 };

	device_open(&loader, O_RDONLY);
	for (uint32_t at = SECTOR; at + sizeof piece <= MEGABYTE_SECTORS * SECTOR; at += sizeof piece) {
		memset(piece, 0, sizeof piece);
		if (pread(loader.fd, piece, sizeof piece, at) < 0)
			err(1, LOADER);
		device_write(&drive, at, piece, sizeof piece);
	}
	device_flush(&drive);
	device_read(&loader, 0, mbr.boot_code, sizeof mbr.boot_code);
	close(loader.fd);
	device_write(&drive, 0, &mbr, sizeof mbr);
	device_flush(&drive);
}

int main(int argc, char **argv)
{
	bool asks = true;

	while (next_option(argc, argv, "y") != -1)
		asks = false;
	if (optind != argc - 1)
		usage_error();
	drive.path = argv[optind];
	check_drive();
	plan_partitions();
	find_boot_files();
	show_contents(&drive, stdout);
	if (asks && !may_erase(&drive))
		errx(1, "nothing was written");

	write_table();
	begin_volume(ROOT_SLOT);
	copy_root();
	end_volume();
	struct identifier root = read_root_identifier();
	begin_volume(BOOT_SLOT);
	write_boot_files(NEW_VOLUME, root);
	end_volume();
	format_results(&drive, &mbr.entries[RESULTS_SLOT], root.halves[0]);
	write_loader();
	print("Metrix is installed on %s. Run halt, and then take out the floppy, CD or stick.\n",
	      drive.path);
	return finish();
}

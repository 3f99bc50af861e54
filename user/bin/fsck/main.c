/* fsck's options, and the order of its work. fsck.h has the overview, and docs/fsck.md is the manual. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "user/bin/fsck/fsck.h"

static bool force;

static NORETURN void usage(int status)
{
	fputs("usage: fsck [-p|-n|-y] [-f] DEVICE\n"
	      "  -p  repair what a crash leaves, give up on the rest; skip a clean volume unless -f\n"
	      "  -n  change nothing\n"
	      "  -y  repair everything without asking\n"
	      "status: 0 clean (or repaired by -p), 1 repaired, 4 errors left, 8 cannot check\n",
	      status ? stderr : stdout);
	exit(status);
}

static void parse_options(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		usage(0);
	for (int option; (option = getopt(argc, argv, "pnyf")) != -1;) {
		enum mode wanted = option == 'p' ? MODE_PREEN : option == 'n' ? MODE_NO : MODE_YES;

		if (option == 'f')
			force = true;
		else if (option == '?' || (mode != MODE_ASK && mode != wanted))
			usage(STATUS_CANNOT_CHECK);
		else
			mode = wanted;
	}
	if (optind != argc - 1)
		usage(STATUS_CANNOT_CHECK);
	device.path = argv[optind];
}

static void prepare_to_write(void)
{
	const char *obstacle = ufs_check_writable(super);

	if (device_mount_state(device.path) == MOUNTED_WRITABLE)
		give_up(STATUS_CANNOT_CHECK, "is mounted writable; unmount it, or look with -n");
	if (obstacle)
		give_up(STATUS_CANNOT_CHECK, "%s, so it can only be checked with -n", obstacle);
	close(device.fd);
	device_open(&device, O_RDWR);
}

/* Returns false if the check could not be finished. */
static bool run_passes(void)
{
	check_inodes();
	if (!check_root())
		return false;
	check_names();
	check_tree();
	check_groups();
	return true;
}

static void print_usage_of_space(void)
{
	uint32_t unused =
	        super->totals.free_blocks * super->fragments_per_block + super->totals.free_fragments;

	printf("%s: %u of %u inodes in use, %llu of %llu KB free\n", device.path,
	       ufs_inode_count(super) - UFS_ROOT_INODE - super->totals.free_inodes,
	       ufs_inode_count(super) - UFS_ROOT_INODE,
	       (unsigned long long)ufs_address_to_byte(super, unused) / KB,
	       (unsigned long long)ufs_address_to_byte(super, super->data_fragments) / KB);
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	device_open(&device, O_RDONLY);

	const char *primary_fault = superblock_load();

	if (mode == MODE_PREEN && super->clean == UFS_CLEAN && !force)
		return STATUS_CLEAN;
	if (mode != MODE_NO)
		prepare_to_write();
	else if (device_mount_state(device.path) == MOUNTED_WRITABLE)
		printf("%s: is mounted writable, so work in progress will look like damage\n", device.path);

	if (primary_fault) {
		if (problem(SERIOUS, "restore it from a spare", "bad primary superblock (%s)", primary_fault))
			superblock_store(false);
	} else if (super->clean != UFS_CLEAN) {
		problem(ROUTINE, "check it", "was not unmounted cleanly");
	}
	fflush(stdout);
	if (run_passes())
		print_usage_of_space();

	if (problems == 0)
		return STATUS_CLEAN;
	if (mode == MODE_NO) {
		printf("%s: %u problem%s found; the volume needs repair\n", device.path, problems,
		       problems == 1 ? "" : "s");
		return STATUS_ERRORS_LEFT;
	}
	/* An orphan endangers nothing, and making room for its name takes a volume that can be written. */
	superblock_store(true);
	if (orphans_left > 0)
		give_up(STATUS_ERRORS_LEFT,
		        "marked clean, but %u of its files have no name yet; mount it, remove some file, "
		        "unmount "
		        "it, and run fsck again",
		        orphans_left);
	printf("%s: repaired and marked clean\n", device.path);
	return mode == MODE_PREEN ? STATUS_CLEAN : STATUS_REPAIRED;
}

/* df: shows how full the mounted volumes are. */
#include <sys/vfs.h>
#include <unistd.h>
#include <util/command.h>
#include <util/mounts.h>
#include <util/status.h>

#define KILOBYTE 1024

const char usage_text[] = "df [-hik] [FILE...]\n"
                          "  -h  sizes with units\n"
                          "  -i  inodes, not space";

static bool with_units, inodes;

static void print_amount(uint64_t amount, uint32_t unit)
{
	if (inodes)
		print(" %10llu", amount);
	else if (with_units)
		print(" %10s", human_size(amount * unit));
	else
		print(" %10llu", (amount * unit + KILOBYTE - 1) / KILOBYTE);
}

static void show(const struct mntent *entry)
{
	struct statfs volume;

	if (statfs(entry->mnt_dir, &volume) < 0) {
		report("%s", entry->mnt_dir);
		return;
	}

	uint64_t total = inodes ? volume.f_files : volume.f_blocks;
	uint64_t used = total - (inodes ? volume.f_ffree : volume.f_bfree);
	uint64_t available = inodes ? volume.f_ffree : volume.f_bavail;
	/* Root's reserve does not count, so 100% is when other users run out. */
	uint64_t usable = used + available;

	print("%-12s", entry->mnt_fsname);
	print_amount(total, volume.f_frsize);
	print_amount(used, volume.f_frsize);
	print_amount(available, volume.f_frsize);
	print(" %3llu%% %s\n", usable ? (used * 100 + usable - 1) / usable : 0, entry->mnt_dir);
}

int main(int argc, char **argv)
{
	const struct mntent *entry;

	for (int option; (option = next_option(argc, argv, "hikP")) != -1;) {
		with_units |= option == 'h';
		inodes |= option == 'i';
	}

	const char *total = with_units ? "Size" : "1K-blocks";

	print("%-12s %10s %10s %10s Use%% Mounted on\n", "Filesystem", inodes ? "Inodes" : total, "Used",
	      "Available");
	if (optind == argc) {
		FILE *table = open_mounts();

		while ((entry = getmntent(table)))
			show(entry);
		endmntent(table);
	}
	for (; optind < argc; optind++) {
		if (access(argv[optind], F_OK) < 0)
			report("%s", argv[optind]);
		else if ((entry = find_mount_holding(argv[optind])))
			show(entry);
		else
			complain("%s is not mounted", argv[optind]);
	}
	return finish();
}

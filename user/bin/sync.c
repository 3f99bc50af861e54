/* sync: writes everything that is waiting in the cache to the disks, and says if a write has failed. */
#include <unistd.h>
#include <util/command.h>
#include <util/mounts.h>

const char usage_text[] = "sync";

int main(int argc, char **argv)
{
	next_option(argc, argv, "");
	if (optind < argc)
		usage_error();
	sync();

	FILE *table = open_mounts();
	for (const struct mntent *entry; (entry = getmntent(table));)
		sync_volume(entry->mnt_dir);
	endmntent(table);
	return finish();
}

/* mount: attaches a volume to a directory, changes how one is attached, or lists them all. */
#include <err.h>
#include <errno.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>
#include <util/command.h>
#include <util/mounts.h>

/* Not one of the kernel's flags: it travels in the option string. */
#define ASYNC (1u << 31)

const char usage_text[] = "mount [-r] [-o OPTION,...] DEVICE DIRECTORY\n"
                          "       mount -o remount,OPTION,... DIRECTORY\n"
                          "       mount\n"
                          "options: ro rw async noasync nosuid suid nodev dev noexec exec noatime atime";

static const struct {
	const char *on, *off;
	unsigned flag;
} known_options[] = {
	{ "ro", "rw", MS_RDONLY },     { "async", "noasync", ASYNC },   { "nosuid", "suid", MS_NOSUID },
	{ "nodev", "dev", MS_NODEV },  { "noexec", "exec", MS_NOEXEC }, { "noatime", "atime", MS_NOATIME },
	{ "remount", "", MS_REMOUNT }, { "defaults", "", 0 },
};

struct change {
	unsigned set, cleared;
};

/* Returns the first word of `list` that is no option, or NULL. */
static const char *parse_options(char *list, struct change *change)
{
	const char *unknown = NULL;

	for (char *word = strtok(list, ","); word; word = strtok(NULL, ",")) {
		size_t i = 0;

		while (i < COUNT_OF(known_options) && strcmp(word, known_options[i].on) != 0 &&
		       strcmp(word, known_options[i].off) != 0)
			i++;
		if (i == COUNT_OF(known_options)) {
			unknown = unknown ? unknown : word;
		} else if (strcmp(word, known_options[i].on) == 0) {
			change->set |= known_options[i].flag;
		} else {
			change->set &= ~known_options[i].flag;
			change->cleared |= known_options[i].flag;
		}
	}
	return unknown;
}

static void list_mounts(void)
{
	FILE *table = open_mounts();

	for (const struct mntent *entry; (entry = getmntent(table));)
		print("%s on %s type %s (%s)\n", entry->mnt_fsname, entry->mnt_dir, entry->mnt_type,
		      entry->mnt_opts);
	endmntent(table);
}

static void attach(const char *device, const char *directory, const char *type, unsigned flags)
{
	if (mount(device, directory, type, flags & ~ASYNC, flags & ASYNC ? "async" : NULL) == 0)
		return;
	switch (errno) {
	case EUCLEAN:
		errx(1, "%s was not unmounted cleanly; run `fsck %s` first, or mount it with -o ro", device,
		     device);
	case EINVAL:
		errx(1, "%s holds no usable UFS1 volume; `fsck -n %s` says why", device, device);
	case ENODEV:
		errx(1, "%s: unknown type; the only one is ufs", type);
	case ENXIO:
		errx(1, "%s: no such disk or partition; `dmesg` lists those that were found", device);
	case ENOTBLK:
		errx(1, "%s is not a disk", device);
	case EROFS:
		errx(1, "%s cannot be written; mount it with -o ro", device);
	case EPERM:
		errx(1, "only root may mount");
	case EBUSY:
		if (flags & MS_REMOUNT)
			errx(1, "%s is busy: a file there is still being written", directory);
		errx(1, "%s is already mounted or in use, or %s is busy", device, directory);
	default:
		err(1, "%s on %s", device, directory);
	}
}

/* What the user does not mention stays as it is. */
static void remount(const char *path, struct change change)
{
	struct mntent *entry = find_mount(path);
	struct change present = { 0 };

	if (!entry)
		errx(1, "%s is not mounted", path);
	parse_options(entry->mnt_opts, &present);
	if (change.set & MS_RDONLY)
		sync_volume(entry->mnt_dir);
	attach(entry->mnt_fsname, entry->mnt_dir, entry->mnt_type,
	       (present.set & ~change.cleared) | change.set);
}

int main(int argc, char **argv)
{
	struct change change = { 0 };
	const char *type = "ufs", *unknown;

	for (int option; (option = next_option(argc, argv, "o:rt:")) != -1;) {
		if (option == 't')
			type = optarg;
		else if (option == 'r')
			change.set |= MS_RDONLY;
		else if ((unknown = parse_options(optarg, &change)))
			errx(1, "%s: unknown option; `mount --help` lists them", unknown);
	}
	for (int i = optind; i < argc; i++)
		if (access(argv[i], F_OK) < 0)
			err(1, "%s", argv[i]);

	int operands = argc - optind;

	if (operands == 0 && !change.set && !change.cleared)
		list_mounts();
	else if ((change.set & MS_REMOUNT) && (operands == 1 || operands == 2))
		remount(argv[argc - 1], change);
	else if (operands == 2)
		attach(argv[optind], argv[optind + 1], type, change.set);
	else
		usage_error();
	return finish();
}

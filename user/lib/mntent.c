/* Reads lines such as "/dev/hda1 / ufs rw,async". Only the mount point can hold spaces. */
#include <mntent.h>
#include <string.h>

FILE *setmntent(const char *path, const char *mode)
{
	return fopen(path, mode);
}

static char *cut_last_word(char *text)
{
	char *space = text ? strrchr(text, ' ') : NULL;

	if (!space)
		return NULL;
	*space = '\0';
	return space + 1;
}

struct mntent *getmntent(FILE *table)
{
	static struct mntent entry;
	static char *line;
	static size_t capacity;

	while (getline(&line, &capacity, table) > 0) {
		line[strcspn(line, "\n")] = '\0';
		entry.mnt_dir = line;
		entry.mnt_fsname = strsep(&entry.mnt_dir, " ");
		entry.mnt_opts = cut_last_word(entry.mnt_dir);
		entry.mnt_type = cut_last_word(entry.mnt_dir);
		if (entry.mnt_type)
			return &entry;
	}
	return NULL;
}

int endmntent(FILE *table)
{
	fclose(table);
	return 1;
}

/*
 * The boot partition's files. GRUB's menu names the root by its identifier, and so does an empty file by
 * which the menu knows a second copy of the disk; see tools/metrixlib/images/menu.py. The new root has
 * another identifier.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/copy.h>
#include <util/path.h>

#include "user/bin/install-metrix/install.h"

#define MENU_SIZE 16384
#define HALF_DIGITS 8
#define ROOT_OPTION "root="

static void replace_half(char *menu, const char *old, uint32_t half)
{
	char wanted[HALF_DIGITS + 1], digits[HALF_DIGITS + 1];

	strlcpy(wanted, old, sizeof wanted);
	snprintf(digits, sizeof digits, "%08x", half);
	for (char *found = menu; (found = strstr(found, wanted)); found += HALF_DIGITS)
		memcpy(found, digits, HALF_DIGITS);
}

static void replace_marker(const char *folder, const char *old, struct identifier root)
{
	char path[PATH_MAX];

	snprintf(path, sizeof path, "%s/volume-%s", folder, old);
	unlink(path); /* a RAM disk has none */
	snprintf(path, sizeof path, "%s/volume-%08x%08x", folder, root.halves[0], root.halves[1]);
	if (close(creat(path, 0644)) < 0)
		errx(1, "cannot make %s", path);
}

/* On a RAM disk they are devices, whose contents are wanted. */
static void copy_files(const char *to)
{
	struct names files = { 0 };
	bool complete = read_names(OLD_BOOT, &files);

	for (size_t i = 0; i < files.count && complete; i++) {
		char *source = path_join(OLD_BOOT, files.names[i]), *target = path_join(to, files.names[i]);
		struct stat status;

		if (stat(source, &status) < 0 || !S_ISDIR(status.st_mode))
			complete = copy_tree(source, target, &(struct copy_options){ 0 });
		free(source);
		free(target);
	}
	if (!complete)
		exit(1);
	free_names(&files);
}

static char menu[MENU_SIZE], old[2 * HALF_DIGITS + 1];

void read_menu(void)
{
	FILE *file = fopen(OLD_BOOT "/grub.cfg", "r");

	if (!file && errno == ENXIO)
		errx(1, "the boot loader left out its own files, for lack of memory or after a read error");
	if (!file)
		err(1, OLD_BOOT "/grub.cfg");
	fread(menu, 1, sizeof menu - 1, file);

	const char *option = strstr(menu, ROOT_OPTION);
	if (!feof(file) || !option || strlcpy(old, option + strlen(ROOT_OPTION), sizeof old) < sizeof old)
		errx(1, OLD_BOOT "/grub.cfg is not a menu of Metrix's");
	fclose(file);
}

void write_boot_files(const char *to, struct identifier root)
{
	char *path = path_join(to, "grub.cfg");

	copy_files(to);
	replace_half(menu, old, root.halves[0]);
	replace_half(menu, old + HALF_DIGITS, root.halves[1]);

	FILE *file = fopen(path, "w");
	if (!file || fputs(menu, file) < 0 || fclose(file) != 0)
		err(1, "%s", path);
	replace_marker(to, old, root);
	free(path);
}

/* chown: change owner and group. With -h or -R a symbolic link itself is changed, not what it leads to. */
#include <err.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/status.h>
#include <util/walk.h>

const char usage_text[] = "chown [-hR] [USER][:GROUP] FILE...";

static uid_t user = -1; /* -1 leaves it as it is */
static gid_t group = -1;
static bool recursive, follow = true;

static void parse_owner(char *text)
{
	char *colon = strchr(text, ':');

	if (colon)
		*colon = '\0';
	if (*text)
		user = parse_user(text);
	if (colon && colon[1]) {
		group = parse_group(colon + 1);
	} else if (colon && *text) {
		const struct passwd *entry = getpwnam(text);
		if (!entry)
			errx(1, "%s: has no login group", text);
		group = entry->pw_gid;
	}
}

static bool change_owner(struct visit *visit)
{
	if ((follow ? chown : lchown)(reach(visit), user, group) < 0)
		report("%s", visit->path);
	return recursive;
}

int main(int argc, char **argv)
{
	for (int option; (option = next_option(argc, argv, "hR")) != -1;) {
		recursive |= option == 'R';
		follow = false;
	}
	if (argc - optind < 2)
		usage_error();
	parse_owner(argv[optind]);
	for (int i = optind + 1; i < argc; i++)
		walk(argv[i], &(struct walker){ .enter = change_owner });
	return finish();
}

/* id: prints the user and groups of this process, or of a named user. */
#include <err.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>
#include <util/command.h>
#include <util/status.h>

const char usage_text[] = "id [-u|-g|-G] [-nr] [USER]\n"
                          "  -u, -g, -G  only the user, the group, all groups\n"
                          "  -n  names, not numbers\n"
                          "  -r  real, not effective";

static struct {
	uid_t user, effective_user;
	gid_t group, effective_group;
	gid_t groups[NGROUPS_MAX + 2]; /* the two above as well, and none twice */
	size_t group_count;
} identity;

static void add_group(gid_t group)
{
	for (size_t i = 0; i < identity.group_count; i++)
		if (identity.groups[i] == group)
			return;
	if (identity.group_count < COUNT_OF(identity.groups))
		identity.groups[identity.group_count++] = group;
}

static void identify_process(void)
{
	gid_t groups[NGROUPS_MAX];
	int count = getgroups(NGROUPS_MAX, groups);

	if (count < 0)
		err(1, "cannot get the groups");
	identity.user = getuid();
	identity.effective_user = geteuid();
	add_group(identity.group = getgid());
	add_group(identity.effective_group = getegid());
	for (int i = 0; i < count; i++)
		add_group(groups[i]);
}

static void identify_user(const char *name)
{
	const struct passwd *user = getpwuid(parse_user(name));

	if (!user)
		errx(1, "%s: no such user", name);
	identity.user = identity.effective_user = user->pw_uid;
	add_group(identity.group = identity.effective_group = user->pw_gid);
	for (const struct group *group; (group = getgrent());)
		for (char **member = group->gr_mem; *member; member++)
			if (strcmp(*member, user->pw_name) == 0)
				add_group(group->gr_gid);
	endgrent();
}

static void print_everything(void)
{
	print("uid=%u(%s)", identity.user, user_text(identity.user));
	print(" gid=%u(%s)", identity.group, group_text(identity.group));
	if (identity.effective_user != identity.user)
		print(" euid=%u(%s)", identity.effective_user, user_text(identity.effective_user));
	if (identity.effective_group != identity.group)
		print(" egid=%u(%s)", identity.effective_group, group_text(identity.effective_group));
	for (size_t i = 0; i < identity.group_count; i++)
		print("%s%u(%s)", i ? "," : " groups=", identity.groups[i], group_text(identity.groups[i]));
	print_char('\n');
}

/* Prints the number, or its name if there is a function to find it. */
static void print_id(id_t id, const char *(*name_of)(id_t), char end)
{
	if (name_of)
		print("%s%c", name_of(id), end);
	else
		print("%u%c", id, end);
}

int main(int argc, char **argv)
{
	bool names = false, real = false;
	int part = 0;

	for (int option; (option = next_option(argc, argv, "ugGnr")) != -1;) {
		if (option == 'n')
			names = true;
		else if (option == 'r')
			real = true;
		else if (part && part != option)
			usage_error();
		else
			part = option;
	}
	if (optind + 1 < argc || (!part && (names || real)))
		usage_error();
	if (optind < argc)
		identify_user(argv[optind]);
	else
		identify_process();

	if (!part)
		print_everything();
	else if (part == 'u')
		print_id(real ? identity.user : identity.effective_user, names ? user_text : NULL, '\n');
	else if (part == 'g')
		print_id(real ? identity.group : identity.effective_group, names ? group_text : NULL, '\n');
	else
		for (size_t i = 0; i < identity.group_count; i++)
			print_id(identity.groups[i], names ? group_text : NULL,
			         i + 1 < identity.group_count ? ' ' : '\n');
	return finish();
}

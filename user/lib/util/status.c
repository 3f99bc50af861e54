/* Modes, owners, sizes and times, to and from text. */
#include <err.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <util/command.h>
#include <util/status.h>

#define EVERYONE 0111 /* multiplying by it repeats three bits for user, group and others */
#define NAME_SIZE 33

const char *mode_text(mode_t mode)
{
	static const char types[] = "?pc?d?b?-?l?s???"; /* indexed by the four bits of S_IFMT */
	static char text[sizeof "drwxrwxrwx"];

	text[0] = types[(mode & S_IFMT) / S_IFIFO];
	for (int bit = 0; bit < 9; bit++)
		text[1 + bit] = mode & (S_IRUSR >> bit) ? "rwx"[bit % 3] : '-';
	if (mode & S_ISUID)
		text[3] = mode & S_IXUSR ? 's' : 'S';
	if (mode & S_ISGID)
		text[6] = mode & S_IXGRP ? 's' : 'S';
	if (mode & S_ISVTX)
		text[9] = mode & S_IXOTH ? 't' : 'T';
	return text;
}

/* Consumes a run of `letters`, and returns the union of the `bits` that they stand for. */
static mode_t take_letters(const char **text, const char *letters, const mode_t *bits)
{
	mode_t all = 0;

	for (const char *letter; **text && (letter = strchr(letters, **text)); ++*text)
		all |= bits[letter - letters];
	return all;
}

static mode_t take_permissions(const char **text, mode_t mode)
{
	mode_t search = S_ISDIR(mode) || (mode & EVERYONE) ? EVERYONE : 0;
	const mode_t bits[] = { 0444, 0222, 0111, search, S_ISUID | S_ISGID, S_ISVTX };
	const char *classes = "ogu", *class = **text ? strchr(classes, **text) : NULL;

	if (!class)
		return take_letters(text, "rwxXst", bits);
	++*text;
	return (mode >> 3 * (class - classes) & S_IRWXO) * EVERYONE;
}

mode_t mode_apply(const char *change, mode_t mode, mode_t mask)
{
	static const mode_t classes[] = { S_ISUID | S_IRWXU, S_ISGID | S_IRWXG, S_ISVTX | S_IRWXO,
		                          PERMISSION_BITS };
	const char *next = change;

	if (*change && change[strspn(change, "01234567")] == '\0' &&
	    strtoull(change, NULL, 8) <= PERMISSION_BITS)
		return strtoull(change, NULL, 8);
	for (;;) {
		mode_t who = take_letters(&next, "ugoa", classes);
		if (!*next || !strchr("+-=", *next))
			break;
		while (*next && strchr("+-=", *next)) {
			char operation = *next++;
			mode_t bits = take_permissions(&next, mode) & (who ? who : ~mask);
			if (operation == '=')
				mode &= ~(who ? who : PERMISSION_BITS);
			mode = operation == '-' ? mode & ~bits : mode | bits;
		}
		if (*next == '\0')
			return mode & PERMISSION_BITS;
		if (*next++ != ',')
			break;
	}
	errx(failure_status, "%s: invalid mode", change);
}

/* Neighbouring files mostly have one owner, so remembering the last saves reading /etc/passwd for each. */
struct last_name {
	unsigned id;
	char text[NAME_SIZE];
};

static void set_name(struct last_name *last, unsigned id, const char *name)
{
	last->id = id;
	if (name)
		snprintf(last->text, sizeof last->text, "%s", name);
	else
		snprintf(last->text, sizeof last->text, "%u", id);
}

const char *user_text(uid_t user)
{
	static struct last_name last;

	if (!last.text[0] || last.id != user) {
		const struct passwd *entry = getpwuid(user);
		set_name(&last, user, entry ? entry->pw_name : NULL);
	}
	return last.text;
}

const char *group_text(gid_t group)
{
	static struct last_name last;

	if (!last.text[0] || last.id != group) {
		const struct group *entry = getgrgid(group);
		set_name(&last, group, entry ? entry->gr_name : NULL);
	}
	return last.text;
}

static unsigned parse_id(const char *text, const char *kind)
{
	unsigned long long id = strtoull(text, NULL, 10);

	if (!*text || text[strspn(text, "0123456789")] || id >= (uid_t)-1)
		errx(failure_status, "%s: no such %s", text, kind);
	return id;
}

uid_t parse_user(const char *text)
{
	const struct passwd *entry = getpwnam(text);

	return entry ? entry->pw_uid : parse_id(text, "user");
}

gid_t parse_group(const char *text)
{
	const struct group *entry = getgrnam(text);

	return entry ? entry->gr_gid : parse_id(text, "group");
}

const char *human_size(unsigned long long bytes)
{
	static char text[sizeof "18446744073709551615.0K"];
	const char *suffix = " KMGTPE";
	unsigned long long unit = 1;

	for (; (bytes + unit - 1) / unit >= 1024; suffix++)
		unit *= 1024;
	unsigned long long tenths = bytes / unit * 10 + (bytes % unit * 10 + unit - 1) / unit;
	if (unit == 1)
		snprintf(text, sizeof text, "%llu", bytes);
	else if (tenths < 100)
		snprintf(text, sizeof text, "%llu.%llu%c", tenths / 10, tenths % 10, *suffix);
	else
		snprintf(text, sizeof text, "%llu%c", (tenths + 9) / 10, *suffix);
	return text;
}

const char *time_text(const char *format, time_t when)
{
	static char text[64];
	const struct tm *parts = localtime(&when);

	if (!parts || strftime(text, sizeof text, format, parts) == 0)
		snprintf(text, sizeof text, "%lld", (long long)when);
	return text;
}

int time_compare(struct timespec left, struct timespec right)
{
	if (left.tv_sec != right.tv_sec)
		return left.tv_sec < right.tv_sec ? -1 : 1;
	return (left.tv_nsec > right.tv_nsec) - (left.tv_nsec < right.tv_nsec);
}

/* Users and groups, from /etc/passwd and /etc/group. A result lasts until the next call of its kind. */
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIELDS_MAX 7

enum { NAME, PASSWORD, ID }; /* the fields that both files start with */
enum { USER_GROUP = ID + 1, USER_COMMENT, USER_HOME, USER_SHELL, USER_FIELDS };
enum { GROUP_MEMBERS = ID + 1, GROUP_FIELDS };

struct table {
	const char *path;
	int field_count;
	FILE *file;
	char *line;
	size_t capacity;
	char *fields[FIELDS_MAX];
};

static struct table users = { .path = "/etc/passwd", .field_count = USER_FIELDS };
static struct table groups = { .path = "/etc/group", .field_count = GROUP_FIELDS };

static void close_table(struct table *table)
{
	if (table->file)
		fclose(table->file);
	table->file = NULL;
}

/* Reads the next record into `fields`. Malformed lines are skipped: an empty number must not mean root. */
static bool next_record(struct table *table)
{
	if (!table->file && !(table->file = fopen(table->path, "re")))
		return false;
	while (getline(&table->line, &table->capacity, table->file) > 0) {
		char *rest = table->line;
		int count = 0;

		rest[strcspn(rest, "\n")] = '\0';
		while (rest && count < table->field_count)
			table->fields[count++] = strsep(&rest, ":");
		if (count < table->field_count || *table->line == '#')
			continue;

		const char *id = table->fields[ID];

		if (*id && !id[strspn(id, "0123456789")])
			return true;
	}
	return false;
}

static unsigned long number(const struct table *table, int field)
{
	return strtoul(table->fields[field], NULL, 10);
}

/* Looks for `name`, or for `id` if that is NULL. */
static bool find_record(struct table *table, const char *name, unsigned long id)
{
	bool found = false;

	close_table(table);
	while (!found && next_record(table))
		found = name ? strcmp(table->fields[NAME], name) == 0 : number(table, ID) == id;
	close_table(table);
	return found;
}

static struct passwd *current_user(void)
{
	static struct passwd user;

	user = (struct passwd){
		.pw_name = users.fields[NAME],
		.pw_passwd = users.fields[PASSWORD],
		.pw_uid = number(&users, ID),
		.pw_gid = number(&users, USER_GROUP),
		.pw_gecos = users.fields[USER_COMMENT],
		.pw_dir = users.fields[USER_HOME],
		.pw_shell = users.fields[USER_SHELL],
	};
	return &user;
}

static struct group *current_group(void)
{
	static struct group group;
	char *list = groups.fields[GROUP_MEMBERS], *rest;
	/* A member takes at least a letter and a comma. */
	char **members = reallocarray(group.gr_mem, strlen(list) / 2 + 2, sizeof(*members));

	if (!members)
		return NULL;
	group = (struct group){ groups.fields[NAME], groups.fields[PASSWORD], number(&groups, ID), members };
	for (*members = strtok_r(list, ",", &rest); *members;)
		*++members = strtok_r(NULL, ",", &rest);
	return &group;
}

struct passwd *getpwnam(const char *name)
{
	return find_record(&users, name, 0) ? current_user() : NULL;
}

struct passwd *getpwuid(uid_t uid)
{
	return find_record(&users, NULL, uid) ? current_user() : NULL;
}

struct passwd *getpwent(void)
{
	return next_record(&users) ? current_user() : NULL;
}

void setpwent(void)
{
	close_table(&users);
}

void endpwent(void)
{
	close_table(&users);
}

struct group *getgrnam(const char *name)
{
	return find_record(&groups, name, 0) ? current_group() : NULL;
}

struct group *getgrgid(gid_t gid)
{
	return find_record(&groups, NULL, gid) ? current_group() : NULL;
}

struct group *getgrent(void)
{
	return next_record(&groups) ? current_group() : NULL;
}

void setgrent(void)
{
	close_table(&groups);
}

void endgrent(void)
{
	close_table(&groups);
}

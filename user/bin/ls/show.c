/* The layout of a listing. Every field is formatted twice: once to find its column's width, once to print. */
#include "ls.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>
#include <util/command.h>
#include <util/path.h>
#include <util/status.h>

#define DEFAULT_SCREEN_WIDTH 80
#define COLUMN_GAP 2
#define HALF_A_YEAR (31556952 / 2) /* seconds; an older file shows its year in place of the hour */

enum field { INODE, BLOCKS, MODE, LINKS, USER, GROUP, SIZE, FIELDS };

static int widths[FIELDS];
static unsigned long long total_blocks;

static const char *number_text(unsigned long long number)
{
	static char text[sizeof "18446744073709551615"];

	snprintf(text, sizeof text, "%llu", number);
	return text;
}

static const char *blocks_text(unsigned long long blocks)
{
	return option['h'] ? human_size(blocks * STAT_BLOCK_SIZE) : number_text((blocks + 1) / 2);
}

static const char *size_text(const struct stat *status)
{
	static char text[sizeof "4294967295, 4294967295"];

	if (!S_ISCHR(status->st_mode) && !S_ISBLK(status->st_mode))
		return option['h'] ? human_size(status->st_size) : number_text(status->st_size);
	snprintf(text, sizeof text, "%u, %3u", (unsigned)major(status->st_rdev),
	         (unsigned)minor(status->st_rdev));
	return text;
}

/* NULL if the options leave the field out. */
static const char *field_text(enum field field, const struct stat *status)
{
	if (field >= MODE && !option['l'])
		return NULL;
	switch (field) {
	case INODE:
		return option['i'] ? number_text(status->st_ino) : NULL;
	case BLOCKS:
		return option['s'] ? blocks_text(status->st_blocks) : NULL;
	case MODE:
		return mode_text(status->st_mode);
	case LINKS:
		return number_text(status->st_nlink);
	case USER:
		return option['g']   ? NULL
		       : option['n'] ? number_text(status->st_uid)
		                     : user_text(status->st_uid);
	case GROUP:
		return option['o']   ? NULL
		       : option['n'] ? number_text(status->st_gid)
		                     : group_text(status->st_gid);
	default:
		return size_text(status);
	}
}

static const char *type_mark(const struct stat *status)
{
	if (!status)
		return "";
	mode_t mode = status->st_mode;
	if (S_ISDIR(mode))
		return option['F'] || option['p'] ? "/" : "";
	if (!option['F'])
		return "";
	if (S_ISREG(mode))
		return mode & (S_IXUSR | S_IXGRP | S_IXOTH) ? "*" : "";
	return S_ISLNK(mode) ? "@" : S_ISFIFO(mode) ? "|" : S_ISSOCK(mode) ? "=" : "";
}

/* Controls, halves of UTF-16 pairs, and the marks that turn the direction of writing or break the line. */
static bool is_unprintable(unsigned long code)
{
	return code < 0xa0 || (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* How many bytes the first character of UTF-8 text takes, or 0 if it is unprintable or not valid. */
static size_t printable_length(const char *text)
{
	static const unsigned long least[] = { [2] = 0x80,
		                               0x800,
		                               0x10000 }; /* a lesser one has a shorter form */
	unsigned char first = *text;

	if (first < 0xc0 || first >= 0xf8)
		return first >= ' ' && first <= '~';
	size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
	unsigned long code = first & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code < least[length] || is_unprintable(code) ? 0 : length;
}

/* On a terminal, a name must not be able to send escape sequences. */
void show_name(const char *name)
{
	for (size_t length; *name; name += length ? length : 1) {
		length = printable_length(name);
		if (length > 1)
			print_bytes(name, length);
		else
			print_char(length == 0 && option['q'] ? '?' : (unsigned char)*name);
	}
}

static size_t name_width(const char *name)
{
	size_t width = 0;

	for (size_t length; *name; name += length ? length : 1, width++)
		length = printable_length(name);
	return width;
}

static void show_time(time_t when)
{
	static time_t now;

	if (when > now || now == 0)
		now = time(NULL);
	bool recent = when <= now + 1 && now - when < HALF_A_YEAR;
	print("%s ", time_text(recent ? "%b %e %H:%M" : "%b %e  %Y", when));
}

static void show_link_target(const char *name)
{
	struct place link = locate(name);
	char *target = path_read_link(link.name);
	struct stat status;

	if (target) {
		print(" -> ");
		show_name(target);
		if (option['F'] && stat(link.name, &status) == 0)
			print("%s", type_mark(&status));
	} else {
		report("%s", link.path);
	}
	free(target);
}

static void show_entry(const struct entry *entry)
{
	for (enum field field = 0; field < FIELDS; field++) {
		const char *text = field_text(field, entry->status);
		bool is_name = (field == USER || field == GROUP) && text && !isdigit((unsigned char)*text);
		if (text)
			print(is_name ? "%-*s " : "%*s ", widths[field], text);
	}
	if (option['l'])
		show_time(entry_time(entry).tv_sec);
	show_name(entry->name);
	if (option['l'] && S_ISLNK(entry->status->st_mode))
		show_link_target(entry->name);
	else
		print("%s", type_mark(entry->status));
}

static size_t entry_width(const struct entry *entry)
{
	return widths[INODE] + option['i'] + widths[BLOCKS] + option['s'] + name_width(entry->name) +
	       strlen(type_mark(entry->status));
}

static size_t larger(size_t one, size_t other)
{
	return one > other ? one : other;
}

/* Of the column that starts with entries[first], gap included. */
static size_t column_width(const struct entry *entries, size_t count, size_t first, size_t rows)
{
	size_t widest = 0;

	for (size_t i = first; i < count && i < first + rows; i++)
		widest = larger(widest, entry_width(&entries[i]));
	return widest + COLUMN_GAP;
}

static size_t screen_width(void)
{
	struct winsize size;
	const char *columns = getenv("COLUMNS");

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
		return size.ws_col;
	return columns && atoi(columns) > 0 ? atoi(columns) : DEFAULT_SCREEN_WIDTH;
}

/* Tries ever fewer columns until they fit, and leaves their widths in `column_widths`. */
static size_t choose_rows(const struct entry *entries, size_t count, size_t screen, size_t *column_widths)
{
	for (size_t columns = screen / (1 + COLUMN_GAP); columns > 1; columns--) {
		size_t rows = (count + columns - 1) / columns, used = 0;
		for (size_t first = 0; first < count && used < screen + COLUMN_GAP; first += rows)
			used += column_widths[first / rows] = column_width(entries, count, first, rows);
		if (used < screen + COLUMN_GAP)
			return rows;
	}
	return count;
}

void show_entries(const struct entry *entries, size_t count)
{
	size_t screen = option['C'] ? screen_width() : 0;
	size_t *column_widths = must_resize(NULL, screen, sizeof *column_widths);
	size_t rows = choose_rows(entries, count, screen, column_widths);

	for (size_t row = 0; row < rows; row++) {
		for (size_t i = row; i < count; i += rows) {
			show_entry(&entries[i]);
			if (i + rows < count)
				print("%*s", (int)(column_widths[i / rows] - entry_width(&entries[i])), "");
		}
		print_char('\n');
	}
	free(column_widths);
}

void begin_measuring(void)
{
	memset(widths, 0, sizeof widths);
	total_blocks = 0;
}

void measure_entry(const struct entry *entry)
{
	if (!entry->status)
		return;
	total_blocks += entry->status->st_blocks;
	for (enum field field = 0; field < FIELDS; field++) {
		const char *text = field_text(field, entry->status);
		if (text)
			widths[field] = larger(widths[field], strlen(text));
	}
}

void show_total(void)
{
	if (option['l'] || option['s'])
		print("total %s\n", blocks_text(total_blocks));
}

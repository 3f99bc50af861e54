/* Dates as text, in English. */
#include "user/lib/internal.h"
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define FIELD_SIZE 64
#define ABBREVIATED 3

static const char *const weekdays[] = { "Sunday",   "Monday", "Tuesday", "Wednesday",
	                                "Thursday", "Friday", "Saturday" };
static const char *const months[] = { "January", "February", "March",     "April",   "May",      "June",
	                              "July",    "August",   "September", "October", "November", "December" };

/* Conversions that are short for another format. */
static const struct {
	char letter;
	const char *format;
} shorthands[] = {
	{ 'c', "%a %b %e %T %Y" },
	{ 'D', "%m/%d/%y" },
	{ 'F', "%Y-%m-%d" },
	{ 'h', "%b" },
	{ 'n', "\n" },
	{ 'r', "%I:%M:%S %p" },
	{ 'R', "%H:%M" },
	{ 't', "\t" },
	{ 'T', "%H:%M:%S" },
	{ 'x', "%D" },
	{ 'X', "%T" },
	{ 'z', "+0000" },
	{ 'Z', "UTC" },
};

/* An ISO 8601 week runs from Monday and belongs to the year that holds its Thursday. */
static struct tm thursday_of_week(struct tm date)
{
	date.tm_mday += 3 - (date.tm_wday + 6) % 7;
	timegm(&date);
	return date;
}

/* Formats a numeric conversion, or returns false if `letter` is none. `flag` may override the padding. */
static bool format_number(char *field, char letter, char flag, const struct tm *date)
{
	struct tm copy = *date, thursday = strchr("gGV", letter) ? thursday_of_week(*date) : *date;
	long long year = date->tm_year + 1900ll;
	int hour12 = (date->tm_hour + 11) % 12 + 1, since_monday = (date->tm_wday + 6) % 7;
	const struct {
		char letter, padding, width;
		long long value;
	} numbers[] = {
		{ 'C', '0', 2, year / 100 },
		{ 'd', '0', 2, date->tm_mday },
		{ 'e', '_', 2, date->tm_mday },
		{ 'g', '0', 2, (thursday.tm_year + 1900ll) % 100 },
		{ 'G', '0', 1, thursday.tm_year + 1900ll },
		{ 'H', '0', 2, date->tm_hour },
		{ 'I', '0', 2, hour12 },
		{ 'j', '0', 3, date->tm_yday + 1 },
		{ 'k', '_', 2, date->tm_hour },
		{ 'l', '_', 2, hour12 },
		{ 'm', '0', 2, date->tm_mon + 1 },
		{ 'M', '0', 2, date->tm_min },
		{ 's', '0', 1, letter == 's' ? timegm(&copy) : 0 },
		{ 'S', '0', 2, date->tm_sec },
		{ 'u', '0', 1, since_monday + 1 },
		{ 'U', '0', 2, (date->tm_yday + 7 - date->tm_wday) / 7 },
		{ 'V', '0', 2, thursday.tm_yday / 7 + 1 },
		{ 'w', '0', 1, date->tm_wday },
		{ 'W', '0', 2, (date->tm_yday + 7 - since_monday) / 7 },
		{ 'y', '0', 2, year % 100 },
		{ 'Y', '0', 1, year },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
		if (numbers[i].letter != letter)
			continue;

		char padding = flag ? flag : numbers[i].padding;

		snprintf(field, FIELD_SIZE, padding == '0' ? "%0*lld" : "%*lld",
		         padding == '-' ? 1 : numbers[i].width, numbers[i].value);
		return true;
	}
	return false;
}

static void format_field(char *field, char letter, char flag, const struct tm *date)
{
	for (size_t i = 0; i < ARRAY_LENGTH(shorthands); i++) {
		if (shorthands[i].letter == letter) {
			strftime(field, FIELD_SIZE, shorthands[i].format, date);
			return;
		}
	}
	if (letter == 'a' || letter == 'A')
		strlcpy(field, weekdays[(unsigned)date->tm_wday % 7],
		        letter == 'a' ? ABBREVIATED + 1 : FIELD_SIZE);
	else if (letter == 'b' || letter == 'B')
		strlcpy(field, months[(unsigned)date->tm_mon % 12],
		        letter == 'b' ? ABBREVIATED + 1 : FIELD_SIZE);
	else if (letter == 'p')
		strcpy(field, date->tm_hour < 12 ? "AM" : "PM");
	else if (letter == '%')
		strcpy(field, "%");
	else if (!format_number(field, letter, flag, date))
		snprintf(field, FIELD_SIZE, "%%%c", letter);
}

size_t strftime(char *text, size_t size, const char *format, const struct tm *date)
{
	size_t length = 0;

	if (size == 0)
		return 0;
	*text = '\0';
	for (; *format; format++) {
		char field[FIELD_SIZE] = { *format };

		if (*format == '%' && format[1]) {
			char flag = strchr("-_0", format[1]) && format[2] ? *++format : '\0';

			/* E and O ask for a locale's other forms; there are none. */
			if (strchr("EO", format[1]) && format[2])
				format++;
			format_field(field, *++format, flag, date);
		}
		length += strlcpy(text + length, field, size - length);
		if (length >= size)
			return 0;
	}
	return length;
}

char *asctime(const struct tm *date)
{
	static char text[FIELD_SIZE];

	strftime(text, sizeof(text), "%c\n", date);
	return text;
}

char *ctime(const time_t *when)
{
	const struct tm *date = localtime(when);

	return date ? asctime(date) : NULL;
}

/* Character classes, in ASCII. The unsigned comparisons test both ends of a range at once. */
#include <ctype.h>

#define CASE_BIT 0x20
#define DELETE 0x7f

int isdigit(int character)
{
	return (unsigned)character - '0' < 10;
}

int islower(int character)
{
	return (unsigned)character - 'a' < 26;
}

int isupper(int character)
{
	return (unsigned)character - 'A' < 26;
}

int isalpha(int character)
{
	return islower(character | CASE_BIT);
}

int isalnum(int character)
{
	return isalpha(character) || isdigit(character);
}

int isxdigit(int character)
{
	return isdigit(character) || (unsigned)(character | CASE_BIT) - 'a' < 6;
}

int isblank(int character)
{
	return character == ' ' || character == '\t';
}

int isspace(int character)
{
	return character == ' ' || (character >= '\t' && character <= '\r');
}

int isascii(int character)
{
	return (unsigned)character <= DELETE;
}

int isprint(int character)
{
	return character >= ' ' && character < DELETE;
}

int isgraph(int character)
{
	return character > ' ' && character < DELETE;
}

int iscntrl(int character)
{
	return isascii(character) && !isprint(character);
}

int ispunct(int character)
{
	return isgraph(character) && !isalnum(character);
}

int tolower(int character)
{
	return isupper(character) ? character | CASE_BIT : character;
}

int toupper(int character)
{
	return islower(character) ? character & ~CASE_BIT : character;
}

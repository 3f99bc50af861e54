/* echo: print the arguments. A word that is not made of its options is text, even "--". */
#include <string.h>
#include <util/command.h>
#include <util/escape.h>

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1] && word[1 + strspn(word + 1, "neE")] == '\0';
}

int main(int argc, char **argv)
{
	bool newline = true, escapes = false;
	int i = 1;

	for (; i < argc && is_option(argv[i]); i++) {
		for (const char *letter = argv[i] + 1; *letter; letter++) {
			if (*letter == 'n')
				newline = false;
			else
				escapes = *letter == 'e';
		}
	}
	for (; i < argc; i++) {
		if (!escapes)
			print_bytes(argv[i], strlen(argv[i]));
		else if (!print_escaped(argv[i]))
			return finish();
		if (i + 1 < argc)
			print_char(' ');
	}
	if (newline)
		print_char('\n');
	return finish();
}

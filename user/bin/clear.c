/* clear: wipe the screen. */
#include <util/command.h>

#define CURSOR_HOME "\033[H"
#define ERASE_SCREEN "\033[2J"

const char usage_text[] = "clear";

int main(int argc, char **argv)
{
	if (argc > 1)
		answer_help(argv[1]);
	print(CURSOR_HOME ERASE_SCREEN);
	return finish();
}

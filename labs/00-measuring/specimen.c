/*
 * The program that lab 0 follows in the debugger. It takes a user id from the student's login, and calls
 * getpid with two arguments that the kernel ignores. So no two students find the same values in the
 * registers.
 */
#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORD_LENGTH 8
#define FIRST_USER 1000
#define USERS 50000
#define CALLS 3 /* a clock interrupt can spoil the count of only one */

static uint32_t state;

/* One step of the Fowler-Noll-Vo hash. */
static uint32_t stir(uint8_t byte)
{
	state = (state ^ byte) * 16777619;
	return state >> 8;
}

int main(int argc, char **argv)
{
	char word[WORD_LENGTH + 1] = "";

	if (argc != 2)
		errx(2, "usage: specimen LOGIN");
	for (const char *letter = argv[1]; *letter; letter++)
		stir(*letter);
	for (int i = 0; i < WORD_LENGTH; i++)
		word[i] = 'a' + stir(i) % ('z' - 'a' + 1);
	if (setuid(FIRST_USER + stir(0) % USERS) < 0)
		err(EXIT_FAILURE, "setuid");

	uint32_t token = stir(0);
	for (int i = 0; i < CALLS; i++)
		syscall(SYS_getpid, token, word);
	return EXIT_SUCCESS;
}

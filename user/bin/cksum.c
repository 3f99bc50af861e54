/* cksum: POSIX's 32-bit cyclic redundancy check, taken over the file's bytes and then over its length. */
#include <stdint.h>
#include <unistd.h>
#include <util/command.h>
#include <util/input.h>

#define POLYNOMIAL 0x04c11db7
#define TOP_BIT 0x80000000

const char usage_text[] = "cksum [FILE...]";

static uint32_t remainders[256]; /* of each byte, so that the division takes eight bits a step */
static bool named;

static uint32_t add_byte(uint32_t sum, uint8_t byte)
{
	return sum << 8 ^ remainders[sum >> 24 ^ byte];
}

static void checksum(struct input *input)
{
	unsigned long long size = 0;
	uint32_t sum = 0;

	for (struct text chunk; input_chunk(input, &chunk); size += chunk.length)
		for (size_t i = 0; i < chunk.length; i++)
			sum = add_byte(sum, chunk.bytes[i]);
	if (input->failed)
		return;
	for (unsigned long long rest = size; rest > 0; rest >>= 8)
		sum = add_byte(sum, rest);
	print("%u %llu", (unsigned)~sum, size);
	if (named)
		print(" %s", input->is_standard ? "-" : input->name);
	print_char('\n');
}

int main(int argc, char **argv)
{
	next_option(argc, argv, "");
	for (uint32_t byte = 0; byte < COUNT_OF(remainders); byte++) {
		uint32_t rest = byte << 24;
		for (int bit = 0; bit < 8; bit++)
			rest = rest & TOP_BIT ? rest << 1 ^ POLYNOMIAL : rest << 1;
		remainders[byte] = rest;
	}
	named = optind < argc;
	for_each_input(argv + optind, checksum);
	return finish();
}

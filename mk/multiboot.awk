# Reads a kernel's first 8 KB as decimal words, and fails unless they hold a
# Multiboot header: the magic number, flags, and a checksum that cancels both.

BEGIN { MAGIC = 464367618 } # 0x1BADB002

{ for (i = 1; i <= NF; i++) word[count++] = $i }

END {
	for (i = 0; i + 2 < count; i++)
		if (word[i] == MAGIC && (word[i] + word[i + 1] + word[i + 2]) % 4294967296 == 0)
			exit 0
	print binary ": no valid Multiboot header in the first 8 KB; see boot/kernel.ld" > "/dev/stderr"
	exit 1
}

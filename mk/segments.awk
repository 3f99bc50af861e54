# Reads `objdump -p -t` of a kernel, and fails unless every segment is loaded where the kernel believes it is,
# and ends by kernel_end. The linker places a section that boot/kernel.ld does not name wherever it likes.

BEGIN { LOWEST = hex("100000"); KERNEL_BASE = hex("c0000000"); count = 0 }

function hex(text,    value, i) {
	sub(/^0x/, "", text)
	for (i = 1; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

$1 == "LOAD" { name[count] = $5; virtual[count] = hex($5); physical[count] = hex($7) }
$1 == "filesz" && count in name { size[count++] = hex($4) }
$NF == "kernel_end" { end = hex($1) - KERNEL_BASE }

END {
	for (i = 0; i < count; i++) {
		offset = virtual[i] - physical[i]
		if (size[i] && (physical[i] < LOWEST || physical[i] + size[i] > end || offset != (i ? KERNEL_BASE : 0))) {
			print binary ": the segment at " name[i] " is misplaced; name its sections in boot/kernel.ld" > "/dev/stderr"
			exit 1
		}
	}
}

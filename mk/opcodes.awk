# Reads `objdump -d -M intel --no-show-raw-insn` and fails on any instruction
# that a 486 lacks. Emulators run such code happily, even when told to be a
# 486, so this scan is the only proof. `guarded` names the functions that are
# exempt, and `binary` the file, for messages.

function add(set, names,    list, i) {
	for (i = split(names, list, " "); i > 0; i--)
		set[list[i]] = 1
}

BEGIN {
	FS = "\t"
	add(exempt, guarded " multiboot_header")
	add(prefix, "lock rep repz repnz cs ds es fs gs ss data16 addr16")
	add(allowed, "aaa aad aam aas adc add and arpl bound bsf bsr bswap bt btc btr bts call cbw cdq clc " \
		"cld cli clts cmc cmp cmps cmpxchg cwd cwde daa das dec div enter hlt idiv imul in inc ins " \
		"int int3 into invd invlpg iret jcxz jecxz jmp lahf lar lds lea leave les lfs lgdt lgdtd lgs " \
		"lidt lidtd lldt lmsw lods loop loope loopne lsl lss ltr mov movs movsx movzx mul neg nop not " \
		"or out outs pop popa popf popw push pusha pushf pushw rcl rcr ret retf rol ror sahf sar sbb " \
		"scas sgdt sgdtd shl shld shr shrd sidt sidtd sldt smsw stc std sti stos str sub test verr " \
		"verw wbinvd xadd xchg xlat xor")
	# A 486 runs pause as nop, and faults on ud2 as every later processor does.
	add(allowed, "pause ud2")
	# Saving and restoring the FPU's state; nothing that we ship calculates with it.
	add(allowed, "fclex finit fldcw fnclex fninit fnsave fnstcw fnstsw frstor fsave fstcw fstsw fwait")
	for (i = split("a ae b be e g ge l le ne no np ns o p s", conditions, " "); i > 0; i--)
		add(allowed, "j" conditions[i] " set" conditions[i])
}

# "c0100000 <name>:" starts a function; gcc's clones and NASM's local labels add ".suffix".
/^[0-9a-f]+ <.*>:$/ {
	name = $0
	sub(/^[^<]*</, "", name)
	sub(/[.>].*/, "", name)
}

/^ *[0-9a-f]+:\t/ {
	instructions++
	if (name in exempt)
		next
	words = split($2, word, " ")
	for (first = 1; first < words && word[first] in prefix; first++)
		;
	long_nop = word[first] == "nop" && first < words
	if (!(word[first] in allowed) || long_nop || $2 ~ /[ ,]cr4(,|$)/) {
		print binary ": " name " uses `" $2 "`, which not every 486 has" > "/dev/stderr"
		failed = 1
	}
}

END {
	if (!instructions)
		print binary ": objdump showed no code to check" > "/dev/stderr"
	exit failed || !instructions
}

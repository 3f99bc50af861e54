# Turns `nm -n` into NASM source for the kernel's table of function names: for
# each, in address order, a 4-byte address and then the name with its NUL.

BEGIN { print "section .symbols progbits alloc noexec nowrite align=1" }

$2 ~ /^[TtW]$/ && $3 !~ /^symbols_(start|end)$/ { printf "dd 0x%s\ndb \"%s\", 0\n", $1, $3 }

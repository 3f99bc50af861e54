; Non-local jumps: save and restore the registers that a C function must preserve.

struc jump
	.ebx: resd 1
	.esi: resd 1
	.edi: resd 1
	.ebp: resd 1
	.esp: resd 1
	.eip: resd 1
endstruc

	section .text
	global setjmp:function, longjmp:function

; int setjmp(jmp_buf place)
setjmp:
	pop ecx
	mov eax, [esp]
	mov [eax + jump.ebx], ebx
	mov [eax + jump.esi], esi
	mov [eax + jump.edi], edi
	mov [eax + jump.ebp], ebp
	mov [eax + jump.esp], esp
	mov [eax + jump.eip], ecx
	xor eax, eax
	jmp ecx

; void longjmp(jmp_buf place, int value)
longjmp:
	mov edx, [esp + 4]
	mov eax, [esp + 8]
	cmp eax, 1			; 0 would look like the first return, so it becomes 1
	adc eax, 0
	mov ebx, [edx + jump.ebx]
	mov esi, [edx + jump.esi]
	mov edi, [edx + jump.edi]
	mov ebp, [edx + jump.ebp]
	mov ecx, [edx + jump.eip]
	mov esp, [edx + jump.esp]
	jmp ecx

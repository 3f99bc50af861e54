/*
 * confine PROGRAM [ARGUMENT...]: runs a static program that can compute and print, and do nothing else.
 *
 * The fake card is linked with a student's driver, and runs on the grader's host. This needs no privilege, so
 * it works inside bubblewrap, and in a container where bubblewrap does not.
 */
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CPU_SECONDS 20
#define MOST_MEMORY (256 << 20)
#define MOST_OUTPUT (1 << 20)
#define CANNOT_CONFINE 125

#if defined __aarch64__
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#elif defined __x86_64__
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_I386
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static int limit(int resource, rlim_t most)
{
	return setrlimit(resource, &(struct rlimit){ most, most });
}

int main(int argc, char **argv)
{
	/* The filter outlasts execve, so another program would be no better off. */
	struct sock_filter rules[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0),
		RETURN(SECCOMP_RET_KILL),
		LOAD(nr),
		ALLOW(execve),
		ALLOW(brk),
		ALLOW(mprotect),
		ALLOW(write),
		ALLOW(exit_group),
#if defined __x86_64__
		ALLOW(arch_prctl),
#elif defined __i386__
		ALLOW(set_thread_area),
#endif
		ALLOW(uname),
		RETURN(SECCOMP_RET_ERRNO | ENOSYS),
	};
	struct sock_fprog filter = { sizeof rules / sizeof *rules, rules };

	if (argc < 2) {
		fputs("usage: confine PROGRAM [ARGUMENT...]\n", stderr);
		return CANNOT_CONFINE;
	}
	if (limit(RLIMIT_CPU, CPU_SECONDS) == 0 && limit(RLIMIT_AS, MOST_MEMORY) == 0 &&
	    limit(RLIMIT_FSIZE, MOST_OUTPUT) == 0 && limit(RLIMIT_CORE, 0) == 0 &&
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
		execve(argv[1], argv + 1, (char *[]){ NULL });
	perror(argv[1]);
	return CANNOT_CONFINE;
}

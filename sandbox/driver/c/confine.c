/* What an item's process may do, within what the sandbox allows. This is the whole policy. */
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH AUDIT_ARCH_AARCH64
#endif

/* Landlock's numbers are spelt out, since the headers of a C compiler can be older than the kernel. */
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446, PATH_BENEATH = 1, ASK_VERSION = 1 };
enum { EXECUTE = 1, WRITE_FILE = 2, READ_FILE = 4, READ_DIR = 8, REFER = 1 << 13, TRUNCATE = 1 << 14 };
enum { SCOPE_SOCKETS = 1, SCOPE_SIGNALS = 2 };

static int landlock_version(void) {
  return getenv("LEANREF_NO_LANDLOCK") ? 0 : syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
}

bool can_confine(void) { return landlock_version() >= 1 && prctl(PR_GET_SECCOMP) >= 0; }

static void allow(int ruleset, const char *path, uint64_t access) {
  struct __attribute__((packed)) { uint64_t access; int32_t fd; } rule = {access, open(path, O_PATH)};
  if (rule.fd < 0) return;
  if (syscall(ADD_RULE, ruleset, PATH_BENEATH, &rule, 0)) die("landlock rule");
  close(rule.fd);
}

static void restrict_files(int version) {
  uint64_t all = (REFER - 1) | (version >= 2 ? REFER : 0) | (version >= 3 ? TRUNCATE : 0);
  uint64_t handled[3] = {all, 0, version >= 6 ? SCOPE_SOCKETS | SCOPE_SIGNALS : 0};
  int ruleset = syscall(CREATE_RULESET, handled, sizeof handled, 0);
  if (ruleset < 0) die("landlock");
  const char *readable[] = {"/opt", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/proc/self"};
  for (size_t i = 0; i < sizeof readable / sizeof *readable; i++)
    allow(ruleset, readable[i], EXECUTE | READ_FILE | READ_DIR);
  allow(ruleset, "/dev/urandom", READ_FILE);
  allow(ruleset, "/dev/null", READ_FILE | WRITE_FILE);
  allow(ruleset, SCRATCH, all);
  if (syscall(RESTRICT_SELF, ruleset, 0)) die("landlock");
  close(ruleset);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define IF(test, value, skip) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, skip)
#define REFUSE RETURN(SECCOMP_RET_ERRNO | EPERM)
#define DENY(call) IF(BPF_JEQ, SYS_##call, 1), REFUSE
#define DENY_WHEN(call, argument, test, value) \
  IF(BPF_JEQ, SYS_##call, 4), LOAD(args[argument]), IF(test, value, 1), REFUSE, LOAD(nr)
/* The processes that this one descends from, and any group of processes. */
#define DENY_OTHERS(call) \
  DENY_WHEN(call, 0, BPF_JEQ, parent), DENY_WHEN(call, 0, BPF_JEQ, header), DENY_WHEN(call, 0, BPF_JEQ, 1), \
  DENY_WHEN(call, 0, BPF_JSET, 1u << 31)
#define DENY_ENDING(call, argument) DENY_WHEN(call, argument, BPF_JEQ, SIGKILL), DENY_WHEN(call, argument, BPF_JEQ, SIGTERM)

static void restrict_calls(uint32_t header) {
  const uint32_t parent = getppid();
  const uint32_t namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
                              CLONE_NEWUTS | CLONE_NEWCGROUP;
  struct sock_filter filter[] = {
      LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCH, 1, 0), REFUSE, LOAD(nr),
      /* Everything since Linux 5.1 (io_uring, pidfd, clone3, the new mount calls) reads as absent, and
         the C library falls back. So do calls yet to be invented, and the x32 ones. */
      IF(BPF_JGE, 424, 1), RETURN(SECCOMP_RET_ERRNO | ENOSYS),
      /* Reaching other processes. */
      DENY_OTHERS(kill), DENY_OTHERS(tgkill), DENY_OTHERS(rt_sigqueueinfo), DENY_OTHERS(rt_tgsigqueueinfo),
      DENY(tkill), DENY_WHEN(fcntl, 1, BPF_JEQ, F_SETOWN), DENY_WHEN(fcntl, 1, BPF_JEQ, F_SETOWN_EX),
      DENY_WHEN(ioctl, 1, BPF_JEQ, 0x8901 /* FIOSETOWN */), DENY_WHEN(ioctl, 1, BPF_JEQ, 0x8902 /* SIOCSPGRP */),
      DENY(ptrace), DENY(process_vm_readv), DENY(process_vm_writev), DENY(kcmp), DENY(perf_event_open),
      DENY_WHEN(prlimit64, 0, BPF_JGT, 0), DENY(setpriority), DENY(ioprio_set), DENY(sched_setaffinity),
      DENY(sched_setscheduler), DENY(sched_setparam), DENY(sched_setattr), DENY(migrate_pages), DENY(move_pages),
      /* Sending itself the signals with which processes are ended from outside. Those mean that the item
         was not at fault, so it must have no way to raise them: a call, a timer, a file's lease, a limit on
         CPU time, or the signal that a child sends when it exits (which may only be SIGCHLD or none). */
      DENY_ENDING(kill, 1), DENY_ENDING(tgkill, 2), DENY_ENDING(rt_sigqueueinfo, 1), DENY_ENDING(rt_tgsigqueueinfo, 2),
      DENY(timer_create), DENY_WHEN(fcntl, 1, BPF_JEQ, F_SETSIG), DENY_WHEN(setrlimit, 0, BPF_JEQ, RLIMIT_CPU),
      DENY_WHEN(prlimit64, 1, BPF_JEQ, RLIMIT_CPU), DENY_WHEN(prctl, 0, BPF_JEQ, PR_SET_PDEATHSIG),
      DENY_WHEN(clone, 0, BPF_JSET, CSIGNAL & ~SIGCHLD),
      /* State that would outlive the process, or that a watchdog cannot count. */
      DENY(shmget), DENY(msgget), DENY(semget), DENY(mq_open), DENY(add_key), DENY(keyctl), DENY(request_key),
      DENY(setxattr), DENY(lsetxattr), DENY(fsetxattr), DENY(memfd_create),
      /* Sockets, watching files that other sandboxes share, and parts of the kernel that Lean never needs. */
      DENY(socket), DENY(inotify_add_watch), DENY(fanotify_init), DENY(bpf), DENY(userfaultfd),
      DENY(unshare), DENY(setns), DENY(mount), DENY_WHEN(clone, 0, BPF_JSET, namespaces),
      RETURN(SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) die("seccomp");
}

void confine(pid_t header) {
  /* So that the kernel ends this process, and not the one that holds the imports, when memory runs out.
     Its own files in /proc are open to it only while it is dumpable. */
  prctl(PR_SET_DUMPABLE, 1);
  int score = open("/proc/self/oom_score_adj", O_WRONLY);
  if (score >= 0 && (write(score, "1000", 4) < 0 || close(score))) die("oom_score_adj");
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) die("no_new_privs");
  if (landlock_version() >= 1) restrict_files(landlock_version());
  if (prctl(PR_GET_SECCOMP) >= 0) restrict_calls(header);
}

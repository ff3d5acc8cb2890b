/* The first two generations of process: the sandbox's first, and one that holds a header's imports. */
#include "driver.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

uint64_t setting(const char *name) { return getenv(name) ? strtoull(getenv(name), NULL, 10) : 0; }

/* Readable once the process has ended. Without pidfd the callers' polling interval has to do. */
int exit_of(pid_t pid) { return syscall(434 /* pidfd_open */, pid, 0); }

/* Safe only because `become_first_process` has checked that the sandbox has process ids of its own. */
void end_descendants(void) {
  do kill(-1, SIGKILL);
  while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR);
}

static bool watchdog_killed;

/* The first process waits here. When it exits, the kernel ends every other process in the sandbox. */
int wait_while_input_is_open(pid_t child, uint64_t memory, void (*on_tick)(void)) {
  struct pollfd events[] = {{0, POLLRDHUP, 0}, {exit_of(child), POLLIN, 0}};
  int status;
  watchdog_killed = false;
  while (waitpid(child, &status, WNOHANG) != child) {
    poll(events, 2, memory || on_tick || events[1].fd < 0 ? 10 * WATCH_MS : -1);
    if (events[0].revents) _exit(0);
    if (on_tick) on_tick();
    if (memory && item_usage().bytes > memory) watchdog_killed = !kill(-1, SIGKILL);
  }
  close(events[1].fd);
  end_descendants();
  return status;
}

/* Under bubblewrap no Docker engine sets the limits, so the worker asks for them through the environment. */
static void limit_self(void) {
  uid_t user = setting("LEANREF_USER");
  if (user && (setgroups(0, NULL) || setresgid(user, user, user) || setresuid(user, user, user))) die("setuid");
  if (getuid() == 0) errno = EPERM, die("refusing to run as root");
  struct rlimit limit = {setting("LEANREF_PROCESSES"), setting("LEANREF_PROCESSES")};
  if (limit.rlim_max) setrlimit(RLIMIT_NPROC, &limit);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max = limit.rlim_max < 65536 ? limit.rlim_max : 65536;
  setrlimit(RLIMIT_NOFILE, &limit);
  if (getenv("LEANREF_CPUS")) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (char *at = getenv("LEANREF_CPUS"); *at;) CPU_SET(strtol(at, &at, 10), &cpus), at += *at == ',';
    if (sched_setaffinity(0, sizeof cpus, &cpus)) die("sched_setaffinity");
  }
}

/* Call before any thread is started. */
void become_first_process(void) {
  if (getpid() != 1) errno = EPERM, die("runs only as the first process of a sandbox");
  limit_self();
  prctl(PR_SET_DUMPABLE, 0);
}

/* True in the new process. False in this one, once the new one has ended and the worker has been told. */
bool fork_header(void) {
  long kills = oom_kills();
  if (chdir(SCRATCH)) die(SCRATCH);
  pid_t child = fork();
  if (child < 0) die("fork");
  if (child == 0) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return true;
  }
  /* This limits the memory of importing. It is twice the limit, as an item and its parent each count the pages they share. */
  int status = wait_while_input_is_open(child, setting("LEANREF_WATCH_MB") << 21, NULL);
  char text[128];
  snprintf(text, sizeof text, "{\"event\":\"left\",\"status\":%d,\"memory\":%s,\"clean\":%s}", status,
           watchdog_killed || oom_kills() > kills ? "true" : "false", empty_scratch() ? "true" : "false");
  send_text(text);
  return false;
}

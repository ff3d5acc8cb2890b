/* The three generations of process: the first, one that holds a header's imports, and one for each item. */
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WATCH_MS = 20, MAX_REPLY = 1 << 30 };

uint64_t setting(const char *name) { return getenv(name) ? strtoull(getenv(name), NULL, 10) : 0; }

static uint64_t now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000ull + time.tv_nsec / 1000000;
}

/* Readable once the process has ended. Without pidfd the callers' polling interval has to do. */
static int exit_of(pid_t pid) { return syscall(434 /* pidfd_open */, pid, 0); }

/* Safe only because `start` has checked that the sandbox has process ids of its own. */
static void end_descendants(void) {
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

/* Where there is no engine to set limits, the worker asks for them through the environment. */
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
  /* This holds the import itself. Twice the limit, as an item and its parent each count the pages they share. */
  int status = wait_while_input_is_open(child, setting("LEANREF_WATCH_MB") << 21, NULL);
  char text[128];
  snprintf(text, sizeof text, "{\"event\":\"left\",\"status\":%d,\"memory\":%s,\"clean\":%s}", status,
           watchdog_killed || oom_kills() > kills ? "true" : "false", empty_scratch() ? "true" : "false");
  send_text(text);
  return false;
}

static int reply_fd, output_pipe[2];
static bool *has_read_request;

/* Called by an item's process when it has read its request, and before it acts on it. */
void leave_worker(void) {
  *has_read_request = true;
  munmap(has_read_request, 1);
  int null = open("/dev/null", O_RDONLY);
  if (null < 0 || dup2(null, 0) < 0 || dup2(output_pipe[1], 1) < 0 || dup2(output_pipe[1], 2) < 0 ||
      dup2(reply_fd, REPLY_FD) < 0)
    die("descriptors");
  if (syscall(436 /* close_range */, REPLY_FD + 1, ~0u, 0))
    for (long fd = sysconf(_SC_OPEN_MAX); fd > REPLY_FD; fd--) close(fd);
  fcntl(REPLY_FD, F_SETFD, FD_CLOEXEC);
  setsid();
}

static uint64_t size_of(int fd) {
  struct stat info;
  return fstat(fd, &info) ? 0 : info.st_size;
}

/* Moves waiting output into a file without reading it. False once there is more than the limit. */
static bool collect_output(int file, uint64_t limit) {
  while (size_of(file) <= limit && splice(output_pipe[0], NULL, file, NULL, 1 << 16, SPLICE_F_NONBLOCK) > 0) {}
  return size_of(file) <= limit;
}

/* The limit that the item broke, or "" if it ended by itself. */
static const char *watch(pid_t child, int output, uint64_t deadline, uint64_t output_limit) {
  struct pollfd events[] = {{exit_of(child), POLLIN, 0}, {output_pipe[0], POLLIN, 0}};
  uint64_t memory = setting("LEANREF_WATCH_MB") << 20, tasks = setting("LEANREF_WATCH_TASKS");
  const char *broken = NULL;
  while (!broken) {
    poll(events, 2, memory || events[0].fd < 0 ? WATCH_MS : 5 * WATCH_MS);
    siginfo_t ended = {0};
    waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT);
    struct usage used = memory && !ended.si_pid ? item_usage() : (struct usage){0, 0};
    if (!collect_output(output, output_limit) || size_of(reply_fd) > MAX_REPLY) broken = "output";
    else if (ended.si_pid) broken = "";
    else if (now_ms() >= deadline) broken = "timeout";
    else if (memory && (used.bytes + size_of(reply_fd) > memory || used.tasks > tasks)) broken = "memory";
  }
  close(events[0].fd);
  return broken;
}

/* True in the new process. False in this one, once the item and all that it started are gone, and the
   worker has been sent how it ended, its reply and its output. */
bool fork_item(uint64_t timeout_ms, uint64_t output_limit) {
  reply_fd = syscall(SYS_memfd_create, "reply", 0);
  int output = syscall(SYS_memfd_create, "output", 0);
  has_read_request = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (reply_fd < 0 || output < 0 || has_read_request == MAP_FAILED || pipe(output_pipe)) die("descriptors");
  long kills = oom_kills();
  uint64_t started = now_ms();
  pid_t child = fork();
  if (child < 0) die("fork");
  if (child == 0) return true;

  const char *broken = watch(child, output, started + timeout_ms, output_limit);
  int status;
  struct rusage used;
  kill(-1, SIGKILL);
  while (wait4(child, &status, 0, &used) < 0 && errno == EINTR) {}
  end_descendants();
  if (!*broken && oom_kills() > kills) broken = "memory";
  /* An item that was stopped early may not have read all of its request, which nobody else can follow. */
  bool clean = empty_scratch() && *has_read_request;
  munmap(has_read_request, 1);

  char text[256];
  snprintf(text, sizeof text, "{\"event\":\"ended\",\"limit\":\"%s\",\"status\":%d,\"ms\":%llu,\"peak_kb\":%ld,\"clean\":%s}",
           broken, status, (unsigned long long)(now_ms() - started), used.ru_maxrss, clean ? "true" : "false");
  send_text(text);
  send_file(reply_fd, *broken || status || size_of(reply_fd) > MAX_REPLY ? 0 : size_of(reply_fd));
  send_file(output, size_of(output) < output_limit ? size_of(output) : output_limit);
  if (!clean) _exit(0);
  close(reply_fd), close(output), close(output_pipe[0]), close(output_pipe[1]);
  return false;
}

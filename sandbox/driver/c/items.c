/* The process that runs one item, and the watch that its parent, the header's process, keeps over it.

   The worker can ask that the process stay after its reply. It is then stopped, and gets the next request in
   place of a new process, unless the worker dismisses it first. */
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_REPLY = 64 << 20, REASSURE_MS = 5000 };

static pid_t child;
static int reply_fd, output_fd, output_pipe[2];
/* For a process that stays: the file that holds its next request, and a socket pair on which it and its parent wake each other. */
static int request_fd, turns[2];
static bool may_stay, *has_read_request;

/* Drops the connection to the worker. An item's process calls this when it has read its request, and before it acts on it. */
void leave_worker(void) {
  *has_read_request = true;
  munmap(has_read_request, 1);
  int turn = fcntl(turns[1], F_DUPFD, TURN_FD + 1), last = may_stay ? TURN_FD : REPLY_FD;
  if (dup2(may_stay ? request_fd : open("/dev/null", O_RDONLY), 0) < 0 || dup2(output_pipe[1], 1) < 0 ||
      dup2(output_pipe[1], 2) < 0 || dup2(reply_fd, REPLY_FD) < 0 || dup2(turn, TURN_FD) < 0)
    die("descriptors");
  if (syscall(436 /* close_range */, last + 1, ~0u, 0))
    for (long fd = sysconf(_SC_OPEN_MAX); fd > last; fd--) close(fd);
  fcntl(REPLY_FD, F_SETFD, FD_CLOEXEC), fcntl(TURN_FD, F_SETFD, FD_CLOEXEC);
  setsid();
}

void await_next_request(void) {
  char token = 0;
  if (write(TURN_FD, &token, 1) != 1) die("turn");
  while (read(TURN_FD, &token, 1) != 1)
    if (errno != EINTR) die("turn");
}

static uint64_t size_of(int fd) {
  struct stat info;
  return fstat(fd, &info) ? 0 : info.st_size;
}

static void empty_file(int fd) {
  if (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET)) die("truncate");
}

/* Moves waiting output into its file without reading it. False once there is more than the limit. */
static bool collect_output(uint64_t limit) {
  while (size_of(output_fd) <= limit && splice(output_pipe[0], NULL, output_fd, NULL, 1 << 16, SPLICE_F_NONBLOCK) > 0) {}
  return size_of(output_fd) <= limit;
}

/* A reply may take MAX_REPLY, or the limit on output if that is larger, which it is only for the export of a proof. */
static bool is_reply_too_long(uint64_t output_limit) { return size_of(reply_fd) > MAX_REPLY && size_of(reply_fd) > output_limit; }

/* The limit that the item broke, or "" if it ended by itself. If it has replied and waits, `stay` remains true. */
static const char *watch(struct clock *clock, uint64_t timeout_ms, uint64_t output_limit, bool *stay) {
  struct pollfd events[] = {{exit_of(child), POLLIN, 0}, {output_pipe[0], POLLIN, 0}, {*stay ? turns[0] : -1, POLLIN, 0}};
  uint64_t memory = setting("LEANREF_WATCH_MB") << 20, tasks = setting("LEANREF_WATCH_TASKS");
  const char *broken = NULL;
  uint64_t expected_by = now_ms() + timeout_ms;
  while (!broken) {
    poll(events, 3, memory || events[0].fd < 0 ? WATCH_MS : 5 * WATCH_MS);
    char token;
    siginfo_t ended = {0};
    waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT);
    *stay = !ended.si_pid && events[2].revents && read(turns[0], &token, 1) == 1;
    struct usage used = memory && !ended.si_pid ? item_usage() : (struct usage){0, 0};
    if (!collect_output(output_limit) || is_reply_too_long(output_limit)) broken = "output";
    else if (memory && (used.bytes + size_of(reply_fd) + size_of(request_fd) > memory || used.tasks > tasks)) broken = "memory";
    else if (ended.si_pid || *stay) broken = "";
    else if (has_run_out(clock, timeout_ms)) broken = "timeout";
    /* On a busy machine an item takes longer than its limit. The worker must not take the sandbox for stuck. */
    else if (now_ms() >= expected_by) send_text("{\"event\":\"waiting\"}"), expected_by = now_ms() + REASSURE_MS;
  }
  close(events[0].fd);
  *stay = *stay && !*broken;
  return broken;
}

static bool start_process(bool stay) {
  reply_fd = syscall(SYS_memfd_create, "reply", 0), output_fd = syscall(SYS_memfd_create, "output", 0);
  request_fd = syscall(SYS_memfd_create, "request", 0);
  has_read_request = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (reply_fd < 0 || output_fd < 0 || request_fd < 0 || has_read_request == MAP_FAILED || pipe(output_pipe) ||
      socketpair(AF_UNIX, SOCK_STREAM, 0, turns))
    die("descriptors");
  may_stay = stay;
  if ((child = fork()) < 0) die("fork");
  return child == 0;
}

static void resume_process(void) {
  empty_file(reply_fd), empty_file(output_fd), empty_file(request_fd);
  receive_into(request_fd);
  kill(-1, SIGCONT);
  send(turns[0], "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Pauses the item's process. False if it has ended instead, or if its scratch cannot be emptied. */
static bool stop_process(void) {
  siginfo_t state = {0};
  kill(-1, SIGSTOP);
  while (waitid(P_PID, child, &state, WSTOPPED | WEXITED | WNOWAIT) && errno == EINTR) {}
  return state.si_code == CLD_STOPPED && empty_scratch();
}

/* Ends the item's process and all that it started. False if the sandbox is no longer fit for use. */
static bool end_process(int *status, struct rusage *used) {
  kill(-1, SIGKILL);
  while (wait4(child, status, 0, used) < 0 && errno == EINTR) {}
  end_descendants();
  child = 0;
  /* An item that was stopped early may have left part of its request in the connection, which is then useless. */
  return empty_scratch() && *has_read_request;
}

static void release(bool clean) {
  if (!clean) _exit(0);
  munmap(has_read_request, 1);
  int held[] = {reply_fd, output_fd, request_fd, output_pipe[0], output_pipe[1], turns[0], turns[1]};
  for (size_t i = 0; i < sizeof held / sizeof *held; i++) close(held[i]);
}

void dismiss(void) {
  bool clean = end_process(NULL, NULL);
  send_text(clean ? "{\"event\":\"dismissed\"}" : "{\"event\":\"dismissed\",\"clean\":false}");
  release(clean);
}

/* True in a new process. False in this one, once the item and all that it started are gone or stopped, and
   the worker has been sent how it ended, its reply and its output. */
bool fork_item(uint64_t timeout_ms, uint64_t output_limit, bool stay) {
  long kills = oom_kills();
  uint64_t started = now_ms();
  struct clock clock = start_clock(0, child != 0);
  if (child) resume_process();
  else if (start_process(stay)) return true;

  const char *broken = watch(&clock, timeout_ms, output_limit, &stay);
  unsigned long long charged = charged_ms(&clock);
  int status = 0;
  struct rusage used = {.ru_maxrss = stay ? peak_kb_of(child) : 0};
  stay = stay && stop_process();
  bool clean = stay || end_process(&status, &used);
  if (!*broken && oom_kills() > kills) broken = "memory";

  char text[256];
  snprintf(text, sizeof text,
           "{\"event\":\"ended\",\"limit\":\"%s\",\"status\":%d,\"ms\":%llu,\"cpu_ms\":%llu,\"peak_kb\":%ld,\"clean\":%s,\"stays\":%s}",
           broken, status, (unsigned long long)(now_ms() - started), charged, used.ru_maxrss, clean ? "true" : "false", stay ? "true" : "false");
  send_text(text);
  send_file(reply_fd, *broken || status || is_reply_too_long(output_limit) ? 0 : size_of(reply_fd));
  send_file(output_fd, size_of(output_fd) < output_limit ? size_of(output_fd) : output_limit);
  if (!stay) release(clean);
  return false;
}

/* What an item uses, and what it leaves behind. */
#include "driver.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

bool read_small(const char *path, char *buffer, size_t size) {
  int fd = open(path, O_RDONLY);
  if (fd < 0) return false;
  ssize_t count = read(fd, buffer, size - 1);
  close(fd);
  buffer[count > 0 ? count : 0] = 0;
  return count > 0;
}

static long number_after(const char *text, const char *label) {
  const char *at = strstr(text, label);
  return at ? atol(at + strlen(label)) : 0;
}

/* Memory that the kernel could not simply drop. The pages of imports do not count: all sandboxes share them. */
static uint64_t held_kb(const char *status) {
  return number_after(status, "\nRssAnon:") + number_after(status, "\nRssShmem:") +
         number_after(status, "\nVmSwap:") + number_after(status, "\nVmPTE:");
}

uint64_t own_memory_kb(void) {
  char status[4096];
  return read_small("/proc/self/status", status, sizeof status) ? held_kb(status) : 0;
}

long peak_kb_of(pid_t process) {
  char path[64], status[4096];
  snprintf(path, sizeof path, "/proc/%d/status", process);
  return read_small(path, status, sizeof status) ? number_after(status, "\nVmHWM:") : 0;
}

/* The memory and threads of all processes but the first and this one. Files in scratch count as memory. */
struct usage item_usage(void) {
  struct usage total = {0, 0};
  DIR *processes = opendir("/proc");
  if (!processes) die("/proc");
  for (struct dirent *entry; (entry = readdir(processes));) {
    int pid = atoi(entry->d_name);
    char path[64], status[4096];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    if (pid <= 1 || pid == getpid() || !read_small(path, status, sizeof status)) continue;
    total.bytes += 1024 * held_kb(status);
    total.tasks += number_after(status, "\nThreads:");
  }
  closedir(processes);
  struct statvfs scratch;
  if (!statvfs(SCRATCH, &scratch))
    total.bytes += (scratch.f_blocks - scratch.f_bfree) * scratch.f_frsize + (scratch.f_files - scratch.f_ffree) * 1024;
  return total;
}

/* The clock of a process, which starts when it is first asked for. Few compilers run at once, and ids only grow. */
static struct clock *clock_of(pid_t process) {
  static struct clock clocks[4096];
  struct clock *clock = &clocks[process % 4096];
  if (clock->process != process) *clock = start_clock(process, false);
  return clock;
}

/* Holds each `lean` that Lake starts to one item's limits, so that one module cannot fail the others.
   It prints the limit and the command line of each that it stops. */
void stop_greedy_compilers(void) {
  DIR *processes = opendir("/proc");
  for (struct dirent *entry; processes && (entry = readdir(processes));) {
    char path[64], status[4096], command[8192] = {0};
    int pid = atoi(entry->d_name);
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    if (!read_small(path, status, sizeof status) || strncmp(status, "Name:\tlean\n", 11)) continue;
    bool late = has_run_out(clock_of(pid), setting("LEANREF_MODULE_MS"));
    if (!late && held_kb(status) / 1024 <= setting("LEANREF_MODULE_MB")) continue;
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    if (!read_small(path, command, sizeof command - 1) || kill(pid, SIGKILL)) continue;
    for (char *end = command + strlen(command); end[1]; end += strlen(end)) *end = ' ';
    dprintf(1, "\nleanref stopped for %s: %s \n", late ? "timeout" : "memory", command);
  }
  if (processes) closedir(processes);
}

/* How many processes the sandbox's cgroup has killed for want of memory; 0 if it has none. */
long oom_kills(void) {
  char text[1024];
  bool found = read_small("/sys/fs/cgroup/memory.events", text, sizeof text) ||
               read_small("/sys/fs/cgroup/memory/memory.oom_control", text, sizeof text);
  return found ? number_after(text, "\noom_kill ") : 0;
}

static bool empty(int parent, const char *name, int depth) {
  fchmodat(parent, name, 01777, 0);
  int fd = depth < 64 ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW) : -1;
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (!folder) return false;
  bool clean = true;
  for (struct dirent *entry; clean && (entry = readdir(folder));) {
    if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
    bool is_folder = entry->d_type == DT_DIR;
    clean = (!is_folder || empty(fd, entry->d_name, depth + 1)) &&
            !unlinkat(fd, entry->d_name, is_folder ? AT_REMOVEDIR : 0);
    /* A name is the item's data too, and later items inherit this memory. */
    explicit_bzero(entry->d_name, strlen(entry->d_name));
  }
  futimens(fd, NULL);
  closedir(folder);
  return clean;
}

/* False if anything is left; the worker then discards the sandbox. */
bool empty_scratch(void) { return empty(AT_FDCWD, SCRATCH, 0); }

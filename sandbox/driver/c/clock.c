/* The time that is charged to an item: what its threads spent on a processor, and the time in which none of them
   wanted one. Waiting for a processor or for the disk is the machine's doing, and is free. */
#include "driver.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A process can have the kernel discard its children's times. So one that is younger than this is not taken
   as a sign of work, and a flood of them runs out of time as a sleeper does. */
enum { YOUNG_MS = 50 };

uint64_t now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1000ull + time.tv_nsec / 1000000;
}

/* The field with this number in proc(5). The second, the command's name, may itself hold spaces. */
static const char *stat_field(const char *stat, int number) {
  const char *field = strrchr(stat, ')');
  for (int at = 2; field && at < number; at++) field = strchr(field + 1, ' ');
  return field ? field + 1 : "0";
}

static uint64_t ms_in(const char *stat, int number) { return strtoull(stat_field(stat, number), NULL, 10) * 1000 / sysconf(_SC_CLK_TCK); }

static bool has_busy_thread(pid_t process) {
  char path[320], stat[1024];
  snprintf(path, sizeof path, "/proc/%d/task", process);
  DIR *threads = opendir(path);
  bool busy = false;
  for (struct dirent *entry; threads && !busy && (entry = readdir(threads));) {
    snprintf(path, sizeof path, "/proc/%d/task/%s/stat", process, entry->d_name);
    busy = atoi(entry->d_name) && read_small(path, stat, sizeof stat) && strchr("RD", *stat_field(stat, 3));
  }
  if (threads) closedir(threads);
  return busy;
}

struct work { uint64_t cpu_ms; bool busy; };

/* Adds the work of one process, and of the children that it has waited for. */
static void add_work(pid_t process, struct work *work) {
  char path[64], stat[1024];
  snprintf(path, sizeof path, "/proc/%d/stat", process);
  if (!read_small(path, stat, sizeof stat)) return;
  for (int number = 14; number <= 17; number++) work->cpu_ms += ms_in(stat, number);
  work->busy = work->busy || (now_ms() >= ms_in(stat, 22) + YOUNG_MS && has_busy_thread(process));
}

static struct work work_of(pid_t process) {
  struct work work = {0, false};
  if (process) return add_work(process, &work), work;
  DIR *processes = opendir("/proc");
  if (!processes) die("/proc");
  for (struct dirent *entry; (entry = readdir(processes));)
    if (atoi(entry->d_name) > 1 && atoi(entry->d_name) != getpid()) add_work(atoi(entry->d_name), &work);
  closedir(processes);
  return work;
}

struct clock start_clock(pid_t process, bool has_run) {
  return (struct clock){.process = process, .read_at = now_ms(), .earlier_ms = has_run ? work_of(process).cpu_ms : 0};
}

uint64_t charged_ms(const struct clock *clock) {
  uint64_t all = work_of(clock->process).cpu_ms + clock->asleep_ms;
  return all > clock->earlier_ms ? all - clock->earlier_ms : 0;
}

/* Time asleep is measured by sampling, a hundred times within the limit. */
bool has_run_out(struct clock *clock, uint64_t limit_ms) {
  uint64_t now = now_ms(), passed = now - clock->read_at;
  if (passed < limit_ms / 100) return false;
  struct work work = work_of(clock->process);
  clock->read_at = now;
  if (!work.busy) clock->asleep_ms += passed;
  return work.cpu_ms + clock->asleep_ms >= clock->earlier_ms + limit_ms;
}

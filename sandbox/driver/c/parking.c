/* Imports that are mapped only when they are read.

   Lean maps five files for each module, and `fork` and `exit` each pay for every mapping: more than a small
   proof costs to check. So a header that serves many items unmaps them, and any process that then touches
   one maps the same read-only file at the same address again. */
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <lean/lean.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NO_REPLACE 0x100000 /* MAP_FIXED_NOREPLACE */
/* The kernel must never hand out a parked address, and it allocates next to what is already there. */
#define CLEARANCE (1ull << 40)

struct region { uintptr_t start, end; uint64_t offset; int protection; char *path; };

/* In order of address. */
static struct region *parked;
static size_t parked_count;
static struct sigaction leans_handler;

static bool map_again(const struct region *region) {
  int fd = open(region->path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  void *start = (void *)region->start;
  void *mapped = mmap(start, region->end - region->start, region->protection, MAP_PRIVATE | NO_REPLACE, fd, region->offset);
  bool is_there = mapped == start || (mapped == MAP_FAILED && errno == EEXIST); /* Another thread came first. */
  close(fd);
  return is_there;
}

static int compare(const void *address, const void *region) {
  const struct region *r = region;
  return (uintptr_t)address < r->start ? -1 : (uintptr_t)address >= r->end;
}

static void on_fault(int number, siginfo_t *fault, void *context) {
  int saved = errno;
  struct region *region = bsearch(fault->si_addr, parked, parked_count, sizeof *parked, compare);
  if (!region || fault->si_code != SEGV_MAPERR || !map_again(region)) sigaction(SIGSEGV, &leans_handler, NULL);
  errno = saved;
}

static bool is_import(const char *path) {
  return !strncmp(path, "/opt/", 5) && (strstr(path, ".olean") || strstr(path, ".ir"));
}

/* Lists the imports that hold nothing but their file, and are far from the heap and the libraries. */
static void choose_regions(void) {
  FILE *maps = fopen("/proc/self/smaps", "r");
  if (!maps) return;
  uintptr_t heap = (uintptr_t)sbrk(0), libraries = (uintptr_t)lean_internal_panic /* Any function will do. */;
  struct region region = {0};
  char line[4400], permissions[5], path[4097];
  while (fgets(line, sizeof line, maps)) {
    struct region next;
    path[0] = 0;
    if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %4096[^\n]", &next.start, &next.end, permissions, &next.offset, path) >= 4) {
      bool clear = (next.end + CLEARANCE < heap || next.start > heap + CLEARANCE) && next.end + 4 * CLEARANCE < libraries;
      next.protection = PROT_READ | (permissions[1] == 'w' ? PROT_WRITE : 0);
      next.path = clear && is_import(path) ? strdup(path) : NULL;
      region = next;
    } else if (region.path && !strncmp(line, "Anonymous:", 10) && atol(line + 10) == 0) {
      parked = realloc(parked, (parked_count + 1) * sizeof *parked);
      parked[parked_count++] = region;
    }
  }
  fclose(maps);
}

/* Call with no other thread running. */
lean_obj_res leanref_park_imports(void) {
  if (!parked_count) {
    choose_regions();
    struct sigaction handler = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &handler, &leans_handler);
    for (size_t i = 0; i < parked_count; i++) munmap((void *)parked[i].start, parked[i].end - parked[i].start);
  }
  return lean_box(0);
}

/* Call before loading another module, which could otherwise be given a parked address. */
lean_obj_res leanref_restore_imports(void) {
  for (size_t i = 0; i < parked_count; i++)
    if (!map_again(&parked[i])) die(parked[i].path);
  return lean_box(0);
}

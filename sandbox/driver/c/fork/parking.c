/* Imports that are mapped only when they are read.

   Lean maps five files for each module, and `fork` and `exit` each pay for every mapping: on Mathlib, far
   more than a proof costs to check. So a header that serves many items parks its imports: it puts one
   inaccessible reservation in the place of each run of such files. A process that then touches a file's
   address maps the same file there again.

   A parked address is never free, not even for a moment. So no allocator can be given it, whatever address
   it asks for; mimalloc, in official builds of Lean, asks for addresses among these. */
#include "../driver.h"

#include <errno.h>
#include <fcntl.h>
#include <lean/lean.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct region {
  uintptr_t start, end;
  uint64_t offset;
  int protection;
  char *path;
  /* Whether the reservation goes on from here to the next region. */
  bool holds_gap;
};

/* In order of address. */
static struct region *parked;
static size_t parked_count;
static struct sigaction leans_handler;

/* Frees the reserved space after a region, so that there are never more mappings than before parking. */
static void release_gap(struct region *region) {
  if (__atomic_exchange_n(&region->holds_gap, false, __ATOMIC_SEQ_CST) && region[1].start > region->end)
    munmap((void *)region->end, region[1].start - region->end);
}

/* Two threads may do this at once, which does no harm: nothing writes to an import. */
static void map_again(struct region *region) {
  int fd = open(region->path, O_RDONLY | O_CLOEXEC);
  void *start = (void *)region->start;
  size_t size = region->end - region->start;
  if (fd < 0 || mmap(start, size, region->protection, MAP_PRIVATE | MAP_FIXED, fd, region->offset) != start)
    die(region->path);
  close(fd);
  release_gap(region);
  if (region > parked) release_gap(region - 1);
}

static int compare(const void *address, const void *region) {
  const struct region *r = region;
  return (uintptr_t)address < r->start ? -1 : (uintptr_t)address >= r->end;
}

static void on_fault(int number, siginfo_t *fault, void *context) {
  /* A second fault in a region that this thread has just mapped is a real one. */
  static __thread struct region *last;
  int saved = errno;
  struct region *region = bsearch(fault->si_addr, parked, parked_count, sizeof *parked, compare);
  if (region && region != last) map_again(last = region);
  else sigaction(SIGSEGV, &leans_handler, NULL);
  errno = saved;
}

static bool is_import(const char *path) {
  return !strncmp(path, "/opt/", 5) && (strstr(path, ".olean") || strstr(path, ".ir"));
}

/* Lists the imports that hold nothing but their file. Nothing may be mapped between this and parking them,
   so all the memory that it needs is taken beforehand. */
static void choose_regions(FILE *maps, size_t room, char *paths, char *paths_end) {
  struct region region = {0};
  bool follows_parked = false, last_was_parked = false;
  char line[4400], permissions[5], path[4097];
  while (fgets(line, sizeof line, maps)) {
    struct region next = {0};
    path[0] = 0;
    if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %4096[^\n]", &next.start, &next.end, permissions, &next.offset, path) >= 4) {
      next.protection = PROT_READ | (permissions[1] == 'w' ? PROT_WRITE : 0);
      if (is_import(path) && parked_count < room && paths + strlen(path) < paths_end)
        next.path = paths, paths = stpcpy(paths, path) + 1;
      region = next;
      follows_parked = last_was_parked, last_was_parked = false;
    } else if (region.path && !strncmp(line, "Anonymous:", 10) && atol(line + 10) == 0) {
      if (follows_parked) parked[parked_count - 1].holds_gap = true;
      parked[parked_count++] = region;
      last_was_parked = true;
    }
  }
}

/* Call with no other thread running. */
lean_obj_res leanref_park_imports(void) {
  enum { ROOM = 1 << 18, PATH_BYTES = 64 << 20 };
  static char buffer[1 << 16];
  if (parked || getenv("LEANREF_NO_PARKING")) return lean_box(0);
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  parked = mmap(NULL, ROOM * sizeof *parked + PATH_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
  FILE *maps = fopen("/proc/self/smaps", "r");
  if (parked == MAP_FAILED || !maps || setvbuf(maps, buffer, _IOFBF, sizeof buffer)) die("parking");
  choose_regions(maps, ROOM, (char *)(parked + ROOM), (char *)(parked + ROOM) + PATH_BYTES);
  struct sigaction handler = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGSEGV, &handler, &leans_handler);
  for (size_t first = 0, last = 0; last < parked_count; last++) {
    if (parked[last].holds_gap) continue;
    void *start = (void *)parked[first].start;
    if (mmap(start, parked[last].end - parked[first].start, PROT_NONE, flags | MAP_FIXED, -1, 0) != start) die("parking");
    first = last + 1;
  }
  fclose(maps);
  return lean_box(0);
}

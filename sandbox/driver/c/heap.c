/* Making a warm header's heap cheap to fork. Nothing here changes what it holds. */
#include "driver.h"

#include <lean/lean.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The C library keeps a heap for each thread that Lean had, and lends them to new threads. */
enum { HEAPS = 6, BLOCK = 32, LONG_RUN = 2048, MOST_BLOCKS = 1 << 22, COLLAPSE = 25 /* MADV_COLLAPSE */ };

static pthread_barrier_t all_filled;

/* Uses up the small gaps of this thread's heap, until blocks come one after another. Otherwise each item
   would sort and use those gaps, and its first write near each would copy a page. */
static void *fill_gaps(void *unused) {
  uintptr_t last = 0;
  for (int count = 0, run = 0; run < LONG_RUN && count < MOST_BLOCKS; count++) {
    void *volatile block = malloc(BLOCK - sizeof(size_t));
    run = (uintptr_t)block == last + BLOCK ? run + 1 : 0;
    last = (uintptr_t)block;
  }
  pthread_barrier_wait(&all_filled);
  return unused;
}

static void fill_every_heap(void) {
  pthread_t threads[HEAPS];
  pthread_barrier_init(&all_filled, NULL, HEAPS + 1);
  for (int i = 0; i < HEAPS; i++)
    if (pthread_create(&threads[i], NULL, fill_gaps, NULL)) die("pthread_create");
  fill_gaps(NULL);
  for (int i = 0; i < HEAPS; i++) pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&all_filled);
}

/* A fork copies one entry for a huge page, and 512 for its parts. Before Linux 6.1 this does nothing. */
static void use_huge_pages(void) {
  FILE *maps = fopen("/proc/self/smaps", "r");
  if (!maps) return;
  char line[4400];
  uintptr_t start = 0, end = 0, from, to;
  while (fgets(line, sizeof line, maps)) {
    if (sscanf(line, "%lx-%lx ", &from, &to) == 2) start = from, end = to;
    /* Only where most is in use already, since a huge page also fills the holes. */
    else if (!strncmp(line, "Anonymous:", 10) && 1024 * strtoul(line + 10, NULL, 10) > (end - start) / 3 * 2)
      madvise((void *)start, end - start, COLLAPSE);
  }
  fclose(maps);
}

/* Call with no other thread running. */
lean_obj_res leanref_tidy_heap(void) {
  malloc_trim(0);
  fill_every_heap();
  use_huge_pages();
  return lean_box(0);
}

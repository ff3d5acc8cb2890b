/* Prepares the heap of a warm header's process, so that each fork of it costs less. */
#include "../driver.h"

#include <lean/lean.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* COLLAPSE is Linux 6.1's MADV_COLLAPSE, which the headers of a C compiler may lack. An older Linux refuses it. */
enum { PAGE = 4 << 10, HUGE_PAGE = 2 << 20, PAGES = HUGE_PAGE / PAGE, COLLAPSE = 25 };

/* Only such a range is made a huge page, since filling in the others would take memory from the items. */
static bool is_nearly_full(uintptr_t start) {
  unsigned char pages[PAGES] = {0};
  size_t resident = 0;
  if (mincore((void *)start, HUGE_PAGE, pages)) return false;
  for (size_t i = 0; i < PAGES; i++) resident += pages[i] & 1;
  return resident >= PAGES * 3 / 4;
}

/* `fork` and `exit` pay for each page of the heap, and a huge page counts as one. */
static void use_huge_pages(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  if (!maps) die("maps");
  char line[4400], permissions[5];
  while (fgets(line, sizeof line, maps)) {
    uintptr_t start, end, inode;
    if (sscanf(line, "%lx-%lx %4s %*x %*s %lu", &start, &end, permissions, &inode) != 4) continue;
    if (inode || strcmp(permissions, "rw-p")) continue;
    for (start += -start & (HUGE_PAGE - 1); start + HUGE_PAGE <= end; start += HUGE_PAGE)
      if (is_nearly_full(start)) madvise((void *)start, HUGE_PAGE, COLLAPSE);
  }
  fclose(maps);
}

lean_obj_res leanref_tidy_heap(void) {
  /* Merges the C library's free space now, or every item would do it again. */
  malloc_trim(0);
  if (!getenv("LEANREF_NO_PARKING")) use_huge_pages();
  return lean_box(0);
}

/* Small objects, where Lean was built with no allocator of its own, as conda-forge's is.

   Lean allocates millions of them. From the C library they cost a sixth of a small check's time, and an
   item copies a page for each gap that it reuses in its parent's heap. So each process takes them from a
   part of its own in a region of huge pages, which are cheap to fork. Larger objects come from the
   C library, and so does everything once that part is used up. */
#include "allocator.h"

#include <lean/lean.h>

#if defined(LEAN_MIMALLOC) || defined(LEAN_SMALL_ALLOCATOR)
void grant_small_objects(size_t bytes) {}
#else

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *__libc_malloc(size_t size), *__libc_realloc(void *block, size_t size), __libc_free(void *block);

enum { REGION = HEADER_OBJECTS + ITEM_OBJECTS, HUGE_PAGE = 2 << 20, SLAB = 8 << 10, STEP = 16, LARGEST = 1024 };

static char *region;
static size_t slabs_taken, slabs_granted;
/* All blocks of a slab have one size. */
static uint16_t block_size[REGION / SLAB];
static __thread struct supply { void *freed; char *next, *end; } supplies[LARGEST / STEP + 1];

/* Call in a new process, with no other thread running. Its part of the region starts after its parent's. */
void grant_small_objects(size_t bytes) {
  if (getenv("LEANREF_NO_ALLOCATOR")) return;
  if (!region) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *start = mmap(NULL, REGION + HUGE_PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED) return;
    region = start + (-(uintptr_t)start & (HUGE_PAGE - 1));
    madvise(region, REGION, MADV_HUGEPAGE);
  }
  memset(supplies, 0, sizeof supplies);
  slabs_taken = slabs_granted;
  slabs_granted += bytes / SLAB;
}

/* 0 if the block is the C library's. */
static inline size_t size_of(void *block) {
  uintptr_t offset = (uintptr_t)block - (uintptr_t)region;
  return region && offset < REGION ? block_size[offset / SLAB] : 0;
}

static bool take_slab(struct supply *supply, size_t size) {
  if (__atomic_load_n(&slabs_taken, __ATOMIC_RELAXED) >= slabs_granted) return false;
  size_t slab = __atomic_fetch_add(&slabs_taken, 1, __ATOMIC_RELAXED);
  if (slab >= slabs_granted) return false;
  block_size[slab] = size;
  supply->next = region + slab * SLAB;
  supply->end = supply->next + SLAB;
  return true;
}

void *malloc(size_t wanted) {
  if (!region || wanted == 0 || wanted > LARGEST) return __libc_malloc(wanted);
  size_t size = (wanted + STEP - 1) / STEP * STEP;
  struct supply *supply = &supplies[size / STEP];
  void *block = supply->freed;
  if (block) {
    supply->freed = *(void **)block;
    return block;
  }
  if ((size_t)(supply->end - supply->next) < size && !take_slab(supply, size)) return __libc_malloc(wanted);
  block = supply->next;
  supply->next += size;
  return block;
}

void free(void *block) {
  size_t size = size_of(block);
  if (!size) return __libc_free(block);
  *(void **)block = supplies[size / STEP].freed;
  supplies[size / STEP].freed = block;
}

void *realloc(void *block, size_t wanted) {
  size_t size = size_of(block);
  if (!size) return __libc_realloc(block, wanted);
  if (wanted <= size) return block;
  void *moved = __libc_malloc(wanted);
  if (moved) memcpy(moved, block, size), free(block);
  return moved;
}
#endif

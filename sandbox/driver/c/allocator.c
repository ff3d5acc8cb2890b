/* Small objects for an item's process, where Lean was built with no allocator of its own, as conda-forge's is.

   Lean allocates millions of them, and the C library took a sixth of a small check's time over it. They
   come here from a new region of huge pages. Anything larger, and all once it is full, is the C library's. */
#include "driver.h"

#include <lean/lean.h>

#if defined(LEAN_MIMALLOC) || defined(LEAN_SMALL_ALLOCATOR)
void start_allocator(void) {}
#else

#include <string.h>
#include <sys/mman.h>

void *__libc_malloc(size_t size), *__libc_realloc(void *block, size_t size), __libc_free(void *block);

/* A freed block stays with the thread that freed it, so the region's size bounds what can be wasted. */
enum { REGION = 64 << 20, HUGE_PAGE = 2 << 20, SLAB = 8 << 10, SLABS = REGION / SLAB, STEP = 16, LARGEST = 1024 };

static char *region;
static size_t slabs_taken;
/* All blocks of a slab have one size. */
static uint16_t block_size[SLABS];
static __thread struct supply { void *freed; char *next, *end; } supplies[LARGEST / STEP + 1];

/* Call once, with no other thread running. */
void start_allocator(void) {
  char *start = mmap(NULL, REGION + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return;
  region = start + (-(uintptr_t)start & (HUGE_PAGE - 1));
  madvise(region, REGION, MADV_HUGEPAGE);
}

/* 0 if the block is the C library's. */
static inline size_t size_of(void *block) {
  uintptr_t offset = (uintptr_t)block - (uintptr_t)region;
  return region && offset < REGION ? block_size[offset / SLAB] : 0;
}

static bool take_slab(struct supply *supply, size_t size) {
  if (__atomic_load_n(&slabs_taken, __ATOMIC_RELAXED) >= SLABS) return false;
  size_t slab = __atomic_fetch_add(&slabs_taken, 1, __ATOMIC_RELAXED);
  if (slab >= SLABS) return false;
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

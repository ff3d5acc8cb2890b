/* What the driver needs from Linux and Lean's library does not offer. */
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define SCRATCH "/tmp"
/* The only descriptor, besides its output, that an item's process keeps. */
#define REPLY_FD 3

/* wire.c: a frame is a 64-bit little-endian length, then that many bytes. */
_Noreturn void die(const char *what);
void send_text(const char *text);
void send_file(int fd, uint64_t size);

/* confine.c */
bool can_confine(void);
void confine(void);

/* allocator.c: a freed block stays with the thread that freed it, so these also bound what can be wasted. */
enum { HEADER_OBJECTS = 256 << 20, ITEM_OBJECTS = 64 << 20 };
void grant_small_objects(size_t bytes);

/* usage.c */
struct usage { uint64_t bytes; unsigned tasks; };
struct usage item_usage(void);
long oom_kills(void);
bool empty_scratch(void);

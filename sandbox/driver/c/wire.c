/* Frames on standard input and output. Nothing is buffered, so that each of the processes that share
   the input reads only what is meant for it. */
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Noreturn void die(const char *what) {
  dprintf(2, "leanref driver: %s: %s\n", what, strerror(errno));
  _exit(70);
}

void read_all(void *buffer, size_t size) {
  for (char *at = buffer; size;) {
    ssize_t count = read(0, at, size);
    if (count == 0) _exit(0); /* The worker has gone. */
    if (count < 0 && errno != EINTR) die("read");
    if (count > 0) at += count, size -= count;
  }
}

static void write_all(int fd, const void *buffer, size_t size) {
  for (const char *at = buffer; size;) {
    ssize_t count = write(fd, at, size);
    if (count < 0 && errno != EINTR) die("write");
    if (count > 0) at += count, size -= count;
  }
}

void write_frame(int fd, const void *data, uint64_t size) {
  write_all(fd, &size, sizeof size);
  write_all(fd, data, size);
}

void send_text(const char *text) { write_frame(1, text, strlen(text)); }

/* The kernel does the copying, so an item's reply leaves no trace in the memory that later items inherit. */
void send_file(int fd, uint64_t size) {
  write_all(1, &size, sizeof size);
  if (!size) return;
  void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
  if (data == MAP_FAILED) die("mmap");
  write_all(1, data, size);
  munmap(data, size);
}

/* Makes the next frame the content of an empty file. */
void receive_into(int fd) {
  uint64_t size;
  read_all(&size, sizeof size);
  if (!size) return;
  if ((errno = posix_fallocate(fd, 0, size))) die("no room for a file");
  void *data = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0);
  if (data == MAP_FAILED) die("mmap");
  read_all(data, size);
  munmap(data, size);
}

/* Frames on standard input and output. Nothing is buffered, so that each of the processes that share
   the input reads only what is meant for it. */
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <lean/lean.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

_Noreturn void die(const char *what) {
  dprintf(2, "leanref driver: %s: %s\n", what, strerror(errno));
  _exit(70);
}

static void read_all(void *buffer, size_t size) {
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

static void write_frame(int fd, const void *data, uint64_t size) {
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

lean_obj_res leanref_receive(void) {
  uint64_t size;
  read_all(&size, sizeof size);
  lean_object *frame = lean_alloc_sarray(1, size, size);
  read_all(lean_sarray_cptr(frame), size);
  return frame;
}

/* Receives a frame as a file that has no name and that nobody can change. */
uint32_t leanref_receive_file(void) {
  uint64_t size;
  read_all(&size, sizeof size);
  int fd = syscall(SYS_memfd_create, "module", MFD_ALLOW_SEALING | MFD_CLOEXEC);
  if (fd < 0 || ftruncate(fd, size)) die("memfd");
  if (size) {
    void *data = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED) die("mmap");
    read_all(data, size);
    munmap(data, size);
  }
  if (fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL)) die("seal");
  return fd;
}

lean_obj_res leanref_close(uint32_t fd) {
  close(fd);
  return lean_box(0);
}

lean_obj_res leanref_send(b_lean_obj_arg frame) {
  write_frame(1, lean_sarray_cptr(frame), lean_sarray_size(frame));
  return lean_box(0);
}

/* Ends an item's process. Whatever the item's own code wrote to the descriptor is dropped. */
lean_obj_res leanref_reply(b_lean_obj_arg frames) {
  if (ftruncate(REPLY_FD, 0) || lseek(REPLY_FD, 0, SEEK_SET)) die("reply");
  for (size_t i = 0; i < lean_array_size(frames); i++) {
    lean_object *frame = lean_array_get_core(frames, i);
    write_frame(REPLY_FD, lean_sarray_cptr(frame), lean_sarray_size(frame));
  }
  _exit(0);
}

/* The functions that `Driver/Fork/System.lean` declares. */
#include "allocator.h"

#include <fcntl.h>
#include <lean/lean.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Runs before Lean's runtime starts any thread. */
__attribute__((constructor)) static void start(void) { become_first_process(); }

uint8_t leanref_can_confine(void) { return can_confine(); }
uint64_t leanref_own_memory_kb(void) { return own_memory_kb(); }

uint8_t leanref_fork_item(uint64_t timeout_ms, uint64_t output_limit, uint8_t stay) {
  return fork_item(timeout_ms, output_limit, stay);
}

lean_obj_res leanref_dismiss(void) {
  dismiss();
  return lean_box(0);
}

uint8_t leanref_fork_header(void) {
  if (!fork_header()) return false;
  grant_small_objects(HEADER_OBJECTS);
  return true;
}

lean_obj_res leanref_confine(void) {
  leave_worker();
  grant_small_objects(ITEM_OBJECTS);
  confine(getppid());
  return lean_box(0);
}

/* Lean's worker threads do not survive a fork, so each process starts its own and stops them before it forks. */
lean_obj_res leanref_start_threads(void) {
  lean_init_task_manager_using(setting("LEAN_NUM_THREADS"));
  return lean_box(0);
}

lean_obj_res leanref_stop_threads(void) {
  lean_finalize_task_manager();
  return lean_box(0);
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
  int fd = syscall(SYS_memfd_create, "module", MFD_ALLOW_SEALING | MFD_CLOEXEC);
  if (fd < 0) die("memfd");
  receive_into(fd);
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

/* Ends an item's process, or else returns once its next request is there. Whatever the item's own code
   wrote to the descriptor is dropped. */
lean_obj_res leanref_reply(b_lean_obj_arg frames, uint8_t stay) {
  if (ftruncate(REPLY_FD, 0) || lseek(REPLY_FD, 0, SEEK_SET)) die("reply");
  for (size_t i = 0; i < lean_array_size(frames); i++) {
    lean_object *frame = lean_array_get_core(frames, i);
    write_frame(REPLY_FD, lean_sarray_cptr(frame), lean_sarray_size(frame));
  }
  if (!stay) _exit(0);
  await_next_request();
  return lean_box(0);
}

/* What supervising Lean needs from Linux. The files in this folder know nothing of Lean's runtime, so they
   serve any version of it. `runner.c` makes a program of them, and `fork/` links them into the fork driver. */
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define SCRATCH "/tmp"
/* Besides its standard streams, an item's process keeps only REPLY_FD. One that stays for more requests also keeps TURN_FD. */
#define REPLY_FD 3
#define TURN_FD 4
enum { WATCH_MS = 20 };

/* wire.c: a frame is a 64-bit little-endian length, then that many bytes. */
_Noreturn void die(const char *what);
void read_all(void *buffer, size_t size);
void write_frame(int fd, const void *data, uint64_t size);
void receive_into(int fd);
void send_text(const char *text);
void send_file(int fd, uint64_t size);

/* processes.c */
uint64_t setting(const char *name);
void become_first_process(void);
int wait_while_input_is_open(pid_t child, uint64_t memory, void (*on_tick)(void));
bool fork_header(void);
int exit_of(pid_t pid);
void end_descendants(void);

/* items.c */
bool fork_item(uint64_t timeout_ms, uint64_t output_limit, bool stay);
void dismiss(void);
void leave_worker(void);
void await_next_request(void);

/* confine.c */
bool can_confine(void);
void confine(pid_t header);

/* clock.c: a clock times one process, or with 0 all processes but the first and this one. */
struct clock { pid_t process; uint64_t read_at, earlier_ms, asleep_ms; };
uint64_t now_ms(void);
struct clock start_clock(pid_t process, bool has_run);
uint64_t charged_ms(const struct clock *clock);
bool has_run_out(struct clock *clock, uint64_t limit_ms);

/* usage.c */
bool read_small(const char *path, char *buffer, size_t size);
struct usage { uint64_t bytes; unsigned tasks; };
struct usage item_usage(void);
uint64_t own_memory_kb(void);
long peak_kb_of(pid_t process);
void stop_greedy_compilers(void);
long oom_kills(void);
bool empty_scratch(void);

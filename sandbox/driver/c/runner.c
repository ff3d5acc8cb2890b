/* The first process of a sandbox that runs ordinary programs: one command, or the plain engine's items. */
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run_command(char **arguments) {
  pid_t child = fork();
  if (child < 0) die("fork");
  if (child == 0) {
    dup2(open("/dev/null", O_RDONLY), 0);
    dup2(1, 2);
    execvp(arguments[0], arguments);
    die(arguments[0]);
  }
  void (*on_tick)(void) = setting("LEANREF_MODULE_MS") ? stop_greedy_compilers : NULL;
  int status = wait_while_input_is_open(child, setting("LEANREF_WATCH_MB") << 20, on_tick);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

/* The next frame, followed by a zero byte. */
static char *receive(void) {
  uint64_t size;
  read_all(&size, sizeof size);
  char *frame = calloc(size + 1, 1);
  if (!frame) die("calloc");
  read_all(frame, size);
  return frame;
}

static void receive_file(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') *slash = 0, mkdir(path, 0755);
  int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0755);
  if (fd < 0) die(path);
  receive_into(fd);
  close(fd);
}

/* Returns if the program succeeds, and otherwise ends this process as the program ended. */
static void run_confined(char **arguments, pid_t header, bool may_reply) {
  pid_t child = fork();
  if (child < 0) die("fork");
  if (child == 0) {
    if (may_reply) fcntl(REPLY_FD, F_SETFD, 0);
    confine(header);
    execvp(arguments[0], arguments);
    die(arguments[0]);
  }
  int status;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) die("waitpid");
  if (WIFSIGNALED(status)) raise(WTERMSIG(status));
  if (status) _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

/* An item is its request, a script, and the files that the script names. The script is a list of texts, each
   ending in a zero byte, whose first letter says what the rest is: a File to receive, the Directory, an
   Environment variable, an Argument, or the order to Run the arguments so far. The last run may reply. */
static _Noreturn void serve_item(void) {
  pid_t header = getppid();
  char request[] = SCRATCH "/leanref/request.json";
  receive_file(request);
  char *script = receive();
  size_t words = 0, count = 0;
  for (char *word = script; *word; word += strlen(word) + 1, words++)
    if (*word == 'F') receive_file(word + 1);
  leave_worker();
  char **arguments = calloc(words + 1, sizeof *arguments);
  for (char *word = script; *word; word += strlen(word) + 1) {
    if (*word == 'D' && chdir(word + 1)) die(word + 1);
    if (*word == 'E') putenv(word + 1);
    if (*word == 'A') arguments[count++] = word + 1;
    if (*word == 'R') arguments[count] = NULL, count = 0, run_confined(arguments, header, !word[2]);
  }
  _exit(0);
}

/* The runner follows the fork driver's protocol, so that one pool serves both. It just has nothing to import. */
int main(int argc, char **argv) {
  become_first_process();
  if (argc > 1) run_command(argv + 1);
  send_text(can_confine() ? "{\"event\":\"started\",\"confines\":true}" : "{\"event\":\"started\",\"confines\":false}");
  do free(receive());
  while (!fork_header());
  send_text("{\"event\":\"ready\"}");
  for (unsigned long timeout_ms, output_bytes;;) {
    char *order = receive();
    if (sscanf(order, "{\"op\": \"item\", \"timeout_ms\": %lu, \"output_bytes\": %lu,", &timeout_ms, &output_bytes) != 2)
      return 0;
    free(order);
    if (fork_item(timeout_ms, output_bytes, false)) serve_item();
  }
}

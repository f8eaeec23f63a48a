// The guest program. A supervisor starts the subject once and forks a server, and forks another
// whenever a kernel takes the server down. With --direct there is one process and no fault
// handling, which suits debuggers and traces. With --emulated it makes up for what QEMU lets pass.
#include "call.h"
#include "cpu.h"
#include "faults.h"
#include "probes.h"
#include "traps.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    xl_response response;
    volatile bool in_call;
} shared_state;

static void introduce(int output) {
    char *text;
    size_t size;
    FILE *json = open_memstream(&text, &size);
    fputc('{', json);
    xl_describe_cpu(json);
    fputc(',', json);
    xl_describe_subject(json);
    fputc('}', json);
    fclose(json);
    xl_respond(output, &(xl_response){.payload_bytes = (uint32_t)size}, text);
    free(text);
}

enum { ASKS_FOR_RESTART = 77 };

static int serve(int output, xl_response *response) {
    while (xl_serve(STDIN_FILENO, output, response))
        if (response->restarted)
            return ASKS_FOR_RESTART;
    return 0;
}

static void read_last_words(int log, char text[XL_TEXT_BYTES]) {
    off_t size = lseek(log, 0, SEEK_END), room = XL_TEXT_BYTES - 1;
    ssize_t count = pread(log, text, (size_t)room, size > room ? size - room : 0);
    text[count > 0 ? count : 0] = 0;
}

static int supervise(int output) {
    shared_state *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        err(1, "mmap");
    for (;;) {
        int log = memfd_create("log", 0), status;
        shared->in_call = false;
        pid_t server = fork();
        if (server == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            dup2(log, STDOUT_FILENO);
            dup2(log, STDERR_FILENO);
            xl_catch_faults(&shared->in_call);
            _exit(serve(output, &shared->response));
        }
        if (server < 0 || waitpid(server, &status, 0) < 0)
            err(1, "fork");
        xl_response *response = &shared->response;
        if (!shared->in_call || response->status < XL_STACK_OVERRUN)
            read_last_words(log, response->text);
        close(log);
        if (!shared->in_call) {
            if (WIFEXITED(status) && WEXITSTATUS(status) == ASKS_FOR_RESTART)
                continue;
            if (status)
                fputs(response->text, stderr);
            return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
        }
        if (response->status < XL_BAD_READ) { // it died with no handler running, or called exit
            response->status = XL_SIGNAL;
            response->signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
        }
        response->restarted = true;
        response->payload_bytes = 0;
        xl_respond(output, response, NULL);
    }
}

int main(int argc, char **argv) {
    // What the subject prints must stay out of the protocol.
    int output = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    xl_mark_log = dup(STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    bool is_direct = argc > 1 && !strcmp(argv[1], "--direct");
    if (!is_direct)
        xl_prove_guards();
    if (argc > 1 && !strcmp(argv[1], "--emulated"))
        xl_distrust_emulator();
    xl_start_subject();
    introduce(output);
    xl_share_hits();
    if (is_direct)
        return serve(output, &(xl_response){0});
    return supervise(output);
}

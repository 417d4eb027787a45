// The least that a debugger does.
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    int status, child = fork();
    if (!child) _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
    waitpid(child, &status, 0);
    printf("refused: %d\n", WEXITSTATUS(status));
}

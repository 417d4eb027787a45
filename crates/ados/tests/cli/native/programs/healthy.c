// Does things that a tracer could disturb, and prints what came of them.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf recovery;

static void recover(int signal) {
    siglongjmp(recovery, signal);
}

int main(void) {
    // As a JVM does for null checks.
    signal(SIGSEGV, recover);
    if (!sigsetjmp(recovery, 1)) *(volatile int *)0 = 1;
    puts("recovered");

    if (!fork()) {
        usleep(20000);
        _exit(0);
    }
    struct epoll_event event;
    printf("epoll_wait past an ignored SIGCHLD: %d\n", epoll_wait(epoll_create1(0), &event, 1, 200));
    wait(NULL);

    int status, child = fork();
    if (!child) {
        raise(SIGSTOP);
        _exit(7);
    }
    waitpid(child, &status, WUNTRACED);
    printf("stopped by %d, ", WSTOPSIG(status));
    usleep(50000);
    printf("stays so: %d\n", waitpid(child, &status, WNOHANG) == 0);
    kill(child, SIGCONT);
    waitpid(child, &status, 0);
    printf("exited with %d; other children: %d\n", WEXITSTATUS(status), wait(NULL));
    return 5;
}

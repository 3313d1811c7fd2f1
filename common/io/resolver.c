#include "common/io/resolver.h"

#include "common/base/buf.h"
#include "common/io/file.h"

#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define REFRESH_AFTER SECONDS(30)
#define RETRY_AFTER SECONDS(1)

struct Resolver {
    char host[NAME_SIZE];
    char *addresses;
    const char *problem;
    Millis next_lookup_at;
    int socket; /* to the thread, while there is one */
    Io io;
    Callback *changed;
    void *user;
};

/* The thread shares nothing with the loop, so that either can go first. */
typedef struct {
    char host[NAME_SIZE];
    int socket;
} Question;

typedef struct {
    int code;
    char addresses[1024];
} Answer;

static void *look_up(void *argument)
{
    autofree Question *question = argument;
    autobuf Buf list = {0};
    struct addrinfo *found = NULL;
    Answer answer = {
        getaddrinfo(question->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found)};
    for (const struct addrinfo *one = found; one && list.length < sizeof answer.addresses / 2;
         one = one->ai_next) {
        char text[LABEL_SIZE];
        bool v6 = one->ai_family == AF_INET6;
        if (getnameinfo(one->ai_addr, one->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0)
            buf_printf(&list, "%s%s%s%s", list.length ? "," : "", v6 ? "[" : "", text, v6 ? "]" : "");
    }
    if (found)
        freeaddrinfo(found);
    COPY(answer.addresses, buf_text(&list));
    send(question->socket, &answer, sizeof answer, MSG_NOSIGNAL);
    close(question->socket);
    return NULL;
}

static void on_answer(void *user, int events)
{
    Resolver *resolver = user;
    Answer answer;
    if (recv(resolver->socket, &answer, sizeof answer, 0) != sizeof answer)
        answer.code = EAI_FAIL;
    io_stop(&resolver->io);
    close_pointer(&resolver->socket);
    resolver->problem = answer.code ? gai_strerror(answer.code) : NULL;
    resolver->next_lookup_at = monotonic_clock() + (answer.code ? RETRY_AFTER : REFRESH_AFTER);
    if (!answer.code) {
        free(resolver->addresses);
        resolver->addresses = xstrdup(answer.addresses);
    }
    resolver->changed(resolver->user);
}

static int start_thread(Question *question)
{
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int r = pthread_create(&thread, NULL, look_up, question);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return r ? -r : -pthread_detach(thread);
}

static void start_lookup(Resolver *resolver)
{
    int ends[2];
    resolver->next_lookup_at = monotonic_clock() + RETRY_AFTER;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        resolver->problem = "out of file descriptors";
        return;
    }
    Question *question = NEW(Question);
    COPY(question->host, resolver->host);
    question->socket = ends[1];
    resolver->socket = ends[0];
    io_watch(&resolver->io, resolver->socket, EV_READ);
    if (start_thread(question) < 0) { /* on_answer then reads the end of the file */
        close(ends[1]);
        free(question);
    }
}

Resolver *resolver_new(const char *host, Callback *changed, void *user)
{
    Resolver *resolver = NEW(Resolver);
    *resolver = (Resolver){.socket = -1, .next_lookup_at = LONG_AGO, .changed = changed, .user = user};
    COPY(resolver->host, host);
    io_init(&resolver->io, on_answer, resolver);
    return resolver;
}

void resolver_free(Resolver *resolver)
{
    if (!resolver)
        return;
    io_stop(&resolver->io);
    close_pointer(&resolver->socket);
    free(resolver->addresses);
    free(resolver);
}

const char *resolver_addresses(Resolver *resolver)
{
    if (resolver->socket < 0 && monotonic_clock() >= resolver->next_lookup_at)
        start_lookup(resolver);
    return resolver->addresses;
}

const char *resolver_problem(const Resolver *resolver)
{
    return resolver->problem;
}

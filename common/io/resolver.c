#include "common/io/resolver.h"

#include "common/base/buf.h"
#include "common/io/worker.h"

#include <netdb.h>

#define REFRESH_AFTER SECONDS(30)
#define RETRY_AFTER SECONDS(1)

struct Resolver {
    char host[NAME_SIZE];
    char *addresses;
    const char *problem;
    Millis next_lookup_at;
    Worker *worker; /* while a lookup is under way */
    Callback *changed;
    void *user;
};

typedef struct {
    char host[NAME_SIZE];
    int code;
    char addresses[1024];
} Lookup;

static void look_up(void *data)
{
    Lookup *lookup = data;
    autobuf Buf list = {0};
    struct addrinfo *found = NULL;
    lookup->code = getaddrinfo(lookup->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    for (const struct addrinfo *one = found; one && list.length < sizeof lookup->addresses / 2;
         one = one->ai_next) {
        char text[LABEL_SIZE];
        bool v6 = one->ai_family == AF_INET6;
        if (getnameinfo(one->ai_addr, one->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0)
            buf_printf(&list, "%s%s%s%s", list.length ? "," : "", v6 ? "[" : "", text, v6 ? "]" : "");
    }
    if (found)
        freeaddrinfo(found);
    COPY(lookup->addresses, buf_text(&list));
}

static void on_answer(void *user, void *data)
{
    Resolver *resolver = user;
    const Lookup *lookup = data;
    resolver->worker = NULL;
    resolver->problem = lookup->code ? gai_strerror(lookup->code) : NULL;
    resolver->next_lookup_at = monotonic_clock() + (lookup->code ? RETRY_AFTER : REFRESH_AFTER);
    if (!lookup->code) {
        free(resolver->addresses);
        resolver->addresses = xstrdup(lookup->addresses);
    }
    resolver->changed(resolver->user);
}

static void start_lookup(Resolver *resolver)
{
    Lookup *lookup = NEW(Lookup);
    COPY(lookup->host, resolver->host);
    resolver->next_lookup_at = monotonic_clock() + RETRY_AFTER;
    resolver->worker = worker_start(&(WorkerSpec){
        .work = look_up, .done = on_answer, .free_data = free, .data = lookup, .user = resolver});
    if (!resolver->worker)
        resolver->problem = "out of file descriptors or threads";
}

Resolver *resolver_new(const char *host, Callback *changed, void *user)
{
    Resolver *resolver = NEW(Resolver);
    *resolver = (Resolver){.next_lookup_at = LONG_AGO, .changed = changed, .user = user};
    COPY(resolver->host, host);
    return resolver;
}

void resolver_free(Resolver *resolver)
{
    if (!resolver)
        return;
    worker_abandon(resolver->worker);
    free(resolver->addresses);
    free(resolver);
}

const char *resolver_addresses(Resolver *resolver)
{
    if (!resolver->worker && monotonic_clock() >= resolver->next_lookup_at)
        start_lookup(resolver);
    return resolver->addresses;
}

const char *resolver_problem(const Resolver *resolver)
{
    return resolver->problem;
}

#include "tests/sim/world.h"

bool link_is_up(const Link *link)
{
    return now >= MAX(link->cut_until, link->api_cut_until) && now >= world.api_down_until;
}

bool link_loses(const Link *link)
{
    return !link_is_up(link) || (now < link->flaky_until && chance(20));
}

Millis link_delay(const Link *link)
{
    return now < link->flaky_until && chance(40) ? between(1, LONGEST_DELAY) : between(1, 15);
}

static void arrive(void *data)
{
    const Request *request = data;
    bool served = !link_loses(request->link);
    if (served)
        request->serve(request->data);
    if (request->client->life != request->life || now > request->deadline)
        return;
    Millis back_at =
        served && !link_loses(request->link) ? now + link_delay(request->link) + world.lag : NEVER;
    schedule(MIN(back_at, request->deadline), request->client,
             back_at <= request->deadline ? request->answer : request->fail, request->data);
}

void request_send(Request request)
{
    Millis arrives_at = now + link_delay(request.link);
    request.life = request.client->life;
    /* The real client lengthens its timeouts once it has seen how late the answers are. */
    request.deadline = MIN(now + request.timeout + 2 * world.lag, request.latest ? request.latest : NEVER);
    schedule(arrives_at, NULL, arrive, memcpy(scratch(sizeof request), &request, sizeof request));
    if (arrives_at > request.deadline)
        schedule(request.deadline, request.client, request.fail, request.data);
}

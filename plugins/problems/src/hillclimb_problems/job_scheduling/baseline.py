def urgency(duration, due, weight, now):
    """The job with the least slack is the most urgent."""
    slack = due - now - duration
    return -slack


def schedule(jobs):
    """Whenever the machine is free, start the most urgent job."""
    waiting = list(range(len(jobs)))
    order = []
    now = 0
    while waiting:
        chosen = max(waiting, key=lambda index: urgency(*jobs[index], now))
        waiting.remove(chosen)
        order.append(chosen)
        now += jobs[chosen][0]
    return order

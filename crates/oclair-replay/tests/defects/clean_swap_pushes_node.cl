kernel void push(volatile global int *head, global int *next)
{
    int node = get_global_id(0), first;
    do {
        first = *head;
        next[node] = first;
    } while (atomic_cmpxchg(head, first, node) != first);
}

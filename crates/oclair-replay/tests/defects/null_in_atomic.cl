kernel void log_hits(global int *hits, global int *out)
{
    int slot = atomic_inc(hits);
    out[slot] = get_global_id(0);
}

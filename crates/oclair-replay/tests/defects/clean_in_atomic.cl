kernel void log_hits(global int *hits, global int *out)
{
    int slot = hits ? atomic_inc(hits) : get_global_id(0);
    out[slot] = get_global_id(0);
}

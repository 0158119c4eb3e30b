kernel void test(global int *out)
{
    local int owners[4];
    int l = get_local_id(0);
    atomic_xchg(&owners[l], 0);
    atomic_cmpxchg(&owners[l], 0, l + 1);
    out[l] = l;
}

kernel void k(global int *out)
{
    int hash = get_global_id(0);
    for (int i = 0; i < 40; i++)
        hash = hash * 31 + 1000000007;
    out[get_global_id(0)] = hash;
}

kernel void gather(global const int *pool, global int *out, global const int *keep)
{
    int i = get_global_id(0);
    int held = pool[7 - i], chosen = keep[i] % 2 ? held : 0;
    out[i] = chosen;
}

kernel void find(global const int *keys, global int *out)
{
    int at = 0;
    for (int k = 0; k < 4; k++)
        if (keys[k] == 2 * get_global_id(0))
            at = k;
    out[get_global_id(0)] = 12 / keys[at];
}

kernel void k(global int *out)
{
    int x;
    if (get_global_id(0) > 0)
        x = 5;
    out[get_global_id(0)] = x - 2 - INT_MAX;
}

kernel void k(global long *out)
{
    out[get_global_id(0)] = 4 * 1024 * 1024 * 1024;
}

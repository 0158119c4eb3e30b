kernel void idle(global int *out)
{
    int unset, scratch = 0;
    if (unset > 0)
        scratch = 1;
    out[get_global_id(0)] = 1;
}

kernel void idle(global int *out)
{
    int unset, scratch = 0;
    scratch = unset * 3 + 1;
    out[get_global_id(0)] = 1;
}

kernel void exchange(global int4 *v, global int *out)
{
    if (get_global_id(0) == 0)
        v->y = 9;
    else
        *out = v->y;
}

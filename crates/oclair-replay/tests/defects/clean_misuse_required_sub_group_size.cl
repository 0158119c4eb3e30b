__attribute__((intel_reqd_sub_group_size(2)))
kernel void k(global int *out)
{
    int i = get_global_id(0);
    out[i] = sub_group_reduce_add(i);
}

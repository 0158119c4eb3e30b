kernel void corners(global int *out)
{
    local int cell[8];
    int l = get_local_id(0) + 2 * get_local_id(1) + 4 * get_local_id(2);
    cell[l] = get_global_id(2);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l == 0)
        atomic_max(&out[get_group_id(2)], cell[3]);
}

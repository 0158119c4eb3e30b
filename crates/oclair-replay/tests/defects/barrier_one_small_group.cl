kernel void guarded(global int *sum, int n)
{
    local int cell[4];
    if (get_global_id(0) >= n)
        return;
    cell[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(sum, cell[3 - get_local_id(0)]);
}

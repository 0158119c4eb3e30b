kernel void swap(global int *out, local int *cell)
{
    int l = get_local_id(0);
    cell[l] = get_global_id(0);
    mem_fence(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = cell[l ^ 1];
}

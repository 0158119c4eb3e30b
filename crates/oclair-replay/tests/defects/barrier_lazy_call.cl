bool meet(void)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    return true;
}

kernel void lazy(global int *out)
{
    int l = get_local_id(0);
    out[l] = l > 0 && meet();
}

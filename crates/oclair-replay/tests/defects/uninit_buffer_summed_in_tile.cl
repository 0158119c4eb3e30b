kernel void total(global const float *in, global float *sums)
{
    local float tile[8];
    size_t own = get_local_id(0);
    tile[own] = in[get_global_id(0)];
    for (size_t step = 4; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step)
            tile[own] += tile[own + step];
    }
    if (own == 0)
        sums[get_group_id(0)] = tile[0];
}

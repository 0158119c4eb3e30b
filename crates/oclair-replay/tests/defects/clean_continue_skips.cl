void step(global int *cell)
{
    *cell += 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
}

kernel void steps(global int *out)
{
    for (int t = 0; t < 4; t++) {
        if (t == get_group_id(1))
            continue;
        step(out + get_global_id(1) * 4 + get_global_id(0));
    }
}

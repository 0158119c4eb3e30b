kernel void nested(global int *out)
{
    int turns = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j <= i + get_local_id(0) / 3; j++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            turns++;
        }
    out[get_global_id(0)] = turns;
}

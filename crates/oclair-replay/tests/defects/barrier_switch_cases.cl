kernel void roles(global int *out)
{
    switch (get_local_id(0) % 2) {
    case 0:
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = 1;
        break;
    default:
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = 2;
    }
}

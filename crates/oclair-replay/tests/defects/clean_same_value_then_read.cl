kernel void broadcast(global int *out)
{
    local int flag;
    flag = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = flag;
}

kernel void broadcast(global int *out)
{
    local int flag;
    flag = 7;
    out[get_global_id(0)] = flag;
}

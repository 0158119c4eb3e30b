kernel void pick(global int *data)
{
    bool is_odd = data[get_global_id(0)] & 1;
    int result = is_odd ? 3 : 4;
    data[get_global_id(0)] = result;
}

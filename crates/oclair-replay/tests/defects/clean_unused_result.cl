kernel void narrow(global int *data)
{
    int divisor = data[get_global_id(0)];
    int unused = 7 % divisor;
    data[get_global_id(0)] = 1;
}

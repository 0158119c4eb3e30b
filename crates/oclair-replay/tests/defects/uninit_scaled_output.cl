kernel void axpby(global const float *x, global float *y, float beta)
{
    int i = get_global_id(0);
    y[i] = x[i] + beta * y[i];
}

kernel void k(global const float *in)
{
    float x = in[get_global_id(0)];
    printf("%d\n", x);
}

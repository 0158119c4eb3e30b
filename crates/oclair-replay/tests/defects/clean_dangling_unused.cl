typedef struct { int *values; } View;

int *larger(int *a, int *b) { return *a > *b ? a : b; }

int second(int x)
{
    int pair[2] = { 0, x };
    View view = { pair };
    return view.values[x > 0];
}

kernel void test(global int *out)
{
    int i = get_global_id(0), sum = 0, two = 2;
    int *p;
    for (int k = 0; k <= i; k++) {
        int own = k;
        p = larger(&own, &two);
        if (k == 1)
            continue;
        sum += *p + second(k);
    }
    p = 0;
    {
    again:;
        int kept;
        kept = 10;
        if (!p) {
            p = &kept;
            goto again;
        }
        sum += *p;
    }
    switch (i) {
        int skipped;
    case 1:
        p = &skipped;
    case 2:
        skipped = 100;
        sum += i == 1 ? *p : 0;
    }
    out[i] = sum + ({ int last = second(i); p = &last; *p; });
}

// Rare but valid forms.
#if !__has_builtin(__builtin_add_overflow) || !__has_builtin(__builtin_offsetof) || !__has_builtin(__builtin_ffsl)
#error a function is denied
#elif __has_builtin(__builtin_made_up) || __has_attribute(made_up) || !__has_attribute(__packed__)
#error a wrong answer
#endif

typedef int step;
typedef void Action(void);
Action act;
int sizes(int a[static 4], int b[const]);
void kernel late_qualifier(void) {};;

void names(int *p)
{
    int typeof = 1, new, class, this, template, uniform, float4 = 2, size_t = 3;
    int caf\u00e9 = 1, \U000003b1 = 2;
    *p = café + α + 1[p] + -1[p];
}

void forms(int n, float4 v, int *p)
{
    const int four = 4;
    int a[four], none[0];
    struct {} empty;
    switch (n) case four: n++;
    goto past;
    int skipped = 1;
past:
    v.xy.yx = v.zw;
    n = (min)(n, 0b101) + v.xx.y + '\e';
    __asm__ volatile("" ::: "memory");
    __SIZE_TYPE__ size = __LITTLE_ENDIAN__ * __SIZEOF_INT__;
    ulong wide;
    n = __builtin_umull_overflow(n, n, &wide);
#pragma unroll 4
    for (;;) _Pragma("nounroll") do return; while (n);
}

// What looks valid, but is not.
constant int min = 3; // error: built-in function

void f(int n, float x, float4 v, int *p)
{
    v.xx.x = 1; // error: not assignable
    v.xxyy.hi.y = 1; // error: not assignable
    v.xx[0] = 1; // error: not assignable
    n = typeof(n); // error: undeclared function `typeof`
    n = __builtin_add_overflow(x, n, p); // error: two integers
    n = __builtin_add_overflow(n, n, &x); // error: two integers
    n = __builtin_clz(n, n); // error: number of arguments
    _Pragma("unroll") n++; // error: a loop must follow
}
int untyped(x, float); // error: `x` is not a type
int only_names(x, y); // error: `x` is not a type
UNDEFINED( // warning: the type is missing
    x, float); // error: is a macro or a typedef missing

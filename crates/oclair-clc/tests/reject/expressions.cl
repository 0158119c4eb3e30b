struct Pair { int a; const int b; };
struct Pair make(void);
struct Opaque;

void operators(int n, float x, int *p, const int *c, struct Pair s, struct Opaque *o)
{
    n = x % 2; // error: invalid operands `float` and `int`
    n = ~x; // error: invalid operand
    n + 1 = 2; // error: not assignable
    *c = 1; // error: read-only
    s = make(); // error: const member
    make().a = 1; // error: not assignable
    p = 5; // error: assigning `int` to `int *`
    n = p; // error: assigning `int *` to `int`
    n = s.missing; // error: no member `missing`
    n = *n; // error: not a pointer
    n = p[x]; // error: index must be an integer
    o++; // error: incomplete type
    n = sizeof(void); // error: has no size
    p = &3; // error: cannot take the address
    n = (int)s; // error: cannot cast
    n = x ? 1 : 2; // error: condition of `?:`
    make(1); // error: too many arguments
    n(1); // error: not a function
}

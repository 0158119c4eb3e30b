begin;
#define nothing
#define all(...) f(__VA_ARGS__) #__VA_ARGS__
all() all(1) all(1, (2, 3),4);
#define gnu(format, ...) f(format, ## __VA_ARGS__)
gnu(a) gnu(a,) gnu(a, b) gnu(a, b, nothing c);
#define named(first, rest...) f(first, ##rest) g(rest)
named(1) named(1, 2, 3);
#define optional(a, ...) f(a __VA_OPT__(, (__VA_ARGS__)))
optional(1) optional(1,) optional(1, nothing) optional(1, 2, 3);
#define pasted(a, ...) a ## __VA_OPT__(x y) ## z #__VA_OPT__(a  a) __VA_OPT__()
pasted(p) pasted(p, 1);
#define fourth(a, b, c, d, ...) d
#define count(...) fourth(__VA_ARGS__, 3, 2, 1, 0)
count(x) count(x, y) count(x, y, z);

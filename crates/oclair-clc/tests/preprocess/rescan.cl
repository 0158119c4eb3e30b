begin;
#define self self + 1
#define ping pong
#define pong ping
self ping pong;
#define id(x) x
#define twice(x) x x
id(self) id(id)(3) id(id(id(4))) twice(twice(id(5)));
#define callee id
callee(6) callee callee
(7);
#define open id(
open 8);
#define times(a) a * again
#define again(a) times(a)
times(2)(3)(4);
#define nothing
#define later(f) f nothing
later(id)(9) id(later(id)(9));
#define apply(f, arguments) f arguments
#define add(a, b) (a + b)
apply(add, (1, (2, 3))) add(,) add([1, 2]);
#define none() 0
none() none( ) none;
#define object (x) x
object;
add(1,
#ifdef nothing
#define inner 2
    inner
#else
    3
#endif
);
id
#define between
(10);
#define self self + 1
#undef self
self;

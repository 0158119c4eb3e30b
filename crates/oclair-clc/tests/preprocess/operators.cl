begin;
#define text(x) #x
#define value_text(x) text(x)
#define join(a, b) a ## b
#define value_join(a, b) join(a, b)
#define three(a, b, c) [a ## b ## c]
#define N 4
#define nothing
text(N) value_text(N) text() text(  a   +b  /**/c
  d ) text("q\n" '"' \n);
value_text(a nothing+ nothing b) value_text(-N) value_text(three(,,) three( ,1, )) value_text(join(, x)join(y,));
join(float, N) value_join(float, N) join(N,) join(, N) join(,) join(a b, c d);
join(<, <=) join(1, .5f) join(1e, -) join(L, "w") join(+, +) join(te, xt)(z);
three(1, 2, 3) three(, 2, 3) three(1, , 3) three(1, 2, ) three(1, , ) three(, , 3) three(, , );
#define glued a ## b ## 1
#define hashes # ## #
glued value_text(x hashes y);
#define wide(x) L ## #x
#define both(x) #x x x ## _t
wide(abc) both(N);

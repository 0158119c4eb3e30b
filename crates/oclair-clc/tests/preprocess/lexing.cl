begin;
lo\
ng_name 1\
2.5e\
+3f "two \
lines" +\
= <\
<\
=;
/\
* a comment with a spliced start and end *\
/ after;
// a comment that goes on \
onto this line
a/**/b /*/ still a comment */ "/* no comment */" '"' "\"" '\'' "\\" L"wide" L'w';
0x1p-3f 1..2 .5e-1 0xe+1 1.e 1_000 a.b ...  .. x+++++y a->b>>=c;
<: :> <% %> ??( ??) ??! ^ ?? ? dollar$ größe;
%:define JOIN(a, b) a %:%: b
JOIN(di, graph);
  /* before */ # /* between */ define /* a comment
  of two lines */ SPACED 7 // after
SPACED;
#
not # a directive;

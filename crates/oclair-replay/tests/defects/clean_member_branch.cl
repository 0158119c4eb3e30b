typedef struct { int value; int is_negated; } Term;

int evaluate(Term term)
{
    if (term.is_negated)
        return -term.value;
    return term.value;
}

kernel void terms(global int *data)
{
    Term term;
    term.value = data[get_global_id(0)];
    term.is_negated = term.value & 1;
    data[get_global_id(0)] = evaluate(term);
}

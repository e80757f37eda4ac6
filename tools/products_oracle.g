# Prints tests/data/products.jsonl: gap -q -b tools/products_oracle.g
# For each N and H, the groups that N:H, N.H and N∘H fit, found from the definitions by trying every group.
SetPrintFormattingStatus("*stdout*", false);

WithQuotient := function(n, h, splits)
  local direct;
  direct := IdGroup(DirectProduct(SmallGroup(n), SmallGroup(h)));
  return Filtered(List(Filtered(AllSmallGroups(n[1] * h[1]), G -> ForAny(NormalSubgroups(G), N ->
    IdGroup(N) = n and IdGroup(G / N) = h and (ComplementClassesRepresentatives(G, N) <> []) = splits)),
    IdGroup), id -> not splits or id <> direct);
end;;

Commuting := function(n, h)
  local groups, fits;
  groups := Concatenation(List(Filtered(DivisorsInt(Gcd(n[1], h[1])), d -> 1 < d and d < Minimum(n[1], h[1])),
    d -> AllSmallGroups(n[1] * h[1] / d)));
  fits := function(G)
    local normal;
    normal := NormalSubgroups(G);
    return ForAny(Filtered(normal, N -> IdGroup(N) = n), N -> ForAny(normal, H ->
      IdGroup(H) = h and IsTrivial(CommutatorSubgroup(N, H)) and ClosureGroup(N, H) = G));
  end;
  return Set(Filtered(groups, fits), IdGroup);
end;;

for pair in [[[4,2],[4,1]], [[8,2],[4,1]], [[8,3],[4,2]], [[8,4],[6,1]], [[9,2],[6,1]], [[8,5],[6,1]], [[12,3],[4,1]],
             [[15,1],[4,1]], [[16,14],[3,1]], [[6,1],[6,2]], [[9,1],[9,2]], [[12,1],[4,1]], [[5,1],[8,4]]] do
  Print("{\"n\": ", pair[1], ", \"h\": ", pair[2], ", \"semidirect\": ", WithQuotient(pair[1], pair[2], true),
    ", \"nonsplit\": ", WithQuotient(pair[1], pair[2], false), ", \"central\": ", Commuting(pair[1], pair[2]), "}\n");
od;
QUIT;

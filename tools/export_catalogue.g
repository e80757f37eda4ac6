# Prints one line per SmallGroup of order up to 256: its order, a tab, and its presentation.
# algebra/smallgroups/catalogue.py describes the notation.
SetPrintFormattingStatus("*stdout*", false);

Polycyclic := function(G)
  local pcgs, orders, weights, place;
  pcgs := FamilyPcgs(G);
  orders := RelativeOrders(pcgs);
  weights := List([1..Length(pcgs)], i -> Product(orders{[i+1..Length(pcgs)]}));
  place := x -> ExponentsOfPcElement(pcgs, x) * weights;
  return JoinStringsWithSeparator(List([1..Length(pcgs)], i -> JoinStringsWithSeparator(Concatenation(
    [orders[i], place(pcgs[i]^orders[i])],
    List([i+1..Length(pcgs)], j -> place(Comm(pcgs[j], pcgs[i])))), " ")), "|");
end;;

Relators := function(G)
  local F, letter;
  F := SimplifiedFpGroup(Image(IsomorphismFpGroupByGenerators(G, GeneratorsOfGroup(G))));
  letter := function(i) if i > 0 then return CharInt(96 + i); else return CharInt(64 - i); fi; end;
  return JoinStringsWithSeparator(List(RelatorsOfFpGroup(F), r -> List(LetterRepAssocWord(r), letter)), " ");
end;;

Print("1\t\n");
for order in [2..256] do
  for index in [1..NumberSmallGroups(order)] do
    G := SmallGroup(order, index);
    if IsPcGroup(G) then line := Polycyclic(G); else line := Relators(G); fi;
    Print(order, "\t", line, "\n");
  od;
od;
QUIT;

/** How many characters must be added, removed or replaced to turn one text into the other. */
function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let line = 1; line <= from.length; line++) {
    const above = row;
    row = [line];
    for (let column = 1; column <= to.length; column++) {
      const replaced = above[column - 1] + (from[line - 1] === to[column - 1] ? 0 : 1);
      row.push(Math.min(replaced, above[column] + 1, row[column - 1] + 1));
    }
  }
  return row[to.length];
}

/** The name that `typed` most likely means: a slip of the fingers, or a name with a part left out. */
export function nearestName(typed: string, names: readonly string[]): string | undefined {
  const wanted = typed.toLowerCase().slice(0, 64);
  const lastPart = names.find((name) => name.endsWith(`.${wanted}`));
  if (lastPart !== undefined) return lastPart;
  // Of names equally far, one that begins the same way is the likelier.
  const scores = names.map((name) => editDistance(wanted, name) - (name.startsWith(wanted.slice(0, 5)) ? 0.5 : 0));
  const best = Math.min(...scores);
  return best <= wanted.length / 2 ? names[scores.indexOf(best)] : undefined;
}

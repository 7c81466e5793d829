/**
 * The table that `match` searches. It starts with a filter on four bytes that could end a pattern: the last two pick
 * a word, and each of the others a bit in one half of it. Then come the edges of a trie of the patterns read
 * backwards, in an open hash table: a key, `node << 8 | byte`, and a child.
 */
export const enum PatternTable {
  FilterBytes = 32768,
  EdgeBytes = 8,
  HashFactor = 0x9e3779b1,
  /** A hash's high bits are its best. These leave enough for the filter, and for the largest table of edges. */
  FilterShift = 19,
  EdgeShift = 9,
}

export const enum TrieNode {
  None,
  /** A whole pattern has been read. */
  Match,
  Root,
}

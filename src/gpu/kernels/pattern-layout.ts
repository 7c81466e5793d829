/**
 * The table that `match` searches. A filter has one bit for each pair of bytes that can end a pattern. Then come the
 * edges of a trie of the patterns read backwards, in an open hash table: a key, `node << 8 | byte`, and a child.
 */
export const enum PatternTable {
  FilterBytes = 8192,
  EdgeBytes = 8,
  HashFactor = 0x9e3779b1,
  /** The hash's high bits are its best. This leaves enough for the largest table. */
  HashShift = 9,
}

export const enum TrieNode {
  None,
  /** A whole pattern has been read. */
  Match,
  Root,
}

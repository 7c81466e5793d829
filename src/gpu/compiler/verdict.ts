/** What a packet kernel returns. `port(n)` is `FirstPort + n`. */
export const enum VerdictCode {
  Pass,
  Drop,
  FirstPort,
}

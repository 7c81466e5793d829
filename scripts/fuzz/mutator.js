import { MAX_INPUT_BYTES } from './current-input.js';

const EDGES = [7, 8, 12, 15, 16, 18, 19, 27, 31, 32].flatMap((bit) => [2 ** bit - 4, 2 ** bit - 1, 2 ** bit]);
const TOKEN = /\s*(?:[\w$]+|[-+*/%&|^<>=!?]+|[^])/gu;

/** Makes new inputs by a few random edits. A `text` target's are mostly of whole tokens and lines. */
export class Mutator {
  constructor(random, corpus, { text = false, dictionary = [] }) {
    this.random = random;
    this.corpus = corpus;
    this.isText = text;
    this.dictionary = dictionary.map((word) => Buffer.from(word));
  }

  next() {
    let input = Buffer.from(this.#parent());
    for (let edits = this.#pick(this.isText ? [1, 1, 1, 2, 3] : [1, 1, 2, 3, 6]); edits > 0; edits--) {
      input = this.isText && this.random.below(16) > 0 ? this.#editText(input) : this.#editBytes(input);
    }
    return input.subarray(0, MAX_INPUT_BYTES);
  }

  #pick(choices) {
    return choices[this.random.below(choices.length)];
  }

  /** The latest inputs have been explored least. */
  #parent() {
    return this.#pick(this.random.below(3) === 0 ? this.corpus.slice(-8) : this.corpus);
  }

  /** Headers are at the front, so places there are likelier. */
  #place(input) {
    return this.random.below(Math.min(input.length, this.#pick([64, 256, Infinity])));
  }

  #piece(input) {
    const start = this.#place(input);
    return input.subarray(start, start + this.#pick([1, 2, 4, 8, 20, 1 + this.random.below(256)]));
  }

  #editBytes(input) {
    const { random } = this;
    const at = this.#place(input);
    const replace = (length, ...parts) => Buffer.concat([input.subarray(0, at), ...parts, input.subarray(at + length)]);
    const foreign = () => this.#piece(this.#pick(this.corpus));
    const overwrite = (bytes) => replace(bytes.length, bytes);
    return this.#pick([
      () => overwrite(Buffer.of(input[at] ^ (1 << random.below(8)))),
      () => overwrite(Buffer.of(random.below(256))),
      () => overwrite(Buffer.of(input[at] + random.below(17) - 8)),
      () => overwrite(this.#number()),
      () => overwrite(this.#pick(this.dictionary) ?? foreign()),
      () => overwrite(foreign()),
      () => replace(0, foreign()),
      () => replace(0, ...Array(this.#pick([1, 2, 40, 400])).fill(input.subarray(at, at + 4 * random.below(12)))),
      () => replace(this.#pick([1, 2, 4, 8, 20, input.length])),
    ])();
  }

  #number() {
    const bytes = Buffer.alloc(6);
    bytes.writeUIntLE(this.random.below(2) ? this.#pick(EDGES) : this.random.below(64), 0, 6);
    const low = bytes.subarray(0, this.#pick([1, 2, 4]));
    return this.random.below(2) ? low : low.reverse();
  }

  #editText(input) {
    const { random } = this;
    const unit = random.below(4) === 0 ? /.*\n|.+/g : TOKEN;
    const split = (bytes) => bytes.toString().match(unit) ?? [''];
    const parts = split(input);
    const others = split(this.#pick(this.corpus));
    const at = random.below(parts.length);
    const from = random.below(others.length);
    // What followed the same token elsewhere is likely to be legal here.
    const alike = (tokens) => this.#pick(tokens.filter((_, place) => tokens[place - 1] === parts[at - 1]));
    const [removed, added] = this.#pick([
      () => [1, alike(parts)],
      () => [1, alike(parts)],
      () => [1, alike(others)],
      () => [1, `${/^\s*/.exec(parts[at])[0]}${this.#pick(this.dictionary) ?? ''}`],
      () => [0, this.#pick(this.dictionary)],
      () => [random.below(4), others.slice(from, from + 1 + random.below(8)).join('')],
      () => [
        0,
        parts
          .slice(at, at + 1 + random.below(4))
          .join('')
          .repeat(this.#pick([1, 2, 30, 1000])),
      ],
      () => [1 + random.below(3), ''],
    ])();
    parts.splice(at, removed, added ?? parts[at]);
    return Buffer.from(parts.join('').slice(0, MAX_INPUT_BYTES));
  }
}

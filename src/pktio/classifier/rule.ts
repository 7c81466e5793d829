import { OdpError } from '../../base/errors.js';
import { plainText } from '../../base/text.js';
import type { ClassOfService } from './class-of-service.js';
import type { ClassifierTables } from './tables.js';
import type { Match, Term } from './terms.js';

export interface RuleParams {
  /** A packet that has reached this class, and matches, goes on to `to`. */
  from: ClassOfService;
  to: ClassOfService;
  /** All must hold. A list lets one term appear twice. */
  match: Match | readonly Match[];
  /** What `odp.packet.mark` gives if this is the last rule that the packet matches. Default 0. */
  mark?: number;
  /** Of the rules that match in a class, the highest wins, and then the oldest. Default 0. */
  priority?: number;
}

/** @internal Classes go by their index. */
export interface RuleSettings {
  from: number;
  to: number;
  terms: Term[];
  mark: number;
  priority: number;
}

/** ODP's packet matching rule: an edge from one class of service to another. */
export class MatchingRule {
  readonly from: ClassOfService;
  readonly to: ClassOfService;
  readonly mark: number;
  readonly priority: number;
  /** @internal */
  readonly index: number;
  /** @internal */
  readonly terms: readonly Term[];
  private readonly tables: ClassifierTables;

  /** @internal */
  constructor(tables: ClassifierTables, index: number, settings: RuleSettings) {
    this.tables = tables;
    this.index = index;
    this.from = tables.classes.get(settings.from)!;
    this.to = tables.classes.get(settings.to)!;
    this.terms = settings.terms;
    this.mark = settings.mark;
    this.priority = settings.priority;
  }

  toU64(): bigint {
    return BigInt(this.index + 1);
  }

  /** One line. */
  print(): string {
    const terms = this.terms.map(({ text }) => text).join(' and ');
    return plainText(`${this.from.name} -> ${this.to.name}: ${terms}; priority ${this.priority}, mark ${this.mark}`);
  }

  destroy(): void {
    const { rules } = this.tables;
    this.tables.exclusively(() => {
      if (rules.get(this.index) !== this) throw new OdpError('BAD_STATE', `the rule was destroyed: ${this.print()}`);
      rules.remove(this.index);
    });
  }
}

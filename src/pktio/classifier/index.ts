export type { ClassOfService } from './class-of-service.js';
export type { ClassInfo, ClassParams } from './class-params.js';
export type { Classifier } from './classifier.js';
export type { MatchingRule, RuleParams } from './rule.js';
export type { Condition, CustomCondition, Match, TermValue } from './terms.js';

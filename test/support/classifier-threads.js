/** Adds a class and a rule from a thread that did not make the rest. */
export function addDns(odp) {
  const to = odp.classifier.createClass('dns', { queue: odp.queue.create('dns', { type: 'sched' }) });
  odp.classifier.createRule({ from: odp.classifier.lookup('default'), to, match: { udpDport: 53 }, mark: 7 });
}

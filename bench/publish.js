// node bench/publish.js RESULTS.json: puts what `npm run bench -- --json RESULTS.json` measured into the docs.
import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';

const PAGE = new URL('../docs/performance.md', import.meta.url);
const CHART = new URL('../docs/ratios.svg', import.meta.url);
/** The peers that are C programs doing the same job. */
const CHARTED = /^(testpmd on|tcprewrite|tcpdump|odp_l2fwd)/;
const [LABELS, BARS, ROW] = [470, 380, 26];
const TICKS = [0.25, 0.5, 1, 2, 4, 8, 16];

const { machine, rounds, rows } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const rounded = (value, digits = 3) => Number(value.toPrecision(digits));

function table() {
  const lines = rows.map(({ work, unit, ours, peer, theirs, ratio, reach }, i) => {
    const own = rows[i - 1]?.work === work ? ['', ''] : [work, `${rounded(ours)} ${unit}`];
    const other = !peer
      ? ['', '', '']
      : [peer, ...(ratio ? [`${rounded(theirs)} ${unit}`, `${rounded(ratio)}x`] : ['absent', ''])];
    const aim = reach ? `${rounded(reach, 2)}x${ratio < reach ? ', missed' : ''}` : '';
    return `| ${[...own, ...other, aim].join(' | ')} |`;
  });
  const heading = ['| Work | odp-emu | Peer | Its figure | Ratio | Aim |', '|-|-:|-|-:|-:|-|'];
  return [`On ${machine}; medians of ${rounds} rounds.`, '', ...heading, ...lines].join('\n');
}

function chart() {
  const shown = rows.filter(
    ({ peer, ratio, unit }) => ratio && CHARTED.test(peer) && ['Mpps', 's', 'Gbit/s'].includes(unit),
  );
  const x = (ratio) => Math.round(LABELS + (BARS * Math.log(ratio / TICKS[0])) / Math.log(TICKS.at(-1) / TICKS[0]));
  const bottom = 36 + shown.length * ROW;
  const text = (left, top, anchor, content) => `<text x="${left}" y="${top}" text-anchor="${anchor}">${content}</text>`;
  const grid = TICKS.flatMap((tick) => [
    `<path d="M${x(tick)} 32V${bottom}" stroke="${tick === 1 ? '#333' : '#ddd'}"/>`,
    text(x(tick), bottom + 16, 'middle', `${tick}x`),
  ]);
  const bars = shown.flatMap(({ work, peer, ratio }, i) => {
    const top = 38 + i * ROW;
    const [from, to] = [x(Math.min(ratio, 1)), x(Math.max(ratio, 1))];
    return [
      text(LABELS - 10, top + 13, 'end', `${work} <tspan fill="#666">/ ${peer}</tspan>`),
      `<rect x="${from}" y="${top}" width="${to - from}" height="17" fill="${ratio < 1 ? '#c8643c' : '#2b6cb0'}"/>`,
      text(to + 5, top + 13, 'start', `${rounded(ratio, 2)}x`),
    ];
  });
  const size = `width="${LABELS + BARS + 30}" height="${bottom + 26}"`;
  const title = text(
    10,
    20,
    'start',
    '<tspan font-weight="bold">Speed of odp-emu over its C peers</tspan> (log scale; right of 1x is faster)',
  );
  const open = `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12">`;
  return [open, `<rect ${size} fill="#fff"/>`, title, ...grid, ...bars, '</svg>\n'].join('\n');
}

const page = readFileSync(PAGE, 'utf8').replace(
  /(<!-- figures -->)[^]*(<!-- end -->)/,
  (_, open, close) => `${open}\n\n${table()}\n\n${close}`,
);
writeFileSync(PAGE, await format(page, { ...(await resolveConfig(PAGE)), parser: 'markdown' }));
writeFileSync(CHART, chart());

// Sizes the maps of a view: as large as their width and the first screen allow. All in pixels.

const LEAST_FONT = 12, LEAST_ROW = 15, LEAST_COLUMN = 17, WIDEST_COLUMN = 170;
const LEAST_ROOM = 200, PHONE = 700, NUMBERS = 16, STEP_DETAILS = 130;
const LONGEST_LABEL = 14, LONGEST_TURNED = 7; // in ems
const EDITED_LABEL = 5.4; // room for "» 011 ≠ 110", so that a click does not move the cells

const all = (selector, within) => [...within.querySelectorAll(selector)];
const clamp = (least, value, most) => Math.max(least, Math.min(value, most));
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

function fit(content, share) {
  const bodies = all(".body:not(:has(.body)):has(.map)", content);
  if (!bodies.length || !content.clientWidth) return;
  ruler.font = `100px ${getComputedStyle(content).fontFamily}`;
  const least = content.matches(".clickable") ? EDITED_LABEL : 0;
  const shapes = bodies.map((body) => shapeOf(body, least));
  const needs = shapes.map(({ label, columns, large }) => (large ? 340 : 14 * label + 20 * columns));
  const half = clamp(320, content.clientWidth / 2 - 2 * NUMBERS, 460); // a pair stays side by side
  content.style.setProperty("--needed", `${Math.min(largest(needs) + 2 * NUMBERS, half)}px`);

  const room = roomFor(bodies[0], share);
  const sizes = shapes.map((shape) => sizeOf(shape, room));
  // Maps that are seen whole share a font, and those of like length a row height.
  const smallest = (name, own) => Math.min(...sizes.filter((s) => s.fits).map((s) => s[name]), own);
  const head = largest(sizes.map((size) => size.head));
  shapes.forEach(({ body, tokens, numbers, label }, index) => {
    const { column, height, ...own } = sizes[index];
    const font = smallest("font", own.font), alike = shapes.every(({ rows }) => Math.abs(rows - shapes[0].rows) < 3);
    const under = Math.max(Math.floor((height - head - 2) / shapes[index].rows), LEAST_ROW);
    const row = Math.min(alike ? smallest("row", own.row) : own.row, own.fits ? under : Infinity);
    const lengths = { font, row, column, head, height, label: Math.ceil(numbers + label * font) };
    for (const [name, length] of Object.entries(lengths)) body.style.setProperty(`--${name}`, `${length}px`);
    body.classList.toggle("fits", own.fits);
    for (const [token, ems] of tokens) token.classList.toggle("turned", isTurned(ems, font, column));
  });
}

// Of all the maps that take turns in one place, so that the cells stay put.
function shapeOf(body, leastLabel) {
  const ems = (label) => ruler.measureText(label.textContent).width / 100;
  const count = (selector) => largest(all(selector, body).map((each) => each.children.length));
  const numbered = !body.closest(".compact");
  return {
    body,
    tokens: all(".columns bdi", body).map((token) => [token, ems(token)]),
    label: clamp(leastLabel, largest(all(".rows bdi", body).map(ems)) + 0.1, LONGEST_LABEL),
    numbers: 10 + (numbered ? 12 * largest(all(".rows small", body).map(ems)) + 6 : 0),
    columns: count(".columns"),
    rows: count(".rows"),
    lines: body.querySelector(".lines") ? 2 : 0,
    details: body.querySelector(".details") ? STEP_DETAILS : 0,
    large: Boolean(body.querySelector(".large")),
    numbered,
  };
}

// What is left of the first screen, unless the map begins too far down to be seen in it.
function roomFor(body, share) {
  let top = body.getBoundingClientRect().top;
  for (let node = body; node; node = node.parentNode ?? node.host) top += node.scrollTop ?? 0;
  const rest = innerHeight - top - 8, most = share * innerHeight;
  return innerWidth > PHONE && rest > LEAST_ROOM ? Math.min(rest, most) : most;
}

const isTurned = (ems, font, column) => ems * font + 3 > column;

// The largest font that fits. Upright tokens are worth a somewhat smaller one.
function sizeOf({ body, tokens, label, numbers, columns, rows, lines, details, numbered }, room) {
  const longest = largest(tokens.map(([, ems]) => ems)), width = body.clientWidth - numbers - 2;
  const sizes = [];
  for (let font = clamp(18, Math.round(innerWidth / 62), 32); font >= LEAST_FONT; font--) {
    const across = Math.floor((width - label * font) / columns);
    const column = clamp(LEAST_COLUMN, across, WIDEST_COLUMN), turned = isTurned(longest, font, column);
    const ems = turned ? clamp(1.3, longest + 0.2, LONGEST_TURNED) : 1.3;
    const head = Math.ceil(ems * font) + (numbered ? NUMBERS : 2);
    const height = Math.max(room - details - lines * (1.35 * Math.max(font, 16) + 4), 0.75 * LEAST_ROOM);
    const down = Math.floor((height - head - 2) / rows), row = clamp(LEAST_ROW, down, Math.round(1.1 * column));
    const fits = across >= Math.max(1.25 * font, LEAST_COLUMN) && down >= 1.25 * font;
    sizes.push({ font, column, row, head, height, turned, fits });
  }
  const best = sizes.find((size) => size.fits);
  if (!best) return { ...sizes.at(-2), row: Math.max(sizes.at(-2).row, 17) }; // it scrolls
  return sizes.find((size) => size.fits && !size.turned && size.font >= 0.72 * best.font) ?? best;
}

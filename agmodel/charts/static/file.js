// Hosts a view in a file of its own. With no server to ask, it takes the mean of the chosen heads
// from their small maps, which here hold every cell.

const FAINT = 0.02; // a large map leaves out cells below this, as in heatmap.py
const html = document.querySelector("main").innerHTML;
const hasGreyColumn = Boolean(document.querySelector(".weights [fill=gray]"));
const values = document.body.dataset.frames.split(" ").map(Number);
const data = { html, player: { label: "Step", values }, share: 0.9 };
const view = createView(document.body, { heads: showMean });
view.draw(data, values.length - 1);

function showMean(heads, names) {
  if (!names.length) {
    const frame = view.bar.querySelector("input").value;
    view.draw({ ...data, html: "" }, frame);
    return view.draw(data, frame);
  }
  const maps = all(".head[aria-pressed=true] canvas", heads).map((map) => atob(map.dataset.weights));
  const mean = (cell) =>
    maps.reduce((sum, map) => sum + (map.charCodeAt(cell) / 255) ** (1 / DARKER), 0) / maps.length;
  const faint = document.querySelector(".large") ? FAINT : 0;
  for (const svg of all("svg", document)) {
    const [positions, steps] = [svg.dataset.positions.split(" "), svg.dataset.steps.split(" ")];
    const [across, down] = [100 / positions.length, 100 / steps.length];
    all(".weights", svg).forEach((group, row) => {
      const { line } = group.dataset; // a gap takes a line, and has no weights
      const rest = hasGreyColumn ? Math.max(1 - mean(row * positions.length), FAINT) : 1;
      group.innerHTML = positions.map((position, column) => {
        const weight = mean(row * positions.length + column);
        const isGrey = hasGreyColumn && column === 0;
        const shade = isGrey ? weight : Math.min(weight / rest, 1);
        return shade < faint ? "" : `<rect x="${column * across}%" y="${line * down}%" width="${across}%"
          height="${down}%" ${isGrey ? 'fill="gray"' : ""} fill-opacity="${shade.toFixed(3)}"
          ><title>Step ${steps[line]}, position ${
          position}: ${Math.round(100 * weight)}%</title></rect>`;
      }).join("");
    });
    for (const forced of all("text", svg)) forced.remove(); // other heads may have been free
  }
  document.querySelector(".shown").textContent = `${names[1] ? "Mean of heads" : "Head"} ${names.join(", ")}`;
}
